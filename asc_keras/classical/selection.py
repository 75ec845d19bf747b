"""Choosing among the descriptors, each with all its statistics.

Backward selection weighs 900 subsets, so a subset is judged by a least-squares SVM, which one Cholesky
factorisation trains for all classes. Its held-out loss is smooth, where a count of errors is mostly ties.
"""

from collections.abc import Callable

import numpy as np
from scipy.linalg import cho_factor, cho_solve

from asc_keras.classical.inner_folds import Split, calibrate, held_out, inner_splits
from asc_keras.classical.summaries import statistic_scaling
from asc_keras.classical.svm import squared_distances
from asc_keras.progress import progress_bar

_GAMMA, _RIDGE = 0.3, 0.1


def select_descriptors(
    statistics: np.ndarray, labels: np.ndarray, folds: np.ndarray, *, method: str
) -> np.ndarray:
    """The sorted rows to keep of `(pieces, descriptors, statistics)`, by "backward" or "anova".

    The method ranks the descriptors. How many to keep is judged on each fold with a ranking made without
    it: the folds that made a ranking always favour its short head, whether or not that helps elsewhere.
    """
    centre, scale = statistic_scaling(statistics)
    standard = ((statistics - centre) / scale).astype(np.float32)
    splits = inner_splits(labels, folds)
    parts = [np.arange(len(labels)), *(train for train, _ in splits)]
    bar = progress_bar("Selecting descriptors", total=len(parts) * (statistics.shape[1] - 1), unit="step")

    def ranking(part: np.ndarray) -> np.ndarray:
        if method == "anova":
            return anova_ranking(standard[part], labels[part])
        if own_splits := inner_splits(labels[part], folds[part]):
            return backward_ranking(standard[part], labels[part], own_splits, bar.update)
        return backward_ranking(standard, labels, splits, bar.update)  # too few folds to spare one

    with bar:
        overall, *by_split = map(ranking, parts)

    def loss(size: int) -> float:
        scores = [
            _held_out_scores(standard[:, rows[:size]], labels, [split])
            for rows, split in zip(by_split, splits, strict=True)
        ]
        return _loss(np.concatenate(scores), labels[held_out(splits)])

    return np.sort(overall[: min(range(len(overall), 0, -1), key=loss)])


def anova_ranking(statistics: np.ndarray, labels: np.ndarray) -> np.ndarray:
    """Descriptors from best to worst, by the mean F ratio of their statistics."""
    groups = [statistics[labels == label].astype(np.float64) for label in np.unique(labels)]
    within = sum(len(group) * group.var(axis=0) for group in groups)
    between = len(labels) * statistics.var(axis=0, dtype=np.float64) - within
    return np.argsort(-(between / (within + 1e-9)).mean(axis=1), kind="stable")


def backward_ranking(
    statistics: np.ndarray,
    labels: np.ndarray,
    splits: list[Split],
    on_drop: Callable[[], object] = lambda: None,
) -> np.ndarray:
    """Descriptors from best to worst: the one that is missed least is dropped, again and again."""
    kept, dropped, truth = list(range(statistics.shape[1])), [], labels[held_out(splits)]

    def loss_without(row: int) -> float:
        others = [other for other in kept if other != row]
        return _loss(_held_out_scores(statistics[:, others], labels, splits), truth)

    while len(kept) > 1:
        dropped.append(min(kept, key=loss_without))
        kept.remove(dropped[-1])
        on_drop()
    return np.array(kept + dropped[::-1])


def _held_out_scores(statistics: np.ndarray, labels: np.ndarray, splits: list[Split]) -> np.ndarray:
    inputs = statistics.reshape(len(statistics), -1)
    kernel = np.exp(squared_distances(inputs, inputs) * (-_GAMMA / inputs.shape[1]))
    kernel[np.diag_indices_from(kernel)] += _RIDGE
    targets = np.eye(labels.max() + 1, dtype=np.float32)[labels]
    scores = []
    for train, held in splits:
        columns = kernel.take(train, axis=1)
        factor = cho_factor(columns[train].T, lower=True, overwrite_a=True, check_finite=False)
        scores.append(columns[held] @ cho_solve(factor, targets[train], check_finite=False))
    return np.concatenate(scores, dtype=np.float64)


def _loss(scores: np.ndarray, labels: np.ndarray) -> float:
    return calibrate(lambda sharpness: sharpness * scores, labels)[0]
