"""3 x 3 convolutions with half the multiplications: Winograd's F(4, 3), along the bands."""

import math
from typing import Any

import numpy as np

from asc_keras.backend import keras, tf

_TILE = 4  # bands of the output, made from two more of the input
_PRODUCTS = _TILE + 2
_FEWEST_BANDS = 16

# These points magnify rounding errors little, and bfloat16 holds the maps' transforms exactly.
_POINTS = np.array([0, 0.625, -0.625, 1.5, -1.5])


def _powers(count: int) -> np.ndarray:
    """Evaluates a polynomial of `count` coefficients at the points and at infinity."""
    return np.vstack([np.vander(_POINTS, count, increasing=True), np.eye(count)[-1]])


_INTERPOLATION = np.linalg.inv(_powers(_PRODUCTS)).T
_LEADING = np.append(_INTERPOLATION[:-1, -2], 1)[:, None]
_OF_INPUT, _OF_KERNEL, _OF_OUTPUT = _INTERPOLATION / _LEADING, _powers(3) * _LEADING, _powers(_TILE).T


def winograd_suits(layer: Any, maps: Any) -> bool:
    """With more bands than channels, the transforms cost as much as the products save."""
    if not isinstance(layer, keras.layers.Conv2D) or layer.data_format != "channels_last":
        return False
    form = layer.kernel_size, layer.padding, layer.strides[0], layer.dilation_rate, layer.groups
    _, bands, frames, channels = maps.shape
    pays = frames and _FEWEST_BANDS <= (bands or 0) <= min(channels, layer.filters)
    return bool(pays) and form == ((3, 3), "same", 1, (1, 1), 1)


def transformed_kernel(kernel: Any) -> Any:
    """`(3, 3, channels, filters)` to six float32 kernels of one band each."""
    return tf.tensordot(_OF_KERNEL.astype(np.float32), tf.cast(kernel, tf.float32), 1)


def separate_products(parts: Any, kernels: Any, strides: Any) -> Any:
    pairs = zip(tf.split(parts, _PRODUCTS, axis=1), tf.split(kernels, _PRODUCTS), strict=True)
    return tf.concat([tf.nn.conv2d(part, kernel, strides, "SAME") for part, kernel in pairs], axis=1)


def grouped_products(parts: Any, kernels: np.ndarray, strides: Any) -> Any:
    """Quicker on a single window, but TensorFlow does not have its gradient on every CPU."""
    _, rows, frames, channels = parts.shape
    tiles, filters = rows // _PRODUCTS, kernels.shape[-1]
    groups = _swapped(parts, _PRODUCTS, tiles * frames, (tiles, frames, _PRODUCTS * channels))
    products = tf.nn.conv2d(groups, np.concatenate(kernels, axis=-1)[None], strides, "SAME")
    frames = products.shape[2]
    return _swapped(products, tiles * frames, _PRODUCTS, (rows, frames, filters))


def winograd_convolution(maps: Any, kernels: Any, strides: Any, products: Any = separate_products) -> Any:
    """`kernels` come from `transformed_kernel`, in the dtype of `maps`."""
    spread, gather = _band_matrices(maps.shape[1])
    return _across_bands(gather, products(_across_bands(spread, maps), kernels, strides))


def _band_matrices(bands: int) -> tuple[np.ndarray, np.ndarray]:
    """The transforms of all tiles as two matrices, which also pad the input and trim the output."""
    tiles = math.ceil(bands / _TILE)
    spread = np.zeros((_PRODUCTS * tiles, _TILE * tiles + 2))
    gather = np.zeros((_TILE * tiles, _PRODUCTS * tiles))
    for tile in range(tiles):
        first = _TILE * tile
        spread[tile::tiles, first : first + _PRODUCTS] = _OF_INPUT
        gather[first : first + _TILE, tile::tiles] = _OF_OUTPUT
    return spread[:, 1 : bands + 1], gather[:bands]


def _across_bands(matrix: np.ndarray, maps: Any) -> Any:
    _, bands, frames, channels = maps.shape
    product = tf.matmul(tf.constant(matrix, maps.dtype), tf.reshape(maps, (-1, bands, frames * channels)))
    return tf.reshape(product, (-1, len(matrix), frames, channels))


def _swapped(maps: Any, outer: int, inner: int, shape: tuple[int, int, int]) -> Any:
    """Each window as `(outer, inner, rest)`, with the first two swapped, and then in `shape`."""
    blocks = tf.reshape(maps, (-1, outer, inner, math.prod(shape) // (outer * inner)))
    return tf.reshape(tf.transpose(blocks, (0, 2, 1, 3)), (-1, *shape))
