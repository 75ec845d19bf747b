"""Every other feature on a usual input and on ten times as much: python -m benchmarks.scaling."""

import os
import tempfile
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd

import asc_keras as asc
from asc_keras.progress import log
from asc_keras.reporting.run_report import run_report
from benchmarks.measuring import command, seconds

Jobs = Iterator[tuple[str, Callable[[], object]]]
AUGMENTATIONS = (
    "RandomErasing TimeMask FrequencyMask RandomGain BandShift RandomFrequencyResponse RandomNoiseFloor"
)


def signal_jobs(factor: int) -> Jobs:
    rng = np.random.default_rng(0)
    batch = rng.standard_normal((32 * factor, 128, 128, 1), np.float32)
    for name in AUGMENTATIONS.split():
        yield f"`{name}`, 32 crops", partial(getattr(asc.augmentations, name)(), batch, rng)
    yield "`FreqMixStyle`, 32 crops", partial(asc.augmentations.FreqMixStyle(probability=1), batch, rng)
    waveform = 0.1 * rng.standard_normal((1, 441_000 * factor), np.float32)
    for kind, amount in (("noise", 20), ("resample", 16_000), ("time_stretch", 1.2), ("pitch_shift", 2)):
        yield f"`{kind}`, 10 s", partial(asc.Deformation(kind, amount), waveform, 44_100)
    yield "`frame_descriptors`, 10 s", partial(asc.frame_descriptors, waveform, 44_100)


def score_jobs(factor: int, scratch: Path) -> Jobs:
    rng, count, classes = np.random.default_rng(0), 4000 * factor, list("abcdefghij")
    probabilities = pd.DataFrame(rng.dirichlet(np.ones(10), count), columns=classes)
    labels = {"scene_label": rng.choice(classes, count), "predicted": probabilities.idxmax(axis=1)}
    table = pd.DataFrame({"filename": [f"{n}.wav" for n in range(count)], **labels}).join(probabilities)
    yield "scores with intervals, 4,000 clips", partial(asc.score_predictions, table, classes)
    parts = {"scores": asc.score_predictions(table, classes), "class_counts": asc.class_counts(table)}
    empty = {"history": pd.DataFrame(), "facts": {}, "notes": []}
    yield (
        "a run's report, 4,000 clips",
        partial(run_report, title="", predictions=table, classes=classes, **parts, **empty),
    )
    scores = pd.DataFrame(
        rng.random((10 * factor, 8)), [f"class {n}" for n in range(10 * factor)], classes[:8]
    )
    scores.rename_axis("scene").to_csv(path := scratch / "scores.csv")
    yield "`asc-keras compare`, 8 systems on 10 classes", partial(command, "compare", path)


def model_jobs(factor: int, scratch: Path) -> Jobs:
    clips = asc.simulate_scenes(scratch / "scenes", locations=6 * factor, takes=1)
    for system in ("gmm-baseline", "svm-hmm", "default"):
        options = {"system": system, "epochs": 1 if system == "default" else None}
        yield f"`train` `{system}`, 60 clips", partial(asc.train, clips, scratch / system, **options)
    model = scratch / "default"
    yield "`evaluate`, 60 clips", partial(asc.evaluate, model, clips, include_training=True)
    yield "`embed`, 60 clips", partial(asc.embed, model, scratch / "scenes")
    yield (
        "`timeline`, a minute",
        partial(asc.timeline, model, np.tile(asc.simulate_scene("bus"), 15 * factor), 16_000),
    )
    yield (
        "export to LiteRT int8, of 60 clips' model",
        partial(asc.export_model, model, scratch / "a.tflite", int8=True),
    )


def main() -> None:
    log.setLevel("WARNING")
    with tempfile.TemporaryDirectory() as scratch:
        os.environ["ASC_KERAS_CACHE"] = f"{scratch}/cache"
        times: dict[str, dict[int, float]] = {}
        for turn, factor in enumerate((1, 1, 10)):  # the first turn pays for imports, and is replaced
            (folder := Path(scratch) / str(turn)).mkdir()
            for jobs in (signal_jobs(factor), score_jobs(factor, folder), model_jobs(factor, folder)):
                for name, job in jobs:
                    times.setdefault(name, {})[factor] = seconds(job)
    print("| Work | Seconds | On ten times as much | Growth |\n|---|---|---|---|")
    for name, taken in times.items():
        print(f"| {name} | {taken[1]:.2g} | {taken[10]:.2g} | {taken[10] / taken[1]:.1f}x |")


if __name__ == "__main__":
    main()
