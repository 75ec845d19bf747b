"""The default system's network."""

from asc_keras.backend import keras
from asc_keras.models.networks.parts import batch_norm, convolution, fixed_frames, probabilities, relu
from asc_keras.systems.system import Shape


def scene_cnn(input_shape: Shape, num_classes: int, *, width: float = 1) -> keras.Model:
    """A small CNN that pools over time only, since where in frequency a pattern lies tells scenes apart."""
    fixed_frames(input_shape, "The default network", at_least=8)
    x = stack = keras.Input(input_shape)
    for filters, strides in ((24, 2), (48, 2), (48, 1)):
        x = relu(batch_norm(convolution(x, round(filters * width), 3, strides=strides)))
    x = keras.layers.MaxPooling2D(2)(x)
    for size in (3, 1):
        x = relu(batch_norm(convolution(x, round(96 * width), size)))
    over_time = (1, x.shape[2])
    pooled = [keras.layers.AveragePooling2D(over_time)(x), keras.layers.MaxPooling2D(over_time)(x)]
    x = keras.layers.Dropout(0.3)(keras.layers.Flatten()(keras.layers.Concatenate()(pooled)))
    return keras.Model(stack, probabilities(keras.layers.Dense(num_classes)(x)), name="scene_cnn")
