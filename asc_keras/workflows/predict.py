"""Labelling recordings in one call."""

from typing import Any

import pandas as pd

from asc_keras.files import PathLike
from asc_keras.inference.loading import load_classifier


def predict(model: PathLike, audio: Any, sample_rate: int | None = None) -> pd.DataFrame:
    """`load_classifier(model).predict(audio)`. To predict more than once, keep the classifier."""
    return load_classifier(model).predict(audio, sample_rate)
