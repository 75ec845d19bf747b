"""The predictions table, which has a row a clip.

Its columns are `filename`, `scene_label`, `predicted`, a probability for each class of the model, and then
any of `identifier`, `source_label`, `fold`, `start` and `end`. A class may be named like one of those, so
probabilities are taken by position.
"""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from asc_keras.errors import InputError

LEADING_COLUMNS = ["filename", "scene_label", "predicted"]


def require_predictions(predictions: pd.DataFrame, classes: Sequence[str], *, name: str) -> None:
    leading = len(LEADING_COLUMNS)
    if list(predictions.columns[:leading]) != LEADING_COLUMNS or predictions.shape[1] < leading + len(
        classes
    ):
        raise InputError(
            f"{name} must have the columns {', '.join(LEADING_COLUMNS)}, then one for each of the "
            f"{len(classes)} classes."
        )
    if predictions.empty:
        raise InputError(f"{name} has no clips to score.")
    if predictions[LEADING_COLUMNS].isna().any(axis=None):
        raise InputError(f"{name} has a row without a filename, a scene_label or a predicted class.")


def probabilities(predictions: pd.DataFrame, classes: Sequence[str]) -> np.ndarray:
    """(clips, classes)."""
    return predictions.iloc[:, len(LEADING_COLUMNS) : len(LEADING_COLUMNS) + len(classes)].to_numpy(float)


def optional_column(predictions: pd.DataFrame, classes: Sequence[str], name: str) -> pd.Series | None:
    """The column as text, with "" in its gaps; None if it is absent or empty."""
    if name not in predictions.columns[len(LEADING_COLUMNS) + len(classes) :]:
        return None
    column = predictions[name].astype(str).where(predictions[name].notna(), "")
    return column if (column != "").any() else None


def recordings(predictions: pd.DataFrame, classes: Sequence[str]) -> pd.Series:
    """The recording of each clip: its `identifier`, or else its file."""
    files = predictions["filename"].astype(str)
    identifiers = optional_column(predictions, classes, "identifier")
    return files if identifiers is None else identifiers.where(identifiers != "", files)


def label_codes(predictions: pd.DataFrame, classes: Sequence[str]) -> tuple[pd.Index, np.ndarray, np.ndarray]:
    """`classes` followed by any other label, and the place among them of each reference and estimate."""
    reference, estimate = (predictions[column].astype(str) for column in ("scene_label", "predicted"))
    known = [str(name) for name in classes]
    labels = pd.Index(known + sorted({*reference.unique(), *estimate.unique()} - {*known}))
    return labels, labels.get_indexer(reference), labels.get_indexer(estimate)
