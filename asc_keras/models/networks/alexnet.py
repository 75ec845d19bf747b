"""The thesis's AlexNet, after Wu and Lee's AlexNet-S."""

from asc_keras.backend import keras
from asc_keras.models.networks.parts import batch_norm, convolution, fixed_frames, probabilities, relu
from asc_keras.systems.system import Shape

_CONVOLUTIONS = ((48, True), (96, True), (192, True), (192, False), (192, True))  # filters, then pooling?


def alexnet(input_shape: Shape, num_classes: int, *, groups: int = 1, width: float = 1) -> keras.Model:
    """`groups` splits every convolution, so it must divide the input's channels."""
    fixed_frames(input_shape, "AlexNet", at_least=16)
    x = stack = keras.Input(input_shape)
    for filters, pool in _CONVOLUTIONS:
        x = relu(batch_norm(convolution(x, round(filters * width), 3, groups=groups, l2=1e-3)))
        if pool:
            x = keras.layers.MaxPooling2D(2)(x)
    x = keras.layers.Flatten()(x)
    for units in (1024, 256):
        x = relu(batch_norm(keras.layers.Dense(round(units * width))(x)))
    return keras.Model(stack, probabilities(keras.layers.Dense(num_classes)(x)), name="alexnet")
