"""Exporting a model for phones and servers, checked against the original."""

import os
import tempfile
from collections.abc import Iterator
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from asc_keras.data.splits import split_clips
from asc_keras.errors import InputError
from asc_keras.features.pieces import fill
from asc_keras.features.store import FeatureStore, is_store
from asc_keras.features.survey import sample_rows
from asc_keras.files import PathLike, as_path
from asc_keras.inference.classifier import SceneClassifier
from asc_keras.inference.complexity import count_complexity
from asc_keras.inference.exported import SUFFIXES, card_path, engine_for, read_card, read_export, write_export
from asc_keras.inference.loading import load_network_classifier, model_digest, model_path
from asc_keras.inference.runtimes import from_export_extra
from asc_keras.models.card import ModelCard
from asc_keras.progress import log
from asc_keras.workflows.evaluate import store_for_model
from asc_keras.workflows.features import Source, opened

# How much of a clip's probability may move to other classes: in float32 for any clip, in int8 on average.
FLOAT_TOLERANCE = 0.001
INT8_TOLERANCE = 0.05
_MOST_EXTRACTED, _CHECKED_CLIPS = 600, 32
_CALIBRATION_CLIPS = 48  # ranges follow the extremes, so more clips would only coarsen the steps


@dataclass(frozen=True)
class Export:
    """`precision` is "float32", "int8", or "int8 weights" (with float32 sums).

    `check` compares the file with its original: the number of `clips`, whether they were `real`, the
    share with the `same_label`, and the `mean_shift` and `largest_shift` of probability between classes.
    """

    path: Path
    precision: str
    check: dict[str, Any]

    @property
    def card_path(self) -> Path:
        return card_path(self.path)

    @property
    def bytes(self) -> int:
        return self.path.stat().st_size

    def __repr__(self) -> str:
        check = self.check
        inputs = "training clips and blends of them" if check["real"] else "random stacks"
        return (
            f"{self.path}: {self.precision}, {self.bytes / 1000:,.0f} kB, with {self.card_path.name}\n"
            f"Against the original, on {check['clips']} {inputs}: {check['same_label']:.0%} get the same "
            f"label;\nprobability moves by {check['mean_shift']:.2g} on average, "
            f"{check['largest_shift']:.2g} at most."
        )


def export_model(
    model: PathLike | SceneClassifier,
    out: PathLike,
    *,
    format: str = "litert",
    int8: bool = False,
    source: Source | None = None,
) -> Export:
    """Write a network as a LiteRT or ONNX file, with its card beside it, if it agrees with the original.

    `int8` is calibrated and checked on the clips of `source` that the model was trained on; a run
    folder's own features serve if there is no source. Run again, it returns the finished export.
    """
    path = as_path(out)
    _require_usable(path, format, int8)
    if (earlier := _earlier_details(path)) is not None:
        if (earlier.get("original"), earlier.get("int8")) != (model_digest(model), int8):
            raise InputError(f"{path} or its card is of another export; choose another name.")
        if path.exists():
            return Export(path, earlier["precision"], earlier["check"])
    original = load_network_classifier(model, "Exporting")

    from asc_keras.inference.conversion import require_tensorflow

    require_tensorflow()
    if source is None and int8:
        source = _own_features(model)
    card = original.card
    stacks = _random_stacks(card) if source is None else _training_stacks(original, source)
    log.info("Converting %s.", card.system or "the network")
    # Calibration takes the sample's beginning and the check its end, so they differ where clips allow.
    checked = _with_blends(stacks[-_CHECKED_CLIPS:])
    expected = np.array([original.pool([stack]) for stack in checked])
    for precision, contents in _conversions(original, format, stacks[:_CALIBRATION_CLIPS] if int8 else None):
        exported = SceneClassifier(card, engine_for(path, contents, card))
        check = _compared(expected, np.array([exported.pool([stack]) for stack in checked]))
        shift, allowed = (
            (check["mean_shift"], INT8_TOLERANCE) if int8 else (check["largest_shift"], FLOAT_TOLERANCE)
        )
        if shift <= allowed:  # never true of NaN
            check["real"] = source is not None
            origin, counts = (
                {"original": model_digest(model), "int8": int8},
                asdict(count_complexity(original)),
            )
            details = {**origin, "precision": precision, "check": check, "complexity": counts}
            write_export(path, contents, card, original.trained_on, details)
            return Export(path, precision, check)
        log.info("In %s, probability moves by %.2g, which is too much.", precision, shift)
    raise InputError(
        f"{path} was not written: its probabilities differ from the original's by {shift:.2g}, "
        f"and {allowed} is allowed." + " Export without int8." * int8
    )


def _require_usable(path: Path, format: str, int8: bool) -> None:
    """What can be refused before TensorFlow starts."""
    if format not in SUFFIXES:
        raise InputError(f"Expected format to be one of {tuple(SUFFIXES)}, received {format!r}.")
    if path.suffix.lower() != SUFFIXES[format]:
        raise InputError(f"The name of a {format} file must end in {SUFFIXES[format]}, unlike {path}.")
    if int8 and format != "litert":
        raise InputError("int8 is for the litert format only.")
    from_export_extra("onnxruntime" if format == "onnx" else "ai_edge_litert.interpreter")


def _earlier_details(path: Path) -> dict[str, Any] | None:
    """Those of an export in this place, even if only its card is left. Other files there are refused."""
    present = [file for file in (path, card_path(path)) if os.path.lexists(file)]
    if not present:
        return None
    try:
        return (read_export(path)[1] if path in present else read_card(path)).details
    except InputError as error:
        raise InputError(f"{present[0]} exists, and would be overwritten; choose another name.") from error


def _own_features(model: PathLike | SceneClassifier) -> Path:
    if not isinstance(model, SceneClassifier):
        run = model_path(model).resolve().parent
        features = (run.parent if run.name.startswith("fold-") else run) / "features"
        if is_store(features):
            return features
    raise InputError("int8 is calibrated on the model's training clips: name their source (--source).")


def _training_stacks(original: SceneClassifier, source: Source) -> list[np.ndarray]:
    """A sample of the clips that the model learnt from, a piece of each."""
    found = opened(source)
    if not original.trained_on:  # saved from a user's own fit
        found = found if isinstance(found, FeatureStore) else found.iloc[split_clips(found).train]
    if isinstance(found, pd.DataFrame):  # all of it: `store_for_model` would choose a test part
        found = found.iloc[sample_rows(len(found))[:_MOST_EXTRACTED]].drop(columns="split", errors="ignore")
    with tempfile.TemporaryDirectory() as scratch:
        store = store_for_model(original, found, Path(scratch))
        if original.trained_on:
            rows = np.flatnonzero(store.clips["digest"].isin(original.trained_on))
        else:
            rows = split_clips(store.clips).train if store is found else np.arange(len(store))
        if len(rows) == 0:
            raise InputError("The source holds none of the clips that the model was trained on.")
        sample = rows[sample_rows(len(rows))[: _CALIBRATION_CLIPS + _CHECKED_CLIPS]]
        return [np.array(store.stack(row)[:, : store.piece_shape[1]]) for row in sample]


def _random_stacks(card: ModelCard) -> list[np.ndarray]:
    """Noise at the levels and slopes of log-mel spectra."""
    rng = np.random.default_rng(0)
    slope = np.linspace(0, 1, card.bands)[:, None, None]
    return [rng.normal(level - rng.uniform(0, 8) * slope, 1, card.window_shape) for level in range(-10, 5, 2)]


def _with_blends(stacks: list[np.ndarray]) -> list[np.ndarray]:
    """A model is too sure of its training clips for small faults to show, but not of two at once."""
    pairs = zip(stacks, stacks[1:] + stacks[:1], strict=True)
    return stacks + [(one + fill(other, one.shape[1])[:, : one.shape[1]]) / 2 for one, other in pairs]


def _conversions(
    original: SceneClassifier, format: str, calibration: list[np.ndarray] | None
) -> Iterator[tuple[str, bytes]]:
    """Precisions with their files, the preferred one first."""
    from asc_keras.inference import conversion

    model, card = original.model, original.card
    if calibration is None:
        yield "float32", (conversion.to_onnx if format == "onnx" else conversion.to_litert)(model, card)
        return
    if conversion.suits_int8(model):
        rng = np.random.default_rng(0)
        of_clips = (
            np.concatenate([one for _, one in original.window_batches([clip])]) for clip in calibration
        )
        windows = np.array([rng.choice(of_clip) for of_clip in of_clips])
        yield "int8", conversion.to_litert(model, card, calibration=windows)
    yield "int8 weights", conversion.with_int8_weights(conversion.to_litert(model, card))


def _compared(expected: np.ndarray, found: np.ndarray) -> dict[str, Any]:
    shifts = np.abs(expected - found).sum(axis=1) / 2
    return {
        "clips": len(expected),
        "same_label": float(np.mean(expected.argmax(axis=1) == found.argmax(axis=1))),
        "mean_shift": float(shifts.mean()),
        "largest_shift": float(shifts.max()),
    }
