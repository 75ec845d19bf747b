"""The thesis's ResNet: the two-path pre-activation network of McDonnell and Gao (DCASE 2019)."""

from typing import Any

from asc_keras.backend import keras
from asc_keras.models.networks.parts import batch_norm, convolution, probabilities, relu
from asc_keras.systems.system import Shape

_STAGE_FILTERS = (24, 48, 96, 192)
_TIME_STRIDE = (1, 2)
_L2 = 1e-3


def resnet(input_shape: Shape, num_classes: int, *, blocks: int = 1, width: float = 1) -> keras.Model:
    """`blocks` residual blocks a stage (the thesis's k), and `width` times the channels.

    The number of frames may be None.
    """
    stack = keras.Input(input_shape)
    low = input_shape[0] // 2
    halves = [keras.layers.Cropping2D((cut, (0, 0)))(stack) for cut in ((0, input_shape[0] - low), (low, 0))]
    x = keras.layers.Concatenate(axis=1)([_path(half, blocks, width) for half in halves])
    x = convolution(relu(batch_norm(x, affine=False)), round(768 * width), 1, l2=_L2)
    x = convolution(batch_norm(x, affine=False), num_classes, 1, l2=_L2)
    logits = keras.layers.GlobalAveragePooling2D()(batch_norm(x, affine=False))
    return keras.Model(stack, probabilities(logits), name="resnet")


def _path(x: Any, blocks: int, width: float) -> Any:
    stages = [max(1, round(filters * width)) for filters in _STAGE_FILTERS]
    x = convolution(batch_norm(x), stages[0], 3, strides=_TIME_STRIDE, l2=_L2)
    for stage, filters in enumerate(stages):
        for block in range(blocks):
            x = _block(x, filters, halve_time=stage > 0 and block == 0)
    return x


def _block(shortcut: Any, filters: int, *, halve_time: bool) -> Any:
    x = shortcut
    for strides in (_TIME_STRIDE if halve_time else 1, 1):
        x = convolution(relu(batch_norm(x, affine=False)), filters, 3, strides=strides, l2=_L2)
    if halve_time:
        shortcut = keras.layers.AveragePooling2D(3, strides=_TIME_STRIDE, padding="same")(shortcut)
        shortcut = _append_zero_channels(shortcut, filters - shortcut.shape[-1])
    return keras.layers.Add()([x, shortcut])


def _append_zero_channels(x: Any, count: int) -> Any:
    """Stock layers pad only the middle axes, so the channels go there and back."""
    x = keras.layers.ZeroPadding2D(((0, 0), (0, count)))(keras.layers.Permute((1, 3, 2))(x))
    return keras.layers.Permute((1, 3, 2))(x)
