"""The DCASE 2017 baseline: a multi-layer perceptron on a few frames."""

from asc_keras.backend import keras
from asc_keras.models.networks.parts import fixed_frames, probabilities
from asc_keras.systems.system import Shape


def mlp(input_shape: Shape, num_classes: int, *, units: int = 50) -> keras.Model:
    fixed_frames(input_shape, "The MLP", at_least=1)
    stack = keras.Input(input_shape)
    x = keras.layers.Flatten()(stack)
    for _ in range(2):
        x = keras.layers.Dropout(0.2)(keras.layers.Dense(units, activation="relu")(x))
    return keras.Model(stack, probabilities(keras.layers.Dense(num_classes)(x)), name="mlp")
