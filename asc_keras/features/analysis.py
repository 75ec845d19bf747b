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
    """Identifies decoded audio, whatever its file's name or container, from a sample of its values."""

    _STRIDE = 13

    def __init__(self) -> None:
        self._hash = hashlib.sha256()
        self.samples = 0

    def push(self, waveform: np.ndarray) -> None:
        self._hash.update(waveform[0, -self.samples % self._STRIDE :: self._STRIDE].tobytes())
        self.samples += waveform.shape[1]

    def __str__(self) -> str:
        return self._hash.hexdigest()[:16]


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
        self._digest = AudioDigest()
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
    name = requests[0].stack.filename
    try:
        with opener() as file:
            return _analyse(file, name, requests)
    except AscError as error:
        lasting = isinstance(error, AudioError) and not isinstance(error.__cause__, OSError)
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
