"""Scoring a saved model on labelled clips."""

import tempfile
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd

from asc_keras.data.checks import spelling_key
from asc_keras.data.columns import some
from asc_keras.data.splits import recording_groups
from asc_keras.errors import InputError
from asc_keras.evaluation.scores import Scores, score_predictions
from asc_keras.features.extraction import extract_store, require_settings
from asc_keras.features.precomputed import holds_stacks
from asc_keras.features.store import FeatureStore
from asc_keras.files import PathLike
from asc_keras.inference.classifier import SceneClassifier, probability_table
from asc_keras.inference.loading import load_classifier
from asc_keras.progress import log
from asc_keras.workflows.features import Source, opened

_CARRIED_COLUMNS = ("identifier", "source_label", "fold", "start", "end")


@dataclass(frozen=True)
class Evaluation:
    """`left_out` counts clips from the model's training recordings, and `skipped` unreadable ones."""

    scores: Scores
    predictions: pd.DataFrame
    left_out: int
    skipped: int

    def __repr__(self) -> str:
        return str(self.scores)

    def _repr_html_(self) -> str:
        return self.scores._repr_html_()


def evaluate(
    model: PathLike | SceneClassifier,
    source: Source,
    *,
    fold: int | None = None,
    group_by: str | None = None,
    copy: PathLike | None = None,
    include_training: bool = False,
) -> Evaluation:
    """Score a model on one `fold` of a source, or else on its test part if it has one, or else on all of it.

    Clips that the model was trained on, and others of the same recordings, are left out unless
    `include_training`: they are recognised by their audio, whatever their names.
    """
    classifier = load_classifier(model)
    found = opened(source, group_by=group_by, copy=copy)
    spellings = _spellings(found if isinstance(found, pd.DataFrame) else found.clips, classifier.classes)
    with tempfile.TemporaryDirectory() as scratch:
        store = store_for_model(classifier, found, Path(scratch), fold=fold)
        clips = store.clips
        chosen = _chosen(clips, fold)
        groups = recording_groups(clips)
        heard = np.isin(groups, groups[clips["digest"].isin(classifier.trained_on)]) & (not include_training)
        rows, left_out = np.flatnonzero(chosen & ~heard), int((chosen & heard).sum())
        if len(rows) == 0:
            raise InputError(
                "The model was trained on every one of these recordings, so a score would mean nothing. "
                "Give other recordings, or include_training (--include-training)."
            )
        if left_out:
            log.warning("%d clips from recordings that the model was trained on are left out.", left_out)
        predictions = predictions_table(classifier, store, rows)
    predictions["scene_label"] = predictions["scene_label"].map(spellings)
    if unknown := sorted(set(predictions["scene_label"]) - set(classifier.classes)):
        log.warning(
            "The model does not know these classes, so their clips count as errors: %s.", ", ".join(unknown)
        )
    return Evaluation(
        score_predictions(predictions, classifier.classes), predictions, left_out, len(store.skipped)
    )


def store_for_model(
    classifier: SceneClassifier,
    source: pd.DataFrame | FeatureStore,
    scratch: Path,
    *,
    fold: int | None = None,
) -> FeatureStore:
    """The source's features as the model takes them; clips are extracted into `scratch`."""
    if isinstance(source, pd.DataFrame):
        groups = recording_groups(source)  # a recording's other clips show whether it was trained on
        wanted = np.isin(groups, groups[_chosen(source, fold)])
        source = extract_store(source[wanted], scratch, None if holds_stacks(source) else classifier.settings)
    if source.settings is not None:
        require_settings(source.folder, source.settings, classifier.settings)
    if source.piece_shape[::2] != classifier.card.window_shape[::2]:
        raise InputError(
            f"The model takes (bands, channels) of {classifier.card.window_shape[::2]}, "
            f"but the stacks have {source.piece_shape[::2]}."
        )
    return source


def predictions_table(classifier: SceneClassifier, store: FeatureStore, rows: np.ndarray) -> pd.DataFrame:
    """The table of `predictions.csv` for these clips of a store."""
    clips, classes = store.clips.iloc[rows].reset_index(drop=True), classifier.classes
    probabilities = classifier.predict_store(store, rows).reshape(len(rows), len(classes))
    predicted = [classes[number] for number in probabilities.argmax(axis=1)]
    leading = {"filename": clips["filename"], "scene_label": clips["scene_label"], "predicted": predicted}
    carried = [column for column in _CARRIED_COLUMNS if column in clips and column not in classes]
    return probability_table(leading, probabilities, classes).join(clips[carried])


def _spellings(clips: pd.DataFrame, classes: list[str]) -> dict[str, str]:
    """Each label as the model spells it."""
    known, labels = {spelling_key(name): name for name in classes}, clips["scene_label"].unique()
    found = {label: label if label in classes else known.get(spelling_key(label), label) for label in labels}
    if set(classes).isdisjoint(found.values()):
        raise InputError(f"The model knows {some(classes)}, but the source has only {some(labels)}.")
    return found


def _chosen(clips: pd.DataFrame, fold: int | None) -> np.ndarray:
    if fold is not None:
        if "fold" not in clips or not (clips["fold"] == fold).any():
            raise InputError(f"The source has no fold {fold}.")
        return (clips["fold"] == fold).to_numpy(bool)
    if "split" in clips and (clips["split"] == "test").any():
        return (clips["split"] == "test").to_numpy(bool)
    return np.ones(len(clips), bool)
