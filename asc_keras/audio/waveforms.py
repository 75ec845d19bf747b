"""Bringing waveforms to a wanted sample rate and channel count, and writing them."""

import wave
from collections.abc import Iterator

import numpy as np
import soxr
from numpy.typing import ArrayLike

from asc_keras import limits
from asc_keras.audio.decoding import BLOCK_SAMPLES, Block, as_floats, check_format
from asc_keras.errors import AudioError
from asc_keras.files import PathLike, whole_file


def as_waveform(samples: ArrayLike) -> np.ndarray:
    """Check `(channels, samples)` or `(samples,)`, and scale integer samples to -1..1."""
    waveform = np.atleast_2d(np.asarray(samples))
    if waveform.ndim != 2 or len(waveform) > limits.CHANNELS:
        raise AudioError(
            f"Expected a waveform shaped (channels, samples) with at most {limits.CHANNELS} channels, "
            f"received shape {waveform.shape}. If it is (samples, channels), pass waveform.T."
        )
    if waveform.size == 0:
        raise AudioError("The waveform holds no samples.")
    if waveform.dtype.kind not in "fiu" or (waveform.dtype.kind != "f" and waveform.itemsize > 4):
        raise AudioError(f"The full scale of {waveform.dtype} samples is unknown; pass floats from -1 to 1.")
    return as_floats(waveform, "The waveform")


def waveform_blocks(samples: ArrayLike, sample_rate: int) -> Iterator[Block]:
    """A waveform in memory, in the blocks that `decode_blocks` gives for a file."""
    waveform = as_waveform(samples)
    check_format(sample_rate, len(waveform), "the waveform")
    for start in range(0, waveform.shape[1], BLOCK_SAMPLES):
        yield waveform[:, start : start + BLOCK_SAMPLES], sample_rate


def with_channels(waveform: np.ndarray, channels: int) -> np.ndarray:
    """Repeat channels to get more; to get fewer, average channel k with k + n, k + 2n and so on."""
    if len(waveform) == channels:
        return waveform
    if len(waveform) < channels:
        return waveform[np.arange(channels) % len(waveform)]
    groups = [waveform[first::channels] for first in range(channels)]
    return np.stack([sum(group) / np.float32(len(group)) for group in groups])


class Converter:
    """Converts the consecutive blocks of one recording, as if it were converted whole."""

    def __init__(self, sample_rate: int, channels: int | None) -> None:
        self._sample_rate = sample_rate
        self._channels = channels
        self._resampler: soxr.ResampleStream | None = None

    def push(self, waveform: np.ndarray, sample_rate: int) -> np.ndarray:
        self._channels = self._channels or len(waveform)
        waveform = with_channels(waveform, self._channels)
        if sample_rate == self._sample_rate:
            return waveform
        if self._resampler is None:
            self._resampler = soxr.ResampleStream(sample_rate, self._sample_rate, self._channels)
        return self._resampler.resample_chunk(np.ascontiguousarray(waveform.T)).T

    def finish(self) -> np.ndarray:
        """The samples that the resampler still holds."""
        nothing = np.empty((0, self._channels or 1), np.float32)
        return (self._resampler.resample_chunk(nothing, last=True) if self._resampler else nothing).T


def convert(
    waveform: ArrayLike, sample_rate: int, *, to_rate: int, channels: int | None = None
) -> np.ndarray:
    """A whole waveform at another sample rate and, if given, channel count."""
    converter = Converter(to_rate, channels)
    return np.concatenate([converter.push(as_waveform(waveform), sample_rate), converter.finish()], axis=1)


def save_wav(path: PathLike, waveform: ArrayLike, sample_rate: int) -> None:
    """Write a 16-bit WAV; samples beyond -1..1 are clipped."""
    samples = np.clip(np.rint(as_waveform(waveform) * 32768), -32768, 32767).astype("<i2")
    with whole_file(path) as scratch, wave.open(str(scratch), "wb") as file:
        file.setparams((len(samples), 2, sample_rate, 0, "NONE", ""))
        file.writeframes(samples.T.tobytes())
