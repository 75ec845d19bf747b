"""Cross-validation inside the training part, on which every choice and the calibration rest."""

from collections.abc import Callable

import numpy as np
from scipy.optimize import minimize_scalar

Split = tuple[np.ndarray, np.ndarray]  # the indices to train on, and those held out

_SHARPNESS_RANGE = (0.01, 100.0)


def inner_splits(labels: np.ndarray, folds: np.ndarray) -> list[Split]:
    """A split for each fold, whose training side has every class. Pieces of fold -1 always train.

    So do those of a class that lies in one fold: held out, it could never be right. Unless two classes
    can be held out there are no splits, as always answering the one would score best.
    """
    folds = folds.copy()
    for label in np.unique(labels):
        if np.ptp(folds[labels == label]) == 0:
            folds[labels == label] = -1
    if len(np.unique(labels[folds >= 0])) < 2:
        return []
    return [(np.flatnonzero(folds != k), np.flatnonzero(folds == k)) for k in np.unique(folds[folds >= 0])]


def held_out(splits: list[Split]) -> np.ndarray:
    return np.concatenate([held for _, held in splits])


def even_sample(labels: np.ndarray, folds: np.ndarray, most: int, seed: int) -> np.ndarray:
    """Indices of `most` pieces, drawn evenly from each class in each fold; none of those is left empty."""
    _, cells, sizes = np.unique(np.stack([labels, folds]), axis=1, return_inverse=True, return_counts=True)
    lots = np.random.default_rng(seed).random(len(labels))
    turns = np.empty(len(labels), int)
    turns[np.lexsort((lots, cells.ravel()))] = np.concatenate([np.arange(size) for size in sizes])
    return np.sort(np.lexsort((lots, turns))[: max(most, len(sizes))])


def calibrate(logits_at: Callable[[float], np.ndarray], labels: np.ndarray) -> tuple[float, float]:
    """The cross-entropy of held-out pieces at the sharpness that makes it least, and that sharpness.

    As in Platt's scaling the targets are softened, so that a few right answers do not claim certainty.
    """
    doubt = 1 / (len(labels) + 2)

    def cross_entropy(log_sharpness: float) -> float:
        logits = logits_at(np.exp(log_sharpness))
        logits = logits - logits.max(axis=1, keepdims=True)
        wanted = (1 - doubt) * logits[np.arange(len(labels)), labels].mean() + doubt * logits.mean()
        return np.log(np.exp(logits).sum(axis=1)).mean() - wanted

    best = minimize_scalar(cross_entropy, bounds=np.log(_SHARPNESS_RANGE), options={"xatol": 0.01})
    return float(best.fun), float(np.exp(best.x))
