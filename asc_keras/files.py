"""Writing files whole or not at all, hashing them, and the local cache's place."""

import errno
import hashlib
import json
import os
import re
import time
import uuid
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

from asc_keras.progress import log

PathLike = str | os.PathLike[str]
PARTIAL_SUFFIX = ".partial"
_SCRATCH_NAME = re.compile(rf"\..+\.[0-9a-f]{{8}}\{PARTIAL_SUFFIX}")
RETRY_PAUSES = (1, 2, 5, 10, 30, *[60] * 14)


def as_path(path: PathLike) -> Path:
    """A user's path. In Python no shell has expanded its `~`."""
    return Path(os.path.expanduser(path))  # noqa: PTH111 (never raises)


@contextmanager
def whole_file(path: PathLike) -> Iterator[Path]:
    """Yield a scratch path beside `path`, which takes its place only if the block succeeds."""
    target = Path(path)
    target.parent.mkdir(parents=True, exist_ok=True)
    scratch = target.with_name(f".{target.name}.{uuid.uuid4().hex[:8]}{PARTIAL_SUFFIX}")
    try:
        yield scratch
        scratch.replace(target)
    except OSError as error:
        if error.errno and error.filename in (None, str(scratch)):
            raise OSError(error.errno, os.strerror(error.errno), str(target)) from error
        raise
    finally:
        with suppress(OSError):
            scratch.unlink(missing_ok=True)


def clear_leftovers(folder: Path, *, idle_seconds: float | None = None) -> None:
    """Remove the scratch files of killed writers. Where others may be writing, give `idle_seconds`."""
    for path in folder.glob(f".*{PARTIAL_SUFFIX}"):
        with suppress(OSError):
            is_idle = idle_seconds is None or time.time() - path.stat().st_mtime > idle_seconds
            if is_idle and _SCRATCH_NAME.fullmatch(path.name):
                path.unlink()


def printable(path: PathLike) -> str:
    """A path as text that can be stored and shown, even if its name is not UTF-8."""
    return os.fsencode(path).decode(errors="backslashreplace")


def write_bytes(path: PathLike, contents: bytes) -> None:
    with whole_file(path) as scratch:
        scratch.write_bytes(contents)


def write_text(path: PathLike, text: str) -> None:
    write_bytes(path, text.encode(errors="backslashreplace"))


def patiently(write: Callable[[], object]) -> None:
    """Repeat a write for up to a quarter of an hour while it fails as a mounted Drive does at times."""
    for pause in RETRY_PAUSES:
        try:
            write()
            return
        except OSError as error:
            if error.errno not in (errno.EIO, errno.ENOTCONN, errno.ETIMEDOUT, errno.ESTALE):
                raise
            log.warning(
                "%s: %s. Trying again in %d s; remount the drive if need be.",
                error.filename,
                error.strerror,
                pause,
            )
            time.sleep(pause)
    write()


def write_json(path: PathLike, value: Any, *, indent: int | None = 2) -> None:
    write_text(path, json.dumps(value, indent=indent, ensure_ascii=False, allow_nan=False) + "\n")


def file_digest(path: PathLike, algorithm: str = "sha256") -> str:
    with Path(path).open("rb") as file:
        return hashlib.file_digest(file, algorithm).hexdigest()


def short_digest(value: Any) -> str:
    """Sixteen hex digits that identify a JSON-like value."""
    return hashlib.sha256(json.dumps(value, sort_keys=True, default=str).encode()).hexdigest()[:16]


def cache_folder(name: str) -> Path:
    """A folder of the disposable local cache: `$ASC_KERAS_CACHE`, or `~/.cache/asc_keras`."""
    folder = Path(os.environ.get("ASC_KERAS_CACHE") or Path.home() / ".cache" / "asc_keras") / name
    folder.mkdir(parents=True, exist_ok=True)
    return folder


def differences(stored: Mapping[str, Any], wanted: Mapping[str, Any]) -> str:
    """In words, how stored settings differ from those wanted; empty if they do not."""
    found = []
    for name in {**stored, **wanted}:
        old, new = stored.get(name), wanted.get(name)
        if isinstance(old, Mapping) and isinstance(new, Mapping):
            found.append(differences(old, new))
        elif old != new:
            found.append(f"{name} is {old!r} there, {new!r} here")
    return "; ".join(filter(None, found))
