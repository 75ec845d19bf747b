"""CP-Mobile (Schmid et al.), as the low-complexity baseline of DCASE 2024 and 2025."""

from typing import Any

from asc_keras.backend import keras
from asc_keras.models.networks.parts import batch_norm, convolution, probabilities, relu
from asc_keras.systems.system import Shape

# Expanded channels, output channels, stride in (frequency, time).
_BLOCKS = (
    (64, 32, (1, 1)),
    (64, 32, (1, 1)),
    (64, 32, (1, 2)),
    (64, 56, (2, 1)),
    (120, 56, (1, 1)),
    (120, 104, (1, 1)),
)


def cp_mobile(input_shape: Shape, num_classes: int) -> keras.Model:
    x = stack = keras.Input(input_shape)
    for filters in (8, 32):
        x = relu(batch_norm(convolution(x, filters, 3, strides=2)))
    for expanded, filters, strides in _BLOCKS:
        x = _block(x, expanded, filters, strides)
    logits = keras.layers.GlobalAveragePooling2D()(batch_norm(convolution(x, num_classes, 1)))
    return keras.Model(stack, probabilities(logits), name="cp_mobile")


def _block(shortcut: Any, expanded: int, filters: int, strides: tuple[int, int]) -> Any:
    x = relu(batch_norm(convolution(shortcut, expanded, 1)))
    x = relu(batch_norm(depthwise(x, strides)))
    x = batch_norm(convolution(x, filters, 1))
    if shortcut.shape[-1] == filters:
        if strides != (1, 1):
            shortcut = keras.layers.AveragePooling2D(3, strides=strides, padding="same")(shortcut)
        x = keras.layers.Add()([x, shortcut])
    return relu(x)


def depthwise(x: Any, strides: tuple[int, int]) -> Any:
    """A zero-padded 3x3 depthwise convolution, with a stride of 2 along one axis at most.

    Without oneDNN, TensorFlow refuses unequal strides. So the kernel is split along the strided axis:
    its middle reads the even positions, and its two sides the odd ones. Weights and products stay the same.
    """
    if strides == (1, 1):
        return keras.layers.DepthwiseConv2D(3, padding="same", use_bias=False)(x)
    parts = []
    for taps, padding, source in ((1, "same", x), (2, "valid", keras.layers.ZeroPadding2D(1)(x))):
        layer = keras.layers.DepthwiseConv2D(
            [taps if stride == 2 else 3 for stride in strides], padding=padding, use_bias=False
        )
        parts.append(layer(keras.layers.MaxPooling2D(1, strides=strides)(source)))
    return keras.layers.Add()(parts)
