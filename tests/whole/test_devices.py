"""Several devices, other precisions and other environments, each in a process of its own."""

import importlib.util
import json
import os
import subprocess
from pathlib import Path

import numpy as np
import pytest
from support.audio_files import python

import asc_keras as asc

pytestmark = pytest.mark.slow

TRAIN = """
import sys, asc_keras as asc
from asc_keras.backend import tf
from asc_keras.training.checkpoints import Checkpoints
from support.small_systems import SMALL

store, out, stop_after, cpus = sys.argv[1:]
cpu = tf.config.list_physical_devices("CPU")[0]
tf.config.set_logical_device_configuration(cpu, [tf.config.LogicalDeviceConfiguration()] * int(cpus))
save = Checkpoints.save
def save_and_perhaps_stop(self, checkpoint):
    save(self, checkpoint)
    if len(checkpoint.history) == int(stop_after):
        sys.exit()
Checkpoints.save = save_and_perhaps_stop
# 24 clips in batches of 23 would leave a last batch of one, which two devices cannot share.
asc.train(store, out, system=SMALL.with_recipe(batch_size=23, epochs=30), checkpoint_seconds=0)
"""


def train(store, out, *, stop_after=0, cpus=1, **environment):
    environment = {"KERAS_BACKEND": "tensorflow", "PYTHONPATH": str(Path(__file__).parents[1]), **environment}
    result = python("-c", TRAIN, store.folder, out, stop_after, cpus, **environment)
    assert result.returncode == 0, result.stderr
    return result.stderr


def require_learnt(run):
    assert len(run.history) == 30 and run.history["loss"].iloc[-5:].mean() < 0.7 * run.history["loss"].iloc[0]


def test_float16_then_two_mirrored_devices_carry_on_one_run(tiny_store, tmp_path):
    assert "mixed_float16" in train(tiny_store, tmp_path, stop_after=10, ASC_KERAS_PRECISION="mixed_float16")
    said = train(tiny_store, tmp_path, cpus=2)
    assert "2 x CPU, tensorflow" in said and "Resuming after epoch 10" in said
    require_learnt(asc.Run(tmp_path))


@pytest.mark.skipif(not importlib.util.find_spec("jax"), reason="JAX is not installed")
def test_a_run_moves_between_tensorflow_and_two_jax_devices(tiny_store, tmp_path):
    train(tiny_store, tmp_path, stop_after=5)
    said = train(tiny_store, tmp_path, stop_after=25, KERAS_BACKEND="jax", JAX_NUM_CPU_DEVICES="2")
    assert "2 x CPU, jax" in said and "Resuming after epoch 5" in said
    assert "Resuming after epoch 25" in train(tiny_store, tmp_path)
    require_learnt(asc.Run(tmp_path))


def test_a_model_saved_here_opens_in_the_other_environment(tiny_run, tiny_store, tiny_clips):
    other = os.environ.get("ASC_KERAS_OTHER_PYTHON") or pytest.skip("ASC_KERAS_OTHER_PYTHON is not set")
    clip = tiny_clips["path"][0]
    code = (
        "import sys, keras, asc_keras as asc; keras.models.load_model(sys.argv[1]); "
        "print(asc.load_classifier(sys.argv[1]).predict_stack(asc.open_features(sys.argv[2]).stack(0)).tolist())"
    )
    printed = subprocess.check_output([other, "-c", code, tiny_run.model_path, tiny_store.folder])
    np.testing.assert_allclose(
        json.loads(printed), asc.predict(tiny_run.model_path, clip)[tiny_run.classes].iloc[0], atol=1e-3
    )
