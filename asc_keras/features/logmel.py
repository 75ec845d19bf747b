"""Log-mel stacks, of a whole waveform or block by block."""

import numpy as np
from numpy.typing import ArrayLike

from asc_keras.audio.waveforms import convert
from asc_keras.features.settings import FeatureSettings, settings_for_rate
from asc_keras.features.spectrum import Framer, log_mel_of_power, power_spectrum

_FRAMES_AT_ONCE = 64  # few enough to stay in the processor's cache


class LogMelStream:
    """Takes consecutive blocks at the settings' sample rate, and gives the frames that each completes."""

    def __init__(self, settings: FeatureSettings) -> None:
        self._settings = settings
        self._framer = Framer(settings)

    def push(self, waveform: np.ndarray, *, last: bool = False) -> np.ndarray:
        frames = self._framer.push(waveform, last=last)
        channels, count, _ = frames.shape
        stack = np.empty((self._settings.bands, count, channels), np.float32)
        for channel in range(channels):
            for start in range(0, count, _FRAMES_AT_ONCE):
                block = slice(start, start + _FRAMES_AT_ONCE)
                power = power_spectrum(frames[channel, block], self._settings)
                stack[:, block, channel] = log_mel_of_power(power, self._settings)
        return stack


def log_mel(waveform: ArrayLike, sample_rate: int, settings: FeatureSettings | None = None) -> np.ndarray:
    """The float32 `(bands, frames, channels)` stack of a `(channels, samples)` waveform.

    Without `settings`, those that the default system would choose for this sample rate.
    """
    settings = settings or settings_for_rate(sample_rate)
    converted = convert(waveform, sample_rate, to_rate=settings.sample_rate, channels=settings.channels)
    return LogMelStream(settings).push(converted, last=True)
