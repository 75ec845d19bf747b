"""The 42 frame descriptors of Vafeiadis et al., of a whole waveform or block by block.

MFCCs are librosa's, of `10 log10(mel power + floor)`; deltas are slopes over five frames, with a
recording's end frames repeated. Centroid and roll-off are in kilohertz, which float16 holds at any rate.
"""

from itertools import product

import numpy as np
import scipy.fft
from numpy.typing import ArrayLike

from asc_keras.audio.waveforms import convert
from asc_keras.errors import InputError
from asc_keras.features.deltas import with_deltas
from asc_keras.features.descriptor_layout import (
    COEFFICIENTS,
    CONTEXT,
    DESCRIPTOR_NAMES,
    MFCC_NAMES,
    PAPER_DESCRIPTORS,
)
from asc_keras.features.settings import FeatureSettings
from asc_keras.features.spectrum import Framer, log_mel_of_power, power_spectrum

_STATIC = COEFFICIENTS + len(DESCRIPTOR_NAMES) - len(MFCC_NAMES)
_DECIBELS_PER_LOG = np.float32(10 / np.log(10))
_ROLL_OFF_SHARE = 0.9
_ZERO = 1e-10  # smaller samples cross nothing
_FRAMES_AT_ONCE = 64


class DescriptorStream:
    """Takes consecutive blocks at the settings' sample rate, and gives the frames that each completes."""

    def __init__(self, settings: FeatureSettings) -> None:
        if settings.bands < COEFFICIENTS:
            raise InputError(f"Expected at least {COEFFICIENTS} bands for MFCCs, received {settings.bands}.")
        self._settings = settings
        self._framer = Framer(settings)
        self._waiting: np.ndarray | None = None  # static frames that later deltas need

    def push(self, waveform: np.ndarray, *, last: bool = False) -> np.ndarray:
        static = _static_descriptors(self._framer.push(waveform, last=last), self._settings)
        before = static[:, :1].repeat(CONTEXT, axis=1) if self._waiting is None else self._waiting
        static = np.concatenate([before, static], axis=1)
        if last:
            static = np.concatenate([static, static[:, -1:].repeat(CONTEXT, axis=1)], axis=1)
        if static.size:
            self._waiting = static[:, -2 * CONTEXT :]
        if static.shape[1] <= 2 * CONTEXT:
            return np.empty((len(DESCRIPTOR_NAMES), 0, len(waveform)), np.float32)
        orders = np.split(with_deltas(static[:COEFFICIENTS], method="regression"), 3, axis=2)
        return np.concatenate([*orders, static[COEFFICIENTS:, CONTEXT:-CONTEXT]])


def frame_descriptors(
    waveform: ArrayLike, sample_rate: int, settings: FeatureSettings | None = None
) -> np.ndarray:
    """The float32 `(42, frames, channels)` descriptors of a `(channels, samples)` waveform.

    Rows follow `DESCRIPTOR_NAMES`. Without `settings`, the paper's: mono, 40 ms frames every 20 ms.
    """
    settings = settings or PAPER_DESCRIPTORS
    converted = convert(waveform, sample_rate, to_rate=settings.sample_rate, channels=settings.channels)
    return DescriptorStream(settings).push(converted, last=True)


def _static_descriptors(frames: np.ndarray, settings: FeatureSettings) -> np.ndarray:
    """`(channels, frames, fft_size)` samples to a stack of every descriptor but the deltas."""
    channels, count, _ = frames.shape
    stack = np.empty((_STATIC, count, channels), np.float32)
    for channel, start in product(range(channels), range(0, count, _FRAMES_AT_ONCE)):
        block = slice(start, start + _FRAMES_AT_ONCE)
        samples = frames[channel, block]
        power = power_spectrum(samples, settings)
        cepstrum = scipy.fft.dct(log_mel_of_power(power, settings), axis=0, norm="ortho")
        stack[:COEFFICIENTS, block, channel] = _DECIBELS_PER_LOG * cepstrum[:COEFFICIENTS]
        stack[COEFFICIENTS, block, channel] = _zero_crossing_rate(samples, settings)
        stack[COEFFICIENTS + 1 :, block, channel] = _centroid_and_roll_off(np.sqrt(power), settings)
    return stack


def _zero_crossing_rate(frames: np.ndarray, settings: FeatureSettings) -> np.ndarray:
    size = settings.window_size or settings.fft_size
    negative = frames[:, (settings.fft_size - size) // 2 :][:, :size] < -_ZERO
    return np.bitwise_count(np.packbits(negative[:, 1:] != negative[:, :-1], axis=1)).sum(axis=1) / size


def _centroid_and_roll_off(magnitude: np.ndarray, settings: FeatureSettings) -> np.ndarray:
    kilohertz = np.fft.rfftfreq(settings.fft_size, 1000 / settings.sample_rate).astype(np.float32)
    cumulative = magnitude.cumsum(axis=1)
    total = cumulative[:, -1]
    centroid = np.einsum("fb,b->f", magnitude, kilohertz) / np.where(total > 0, total, 1)
    return np.stack([centroid, kilohertz[(cumulative >= _ROLL_OFF_SHARE * total[:, None]).argmax(axis=1)]])
