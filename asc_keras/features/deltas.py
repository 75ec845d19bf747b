"""Deltas and delta-deltas of a stack. Saved models compute the same in their first layers."""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from asc_keras.errors import InputError

REGRESSION_WEIGHTS = np.array([-2, -1, 0, 1, 2], np.float32) / 10
DELTA_METHODS = ("difference", "regression")


def deltas(stack: np.ndarray, *, method: str = "difference") -> np.ndarray:
    """The change over time of a `(bands, frames, channels)` stack.

    "difference" is the thesis's: each frame minus the one before, and zero for the first.
    "regression" is McDonnell and Gao's slope over five frames, which loses two at each end.
    """
    if method not in DELTA_METHODS:
        raise InputError(f"Expected a delta method among {DELTA_METHODS}, received {method!r}.")
    if method == "difference":
        return np.diff(stack, axis=1, prepend=stack[:, :1])
    return sliding_window_view(stack, len(REGRESSION_WEIGHTS), axis=1) @ REGRESSION_WEIGHTS


def with_deltas(stack: np.ndarray, *, method: str = "difference") -> np.ndarray:
    """The stack's channels, then their deltas, then their delta-deltas."""
    first = deltas(stack, method=method)
    second = deltas(first, method=method)
    frames = second.shape[1]
    centred = [part[:, (part.shape[1] - frames) // 2 :][:, :frames] for part in (stack, first, second)]
    return np.concatenate(centred, axis=2)
