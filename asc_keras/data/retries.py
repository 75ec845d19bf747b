"""Trying a request again, after growing pauses, for as long as that can help."""

import threading
from collections.abc import Callable
from typing import TypeVar

import requests

from asc_keras.errors import DownloadError
from asc_keras.progress import log

T = TypeVar("T")

PAUSES = (1.0, 2.0, 4.0, 8.0, 16.0, 32.0, 60.0)  # seconds, between tries that bring no new bytes
TIMEOUT = 30
_LONGEST_PAUSE = 300
_TRY_LATER = "Check the connection and run again later; what has arrived is kept"


class Setback(Exception):
    """A failure that another try may overcome, after at least `pause` seconds."""

    def __init__(self, cause: str, *, pause: float = 0, advice: str = _TRY_LATER) -> None:
        super().__init__(cause)
        self.pause, self.advice = pause, advice


def patiently(
    attempt: Callable[[], T],
    what: str,
    *,
    arrived: Callable[[], int] = lambda: 0,
    stop: threading.Event | None = None,
) -> T:
    """The result of `attempt`. The pauses start over whenever `arrived`, a count of bytes, has grown."""
    stop = stop or threading.Event()
    failures, furthest = 0, arrived()
    while True:
        require_running(stop)
        try:
            return attempt()
        except requests.RequestException as error:
            setback = Setback(f"the connection failed ({type(error).__name__})")
        except Setback as error:
            setback = error
        require_running(stop)
        if arrived() > furthest:
            failures, furthest = 0, arrived()
        if failures == len(PAUSES):
            raise DownloadError(f"{what} could not be downloaded: {setback}. {setback.advice}.")
        pause = max(PAUSES[failures], min(setback.pause, _LONGEST_PAUSE))
        log.warning(f"{what}: {setback}; trying again in {pause:g} s.")
        stop.wait(pause)
        failures += 1


def require_running(stop: threading.Event) -> None:
    if stop.is_set():
        raise DownloadError("The download was stopped.")


def require_not_busy(response: requests.Response) -> None:
    if (status := response.status_code) in (408, 429) or status >= 500:
        after = response.headers.get("Retry-After", "")
        raise Setback(f"the server is busy (HTTP {status})", pause=int(after) if after.isdecimal() else 0)
