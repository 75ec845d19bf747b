"""Confidence intervals and paired tests that draw whole recordings, as clips of one are not independent.

A tally is the sparse (blocks, 3 * classes) array of `counts.count_by_group`. Results end in an axis of two:
accuracy, then macro F1.
"""

from collections.abc import Sequence

import numpy as np
import pandas as pd
from scipy import sparse

from asc_keras.evaluation.counts import SUPPORT, headline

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
    occurs = total(tally)[SUPPORT] > 0
    scores = []
    for _ in range(RESAMPLES // _CHUNK):
        draws = random.integers(size, size=(_CHUNK, size)) + size * np.arange(_CHUNK)[:, None]
        counts = _weighted(tally, np.bincount(draws.ravel(), minlength=draws.size).reshape(draws.shape))
        # A class whose recordings were not drawn says nothing; an F1 of 0 for it would drag the mean down.
        undrawn = occurs & (counts[:, SUPPORT] == 0)
        scores.append(headline(counts * ~undrawn[:, None]))
    return np.concatenate(scores)


def percentile_interval(resampled: np.ndarray, *, alpha: float) -> np.ndarray:
    """(2, 2): low and high of each score."""
    return np.nanquantile(resampled, [alpha / 2, 1 - alpha / 2], axis=0).T


def score_interval(resampled: np.ndarray, *, recordings: int, alpha: float) -> np.ndarray:
    """Like `percentile_interval`, for scores between 0 and 1; one recording leaves all of that range open."""
    if recordings < 2:
        return np.array([[0.0, 1.0], [0.0, 1.0]])
    # If every clip is right, so is every resample. The exact binomial bound for such luck holds then.
    luck = (alpha / 2) ** (1 / recordings)
    low, high = percentile_interval(resampled, alpha=alpha).T
    return np.column_stack([np.minimum(low, luck), np.maximum(high, 1 - luck)])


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
