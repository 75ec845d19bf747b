"""Walking through a long recording in bounded memory: excerpts, digital silence, and a picture of it all."""

from collections.abc import Iterable, Iterator
from dataclasses import replace

import numpy as np

from asc_keras.audio.decoding import Block
from asc_keras.features.settings import FeatureSettings

SHORTEST_SILENCE = 0.5  # seconds
_STILL_RANGE = 2 / 2**15  # the dither of a 16-bit file
_CELL_SAMPLES = 256
_COLUMNS = 2048


def excerpt(blocks: Iterable[Block], start: float, seconds: float) -> Iterator[Block]:
    """The blocks of `seconds` from `start` on. Nothing after them is decoded."""
    position = 0
    for waveform, rate in blocks:
        first, last = round(start * rate) - position, round((start + seconds) * rate) - position
        if max(0, first) < min(last, waveform.shape[1]):
            yield waveform[:, max(0, first) : last], rate
        if last <= waveform.shape[1]:
            return
        position += waveform.shape[1]


def split_at_silence(blocks: Iterable[Block]) -> Iterator[tuple[bool, Block]]:
    """The same samples in order, each block marked as digital silence or not.

    Silence is at least half a second (or a whole recording) in which no channel moves by more than dither.
    """
    held, in_silence, is_first = None, False, True
    for waveform, rate in blocks:
        if held is not None and held.size:
            waveform = np.concatenate([held, waveform], axis=1)
        position, length = 0, waveform.shape[1]
        undecided = length
        for start, end in _still_runs(waveform):
            if end - start >= SHORTEST_SILENCE * rate or (in_silence and start == 0):
                if position < start:
                    yield False, (waveform[:, position:start], rate)
                yield True, (waveform[:, start:end], rate)
                position = end
            elif end == length:
                undecided = start
        if position < undecided:
            yield False, (waveform[:, position:undecided], rate)
        held, in_silence, is_first = waveform[:, undecided:], position == length, is_first and not undecided
    if held is not None and held.size:
        yield is_first, (held, rate)


def _still_runs(waveform: np.ndarray) -> list[list[int]]:
    samples, cells = np.ascontiguousarray(waveform), np.arange(0, waveform.shape[1], _CELL_SAMPLES)
    ranges = np.maximum.reduceat(samples, cells, axis=1) - np.minimum.reduceat(samples, cells, axis=1)
    edges = np.flatnonzero(np.diff(ranges.max(axis=0) <= _STILL_RANGE, prepend=False, append=False))
    return np.minimum(edges * _CELL_SAMPLES, waveform.shape[1]).reshape(-1, 2).tolist()


def picture_settings(settings: FeatureSettings) -> FeatureSettings:
    """The log-mel that shows what a model with these settings hears."""
    return replace(settings, kind="log-mel")


class Overview:
    """A log-mel of any length in a fixed number of columns: when they run out, neighbours merge."""

    def __init__(self, settings: FeatureSettings) -> None:
        self._frames_a_column = 1
        self._sums, self._counts = np.zeros((settings.bands, _COLUMNS)), np.zeros(_COLUMNS)

    def add(self, stack: np.ndarray, first_frame: int) -> None:
        if not stack.size:
            return
        self._make_room(first_frame + stack.shape[1])
        frames = first_frame + np.arange(stack.shape[1])
        columns, starts, counts = np.unique(
            frames // self._frames_a_column, return_index=True, return_counts=True
        )
        self._sums[:, columns] += np.add.reduceat(stack, starts, axis=1) @ np.ones(stack.shape[2])
        self._counts[columns] += counts * stack.shape[2]

    def picture(self, frames: int) -> np.ndarray:
        """`(bands, columns)` means over a recording of `frames` frames; NaN where nothing was added."""
        self._make_room(frames)
        with np.errstate(invalid="ignore"):
            return (self._sums / self._counts)[:, : -(-frames // self._frames_a_column)].astype(np.float32)

    def _make_room(self, frames: int) -> None:
        while frames > _COLUMNS * self._frames_a_column:
            self._frames_a_column *= 2
            for values in (self._sums, self._counts):
                values[..., : _COLUMNS // 2] = values[..., ::2] + values[..., 1::2]
                values[..., _COLUMNS // 2 :] = 0
