"""Waveform augmentations. The functions are for listening; a recipe names them by `Deformation`."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from asc_keras.audio.waveforms import as_waveform, convert, with_channels
from asc_keras.errors import InputError

_VOCODER_FFT = 2048


def gain(waveform: ArrayLike, *, decibels: float) -> np.ndarray:
    return as_waveform(waveform) * np.float32(10 ** (decibels / 20))


def add_noise(waveform: ArrayLike, *, snr: float, seed: int = 0) -> np.ndarray:
    """Add white Gaussian noise `snr` decibels below the waveform's own power."""
    clean = as_waveform(waveform)
    noise = np.random.default_rng(seed).standard_normal(clean.shape, np.float32)
    return clean + gain(noise, decibels=-snr) * np.sqrt(np.mean(clean**2))


def time_stretch(waveform: ArrayLike, *, rate: float) -> np.ndarray:
    """Play `rate` times as fast at the same pitch."""
    import librosa

    samples = as_waveform(waveform)
    stretched = librosa.effects.time_stretch(_at_least(samples, _VOCODER_FFT), rate=rate)
    return stretched[:, : max(1, round(samples.shape[1] / rate))]


def pitch_shift(waveform: ArrayLike, sample_rate: int, *, semitones: float) -> np.ndarray:
    """Shift the pitch and keep the length."""
    import librosa

    samples = as_waveform(waveform)
    shifted = librosa.effects.pitch_shift(_at_least(samples, _VOCODER_FFT), sr=sample_rate, n_steps=semitones)
    return shifted[:, : samples.shape[1]]


def resample_and_pad(waveform: ArrayLike, sample_rate: int, *, to_rate: int) -> np.ndarray:
    """Resample, then treat the result as if it had the old rate, zero-padded to the old length."""
    length = as_waveform(waveform).shape[1]
    return _at_least(convert(waveform, sample_rate, to_rate=to_rate), length)[:, :length]


def mix_waveforms(first: ArrayLike, second: ArrayLike, *, weight: float = 0.5) -> np.ndarray:
    """`weight * first + (1 - weight) * second` over the shorter length; both at one sample rate."""
    if not 0 <= weight <= 1:
        raise InputError(f"Expected a mixing weight from 0 to 1, received {weight}.")
    pair = as_waveform(first), as_waveform(second)
    channels, length = max(len(one) for one in pair), min(one.shape[1] for one in pair)
    one, other = (with_channels(one[:, :length], channels) for one in pair)
    return np.float32(weight) * one + np.float32(1 - weight) * other


def _at_least(waveform: np.ndarray, length: int) -> np.ndarray:
    return np.pad(waveform, ((0, 0), (0, max(0, length - waveform.shape[1]))))


_KINDS: dict[str, Callable[[np.ndarray, int, float, int], np.ndarray]] = {
    "gain": lambda samples, rate, amount, seed: gain(samples, decibels=amount),
    "noise": lambda samples, rate, amount, seed: add_noise(samples, snr=amount, seed=seed),
    "time_stretch": lambda samples, rate, amount, seed: time_stretch(samples, rate=amount),
    "pitch_shift": lambda samples, rate, amount, seed: pitch_shift(samples, rate, semitones=amount),
    "resample": lambda samples, rate, amount, seed: resample_and_pad(samples, rate, to_rate=int(amount)),
}


@dataclass(frozen=True)
class Deformation:
    """One extra copy of every clip, made at extraction and used only while that clip is in training.

    `amount` is in decibels for "gain", a signal-to-noise ratio in decibels for "noise", a speed for
    "time_stretch", semitones for "pitch_shift", and a sample rate for "resample".
    """

    kind: str
    amount: float

    def __post_init__(self) -> None:
        if self.kind not in _KINDS:
            raise InputError(f"Unknown deformation {self.kind!r}; choose from {', '.join(_KINDS)}.")
        if self.kind in ("time_stretch", "resample") and not self.amount > 0:
            raise InputError(f"Expected a positive amount for {self.kind}, received {self.amount}.")

    @property
    def name(self) -> str:
        """How a store marks the pieces that this made."""
        return f"{self.kind}={self.amount:g}"

    def __call__(self, waveform: np.ndarray, sample_rate: int, *, seed: int = 0) -> np.ndarray:
        return _KINDS[self.kind](waveform, sample_rate, self.amount, seed)
