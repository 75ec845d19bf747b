"""Choosing among the descriptors, each with all its statistics.

Backward selection weighs 900 subsets, so a subset is judged by a least-squares SVM, which one Cholesky
factorisation trains for all classes. Its held-out loss is smooth, where a count of errors is mostly ties.
"""

import numpy as np
from scipy.linalg import cho_factor, cho_solve

from asc_keras.classical.inner_folds import Split, calibrate, held_out
from asc_keras.classical.summaries import standardisation
from asc_keras.classical.svm import squared_distances
from asc_keras.progress import progress_bar

_GAMMA, _RIDGE = 0.3, 0.1


def select_descriptors(
    statistics: np.ndarray, labels: np.ndarray, splits: list[Split], *, method: str
) -> np.ndarray:
    """The sorted rows to keep of `(pieces, descriptors, statistics)`, by "backward" or "anova".

    Either method drops one descriptor at a time, and the best subset on the way is kept.
    """
    centre, scale = standardisation(statistics)
    standard = ((statistics - centre) / scale).astype(np.float32)
    path = {"backward": _backward_path, "anova": _anova_path}[method](standard, labels, splits)
    return np.sort(min(path, key=lambda step: step[0])[1])


def anova_ranking(statistics: np.ndarray, labels: np.ndarray) -> np.ndarray:
    """Descriptors from best to worst, by the mean F ratio of their statistics."""
    groups = [statistics[labels == label].astype(np.float64) for label in np.unique(labels)]
    within = sum(len(group) * group.var(axis=0) for group in groups)
    between = len(labels) * statistics.var(axis=0, dtype=np.float64) - within
    return np.argsort(-(between / (within + 1e-9)).mean(axis=1), kind="stable")


def _backward_path(
    statistics: np.ndarray, labels: np.ndarray, splits: list[Split]
) -> list[tuple[float, np.ndarray]]:
    def judged(rows: np.ndarray) -> tuple[float, np.ndarray]:
        return _loss([_held_out_scores(statistics[:, rows], labels, splits)], labels[held_out(splits)]), rows

    path = [judged(np.arange(statistics.shape[1]))]
    for size in progress_bar("Selecting descriptors", range(statistics.shape[1], 1, -1), unit="step"):
        candidates = (judged(np.delete(path[-1][1], dropped)) for dropped in range(size))
        path.append(min(candidates, key=lambda step: step[0]))
    return path


def _anova_path(
    statistics: np.ndarray, labels: np.ndarray, splits: list[Split]
) -> list[tuple[float, np.ndarray]]:
    # Each fold ranks for itself, so that the number to keep is judged on pieces that had no say.
    rankings = [anova_ranking(statistics[train], labels[train]) for train, _ in splits]
    overall, path = anova_ranking(statistics, labels), []
    for size in progress_bar("Selecting descriptors", range(len(overall), 0, -1), unit="step"):
        scores = [
            _held_out_scores(statistics[:, ranking[:size]], labels, [split])
            for ranking, split in zip(rankings, splits, strict=True)
        ]
        path.append((_loss(scores, labels[held_out(splits)]), overall[:size]))
    return path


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
    return np.concatenate(scores)


def _loss(scores: list[np.ndarray], labels: np.ndarray) -> float:
    joined = np.concatenate(scores).astype(np.float64)
    return calibrate(lambda sharpness: sharpness * joined, labels)[0]
