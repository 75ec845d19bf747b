"""Layers that several networks share."""

from typing import Any

from asc_keras.backend import keras
from asc_keras.errors import InputError
from asc_keras.systems.system import Shape


def batch_norm(x: Any, *, affine: bool = True) -> Any:
    # With Keras's momentum of 0.99, the statistics of a short run lag far behind its weights.
    return keras.layers.BatchNormalization(momentum=0.9, center=affine, scale=affine)(x)


def convolution(
    x: Any, filters: int, size: int, *, strides: Any = 1, groups: int = 1, l2: float = 0.0
) -> Any:
    """Same padding, He-normal weights, and no bias, since a batch norm follows."""
    return keras.layers.Conv2D(
        filters,
        size,
        strides=strides,
        padding="same",
        groups=groups,
        use_bias=False,
        kernel_initializer="he_normal",
        kernel_regularizer=keras.regularizers.L2(l2) if l2 else None,
    )(x)


def relu(x: Any) -> Any:
    return keras.layers.ReLU()(x)


def probabilities(logits: Any) -> Any:
    """A softmax that stays float32 under mixed precision."""
    return keras.layers.Activation("softmax", dtype="float32", name="probabilities")(logits)


def fixed_frames(input_shape: Shape, network: str, *, at_least: int) -> int:
    """The number of frames, for a network that needs to know it."""
    bands, frames, _ = input_shape
    if frames is None or min(bands, frames) < at_least:
        raise InputError(
            f"{network} needs a fixed input of at least {at_least} bands and frames, received {input_shape}."
        )
    return frames
