"""Bringing the clips' audio to the extraction, from plain files or archive by archive."""

import threading
from collections.abc import Callable, Generator, Iterator
from concurrent.futures import Future
from functools import partial
from pathlib import Path
from typing import BinaryIO

import pandas as pd

from asc_keras.data.archives import (
    announce,
    cached_archive,
    members,
    obtain,
    open_archive,
    open_member,
    own_archive,
)
from asc_keras.data.datasets import Archive, Dataset, Part, get_dataset
from asc_keras.data.folders import AUDIO_SUFFIXES

Openers = dict[str, Callable[[], BinaryIO]]


def deliver(clips: pd.DataFrame, listings: dict[str, list[str]]) -> Generator[Openers, None, None]:
    """Yield groups of files, each a dict from `filename` to a thread-safe opener. Finish one before the next.

    Plain files come first, in the table's order, then each archive's in the order of their names.
    An archive that we downloaded is deleted when the next group is asked for. `listings` maps an
    archive's name to its files: it is filled here, and spares archives that hold nothing wanted.
    Files that are found nowhere are never yielded.
    """
    paths = {name: Path(path) for name, path in zip(clips["filename"], clips["path"], strict=True) if path}
    if plain := {name: partial(_open_file, path) for name, path in paths.items() if path.is_file()}:
        yield dict(plain)
    if "dataset" in clips:
        archived = clips.assign(copy=clips.get("copy", ""))[(clips["path"] == "") & (clips["dataset"] != "")]
        for (name, copy), rows in archived.groupby(["dataset", "copy"]):
            yield from _from_archives(
                get_dataset(name), Path(copy) if copy else None, set(rows["filename"]), listings
            )


def known_format(clips: pd.DataFrame) -> tuple[int, int, float] | None:
    """Sample rate, channels and seconds of a named data set's clips; `None` for any other audio."""
    names = set(clips["dataset"]) if "dataset" in clips else {""}
    if "" in names:
        return None
    formats = {(one.sample_rate, one.channels, float(one.seconds)) for one in map(get_dataset, names)}
    return formats.pop() if len(formats) == 1 else None


def _open_file(path: Path) -> BinaryIO:
    return path.open("rb")


def _from_archives(
    dataset: Dataset, copy: Path | None, wanted: set[str], listings: dict[str, list[str]]
) -> Iterator[Openers]:
    def is_needed(archive: Archive) -> bool:
        return not wanted.isdisjoint(listings[archive.name]) if archive.name in listings else bool(unplaced)

    def start_next() -> tuple[Archive, Part, Future[Path]] | None:
        for archive, part in remaining:
            if is_needed(archive):
                return archive, part, _in_background(partial(obtain, archive, part, copy, stop))
            cached_archive(archive).unlink(missing_ok=True)  # left by a run that was killed
        return None

    archives = [(archive, part) for part in dataset.parts for archive in part.holding("audio")]
    unplaced = wanted.difference(*(listings.get(archive.name, ()) for archive, _ in archives))
    announce(dataset, [a for a, part in archives if is_needed(a) and not own_archive(a, part, copy)])
    remaining, stop = iter(archives), threading.Event()
    try:
        coming = start_next()
        while coming:
            archive, part, path = coming
            with open_archive(path.result()) as opened:
                files = members(opened, part.root)
                listings[archive.name] = sorted(
                    name for name in files if name.lower().endswith(AUDIO_SUFFIXES)
                )
                here = [name for name in listings[archive.name] if name in wanted]
                wanted.difference_update(here)
                unplaced.difference_update(here)
                coming = start_next()
                if here:
                    yield {name: partial(open_member, opened, files[name]) for name in here}
            cached_archive(archive).unlink(missing_ok=True)
    finally:
        stop.set()


def _in_background(job: Callable[[], Path]) -> Future[Path]:
    """Run `job` in a daemon thread: an executor's would hold up the exit while a connection stalls."""
    future: Future[Path] = Future()

    def run() -> None:
        try:
            future.set_result(job())
        except Exception as error:
            future.set_exception(error)

    threading.Thread(target=run, name="asc_keras-download", daemon=True).start()
    return future
