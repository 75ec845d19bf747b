"""The grid search, calibration and fit of the RBF SVM."""

from itertools import product

import numpy as np
from scipy.linalg import block_diag
from sklearn.svm import SVC

from asc_keras.classical.inner_folds import Split, calibrate, even_sample, held_out, inner_splits
from asc_keras.classical.summaries import standardisation, statistic_scaling
from asc_keras.classical.svm import Svm, coupled_logits, kernel_margins, squared_distances
from asc_keras.progress import progress_bar
from asc_keras.systems.classical import SvmHmmRecipe

_UNCALIBRATED_SHARPNESS = 2.0  # a piece on the margin of two classes gets 88 %
_TINY = 1e-12


def fit_svm(
    recipe: SvmHmmRecipe,
    statistics: np.ndarray,
    evidence: np.ndarray,
    labels: np.ndarray,
    folds: np.ndarray,
    *,
    seed: int,
) -> tuple[Svm, float]:
    """The SVM at the grid's best point and its sharpness. The HMMs' `evidence` may have no columns."""
    inputs = np.hstack([statistics.reshape(len(labels), -1), evidence])
    centre = inputs.mean(axis=0)
    inputs -= centre

    def projection_from(part: np.ndarray, hmm_weight: float) -> np.ndarray:
        of_statistics = within_class_whitening(statistics[part], labels[part], strength=recipe.whitening)
        of_evidence = np.diag(
            np.sqrt(hmm_weight / max(1, evidence.shape[1])) / standardisation(evidence[part])[1]
        )
        return block_diag(np.sqrt(1 - hmm_weight) * of_statistics, of_evidence)

    grid = (recipe.hmm_weights if evidence.size else (0,), recipe.gammas, recipe.costs)
    best = tuple(values[len(values) // 2] for values in grid)
    sharpness = _UNCALIBRATED_SHARPNESS
    sample = even_sample(labels, folds, recipe.search_pieces, seed)
    if splits := inner_splits(labels[sample], folds[sample]):
        trials = {}
        for weight, gamma in progress_bar("Searching the grid", list(product(*grid[:2])), unit="kernel"):
            kernels = []
            for train, _ in splits:
                points = inputs[sample] @ projection_from(sample[train], weight)
                kernels.append(np.exp(-gamma * squared_distances(points, points[train])))
            for cost in recipe.costs:
                trials[weight, gamma, cost] = _cross_validate(kernels, labels[sample], splits, cost)
        best, (_, sharpness) = min(trials.items(), key=lambda trial: trial[1])

    weight, gamma, cost = best
    projection = projection_from(np.arange(len(labels)), weight)
    machine = SVC(C=cost, gamma=gamma).fit(inputs @ projection, labels)
    settings = centre, projection, np.asarray(cost, float), np.asarray(gamma, float)
    return Svm(*settings, machine.support_vectors_, *pairwise_arrays(machine)), sharpness


def within_class_whitening(statistics: np.ndarray, labels: np.ndarray, *, strength: float) -> np.ndarray:
    """The matrix that takes flattened statistics to a total variance of one.

    It damps the directions in which pieces of one class differ, such as the recording's level, and so
    keeps many statistics that move together from counting many times. At `strength` 0 it only scales.
    """
    centre, scale = statistic_scaling(statistics)
    standard = ((statistics - centre) / scale).reshape(len(labels), -1)
    residuals = standard.copy()
    for label in np.unique(labels):
        residuals[labels == label] -= standard[labels == label].mean(axis=0)
    spreads, directions = np.linalg.eigh(residuals.T @ residuals)
    whitening = directions / np.sqrt(strength * spreads / (spreads.mean() + _TINY) + 1 - strength)
    return whitening / scale.reshape(-1, 1) / np.sqrt((standard @ whitening).var(axis=0).sum() + _TINY)


def pairwise_arrays(machine: SVC) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The support counts, coefficients and intercepts of `Svm`, from scikit-learn's packed ones."""
    classes = len(machine.classes_)
    rivals = np.repeat(~np.eye(classes, dtype=bool), machine.n_support_, axis=0)
    coefficients = np.zeros(rivals.shape)
    coefficients[rivals] = np.abs(machine.dual_coef_.T).ravel()
    upper = np.zeros((classes, classes))
    # With two classes, scikit-learn's positive side is the second; with more, the first of each pair.
    upper[np.triu_indices(classes, 1)] = -machine.intercept_ if classes == 2 else machine.intercept_
    return machine.n_support_, coefficients, upper - upper.T


def _cross_validate(
    kernels: list[np.ndarray], labels: np.ndarray, splits: list[Split], cost: float
) -> tuple[float, float]:
    """The calibrated held-out cross-entropy and its sharpness; each split has its own kernel."""
    parts = []
    for kernel, (train, held) in zip(kernels, splits, strict=True):
        machine = SVC(C=cost, kernel="precomputed").fit(kernel[train], labels[train])
        parts.append(kernel_margins(kernel[np.ix_(held, machine.support_)], *pairwise_arrays(machine)))
    margins = np.concatenate(parts)
    return calibrate(lambda sharpness: coupled_logits(sharpness * margins), labels[held_out(splits)])
