"""What `benchmarks.scaling` times: each feature's function and command, on `scale` times a usual input."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd

import asc_keras as asc
from asc_keras.reporting.run_report import run_report
from benchmarks.long_recordings import write_recording

AUGMENTATIONS = (
    "RandomErasing TimeMask FrequencyMask RandomGain BandShift RandomFrequencyResponse RandomNoiseFloor"
)
CLASSES = list("abcdefghij")


@dataclass(frozen=True)
class Job:
    name: str
    function: Callable[[], object]
    command: tuple[object, ...] = ()


def signal_jobs(scale: float) -> Iterator[Job]:
    rng = np.random.default_rng(0)
    batch = rng.standard_normal((round(32 * scale), 128, 128, 1), np.float32)
    for name in AUGMENTATIONS.split():
        yield Job(f"`{name}`, 32 crops", partial(getattr(asc.augmentations, name)(), batch, rng))
    yield Job("`FreqMixStyle`, 32 crops", partial(asc.augmentations.FreqMixStyle(probability=1), batch, rng))
    waveform = 0.1 * rng.standard_normal((1, round(441_000 * scale)), np.float32)
    for kind, amount in (("noise", 20), ("resample", 16_000), ("time_stretch", 1.2), ("pitch_shift", 2)):
        yield Job(f"`{kind}`, 10 s", partial(asc.Deformation(kind, amount), waveform, 44_100))
    yield Job("`frame_descriptors`, 10 s", partial(asc.frame_descriptors, waveform, 44_100))


def score_jobs(scale: float, inputs: Path) -> Iterator[Job]:
    rng, count = np.random.default_rng(0), round(4000 * scale)
    probabilities = pd.DataFrame(rng.dirichlet(np.ones(10), count), columns=CLASSES)
    labels = {"scene_label": rng.choice(CLASSES, count), "predicted": probabilities.idxmax(axis=1)}
    table = pd.DataFrame({"filename": [f"{n}.wav" for n in range(count)], **labels}).join(probabilities)
    yield Job("scores with intervals, 4,000 clips", partial(asc.score_predictions, table, CLASSES))
    parts = {"scores": asc.score_predictions(table, CLASSES), "class_counts": asc.class_counts(table)}
    empty = {"title": "", "history": pd.DataFrame(), "facts": {}, "notes": []}
    report = partial(run_report, predictions=table, classes=CLASSES, **parts, **empty)
    yield Job("a run's report, 4,000 clips", report)

    rows = [f"class {number}" for number in range(round(40 * scale))]
    scores = pd.DataFrame(rng.random((len(rows), 8)), rows, CLASSES[:8])
    scores.rename_axis("scene").to_csv(path := inputs / "scores.csv")
    yield Job("`compare`, 8 systems on 40 classes", partial(asc.compare, path), ("compare", path))
    reference, *answers = (inputs / f"{name}.csv" for name in ("reference", *CLASSES[:8]))
    for path in (reference, *answers):
        guesses = np.where(rng.random(count) < 0.3, rng.choice(CLASSES, count), table["scene_label"])
        table[["filename"]].assign(scene_label=guesses).to_csv(path, sep="\t", index=False)
    yield Job(
        "`compare`, 8 prediction files of 4,000 clips",
        partial(asc.compare, answers, reference=reference),
        ("compare", *answers, "--reference", reference),
    )


def training_jobs(scenes: Path) -> Iterator[Job]:
    """Outputs go to the working folder, where `model_jobs` finds the default's run."""
    features = ("features", scenes, "--out", "store")
    yield Job("`features`, 600 clips", partial(asc.extract_features, scenes, "store"), features)
    epochs = {"default": 1, "mlp-baseline": 1, "gmm-baseline": None, "svm-hmm": None}
    for system, count in epochs.items():
        yield Job(
            f"`train` `{system}`{', an epoch' if count else ''}, 600 clips",
            partial(asc.train, scenes, system, system=system, epochs=count),
            ("train", scenes, "--out", system, "--system", system, *(("--epochs", count) if count else ())),
        )
    for name, function in (("fine-tune", asc.fine_tune), ("distil", asc.distil)):
        yield Job(
            f"`{name}`, an epoch, 600 clips",
            partial(function, "default", scenes, name, epochs=1),
            (name, "default", scenes, "--out", name, "--epochs", 1),
        )
    yield Job(
        "`experiment mixup --quick`, an epoch, 600 clips",
        partial(asc.run_experiment, "mixup", scenes, "experiment", quick=True, epochs=1),
        ("experiment", "mixup", scenes, "--out", "experiment", "--quick", "--epochs", 1),
    )


def model_jobs(scale: float, scenes: Path, inputs: Path) -> Iterator[Job]:
    model = "default"
    yield Job(
        "`evaluate`, 600 clips",
        partial(asc.evaluate, model, scenes, include_training=True),
        ("evaluate", model, scenes, "--include-training"),
    )
    for name, function in (("predict", asc.predict), ("embed", asc.embed)):
        yield Job(f"`{name}`, 600 clips", partial(function, model, scenes), (name, model, scenes))
    write_recording(recording := inputs / "long.wav", round(10 * scale))
    yield Job(
        "`timeline` with its plot, 10 minutes",
        lambda: asc.plots.plot_timeline(asc.timeline(model, recording)).figure.savefig("timeline.png"),
        ("timeline", model, recording, "--plot", "timeline.png"),
    )
    for out, format, int8 in (
        ("a.tflite", "litert", False),
        ("b.tflite", "litert", True),
        ("a.onnx", "onnx", False),
    ):
        yield Job(
            f"`export` to {format}{' int8' * int8}, a model of 600 clips",
            partial(asc.export_model, model, out, format=format, int8=int8),
            ("export", model, "--out", out, *["--int8"] * int8),
        )
    members = [model, "fine-tune"]
    yield Job(
        "`average`, two such models",
        partial(asc.average_models, members, "average.h5"),
        ("average", *members, "--out", "average.h5"),
    )
    yield Job("`complexity`, such a model", partial(asc.count_complexity, model), ("complexity", model))
    yield Job(
        "`demo --static`, such a model",
        partial(asc.save_demo, model, "page"),
        ("demo", model, "--static", "page"),
    )
