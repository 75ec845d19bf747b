"""Downloading one large file over a connection that may fail: resume, back off, verify."""

import re
import threading
from contextlib import suppress
from pathlib import Path

import filelock
import requests

from asc_keras import __version__
from asc_keras.data.retries import TIMEOUT, Setback, patiently, require_not_busy, require_running
from asc_keras.errors import DownloadError
from asc_keras.files import PARTIAL_SUFFIX, file_digest
from asc_keras.progress import progress_bar

_HEADERS = {"User-Agent": f"asc_keras/{__version__}", "Accept-Encoding": "identity"}


def download(url: str, target: Path, *, md5: str, size: int, stop: threading.Event | None = None) -> Path:
    """Fetch `url` to `target`, which exists only once it is verified. Setting `stop` ends it early.

    What has arrived is kept for the next call. `size` may be approximate.
    """
    stop = stop or threading.Event()
    target.parent.mkdir(parents=True, exist_ok=True)
    lock = filelock.FileLock(f"{target}.lock")
    while not lock.is_locked:  # another process may be fetching the same file
        require_running(stop)
        with suppress(filelock.Timeout):
            lock.acquire(timeout=0.2)
    try:
        if not target.exists():
            partial = target.with_name(target.name + PARTIAL_SUFFIX)
            _fetch_verified(url, partial, md5, size, stop)
            partial.replace(target)
    except OSError as error:
        raise DownloadError(
            f"{target} cannot be written: {error.strerror}. Free some space, or point "
            "ASC_KERAS_CACHE at another disk, and run again."
        ) from error
    finally:
        lock.release()
    return target


def _fetch_verified(url: str, partial: Path, md5: str, size: int, stop: threading.Event) -> None:
    for _ in range(2):  # the second time from the first byte
        partial.touch()
        patiently(
            lambda: _fetch(url, partial, size, stop), url, arrived=lambda: partial.stat().st_size, stop=stop
        )
        if (found := file_digest(partial, "md5")) == md5:
            return
        partial.unlink()
    raise DownloadError(
        f"{url} arrived twice with a wrong checksum (md5 {found}, expected {md5}). If the publisher "
        "has changed it, download it yourself and give its folder as the data set's copy."
    )


def _fetch(url: str, partial: Path, size: int, stop: threading.Event, *, resume: bool = True) -> None:
    """One try at completing `partial`."""
    have = partial.stat().st_size
    headers = _HEADERS | ({"Range": f"bytes={have}-"} if have and resume else {})
    with requests.get(url, headers=headers, stream=True, timeout=TIMEOUT) as response:
        if "Range" in headers and response.status_code == 416:
            return None  # nothing is left to send; the checksum will tell
        if "Range" in headers and response.status_code == 403:
            response.close()
            return _fetch(url, partial, size, stop, resume=False)
        start, total = _extent(response, url, have)
        name = url.partition("?")[0].rpartition("/")[2]
        with (
            partial.open("r+b") as file,
            progress_bar(name, total=total or size, unit="B", initial=start) as bar,
        ):
            file.truncate(start)
            file.seek(start)
            for chunk in response.iter_content(2**16):
                require_running(stop)
                bar.update(file.write(chunk))
                if file.tell() > 2 * size + 2**20:
                    file.truncate(0)
                    raise DownloadError(f"{url} is far larger than the expected {size:,} bytes.")
            if total and file.tell() < total:
                raise Setback("the file was cut short")
    return None


def _extent(response: requests.Response, url: str, have: int) -> tuple[int, int | None]:
    """Where in the file the response's body starts, and the file's length if the server says."""
    require_not_busy(response)
    status = response.status_code
    if status not in (200, 206):
        cause = "is not there any more" if status in (404, 410) else "was refused"
        raise DownloadError(
            f"{url} {cause} (HTTP {status}). Download it with a browser from the publisher's page, "
            "and give its folder as the data set's copy."
        )
    if response.headers.get("Content-Type", "").startswith(("text/html", "application/json")):
        raise Setback("the server sent a web page in place of the file")
    if status == 200:
        length = response.headers.get("Content-Length", "")
        return 0, int(length) if length.isdecimal() else None
    sent = re.fullmatch(r"bytes (\d+)-\d+/(\d+|\*)", response.headers.get("Content-Range", ""))
    if not sent or int(sent[1]) > have:
        raise Setback("the server sent the wrong part of the file")
    return int(sent[1]), None if sent[2] == "*" else int(sent[2])
