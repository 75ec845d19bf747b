"""SIGKILL at several moments, in real processes."""

import os
import signal
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
import pytest

import asc_keras as asc

pytestmark = pytest.mark.slow

TRAIN = """
import sys, asc_keras as asc
from support.small_systems import SMALL
asc.train(sys.argv[1], sys.argv[2], system=SMALL, epochs=60, checkpoint_seconds=0)
"""
EXTRACT = """
import sys, asc_keras as asc
from asc_keras.features import shards
shards.SHARD_BYTES = 50_000
asc.extract_features(sys.argv[1], sys.argv[2], system="alexnet")
"""


def run(code, source, out, *, kill_when=None):
    environment = {**os.environ, "PYTHONPATH": str(Path(__file__).parents[1])}
    with subprocess.Popen([sys.executable, "-c", code, source, out], env=environment) as process:
        while kill_when and process.poll() is None:
            if kill_when():
                process.kill()
            time.sleep(0.001)
    assert process.returncode == (-signal.SIGKILL if kill_when else 0)


def rewritten(path, times):
    seen = set()

    def condition():
        if path.exists():
            seen.add(path.stat().st_mtime_ns)
        return len(seen) > times

    return condition


def test_a_killed_training_ends_with_the_same_predictions(tiny_store, tmp_path):
    whole, killed = tmp_path / "whole", tmp_path / "killed"
    run(TRAIN, tiny_store.folder, whole)
    for moment in (
        (killed / "run.json").exists,
        rewritten(killed / "checkpoints" / "slot-a.npz", 3),
        rewritten(killed / "checkpoints" / "slot-b.npz", 8),
        (killed / "model.h5").exists,
    ):
        run(TRAIN, tiny_store.folder, killed, kill_when=moment)
        assert not (killed / "metrics.json").exists()
    run(TRAIN, tiny_store.folder, killed)
    resumed, unbroken = asc.Run(killed), asc.Run(whole)
    np.testing.assert_allclose(
        resumed.predictions[resumed.classes], unbroken.predictions[resumed.classes], atol=1e-4
    )
    np.testing.assert_allclose(resumed.history["loss"], unbroken.history["loss"], atol=1e-4)


def test_a_killed_extraction_ends_with_the_same_store(tiny_clips, tmp_path):
    source, whole, killed = Path(tiny_clips["path"][0]).parents[2], tmp_path / "whole", tmp_path / "killed"
    run(EXTRACT, source, whole)
    for shards in (1, 6, 15):
        run(
            EXTRACT, source, killed, kill_when=lambda shards=shards: len(list(killed.glob("*.pkl"))) >= shards
        )
        with pytest.raises(asc.InputError, match="did not finish|not a feature store"):
            asc.open_features(killed)
    run(EXTRACT, source, killed)
    stores = [{path.name: path.read_bytes() for path in folder.iterdir()} for folder in (whole, killed)]
    assert stores[0] == stores[1]
