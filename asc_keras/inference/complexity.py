"""The cost of any model: a Keras network, a saved file or an export."""

import os
from pathlib import Path
from typing import Any

from asc_keras.errors import InputError
from asc_keras.inference.classifier import SceneClassifier
from asc_keras.inference.exported import card_path, is_export, read_export
from asc_keras.inference.loading import load_network_classifier
from asc_keras.models import complexity
from asc_keras.models.complexity import Complexity


def count_complexity(model: Any, *, frames: int | None = None, seconds: float | None = None) -> Complexity:
    """Parameters, bytes and multiply-accumulates, against the DCASE limits.

    A saved model knows its window. For a bare Keras model, `frames` fixes a free time axis, and
    `seconds` tells how much audio one input holds.
    """
    if not isinstance(model, str | os.PathLike | SceneClassifier):
        return complexity.count_complexity(model, frames=frames, seconds=seconds)
    if not isinstance(model, SceneClassifier) and is_export(model):
        return _as_exported(Path(model))
    classifier = load_network_classifier(model, "Counting MACs")
    card = classifier.card
    frames = classifier.model.inputs[0].shape[2] or frames or card.window
    if seconds is None and card.features:  # centred frames: a second at 64 frames a second gives 65
        seconds = max(1, frames - 1) / card.features.frames_per_second
    return complexity.count_complexity(classifier.model, frames=frames, seconds=seconds)


def _as_exported(path: Path) -> Complexity:
    """The counts of the original, which the export's card keeps."""
    details = read_export(path)[1].details
    try:
        return Complexity(**details["complexity"])
    except (KeyError, TypeError) as error:
        raise InputError(f"{card_path(path)} is damaged: it holds no counts.") from error
