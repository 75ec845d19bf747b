"""From the decoded blocks of a recording to features of any kind, in bounded memory."""

from collections.abc import Iterable, Iterator
from typing import Protocol

import numpy as np

from asc_keras.audio.decoding import Block
from asc_keras.audio.deformations import Deformation
from asc_keras.audio.waveforms import Converter
from asc_keras.errors import AudioError
from asc_keras.features.logmel import LogMelStream
from asc_keras.features.settings import FeatureSettings

_DEFORM_SECONDS = 30


class FrameStream(Protocol):
    def push(self, waveform: np.ndarray, *, last: bool = False) -> np.ndarray:
        """Take the next block, and return the `(bands, frames, channels)` that it completes."""


def frame_stream(settings: FeatureSettings) -> FrameStream:
    if settings.kind == "descriptors":
        from asc_keras.features.descriptors import DescriptorStream

        return DescriptorStream(settings)
    return LogMelStream(settings)


class FeatureStream:
    """Converts, optionally deforms, and analyses one clip whose blocks have any rate and channels."""

    def __init__(
        self, settings: FeatureSettings, *, name: str, deformation: Deformation | None = None, seed: int = 0
    ) -> None:
        self._converter = Converter(settings.sample_rate, settings.channels)
        self._frames = frame_stream(settings)
        self._sample_rate = settings.sample_rate
        self._name, self._deformation, self._seed = name, deformation, seed
        self._undeformed: list[np.ndarray] = []

    def push(self, waveform: np.ndarray, sample_rate: int) -> np.ndarray:
        return self._analyse(self._converter.push(waveform, sample_rate), last=False)

    def finish(self) -> np.ndarray:
        return self._analyse(self._converter.finish(), last=True)

    def _analyse(self, waveform: np.ndarray, *, last: bool) -> np.ndarray:
        with np.errstate(over="ignore", invalid="ignore"):
            stack = self._frames.push(self._deform(waveform, last=last), last=last)
        if not np.isfinite(stack).all():
            raise AudioError(f"{self._name} holds samples far beyond full scale.")
        return stack

    def _deform(self, waveform: np.ndarray, *, last: bool) -> np.ndarray:
        """Effects cannot work block by block, so they get long stretches."""
        if self._deformation is None:
            return waveform
        self._undeformed.append(waveform)
        samples = sum(block.shape[1] for block in self._undeformed)
        if samples == 0 or (not last and samples < _DEFORM_SECONDS * self._sample_rate):
            return waveform[:, :0]
        stretch, self._undeformed = np.concatenate(self._undeformed, axis=1), []
        self._seed += 1
        return self._deformation(stretch, self._sample_rate, seed=self._seed)


def feature_blocks(blocks: Iterable[Block], settings: FeatureSettings, *, name: str) -> Iterator[np.ndarray]:
    """Consecutive `(bands, frames, channels)` parts of one recording's stack; some may be empty."""
    stream = FeatureStream(settings, name=name)
    for waveform, sample_rate in blocks:
        yield stream.push(waveform, sample_rate)
    yield stream.finish()
