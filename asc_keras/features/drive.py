"""Fetching a feature store from a Google Drive share link into the local cache."""

import html
import json
import re
import shutil
from pathlib import Path

import filelock
import requests

from asc_keras import limits
from asc_keras.data.retries import TIMEOUT, Setback, patiently, require_not_busy
from asc_keras.errors import DownloadError, InputError
from asc_keras.files import cache_folder, file_digest
from asc_keras.progress import progress_bar

_INDEX = "index.json"
_LINK = re.compile(r"\s*(https?://)?(drive|docs|drive\.usercontent)\.google\.com/", re.IGNORECASE)
_FOLDER_ID = re.compile(r"(?:/folders/|(?:/open|folderview)\?(?:[^#]*&)?id=)([-\w]{1,200})", re.ASCII)
_ENTRY = re.compile(r'<a [^>]*href="https://drive\.google\.com/file/d/([-\w]+)/[^>]*>(.*?)</a>', re.DOTALL)
_SHARD_NAME = re.compile(r"\w[-\w.]{0,150}\.pkl", re.ASCII)
_SHARE = "Ask its owner to set General access to 'Anyone with the link'"
_MOUNT = "add a shortcut to the folder in your own Drive, mount that and give the path"


def is_drive_link(text: object) -> bool:
    return isinstance(text, str) and bool(_LINK.match(text))


def fetch_store(link: str) -> Path:
    """A verified local copy of the store in a shared folder. A second call fetches only what changed."""
    if not (is_drive_link(link) and (match := _FOLDER_ID.search(link))):
        raise InputError(
            f"{link} is not a link to a Drive folder. Share the store's folder, not a file in it."
        )
    folder = cache_folder("drive") / match[1]
    with filelock.FileLock(f"{folder}.lock"):
        files = patiently(lambda: _list_folder(match[1], link), link)
        if _INDEX not in files:
            raise DownloadError(f"{link} holds no {_INDEX}. Share the folder of the feature store itself.")
        incoming = folder / ".incoming"
        index = patiently(lambda: _fetch_index(files[_INDEX], incoming / "index", link), link)
        shards = _shards(index, link)
        needed = {name: shard for name, shard in shards.items() if not _matches(folder / name, *shard)}
        _require_available(needed, files, folder, link)
        if needed:
            (folder / _INDEX).unlink(missing_ok=True)  # a half-updated copy must not pass for a store
        with progress_bar("Drive", total=sum(size for size, _ in needed.values()), unit="B") as bar:
            for name, (size, sha256) in needed.items():
                scratch = incoming / sha256 / name
                _fetch_shard(files[name], scratch, size, sha256, f"{name} in {link}")
                scratch.replace(folder / name)
                bar.update(size)
        index.replace(folder / _INDEX)
        shutil.rmtree(incoming)
        for path in folder.glob("*.pkl"):
            if path.name not in shards:
                path.unlink()
    return folder


def _list_folder(folder_id: str, link: str) -> dict[str, str]:
    """The id of each file by name, from the page that newer gdown reads too: gdown 5 stops at 50 files."""
    url = "https://drive.google.com/embeddedfolderview"
    response = requests.get(url, params={"id": folder_id}, timeout=TIMEOUT)
    if response.status_code == 404:
        raise DownloadError(
            f"{link} was not found. Check that the link is whole, and the folder still shared."
        )
    if response.status_code in (401, 403) or "accounts.google.com" in response.url:
        raise DownloadError(f"There is no permission to read {link}. {_SHARE}.")
    require_not_busy(response)
    entries = _ENTRY.findall(response.text)
    return {html.unescape(re.sub(r"<[^>]*>", "", text)).strip(): file_id for file_id, text in entries}


def _fetch_index(file_id: str, scratch: Path, link: str) -> Path:
    """Always from the first byte: with no checksum for it, a resumed index could mix two versions."""
    shutil.rmtree(scratch, ignore_errors=True)
    _gdown(file_id, scratch / _INDEX, f"{_INDEX} in {link}")
    return scratch / _INDEX


def _shards(index: Path, link: str) -> dict[str, tuple[int, str]]:
    """Size and SHA-256 by name. The index may be a stranger's, and both name and hash become paths."""
    limits.require_at_most(index.stat().st_size, limits.TABLE_BYTES, f"The size of {_INDEX} in {link}")
    try:
        listed = json.loads(index.read_bytes())["shards"]
        shards = {shard["name"]: (int(shard["bytes"]), shard["sha256"]) for shard in listed}
        for name, (size, sha256) in shards.items():
            is_sound = _SHARD_NAME.fullmatch(name) and re.fullmatch(r"[0-9a-f]{64}", sha256)
            if not (is_sound and 0 <= size <= limits.PICKLE_BYTES):
                raise ValueError(f"the shard {name!r} has an impossible name, size or hash")
    except (ValueError, KeyError, TypeError, OverflowError, RecursionError) as error:
        raise InputError(f"{_INDEX} in {link} is not the index of a feature store: {error}.") from error
    return shards


def _require_available(
    needed: dict[str, tuple[int, str]], files: dict[str, str], folder: Path, link: str
) -> None:
    if absent := [name for name in needed if name not in files]:
        raise DownloadError(
            f"{absent[0]} was not found in {link}. If the store is still uploading, try later."
        )
    size, free = sum(size for size, _ in needed.values()), shutil.disk_usage(folder).free
    if size > free:
        raise DownloadError(
            f"{link} needs {size / 1e9:.1f} GB, but {folder} has {free / 1e9:.1f} GB free. "
            "Free some space, or point ASC_KERAS_CACHE at another disk."
        )


def _matches(path: Path, size: int, sha256: str) -> bool:
    return path.is_file() and path.stat().st_size == size and file_digest(path) == sha256


def _fetch_shard(file_id: str, scratch: Path, size: int, sha256: str, what: str) -> None:
    for _ in range(2):  # gdown 5 spoils a resumed file if the server ignores the range: then start afresh
        patiently(lambda: _gdown(file_id, scratch, what), what, arrived=lambda: _bytes_in(scratch.parent))
        if _matches(scratch, size, sha256):
            return
        scratch.unlink(missing_ok=True)
    raise DownloadError(
        f"{what} arrived twice with a wrong checksum. If the store is still being written, try later; "
        "otherwise its owner must extract it again."
    )


def _bytes_in(folder: Path) -> int:
    return sum(path.stat().st_size for path in folder.glob("*"))


def _gdown(file_id: str, output: Path, what: str) -> None:
    import gdown

    output.parent.mkdir(parents=True, exist_ok=True)
    try:
        gdown.download(id=file_id, output=str(output), resume=True, use_cookies=False, quiet=True)
    except OSError:  # of the disk, or from requests
        raise
    except Exception as error:  # gdown's classes differ between versions, and its causes only in their text
        text = " ".join(str(error).split()).lower()
        if "too many users" in text or "quota" in text:
            raise DownloadError(
                f"Drive's download quota for {what} is used up. Wait up to 24 hours (finished shards are "
                f"kept), or {_MOUNT}."
            ) from error
        if "byte range" in text:
            shutil.rmtree(output.parent)
        elif "does not exist" in text:
            raise DownloadError(f"{what} was not found. Ask its owner whether it was deleted.") from error
        elif "permission" in text:  # also what gdown says for HTTP 429 and for any unknown page
            raise Setback(
                "no permission, or too many requests", advice=f"{_SHARE}; try later; or {_MOUNT}"
            ) from error
        raise Setback("a broken transfer") from error
