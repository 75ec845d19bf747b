import math

import numpy as np
import pytest

import asc_keras as asc
from asc_keras.backend import keras
from asc_keras.models import front


def trainable(model):
    return sum(math.prod(weight.shape) for weight in model.trainable_weights)


@pytest.mark.parametrize(("blocks", "channels", "count"), [(1, 2, 1_487_268), (2, 6, 3_254_468)])
def test_resnet_has_the_thesis_counts(blocks, channels, count):
    assert asc.models.resnet((128, None, channels), num_classes=10, blocks=blocks).count_params() == count


@pytest.mark.parametrize(("groups", "count"), [(3, 13_143_642), (1, 13_724_250)])
def test_alexnet_has_the_thesis_count(groups, count):
    assert trainable(asc.models.alexnet((128, 128, groups), num_classes=10, groups=groups)) == count


@pytest.mark.parametrize("method", ["difference", "regression"])
def test_delta_layers_equal_the_function(method):
    stack, x = np.random.default_rng(0).normal(size=(4, 20, 2)).astype(np.float32), keras.Input((4, None, 2))
    model = keras.Model(x, front.with_deltas(x, method))
    np.testing.assert_allclose(model(stack[None])[0], asc.with_deltas(stack, method=method), atol=1e-6)
    assert trainable(model) == 0


def test_channels_are_averaged_and_bands_standardised():
    stack, x = np.random.default_rng(0).normal(size=(1, 3, 5, 2)).astype(np.float32), keras.Input((3, 5, 2))
    mean = np.array([1.0, 2, 3])
    model = keras.Model(
        x, front.standardised(front.averaged_channels(x), mean[:, None, None], mean[:, None, None])
    )
    np.testing.assert_allclose(
        model(stack)[0, :, :, 0], (stack[0].mean(axis=2) - mean[:, None]) / mean[:, None], atol=1e-6
    )
