"""Confidence intervals and paired tests that draw whole recordings, as clips of one are not independent.

A tally is the sparse (blocks, 3 * classes) array of `counts.count_by_group`. Results end in an axis of two:
accuracy, then macro F1.
"""

from collections.abc import Sequence

import numpy as np
import pandas as pd
from scipy import sparse

from asc_keras.evaluation.counts import headline

RESAMPLES = 2_000
PERMUTATIONS = 9_999
MOST_BLOCKS = 2_000
_CHUNK = 250


def blocks(recordings: pd.Series, *, seed: int) -> np.ndarray:
    """The unit of resampling of each clip: its recording or, among very many, a random pool of whole ones.

    Pools of independent recordings are independent too, so this bounds the cost and keeps the variance.
    """
    codes, names = pd.factorize(recordings, sort=True)
    if len(names) <= MOST_BLOCKS:
        return codes
    return np.random.default_rng(seed).permutation(len(names))[codes] % MOST_BLOCKS


def total(tally: sparse.csr_array) -> np.ndarray:
    return tally.sum(axis=0).reshape(3, -1)


def _weighted(tally: sparse.csr_array, weights: np.ndarray) -> np.ndarray:
    return (weights @ tally).reshape(len(weights), 3, -1)


def bootstrap(tally: sparse.csr_array, *, seed: int) -> np.ndarray:
    """Scores of resampled test sets, (RESAMPLES, 2). With one seed, all systems get the same resamples."""
    random, size = np.random.default_rng(seed), tally.shape[0]
    scores = []
    for _ in range(RESAMPLES // _CHUNK):
        draws = random.integers(size, size=(_CHUNK, size)) + size * np.arange(_CHUNK)[:, None]
        times_drawn = np.bincount(draws.ravel(), minlength=draws.size).reshape(draws.shape)
        scores.append(headline(_weighted(tally, times_drawn)))
    return np.concatenate(scores)


def interval(observed: np.ndarray, resampled: np.ndarray, *, alpha: float) -> np.ndarray:
    """(2, 2): low and high of each score, or of each difference between two systems.

    With few recordings a class, macro F1 sinks under resampling, and the test set's own has sunk below the
    true one by up to as much. So its percentiles are moved back by that shift, the far one by twice it.
    """
    shift = (observed - np.nanmean(resampled, axis=0)) * [0, 1]
    return np.nanquantile(resampled, [alpha / 2, 1 - alpha / 2], axis=0).T + np.sort(np.outer(shift, [1, 2]))


def score_interval(
    observed: np.ndarray, resampled: np.ndarray, *, recordings: int, alpha: float
) -> np.ndarray:
    """Like `interval`, for scores between 0 and 1; one recording leaves all of that range open."""
    if recordings < 2:
        return np.array([[0.0, 1.0], [0.0, 1.0]])
    # If every clip is right, so is every resample. The exact binomial bound for such luck holds then.
    luck = (alpha / 2) ** (1 / recordings)
    low, high = interval(observed, resampled, alpha=alpha).T
    return np.column_stack([np.minimum(low, luck), np.maximum(high, 1 - luck)]).clip(0, 1)


def permutation_p(
    tallies: Sequence[sparse.csr_array], pairs: Sequence[tuple[int, int]], *, seed: int
) -> np.ndarray:
    """Two-sided p, (pairs, 2), from swapping two systems' answers on random sets of whole recordings."""
    random, size = np.random.default_rng(seed), tallies[0].shape[0]
    totals = [total(tally) for tally in tallies]
    observed = [np.abs(headline(totals[a]) - headline(totals[b])) for a, b in pairs]
    as_extreme = np.zeros((len(pairs), 2))
    for done in range(0, PERMUTATIONS, _CHUNK):
        swaps = random.integers(2, size=(min(_CHUNK, PERMUTATIONS - done), size)).astype(float)
        swapped = [_weighted(tally, swaps) for tally in tallies]
        for row, (a, b) in enumerate(pairs):
            moved = swapped[b] - swapped[a]
            # Rounding clears the dust that averaged seeds leave where a count should be 0.
            gap = headline((totals[a] + moved).round(6)) - headline((totals[b] - moved).round(6))
            as_extreme[row] += (np.abs(gap) >= observed[row] - 1e-7).sum(axis=0)
    return (as_extreme + 1) / (PERMUTATIONS + 1)
