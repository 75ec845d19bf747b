"""The work done on one file during extraction: it is decoded once, for all its clips and stores."""

import hashlib
import math
import zlib
from collections.abc import Callable
from contextlib import closing
from dataclasses import dataclass, replace
from typing import IO

import numpy as np

from asc_keras.audio.decoding import decode_blocks
from asc_keras.audio.deformations import Deformation
from asc_keras.errors import AscError, AudioError
from asc_keras.features.index import Stack
from asc_keras.features.settings import FeatureSettings
from asc_keras.features.streams import FeatureStream
from asc_keras.files import short_digest

Opener = Callable[[], IO[bytes]]
Outcome = tuple[Stack, np.ndarray | None]


@dataclass(frozen=True)
class Request:
    """One stack that store number `store` lacks."""

    store: int
    stack: Stack
    settings: FeatureSettings | None
    deformation: Deformation | None


class AudioDigest:
    """Identifies decoded audio, whatever its file's name or container, from a sample of its values.

    The first channel decides, unless it is dead. Silence tells nothing of where it came from, so it goes
    by the clip's `name`: otherwise it would tie unrelated recordings together.
    """

    _STRIDE = 13

    def __init__(self, name: object) -> None:
        self._name, self._first_channel, self._all_channels = name, hashlib.sha256(), hashlib.sha256()
        self._opening, self._varies = np.zeros((1, 1)), np.zeros(1, bool)
        self.samples = 0

    def push(self, waveform: np.ndarray) -> None:
        values = waveform[:, -self.samples % self._STRIDE :: self._STRIDE]
        self._first_channel.update(values[0].tobytes())
        if not self.samples:
            self._opening = values[:, :1].copy()
        if not self._varies[0]:
            self._all_channels.update(values.T.tobytes())
            self._varies = self._varies | (values != self._opening).any(axis=1)
        self.samples += waveform.shape[1]

    def __str__(self) -> str:
        if not self._varies.any():
            return short_digest(self._name)
        return (self._first_channel if self._varies[0] else self._all_channels).hexdigest()[:16]


class _Stretch:
    """Collects the features of one request from the blocks of its file."""

    def __init__(self, request: Request) -> None:
        assert request.settings is not None
        self._stack = stack = request.stack
        self.start, self.end = stack.start or 0.0, math.inf if stack.end is None else stack.end
        seed = zlib.crc32(repr(stack.key).encode())
        self._stream = FeatureStream(
            request.settings, name=stack.filename, deformation=request.deformation, seed=seed
        )
        self._digest = AudioDigest(stack.key[:3])
        self._parts: list[np.ndarray] = []

    def push(self, block: np.ndarray, sample_rate: int, position: int) -> None:
        first = max(0, round(self.start * sample_rate) - position)
        last = max(0, round(min(self.end * sample_rate - position, block.shape[1])))
        if first < last:
            self._digest.push(block[:, first:last])
            self._parts.append(self._stream.push(block[:, first:last], sample_rate).astype(np.float16))

    def finish(self) -> Outcome:
        if not self._digest.samples:
            return failure(self._stack, f"{self._stack.filename} has no audio from {self.start:g} s on.")
        features = np.concatenate([*self._parts, self._stream.finish().astype(np.float16)], axis=1)
        return replace(self._stack, digest=str(self._digest), pieces=[]), features


def failure(stack: Stack, cause: str, *, lasting: bool = True) -> Outcome:
    """A skipped clip. Unless the fault is `lasting`, the next extraction tries the same file again."""
    return replace(stack, error=cause, digest="unreadable" if lasting else "", pieces=[]), None


def analyse_file(opener: Opener, requests: list[Request]) -> list[Outcome]:
    """An outcome for each request, all of which name one file."""
    name, file = requests[0].stack.filename, None
    try:
        with opener() as file:
            return _analyse(file, name, requests)
    except AscError as error:  # a damaged archive may be replaced, and a disk may come back
        was_read = file is not None and not isinstance(error.__cause__, OSError)
        lasting = was_read and isinstance(error, AudioError)
        return [failure(request.stack, str(error), lasting=lasting) for request in requests]
    except OSError as error:
        cause = f"{name} cannot be read: {error.strerror or error}."
        return [failure(request.stack, cause, lasting=False) for request in requests]


def _analyse(file: IO[bytes], name: str, requests: list[Request]) -> list[Outcome]:
    coming = sorted(range(len(requests)), key=lambda number: -(requests[number].stack.start or 0))
    active: dict[int, _Stretch] = {}
    outcomes: dict[int, Outcome] = {}
    position = 0
    with closing(decode_blocks(file, name=name)) as blocks:
        for block, sample_rate in blocks:
            reached = (position + block.shape[1]) / sample_rate
            while coming and (requests[coming[-1]].stack.start or 0) < reached:
                number = coming.pop()
                active[number] = _Stretch(requests[number])
            for number, stretch in list(active.items()):
                stretch.push(block, sample_rate, position)
                if stretch.end <= reached:
                    outcomes[number] = active.pop(number).finish()
            position += block.shape[1]
            if not coming and not active:
                break
    active.update({number: _Stretch(requests[number]) for number in coming})
    outcomes.update({number: stretch.finish() for number, stretch in active.items()})
    return [outcomes[number] for number in range(len(requests))]
