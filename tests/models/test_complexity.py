import json
import os
import subprocess
import sys

import numpy as np
import pytest
import scipy.signal
from click.testing import CliRunner

import asc_keras as asc
from asc_keras.backend import keras
from asc_keras.cli import main
from asc_keras.models.networks.cp_mobile import depthwise


def test_cp_mobile_has_the_published_counts():
    counts = asc.count_complexity(asc.models.cp_mobile((256, 65, 1), 10), seconds=1)
    assert (counts.trainable_parameters, counts.macs) == (61_148, 29_416_448)
    assert counts.to_dict()["within_dcase_limits"] == {"float32": False, "float16": True, "int8": True}


@pytest.mark.parametrize("strides", [(1, 2), (2, 1)])
@pytest.mark.parametrize("size", [(8, 9), (7, 6)])
def test_the_split_depthwise_layer_is_a_strided_correlation(strides, size):
    stack = keras.Input((*size, 3))
    model = keras.Model(stack, depthwise(stack, strides))
    middle, sides = sorted(model.get_weights(), key=np.size)
    axis = strides.index(2)
    kernel = np.concatenate([sides.take([0], axis), middle, sides.take([1], axis)], axis)[..., 0]
    x = np.random.default_rng(0).normal(size=(*size, 3)).astype(np.float32)
    expected = np.dstack([scipy.signal.correlate2d(x[..., c], kernel[..., c], "same") for c in range(3)])
    found = keras.ops.convert_to_numpy(model(x[None]))[0]
    np.testing.assert_allclose(found, expected[:: strides[0], :: strides[1]], atol=1e-5)


@pytest.mark.slow
def test_cp_mobile_learns_without_onednn():
    script = (
        "import numpy as np, asc_keras as asc\n"
        "model = asc.models.cp_mobile((16, 17, 1), 2)\n"
        "model.compile('adam', 'sparse_categorical_crossentropy')\n"
        "x, y = np.random.default_rng(0).normal(size=(8, 16, 17, 1)), np.arange(8) % 2\n"
        "losses = [model.train_on_batch(x, y) for _ in range(30)]\n"
        "assert losses[-1] < 0.8 * losses[0], losses"
    )
    subprocess.run(
        [sys.executable, "-c", script], env=os.environ | {"TF_ENABLE_ONEDNN_OPTS": "0"}, check=True
    )


def test_macs_of_each_kind_of_layer_are_as_counted_by_hand():
    layers = keras.layers
    body = [layers.Conv2D(4, 3, strides=2, padding="same", groups=2), layers.Reshape((-1, 4))]
    model = keras.Sequential([keras.Input((8, None, 2)), *body, layers.LSTM(5), layers.Dense(3)])
    positions = 4 * 6
    expected = positions * 3 * 3 * 1 * 4 + positions * 4 * 5 * (4 + 5) + 5 * 3
    assert asc.count_complexity(model, frames=12).macs == expected
    with pytest.raises(asc.InputError, match="pass frames"):
        asc.count_complexity(model)


def test_the_command_counts_a_saved_model_by_its_window(tiny_run):
    counts = json.loads(CliRunner().invoke(main, ["complexity", str(tiny_run.folder), "--json"]).stdout)
    assert counts["parameters"] == tiny_run.metrics["details"]["parameters"]
    assert counts["bytes"]["float32"] == 4 * counts["parameters"]
    assert counts["macs_per_second"] == pytest.approx(counts["macs"] / 2, rel=0.02)  # clips of 2 s
