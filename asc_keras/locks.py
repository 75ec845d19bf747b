"""Keeping two jobs out of one folder. A lock expires when its job dies."""

import socket
import tempfile
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from filelock import FileLock, Timeout

from asc_keras.errors import InputError
from asc_keras.files import short_digest
from asc_keras.progress import log

LOCK_NAME = ".asc-keras.lock"
HEARTBEAT_SECONDS = 15.0
_MISSED_BEATS = 4


class FolderInUseError(InputError):
    def __init__(self, folder: Path | str) -> None:
        super().__init__(folder)

    def __str__(self) -> str:
        return f"{self.args[0]} is in use by another running job; wait for it, or choose another folder."


@contextmanager
def folder_lock(folder: Path) -> Iterator[None]:
    """Create `folder` and hold it.

    On one machine the system's own file lock decides. Those do not reach across Drive, so a file in
    the folder also names this machine and is touched regularly.
    """
    folder.mkdir(parents=True, exist_ok=True)
    local = FileLock(Path(tempfile.gettempdir()) / f"asc-keras-{short_digest(folder.resolve())}.lock")
    try:
        local.acquire(timeout=0)
    except Timeout:
        raise FolderInUseError(folder) from None
    marker, done = folder / LOCK_NAME, threading.Event()
    try:
        _outwait_other_machine(marker)
        marker.write_text(socket.gethostname(), encoding="utf-8")
        heart = threading.Thread(target=_beat, args=(marker, done), daemon=True)
        heart.start()
        try:
            yield
        finally:
            done.set()
            heart.join()
            with suppress(OSError):
                marker.unlink()
    finally:
        local.release()


def _beat(marker: Path, done: threading.Event) -> None:
    while not done.wait(HEARTBEAT_SECONDS):
        with suppress(OSError):
            marker.touch()


def _outwait_other_machine(marker: Path) -> None:
    """Return once another machine's lock has expired; refuse if its job shows a sign of life."""
    with suppress(FileNotFoundError):
        if marker.read_bytes() == socket.gethostname().encode():
            return
        touched, lifetime = marker.stat().st_mtime, _MISSED_BEATS * HEARTBEAT_SECONDS
        expiry = min(touched, time.time()) + lifetime
        if expiry > time.time():
            log.info("Another machine just used %s; waiting up to %.0f s for it.", marker.parent, lifetime)
        while time.time() < expiry:
            time.sleep(HEARTBEAT_SECONDS / 10)
            if marker.stat().st_mtime != touched:
                raise FolderInUseError(marker.parent)
