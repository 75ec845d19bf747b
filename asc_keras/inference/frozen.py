"""A network with constant weights, rearranged so that a CPU predicts the same with less work."""

import math
from collections import Counter
from collections.abc import Callable
from itertools import dropwhile
from typing import Any

import numpy as np

from asc_keras.backend import keras, tf
from asc_keras.models.graph import Call, calls
from asc_keras.training.acceleration import FAST_CHANNELS
from asc_keras.training.winograd import (
    grouped_products,
    thriftiest_tile,
    transformed_kernel,
    winograd_convolution,
    winograd_suits,
)

layers = keras.layers

# Smaller products, as in the fixed front and the head, cost little and stay float32.
_LARGE_PRODUCT = 1_000_000
_KEEP_PRECISION = (
    layers.Add
    | layers.AveragePooling2D
    | layers.Concatenate
    | layers.Flatten
    | layers.MaxPooling2D
    | layers.ReLU
)


def frozen(model: keras.Model, window_shape: tuple[int, ...], dtype: str) -> Callable[[Any], Any]:
    """A function of a batch, to be traced, which computes the large products in `dtype`."""
    stack = keras.Input(window_shape)
    steps = calls(model, stack)
    chains = _chains(steps)

    def apply(windows: Any) -> Any:
        values = {id(stack): windows}
        for chain in chains:
            args, kwargs = keras.tree.map_structure(
                lambda one: values.get(id(one), one), (chain[0].args, chain[0].kwargs)
            )
            if _is_plain(chain[0]):
                found = _through([call.layer for call in chain], args[0], tf.as_dtype(dtype))
            else:
                found = chain[0].layer(*args, **kwargs)
            outputs = map(id, keras.tree.flatten(chain[-1].output))
            values.update(zip(outputs, keras.tree.flatten(found), strict=True))
        return values[id(steps[-1].output)]

    return apply


def _chains(steps: list[Call]) -> list[list[Call]]:
    """Runs of layers in which each is the only reader of the one before."""
    readers = Counter(id(one) for call in steps for one in keras.tree.flatten((call.args, call.kwargs)))
    chains: list[list[Call]] = []
    open_ends: dict[int, list[Call]] = {}
    for call in steps:
        chain = open_ends.pop(id(call.args[0]), []) if _is_plain(call) else []
        if not chain:
            chains.append(chain)
        chain.append(call)
        if _is_plain(call) and readers[id(call.output)] == 1:
            open_ends[id(call.output)] = chain
    return chains


def _is_plain(call: Call) -> bool:
    """Only such calls are rearranged; the others are made as they are."""
    return (
        len(call.args) == 1
        and all(value is None or value is False for value in call.kwargs.values())
        and getattr(call.layer, "data_format", "channels_last") == "channels_last"
    )


def _through(chain: list[Any], x: Any, dtype: tf.DType) -> Any:
    """Apply the layers in turn; each case takes one or more off the front."""
    while chain:
        if isinstance(next(dropwhile(_is_linear_at_each_place, chain), None), layers.GlobalAveragePooling2D):
            x = tf.reduce_mean(tf.cast(x, tf.float32), (1, 2), keepdims=True)
        match chain:
            case [convolution, *chain] if winograd_suits(convolution, x):
                x = _winograd(convolution, tf.cast(x, dtype))
            case [convolution, norm, *chain] if _folds(norm, into=convolution):
                x = _convolution(convolution, x, dtype, *_scale_and_shift(norm))
            case [layers.Conv2D(groups=1) as convolution, *chain]:
                x = convolution.activation(_convolution(convolution, x, dtype))
            case [layers.Dense() as dense, *chain] if x.shape.rank == 2:
                x = _dense(dense, x, dtype)
            case [norm, layers.ReLU() as relu, *chain] if _normalises_channels(norm) and x.shape.rank == 4:
                x = _normalised(norm, x, relu.call)
            case [norm, *chain] if _normalises_channels(norm) and x.shape.rank == 4:
                x = _normalised(norm, x)
            case [there, layers.ZeroPadding2D(padding=((0, 0), zeros)), back, *chain] if (
                getattr(there, "dims", None) == getattr(back, "dims", None) == (1, 3, 2)
            ):
                x = tf.pad(x, ((0, 0), (0, 0), (0, 0), zeros))
            case [layer, *chain]:
                uniform = len({one.dtype for one in keras.tree.flatten(x)}) == 1
                x = layer.call(x) if uniform and isinstance(layer, _KEEP_PRECISION) else layer(x)
    return x


def _normalises_channels(layer: Any) -> bool:
    return isinstance(layer, layers.BatchNormalization) and layer.axis in (-1, 3)


def _folds(norm: Any, *, into: Any) -> bool:
    linear = isinstance(into, layers.Conv2D) and into.activation is keras.activations.linear
    return linear and into.groups == 1 and _normalises_channels(norm)


def _is_linear_at_each_place(layer: Any) -> bool:
    """An average over the places may come before such layers, which then have one place to compute."""
    if isinstance(layer, layers.Conv2D):
        return layer.kernel_size == layer.strides == (1, 1) and layer.activation is keras.activations.linear
    return _normalises_channels(layer)


def _value(weight: Any, absent: float = 0.0) -> Any:
    with tf.init_scope():
        return absent if weight is None else weight.numpy()


def _vectors(norm: Any) -> tuple[Any, ...]:
    return _value(norm.gamma, 1.0), _value(norm.beta), _value(norm.moving_mean), _value(norm.moving_variance)


def _scale_and_shift(norm: Any) -> tuple[np.ndarray, np.ndarray]:
    gamma, beta, mean, variance = _vectors(norm)
    scale = gamma / np.sqrt(variance + norm.epsilon)
    return scale, beta - scale * mean


def _normalised(norm: Any, x: Any, activation: Callable[[Any], Any] = lambda x: x) -> Any:
    """Neighbouring places are joined until their channels add up to a fast number."""
    _, bands, frames, channels = x.shape
    places = math.gcd(bands, FAST_CHANNELS // math.gcd(FAST_CHANNELS, channels))
    repeated = (np.resize(np.float32(vector), places * channels) for vector in _vectors(norm))
    joined = x if places == 1 else tf.reshape(x, (-1, bands // places, frames, places * channels))
    y = activation(tf.compat.v1.nn.fused_batch_norm(joined, *repeated, norm.epsilon, is_training=False)[0])
    return y if places == 1 else tf.reshape(y, (-1, bands, frames, channels))


def _convolution(layer: Any, x: Any, dtype: tf.DType, scale: Any = 1.0, shift: Any = 0.0) -> Any:
    kernel = _value(layer.kernel) * scale
    x = tf.cast(x, dtype if kernel.size * x.shape[1] * x.shape[2] > _LARGE_PRODUCT else tf.float32)
    y = tf.nn.conv2d(x, _like(kernel, x), layer.strides, layer.padding.upper(), dilations=layer.dilation_rate)
    return _biased(y, _value(layer.bias) * scale + shift)


def _winograd(layer: Any, x: Any) -> Any:
    with tf.init_scope():
        kernels = _like(transformed_kernel(layer.kernel, thriftiest_tile(x.shape[1])).numpy(), x)
    y = winograd_convolution(x, kernels, layer.strides, grouped_products)
    return layer.activation(_biased(y, _value(layer.bias)))


def _dense(layer: Any, x: Any, dtype: tf.DType) -> Any:
    kernel = _value(layer.kernel)
    x = tf.cast(x, dtype if kernel.size > _LARGE_PRODUCT else tf.float32)
    with tf.init_scope():  # kept out of the graph, whose optimiser would spend seconds on copying it
        kernel = tf.constant(_like(kernel, x))
    return layer.activation(tf.cast(_biased(tf.matmul(x, kernel), _value(layer.bias)), tf.float32))


def _biased(x: Any, bias: Any) -> Any:
    return tf.nn.bias_add(x, _like(bias, x)) if np.ndim(bias) else x


def _like(values: np.ndarray, x: Any) -> np.ndarray:
    return values.astype(x.dtype.as_numpy_dtype)
