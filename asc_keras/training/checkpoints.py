"""Two slots of plain arrays, written in turn, so that one cut off mid-write leaves the other."""

import io
import json
import time
import zipfile
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from asc_keras.progress import log

_SLOTS = ("slot-a.npz", "slot-b.npz")


@dataclass(frozen=True)
class Checkpoint:
    """`history` has a row for each finished epoch; `arrays` are the model's and the optimizer's."""

    history: list[dict[str, float]]
    arrays: dict[str, np.ndarray]


class Checkpoints:
    """Slots are overwritten in place, because files deleted from Drive still count against its quota.

    Each array carries the CRC-32 of its zip member.
    """

    def __init__(self, folder: Path, *, seconds: float = 60) -> None:
        self._folder, self._seconds = folder, seconds
        self._next_slot = 0
        self._last_attempt = time.monotonic()

    def latest(self) -> Checkpoint | None:
        whole = {slot: checkpoint for slot in range(2) if (checkpoint := self._read(slot))}
        if not whole:
            return None
        slot = max(whole, key=lambda slot: len(whole[slot].history))
        self._next_slot = 1 - slot
        return whole[slot]

    def due(self) -> bool:
        return time.monotonic() - self._last_attempt >= self._seconds

    def save(self, checkpoint: Checkpoint) -> None:
        """A folder that fails does not end the training; the next checkpoint tries again."""
        contents = io.BytesIO()
        history = np.frombuffer(json.dumps(checkpoint.history).encode(), np.uint8)
        np.savez(contents, history=history, **checkpoint.arrays)  # type: ignore[arg-type]
        path = self._folder / _SLOTS[self._next_slot]
        try:
            self._folder.mkdir(exist_ok=True)
            if path.is_symlink():  # writing in place must not reach outside the run folder
                path.unlink()
            path.write_bytes(contents.getbuffer())
            self._next_slot = 1 - self._next_slot
        except OSError as error:
            log.warning("%s could not be written (%s); training goes on.", path, error.strerror)
        self._last_attempt = time.monotonic()

    def clear(self) -> None:
        with suppress(OSError):
            self._folder.mkdir(exist_ok=True)
            for name in _SLOTS:
                (self._folder / name).unlink(missing_ok=True)

    def _read(self, slot: int) -> Checkpoint | None:
        path = self._folder / _SLOTS[slot]
        if not path.exists():
            return None
        contents = io.BytesIO(path.read_bytes())
        try:
            with np.load(contents, allow_pickle=False) as archive:
                arrays = dict(archive)
            return Checkpoint(json.loads(arrays.pop("history").tobytes()), arrays)
        except (zipfile.BadZipFile, ValueError, KeyError, EOFError, OSError):
            log.warning("%s is damaged, and is passed over.", path)
            return None
