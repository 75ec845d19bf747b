"""Cutting a stack of any length into a model's windows, and pooling what the model says of them."""

from collections.abc import Iterable, Iterator

import numpy as np

from asc_keras.features.pieces import fill

SMALLEST_PROBABILITY = 1e-30


def sliding_windows(parts: Iterable[np.ndarray], window: int, hop: int) -> Iterator[tuple[int, np.ndarray]]:
    """Each window's first frame and its `(bands, window, channels)`, from consecutive parts of a stack.

    Windows start `hop` frames apart, and one more ends with the stack if at least a tenth of a window
    is left over. A stack shorter than a window is repeated to fill one.
    """
    held: np.ndarray | None = None
    held_from = start = 0
    for part in parts:
        held = part if held is None else np.concatenate([held, part], axis=1)
        while start + window <= held_from + held.shape[1]:
            yield start, held[:, start - held_from :][:, :window]
            start += hop
        passed = max(0, held.shape[1] - window)
        held, held_from = held[:, passed:], held_from + passed
    assert held is not None
    if start == 0:
        yield 0, fill(held, window)
    elif 10 * (held_from - (start - hop)) >= window:
        yield held_from, held


class Pool:
    """Gathers batches of `(windows, classes)` into one row of probabilities, by a card's pooling rule."""

    def __init__(self, rule: str) -> None:
        self._in_logs = rule != "mean"
        self.total, self._count = np.zeros(()), 0

    def add(self, batch: np.ndarray) -> None:
        values = batch.astype(np.float64)
        if self._in_logs:
            values = np.log(np.maximum(values, SMALLEST_PROBABILITY))
        self.total, self._count = self.total + values.sum(axis=0), self._count + len(batch)

    def result(self) -> np.ndarray:
        weights = np.exp((self.total - self.total.max()) / self._count) if self._in_logs else self.total
        return weights / weights.sum()
