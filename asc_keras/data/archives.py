"""A data set's zip archives: finding or fetching one, and reading its members without unpacking it."""

import io
import lzma
import threading
import zipfile
import zlib
from pathlib import Path
from typing import BinaryIO, cast

from asc_keras import limits
from asc_keras.data.datasets import Archive, Dataset, Part
from asc_keras.data.downloads import download
from asc_keras.data.folders import is_junk
from asc_keras.errors import AudioError, InputError
from asc_keras.files import cache_folder
from asc_keras.progress import log

_IN_MEMORY_BYTES = 64 * 2**20
_ZIP_ERRORS = (zipfile.BadZipFile, zlib.error, lzma.LZMAError, EOFError, RuntimeError, UnicodeDecodeError)


def own_archive(archive: Archive, part: Part, copy: Path | None) -> Path | None:
    """The user's own file, which is used as it is and never deleted."""
    places = [copy / archive.name, copy / part.root / archive.name] if copy else []
    return next((path for path in places if path.is_file()), None)


def cached_archive(archive: Archive) -> Path:
    return cache_folder("archives") / f"{archive.md5[:8]}-{Path(archive.name).name}"


def obtain(archive: Archive, part: Part, copy: Path | None, stop: threading.Event | None = None) -> Path:
    return own_archive(archive, part, copy) or download(
        archive.url, cached_archive(archive), md5=archive.md5, size=archive.bytes, stop=stop
    )


def announce(dataset: Dataset, archives: list[Archive]) -> None:
    """Say under which terms, and how much, is about to be downloaded."""
    if size := sum(archive.bytes for archive in archives if not cached_archive(archive).exists()):
        log.info(
            f"{dataset.title}, by {dataset.credit}. Licence: {dataset.licence} ({dataset.homepage}).\n"
            f"It is {dataset.bytes / 1e9:.1f} GB in all; downloading up to {size / 1e6:,.1f} MB now."
        )


def open_archive(path: Path) -> zipfile.ZipFile:
    try:
        archive = zipfile.ZipFile(path)
    except _ZIP_ERRORS as error:
        raise InputError(f"{path} is not a whole zip archive. Download it again, or move it away.") from error
    unpacked = sum(member.file_size for member in archive.infolist())
    limits.require_at_most(unpacked, limits.UNPACKED_ARCHIVE_BYTES, f"The unpacked size of {path} in bytes")
    return archive


def members(archive: zipfile.ZipFile, root: str) -> dict[str, zipfile.ZipInfo]:
    """The archive's files by their names below `root`. Names that could lead elsewhere are left out."""
    found = {}
    for member in archive.infolist():
        name = member.filename.replace("\\", "/").removeprefix(f"{root}/")
        if all(step and not is_junk(step) and ":" not in step for step in name.split("/")):
            found[name] = member
    return found


def open_member(archive: zipfile.ZipFile, member: zipfile.ZipInfo) -> BinaryIO:
    """A seekable file that has been checked against its CRC. Several threads may call this at once."""
    try:
        with archive.open(member) as file:
            if member.file_size <= _IN_MEMORY_BYTES:
                return io.BytesIO(file.read(member.file_size + 1))  # a bound, should that size be false
            while file.read(2**20):
                pass
        return cast(BinaryIO, archive.open(member))
    except _ZIP_ERRORS as error:
        raise AudioError(f"{member.filename} is damaged in {archive.filename}: {error}.") from error
