import numpy as np
import pytest

from asc_keras.backend import keras, tf
from asc_keras.training.acceleration import WinogradConv2D
from asc_keras.training.devices import choose_device
from asc_keras.training.winograd import (
    grouped_products,
    separate_products,
    transformed_kernel,
    winograd_convolution,
    winograd_suits,
)

pytestmark = pytest.mark.skipif(
    keras.backend.backend() != "tensorflow", reason="the kernels are TensorFlow's"
)


def maps_and_kernel(bands, frames):
    rng = np.random.default_rng(0)
    return rng.standard_normal((2, bands, frames, 5), np.float32), rng.standard_normal(
        (3, 3, 5, 7), np.float32
    )


@pytest.mark.parametrize("tile", [4, 6])
@pytest.mark.parametrize("products", [separate_products, grouped_products])
@pytest.mark.parametrize(("bands", "frames", "stride"), [(16, 9, 1), (17, 9, 2), (22, 8, 2), (3, 1, 1)])
def test_it_equals_the_direct_convolution(tile, products, bands, frames, stride):
    maps, kernel = maps_and_kernel(bands, frames)
    found = winograd_convolution(
        tf.constant(maps), transformed_kernel(kernel, tile).numpy(), (1, stride), products
    )
    np.testing.assert_allclose(found, tf.nn.conv2d(maps, kernel, (1, stride), "SAME"), atol=5e-5)


@pytest.mark.skipif(
    choose_device().precision != "mixed_bfloat16", reason="emulated bfloat16 also rounds its sums"
)
@pytest.mark.parametrize("tile", [4, 6])
def test_in_bfloat16_it_errs_by_about_one_percent(tile):
    maps, kernel = maps_and_kernel(64, 8)
    rounded = (tf.cast(one, tf.bfloat16) for one in (maps, transformed_kernel(kernel, tile)))
    found, exact = (
        tf.cast(winograd_convolution(*rounded, (1, 1)), tf.float32),
        tf.nn.conv2d(maps, kernel, 1, "SAME"),
    )
    assert np.std(found - exact) < 0.015 * np.std(exact)


def test_the_layer_has_the_gradients_of_the_stock_one():
    maps = tf.constant(np.random.default_rng(0).standard_normal((2, 18, 5, 96), np.float32))
    gradients = []
    for kind in (WinogradConv2D, keras.layers.Conv2D):
        layer = kind(100, 3, (1, 2), "same", kernel_initializer=keras.initializers.HeNormal(0))
        with tf.GradientTape() as tape:
            tape.watch(maps)
            loss = tf.reduce_sum(layer(maps) ** 2)
        assert winograd_suits(layer, maps)
        gradients.append(tape.gradient(loss, [maps, *layer.trainable_variables]))
    for ours, stock in zip(*gradients, strict=True):
        np.testing.assert_allclose(ours, stock, atol=1e-5 * np.abs(stock).max())
