"""Scores of probabilities: log loss, calibration and ROC curves."""

import numpy as np
import pandas as pd

from asc_keras.evaluation.counts import ratio

SMALLEST_PROBABILITY = 1e-15
CALIBRATION_BINS = 10


def probability_of(codes: np.ndarray, probabilities: np.ndarray) -> np.ndarray:
    """What each clip gave to one class; 0 for a class past the model's last."""
    known = codes < probabilities.shape[1]
    return probabilities[np.arange(len(codes)), codes * known] * known


def log_loss(reference: np.ndarray, probabilities: np.ndarray) -> float:
    """In nats."""
    return float(-np.log(probability_of(reference, probabilities).clip(SMALLEST_PROBABILITY, 1)).mean()) + 0.0


def reliability(right: np.ndarray, confidence: np.ndarray) -> pd.DataFrame:
    """Mean `confidence`, `accuracy` and `clips` of each occupied bin (low, high], indexed by its centre."""
    bins = np.digitize(confidence, np.arange(1, CALIBRATION_BINS) / CALIBRATION_BINS, right=True)
    clips = np.bincount(bins)
    table = pd.DataFrame(
        {
            "confidence": ratio(np.bincount(bins, confidence), clips),
            "accuracy": ratio(np.bincount(bins, right), clips),
            "clips": clips,
        },
        index=(np.arange(len(clips)) + 0.5) / CALIBRATION_BINS,
    )
    return table[clips > 0]


def calibration_error(bins: pd.DataFrame) -> float:
    """The expected calibration error of a `reliability` table."""
    return float(np.average((bins["accuracy"] - bins["confidence"]).abs(), weights=bins["clips"]))


def roc_curves(reference: np.ndarray, probabilities: np.ndarray) -> dict[int, np.ndarray]:
    """For each class with clips on both sides, its false and true positive rates as (2, corners)."""
    curves = {}
    for code, column in enumerate(probabilities.T):
        own = reference == code
        if own.any() and not own.all():
            thresholds = np.unique(column[own])[::-1]
            curves[code] = np.stack([_shares_passing(column[part], thresholds) for part in (~own, own)])
    return curves


def _shares_passing(values: np.ndarray, thresholds: np.ndarray) -> np.ndarray:
    """0, then the shares above and at or above each threshold in turn, then 1."""
    values = np.sort(values)
    below = [values.searchsorted(thresholds, "right"), values.searchsorted(thresholds, "left")]
    return np.concatenate([[0], 1 - np.column_stack(below).ravel() / len(values), [1]])


def area_under(curve: np.ndarray) -> float:
    return float(np.trapezoid(curve[1], curve[0]))
