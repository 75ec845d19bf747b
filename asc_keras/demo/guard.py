"""Narrows Gradio's server to what the page needs.

Left alone, Gradio serves every file in a cache that all its apps share, relays any public address, and
downloads an address given in place of an upload, whatever its size.
"""

import re
from collections.abc import Awaitable, Callable, Iterator
from pathlib import Path
from typing import Any

from fastapi import HTTPException, Request

from asc_keras.demo.material import UPLOAD_MEGABYTES

UPLOAD_BYTES = UPLOAD_MEGABYTES * 2**20
_FORM_BYTES = 2**16  # around the file in an upload
_NEEDED = re.compile(
    r"app_id|cancel|file=.+|heartbeat/.+|info/?|queue/(data|join)|reset/?|startup-events|upload(_progress)?"
)


def guard(uploads: Path) -> Callable[[Request], Awaitable[None]]:
    """A check for every request: it may name no file but those uploaded into `uploads`."""

    async def check(request: Request) -> None:
        _, is_api, route = request.scope["path"].partition("/gradio_api/")
        if is_api and not _NEEDED.fullmatch(route):
            raise HTTPException(404)
        if int(request.headers.get("content-length", 0)) > UPLOAD_BYTES + _FORM_BYTES:
            raise HTTPException(413, f"Uploads are limited to {UPLOAD_MEGABYTES} MB.")
        named = [route.removeprefix("file=")] if route.startswith("file=") else []
        if route == "queue/join" and await request.body():
            named += _paths(await request.json())
        if not all(_is_inside(path, uploads) for path in named):
            raise HTTPException(403, "This demo reads only what was uploaded to it.")

    return check


def _paths(value: Any) -> Iterator[str]:
    if isinstance(value, dict):
        if "path" in value:
            yield str(value["path"])
        value = list(value.values())
    if isinstance(value, list):
        for member in value:
            yield from _paths(member)


def _is_inside(path: str, folder: Path) -> bool:
    return "\0" not in path and Path(path).is_absolute() and Path(path).resolve().is_relative_to(folder)
