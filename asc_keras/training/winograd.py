"""3 x 3 convolutions with half the multiplications or fewer: Winograd's method, along the bands.

A tile of 4 or 6 output bands takes two more products than it has bands, where it would take three a band.
"""

import math
from functools import cache
from typing import Any

import numpy as np

from asc_keras.backend import keras, tf

_FEWEST_BANDS, _FEWEST_CHANNELS = 16, 96

# By tile. These points magnify rounding errors little, and bfloat16 holds the maps' transforms exactly.
_POINTS = {4: (0, 0.625, -0.625, 1.5, -1.5), 6: (0, 0.5, -0.5, 1, -1, 2, -2)}


def winograd_suits(layer: Any, maps: Any) -> bool:
    """With few channels, or fewer than bands, the transforms cost as much as the products save."""
    if not isinstance(layer, keras.layers.Conv2D) or layer.data_format != "channels_last":
        return False
    form = layer.kernel_size, layer.padding, layer.strides[0], layer.dilation_rate, layer.groups
    _, bands, frames, channels = maps.shape
    if not (bands and frames):
        return False
    pays = bands >= _FEWEST_BANDS and min(channels, layer.filters) >= max(bands, _FEWEST_CHANNELS)
    return pays and form == ((3, 3), "same", 1, (1, 1), 1)


def thriftiest_tile(bands: int) -> int:
    return min(_POINTS, key=lambda tile: math.ceil(bands / tile) * (tile + 2))


def transformed_kernel(kernel: Any, tile: int = 4) -> Any:
    """`(3, 3, channels, filters)` to a float32 kernel of one band for each product."""
    _, of_kernel, _ = _transforms(tile)
    return tf.tensordot(of_kernel.astype(np.float32), tf.cast(kernel, tf.float32), 1)


def separate_products(parts: Any, kernels: Any, strides: Any) -> Any:
    count = kernels.shape[0]
    pairs = zip(tf.split(parts, count, axis=1), tf.split(kernels, count), strict=True)
    return tf.concat([tf.nn.conv2d(part, kernel, strides, "SAME") for part, kernel in pairs], axis=1)


def grouped_products(parts: Any, kernels: np.ndarray, strides: Any) -> Any:
    """Quicker on a single window, but TensorFlow does not have its gradient on every CPU."""
    _, rows, frames, channels = parts.shape
    count, tiles, filters = len(kernels), rows // len(kernels), kernels.shape[-1]
    groups = _swapped(parts, count, tiles * frames, (tiles, frames, count * channels))
    products = tf.nn.conv2d(groups, np.concatenate(kernels, axis=-1)[None], strides, "SAME")
    frames = products.shape[2]
    return _swapped(products, tiles * frames, count, (rows, frames, filters))


def winograd_convolution(maps: Any, kernels: Any, strides: Any, products: Any = separate_products) -> Any:
    """`kernels` come from `transformed_kernel`, in the dtype of `maps`."""
    spread, gather = _band_matrices(maps.shape[1], kernels.shape[0] - 2)
    return _across_bands(gather, products(_across_bands(spread, maps), kernels, strides))


@cache
def _transforms(tile: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Those of a tile's input, of the kernel, and of the products."""

    def powers(count: int) -> np.ndarray:
        """Evaluates a polynomial of `count` coefficients at the points and at infinity."""
        return np.vstack([np.vander(_POINTS[tile], count, increasing=True), np.eye(count)[-1]])

    interpolation = np.linalg.inv(powers(tile + 2)).T
    leading = np.append(interpolation[:-1, -2], 1)[:, None]
    return (interpolation / leading).round(12), powers(3) * leading, powers(tile).T


def _band_matrices(bands: int, tile: int) -> tuple[np.ndarray, np.ndarray]:
    """The transforms of all tiles as two matrices, which also pad the input and trim the output."""
    of_input, _, of_products = _transforms(tile)
    tiles = math.ceil(bands / tile)
    spread = np.zeros(((tile + 2) * tiles, tile * tiles + 2))
    gather = np.zeros((tile * tiles, (tile + 2) * tiles))
    for number in range(tiles):
        first = tile * number
        spread[number::tiles, first : first + tile + 2] = of_input
        gather[first : first + tile, number::tiles] = of_products
    return spread[:, 1 : bands + 1], gather[:bands]


def _across_bands(matrix: np.ndarray, maps: Any) -> Any:
    _, bands, frames, channels = maps.shape
    product = tf.matmul(tf.constant(matrix, maps.dtype), tf.reshape(maps, (-1, bands, frames * channels)))
    return tf.reshape(product, (-1, len(matrix), frames, channels))


def _swapped(maps: Any, outer: int, inner: int, shape: tuple[int, int, int]) -> Any:
    """Each window as `(outer, inner, rest)`, with the first two swapped, and then in `shape`."""
    blocks = tf.reshape(maps, (-1, outer, inner, math.prod(shape) // (outer * inner)))
    return tf.reshape(tf.transpose(blocks, (0, 2, 1, 3)), (-1, *shape))
