"""Framing and the short-time power spectrum, shared by every kind of feature."""

from functools import lru_cache

import numpy as np
import scipy.fft
from numpy.lib.stride_tricks import sliding_window_view

from asc_keras.features.mel import mel_filters
from asc_keras.features.settings import FeatureSettings


class Framer:
    """Cuts consecutive blocks of one waveform into centred frames, as if it were cut whole."""

    def __init__(self, settings: FeatureSettings) -> None:
        self._size, self._hop = settings.fft_size, settings.hop
        self._waiting: np.ndarray | None = None

    def push(self, waveform: np.ndarray, *, last: bool = False) -> np.ndarray:
        """The frames that this block completes, `(channels, frames, fft_size)`."""
        padding = np.zeros((len(waveform), self._size // 2), np.float32)
        parts = [padding if self._waiting is None else self._waiting, waveform, *([padding] if last else [])]
        samples = np.empty((len(waveform), sum(part.shape[1] for part in parts)), np.float32)
        np.concatenate(parts, axis=1, out=samples)  # `out` keeps each channel contiguous
        count = max(0, (samples.shape[1] - self._size) // self._hop + 1)
        self._waiting = samples[:, count * self._hop :]
        if count == 0:
            return np.empty((len(waveform), 0, self._size), np.float32)
        return sliding_window_view(samples, self._size, axis=1)[:, :: self._hop]


def power_spectrum(frames: np.ndarray, settings: FeatureSettings) -> np.ndarray:
    """`(frames, fft_size)` samples to `(frames, bins)` power."""
    power = np.abs(scipy.fft.rfft(frames * _window(settings), overwrite_x=True))
    return np.square(power, out=power)


def log_mel_of_power(power: np.ndarray, settings: FeatureSettings) -> np.ndarray:
    """`(frames, bins)` power to `(bands, frames)` log-mel."""
    return np.log(mel_filters(settings) @ power.T + np.float32(settings.floor))


@lru_cache(maxsize=16)
def _window(settings: FeatureSettings) -> np.ndarray:
    size = settings.window_size or settings.fft_size
    periodic = {"hamming": np.hamming, "hann": np.hanning}[settings.window](size + 1)[:-1]
    before = (settings.fft_size - size) // 2
    return np.pad(periodic, (before, settings.fft_size - size - before)).astype(np.float32)
