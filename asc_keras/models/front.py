"""Fixed stock layers at the front of a network. They are linear, so they commute with mixup."""

from typing import Any

import numpy as np

from asc_keras.backend import keras
from asc_keras.features.deltas import REGRESSION_WEIGHTS


def fixed(layer: Any, x: Any, *weights: np.ndarray) -> Any:
    """Apply `layer` with these weights, which training leaves alone."""
    layer.trainable = False
    output = layer(x)
    layer.set_weights(list(weights))
    return output


def averaged_channels(x: Any) -> Any:
    channels = x.shape[-1]
    if channels == 1:
        return x
    return times_matrix(x, np.full((channels, 1), 1 / channels))


def times_matrix(x: Any, matrix: np.ndarray, *, activation: str | None = None) -> Any:
    """Multiply the last axis of a tensor of two or four axes by a fixed matrix."""
    options = {"activation": activation, "use_bias": False, "kernel_initializer": "zeros"}
    if len(x.shape) == 2:
        return fixed(keras.layers.Dense(matrix.shape[1], **options), x, matrix)
    # Not Dense, whose broadcast product crashes TensorFlow 2.20's oneDNN for some shapes.
    return fixed(keras.layers.Conv2D(matrix.shape[1], 1, **options), x, matrix[None, None])


def standardised(x: Any, mean: np.ndarray, deviation: np.ndarray) -> Any:
    # Not `Normalization`, whose constants the ONNX export turns into inputs.
    return keras.layers.Rescaling((1 / deviation).tolist(), (-mean / deviation).tolist())(x)


def with_deltas(x: Any, method: str) -> Any:
    """The layers' counterpart of `features.deltas.with_deltas`."""
    if method == "difference":
        first = _difference(x)
        return keras.layers.Concatenate()([x, first, _difference(first)])
    first = _slope(x)
    return keras.layers.Concatenate()([_trim(x, 4, 4), _trim(first, 2, 2), _slope(first)])


def _trim(x: Any, before: int, after: int) -> Any:
    return keras.layers.Cropping2D(((0, 0), (before, after)))(x)


def _difference(x: Any) -> Any:
    change = keras.layers.Subtract()([_trim(x, 1, 0), _trim(x, 0, 1)])
    return keras.layers.ZeroPadding2D(((0, 0), (1, 0)))(change)


def _slope(x: Any) -> Any:
    kernel = np.tile(REGRESSION_WEIGHTS[None, :, None, None], (1, 1, x.shape[-1], 1))
    return fixed(keras.layers.DepthwiseConv2D((1, len(REGRESSION_WEIGHTS)), use_bias=False), x, kernel)
