"""What is computed from audio, as a frozen value that travels with stores and models."""

import math
from dataclasses import dataclass

from asc_keras import limits
from asc_keras.errors import InputError

_CHOICES = {
    "kind": ("log-mel", "descriptors"),
    "window": ("hamming", "hann"),
    "mel_scale": ("slaney", "htk"),
}


@dataclass(frozen=True)
class FeatureSettings:
    """The defaults are the thesis's. Frames are centred and zero-padded, as in librosa.

    A log-mel value is `ln(mel power + floor)`. `channels=None` follows the audio; `window_size=None`
    means `fft_size`; `normalise` gives every mel filter the same area (Slaney's normalisation).
    """

    kind: str = "log-mel"
    sample_rate: int = 48_000
    channels: int | None = None
    fft_size: int = 2048
    window_size: int | None = None
    window: str = "hamming"
    hop: int = 1024
    bands: int = 128
    mel_scale: str = "slaney"
    normalise: bool = True
    floor: float = 1e-8

    def __post_init__(self) -> None:
        for name, choices in _CHOICES.items():
            if getattr(self, name) not in choices:
                raise InputError(f"Expected {name} to be one of {choices}, received {getattr(self, name)!r}.")
        ranges = {
            "sample_rate": (limits.MIN_SAMPLE_RATE, limits.SAMPLE_RATE),
            "channels": (1, limits.CHANNELS),
            "fft_size": (16, 2**16),
            "window_size": (2, self.fft_size),
            "hop": (8, self.fft_size),
            "bands": (1, 1024),
        }
        for name, (low, high) in ranges.items():
            value = getattr(self, name)
            if value is None and name in ("channels", "window_size"):
                continue
            if not isinstance(value, int) or not low <= value <= high:
                raise InputError(
                    f"Expected {name} to be an integer from {low} to {high}, received {value!r}."
                )
        if not self.floor > 0:
            raise InputError(f"Expected a positive floor, received {self.floor}.")

    @property
    def frames_per_second(self) -> float:
        return self.sample_rate / self.hop

    def frames_in(self, seconds: float) -> int:
        return 1 + round(seconds * self.sample_rate) // self.hop


def settings_for_rate(sample_rate: int) -> FeatureSettings:
    """The thesis's settings moved to the audio's own rate, so that nothing is resampled up."""
    thesis = FeatureSettings()
    if sample_rate >= 44_100:
        return FeatureSettings(sample_rate=min(int(sample_rate), thesis.sample_rate))
    hop = round(sample_rate / thesis.frames_per_second)
    fft_size = 2 ** math.ceil(math.log2(2 * hop))
    bands = min(thesis.bands, fft_size // 4)
    return FeatureSettings(sample_rate=int(sample_rate), fft_size=fft_size, hop=hop, bands=bands)
