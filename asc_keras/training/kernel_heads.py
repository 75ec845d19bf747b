"""Classifiers on fixed statistics, fitted in closed form, and their calibration."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import scipy.linalg
import scipy.optimize
import scipy.special

from asc_keras.training.data import balancing_weights, fair_order

_MOST_CENTRES = 2048
_MOST_ROWS = 20_000
_SHRINKAGE = 1.0
_RIDGE = 0.003
_USUAL_SCALE, _SCALE_SPREAD = 8.0, 3.0


@dataclass(frozen=True)
class KernelHead:
    """Ridge regression on `exp(cosine) - 1` between whitened statistics and stored examples."""

    mean: np.ndarray
    deviation: np.ndarray
    whitening: np.ndarray
    centres: np.ndarray
    weights: np.ndarray

    def scores(self, statistics: np.ndarray) -> np.ndarray:
        """`(pieces, segments, statistics)` to `(pieces, classes)`."""
        rows = (statistics.reshape(-1, len(self.mean)) - self.mean) / self.deviation
        scores = np.expm1(_unit(rows @ self.whitening) @ self.centres) @ self.weights
        return scores.reshape(*statistics.shape[:2], -1).mean(axis=1)


def fit_head(statistics: np.ndarray, labels: np.ndarray, *, num_classes: int, seed: int) -> KernelHead:
    """Each segment is an example with its piece's label."""
    _, segments, size = statistics.shape
    labels = np.repeat(labels, segments)
    kept = fair_order(labels, seed)[:_MOST_ROWS]
    rows, labels = statistics.reshape(-1, size)[kept], labels[kept]
    mean, deviation = rows.mean(axis=0), rows.std(axis=0) + 1e-3
    rows = (rows - mean) / deviation

    # Whitening within classes discounts whatever varies among the recordings of one class.
    targets = np.eye(num_classes, dtype=np.float32)[labels]
    residuals = rows - (targets.T @ rows / np.maximum(targets.sum(axis=0), 1)[:, None])[labels]
    scatter = residuals.T @ residuals / len(rows) + _SHRINKAGE * np.eye(size)
    inverse_root = scipy.linalg.solve_triangular(np.linalg.cholesky(scatter), np.eye(size), lower=True)
    whitening = inverse_root.T.astype(np.float32)
    unit = _unit(rows @ whitening)

    centres = unit[:_MOST_CENTRES].T
    root_weights = np.sqrt(balancing_weights(labels), dtype=np.float32)[:, None]
    design = np.expm1(unit @ centres) * root_weights
    gram = (design.T @ design).astype(np.float64)
    gram[np.diag_indices_from(gram)] += _RIDGE * gram.diagonal().mean() + 1e-6
    moments = design.T @ ((targets - np.float32(1 / num_classes)) * root_weights)
    weights = scipy.linalg.cho_solve(scipy.linalg.cho_factor(gram), moments)
    return KernelHead(mean, deviation, whitening, centres, weights.astype(np.float32))


def fit_scales(
    statistics: Sequence[np.ndarray], labels: np.ndarray, folds: np.ndarray, *, num_classes: int, seed: int
) -> np.ndarray:
    """Each head's inverse temperature, from its scores for recordings that it has not heard."""
    scores = np.zeros((len(labels), num_classes, len(statistics)))
    scored = np.zeros(len(labels), bool)
    for fold in np.unique(folds[folds >= 0]):
        rest = folds != fold
        held = ~rest & np.isin(labels, labels[rest])
        scored |= held
        for number, rows in enumerate(statistics if held.any() else ()):
            head = fit_head(rows[rest], labels[rest], num_classes=num_classes, seed=seed)
            scores[held, :, number] = head.scores(rows[held])
    scores, truth = scores[scored], labels[scored, None]
    usual = np.full(len(statistics), _USUAL_SCALE / len(statistics))

    def loss(scales: np.ndarray) -> float:
        surprise = -np.take_along_axis(
            scipy.special.log_softmax(scores @ scales, axis=1), truth, axis=1
        ).sum()
        # The prior decides when few pieces can be held out, or none of them is wrong.
        return float(surprise + ((scales - usual) ** 2).sum() / (2 * _SCALE_SPREAD**2))

    return scipy.optimize.minimize(loss, usual, bounds=[(0, None)] * len(usual)).x


def _unit(rows: np.ndarray) -> np.ndarray:
    return rows / np.maximum(np.linalg.norm(rows, axis=1, keepdims=True), 1e-6)
