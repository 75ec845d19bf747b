"""Whole commands against whole scripts, imports included."""

import os
import shutil
import statistics
from collections.abc import Iterator
from functools import partial
from pathlib import Path

import asc_keras as asc
from benchmarks.measuring import (
    BASELINES,
    Row,
    command,
    in_turn,
    python,
    seconds,
    tau_like_clips,
    tau_like_store,
)


def features(scratch: Path) -> Iterator[Row]:
    folder, out = tau_like_clips(scratch, 1000), scratch / "out"
    ours = partial(command, "features", folder, "--out", out, "--system", "resnet-k2-dd-mix")
    baseline = partial(python, BASELINES / "features.py", folder, out / "features.pkl")
    times = []
    for work in [ours, baseline] * 3:
        out.mkdir()
        os.sync()  # neither side pays for the other's writes
        times.append(seconds(work))
        shutil.rmtree(out)
    yield Row(
        "`features`, 1,000 clips in TAU's format",
        statistics.median(times[::2]),
        statistics.median(times[1::2]),
    )


def start_up(scratch: Path) -> Iterator[Row]:
    yield Row("`import asc_keras`", *in_turn(partial(python, "-c", "import asc_keras"), rounds=5))
    yield Row("`asc-keras --help`", *in_turn(partial(command, "--help"), rounds=5))


def cold_prediction(scratch: Path) -> Iterator[Row]:
    model = asc.train(tau_like_store(scratch, 100), scratch / "cold", epochs=1).model_path
    clip = next(tau_like_clips(scratch, 100).rglob("*.wav"))
    models = [model, model.with_suffix(".tflite"), model.with_suffix(".onnx")]
    asc.export_model(model, models[1], format="litert")
    asc.export_model(model, models[2], format="onnx")
    script = partial(python, BASELINES / "predict.py", model, clip)
    baseline, *ours = in_turn(script, *(partial(command, "predict", one, clip) for one in models))
    for path, taken in zip(models, ours, strict=True):
        yield Row(f"`predict`, one clip from a cold start, `{path.suffix}`", taken, baseline)
