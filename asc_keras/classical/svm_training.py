"""The grid search, calibration and fit of the RBF SVM."""

from itertools import product

import numpy as np
from sklearn.svm import SVC

from asc_keras.classical.inner_folds import Split, calibrate, even_sample, held_out, inner_splits
from asc_keras.classical.summaries import standardisation, statistic_scaling
from asc_keras.classical.svm import Svm, coupled_logits, kernel_margins, squared_distances
from asc_keras.progress import progress_bar
from asc_keras.systems.classical import SvmHmmRecipe

_UNCALIBRATED_SHARPNESS = 2.0  # a piece on the margin of two classes gets 88 %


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
    width, sizes = inputs.shape[1], [statistics[0].size, evidence.shape[1]]
    scalings = zip(statistic_scaling(statistics), standardisation(evidence), strict=True)
    centre, deviation = (np.append(*parts) for parts in scalings)

    def scale_for(hmm_weight: float) -> np.ndarray:
        shares = np.repeat([1 - hmm_weight, hmm_weight], sizes) / np.repeat(sizes, sizes)
        return deviation / np.sqrt(shares * width)

    grid = (recipe.hmm_weights if evidence.size else (0,), [g / width for g in recipe.gammas], recipe.costs)
    best = tuple(values[len(values) // 2] for values in grid)
    sharpness = _UNCALIBRATED_SHARPNESS
    sample = even_sample(labels, folds, recipe.search_pieces, seed)
    if splits := inner_splits(labels[sample], folds[sample]):
        trials = {}
        for weight, gamma in progress_bar("Searching the grid", list(product(*grid[:2])), unit="kernel"):
            scaled = (inputs[sample] - centre) / scale_for(weight)
            kernel = np.exp(-gamma * squared_distances(scaled, scaled))
            for cost in recipe.costs:
                trials[weight, gamma, cost] = _cross_validate(kernel, labels[sample], splits, cost)
        best, (_, sharpness) = min(trials.items(), key=lambda trial: trial[1])

    weight, gamma, cost = best
    scale = scale_for(weight)
    machine = SVC(C=cost, gamma=gamma).fit((inputs - centre) / scale, labels)
    settings = centre, scale, np.asarray(cost, float), np.asarray(gamma, float)
    return Svm(*settings, machine.support_vectors_, *pairwise_arrays(machine)), sharpness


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
    kernel: np.ndarray, labels: np.ndarray, splits: list[Split], cost: float
) -> tuple[float, float]:
    """The calibrated held-out cross-entropy, and its sharpness."""
    parts = []
    for train, held in splits:
        machine = SVC(C=cost, kernel="precomputed").fit(kernel[np.ix_(train, train)], labels[train])
        parts.append(kernel_margins(kernel[np.ix_(held, train[machine.support_])], *pairwise_arrays(machine)))
    margins = np.concatenate(parts)
    return calibrate(lambda sharpness: coupled_logits(sharpness * margins), labels[held_out(splits)])
