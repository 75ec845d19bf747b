"""From the probabilities of consecutive steps to segments that do not flicker."""

import numpy as np


def steady_labels(probabilities: np.ndarray, seconds: np.ndarray, smoothing: float) -> np.ndarray:
    """The class of each step, on the path that gathers the most probability over time (Viterbi).

    A change of class costs `smoothing / 2`, so an interruption by a certain scene must last `smoothing`
    seconds to be kept. Unlike a moving average, this does not push a boundary towards the weaker side.
    """
    gains = probabilities * seconds[:, None]
    stays, leaders = np.empty(gains.shape, bool), np.empty(len(gains), int)
    totals = np.zeros(gains.shape[1])
    for step, gain in enumerate(gains):
        leaders[step] = totals.argmax()
        after_change = totals[leaders[step]] - smoothing / 2
        stays[step] = totals >= after_change
        totals = np.maximum(totals, after_change) + gain
    labels, label = np.empty(len(gains), int), totals.argmax()
    for step in reversed(range(len(gains))):
        labels[step] = label
        label = label if stays[step, label] else leaders[step]
    return labels


def moving_mean(probabilities: np.ndarray, centres: np.ndarray, seconds: float) -> np.ndarray:
    """For each step, the mean of the steps whose centres lie in the `seconds` around its own."""
    first = np.searchsorted(centres, centres - seconds / 2, side="left")
    last = np.searchsorted(centres, centres + seconds / 2, side="right")
    sums = np.cumsum(np.pad(probabilities, ((1, 0), (0, 0))), axis=0, dtype=np.float64)
    return (sums[last] - sums[first]) / (last - first)[:, None]
