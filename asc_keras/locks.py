"""Keeping two jobs out of one folder. A lock expires when its job dies."""

import os
import socket
import tempfile
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from filelock import FileLock, Timeout

from asc_keras.errors import InputError
from asc_keras.files import clear_leftovers, short_digest, write_bytes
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

    Among one user's jobs on one machine, the system's own file lock decides. That does not reach other
    users or across Drive, so a file in the folder also says who holds it, and is touched regularly.
    """
    ours = Path(tempfile.gettempdir()) / f"asc-keras-{os.getuid() if hasattr(os, 'getuid') else 'user'}"
    holder = os.fsencode(f"{socket.gethostname()} {ours}")
    local = FileLock(f"{ours}-{short_digest(folder.resolve())}.lock")
    try:
        local.acquire(timeout=0)
    except Timeout:
        raise FolderInUseError(folder) from None
    marker, done = folder / LOCK_NAME, threading.Event()
    try:
        _take(marker, holder)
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


def _take(marker: Path, holder: bytes) -> None:
    folder = marker.parent
    try:
        folder.mkdir(parents=True, exist_ok=True)
        _outwait_others(marker, holder)
        write_bytes(marker, holder)
    except FileExistsError as error:
        raise InputError(f"{folder} is a file, where a folder is needed; choose another name.") from error
    except OSError as error:
        raise InputError(f"The folder {folder} cannot be written to: {error.strerror}.") from error
    clear_leftovers(folder)


def _beat(marker: Path, done: threading.Event) -> None:
    while not done.wait(HEARTBEAT_SECONDS):
        with suppress(OSError):
            marker.touch()


def _outwait_others(marker: Path, holder: bytes) -> None:
    """Return once another machine's or user's lock has expired; refuse if its job shows a sign of life."""
    with suppress(FileNotFoundError):
        if marker.read_bytes() == holder:
            return
        touched, lifetime = marker.stat().st_mtime, _MISSED_BEATS * HEARTBEAT_SECONDS
        expiry = min(touched, time.time()) + lifetime
        if expiry > time.time():
            log.info("Another job just used %s; waiting up to %.0f s for it.", marker.parent, lifetime)
        while time.time() < expiry:
            time.sleep(HEARTBEAT_SECONDS / 10)
            if marker.stat().st_mtime != touched:
                raise FolderInUseError(marker.parent)
