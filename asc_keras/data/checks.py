"""What every clip table goes through before long work starts."""

import os
import unicodedata
from collections import Counter
from contextlib import suppress
from pathlib import Path

import pandas as pd

from asc_keras import limits
from asc_keras.data.columns import some, typed_columns
from asc_keras.errors import InputError
from asc_keras.files import file_digest
from asc_keras.progress import log


def checked(table: pd.DataFrame, where: str) -> pd.DataFrame:
    """Turn a table of text into clips: mend what has one meaning, say so, and refuse the rest."""
    table = typed_columns(with_one_spelling(_without_blanks(table, where), where), where)
    if "start" in table:
        table["path"] = _originals(table["path"], where)
    table = _without_repeats(table, where)
    _report_missing(table, where)
    return table


def with_one_spelling(table: pd.DataFrame, where: str) -> pd.DataFrame:
    """Each label and identifier in its most common spelling, with no more classes than the limit."""
    for column, what in (("scene_label", "labels"), ("identifier", "identifiers")):
        if column in table:
            table = table.assign(**{column: _one_spelling(table[column], what, where)})
    limits.require_at_most(
        table["scene_label"].nunique(), limits.CLASSES, f"The number of classes in {where}"
    )
    return table


def spelling_key(name: str) -> str:
    """Equal for names that differ only by case, spaces or a final full stop."""
    return "".join(unicodedata.normalize("NFKC", name).casefold().split()).rstrip(".") or name


def _without_blanks(table: pd.DataFrame, where: str) -> pd.DataFrame:
    for column, other in (("filename", "scene_label"), ("scene_label", "filename")):
        blank = table[column] == ""
        if blank.all():
            raise InputError(f"{where}: no row has a {column}.")
        if blank.any():
            names = some(table[other][blank])
            log.warning(f"{where}: left out {blank.sum():,} without a {column}: {names}.")
        table = table[~blank]
    return table


def _one_spelling(names: pd.Series, what: str, where: str) -> pd.Series:
    spellings: dict[str, list[str]] = {}
    for name, _ in Counter(names.tolist()).most_common():
        spellings.setdefault(spelling_key(name), []).append(name)
    mended = {name: group[0] for group in spellings.values() for name in group[1:]}
    if not mended:
        return names
    changes = some(f"{old!r} as {new!r}" for old, new in mended.items())
    log.warning(f"{where}: some {what} are spelled in several ways; reading {changes}.")
    return names.map(lambda name: mended.get(name, name))


def _originals(paths: pd.Series, where: str) -> pd.Series:
    """The first path of each file that is also listed as a link or a copy.

    Whole clips are recognised later by their audio, but different stretches of one file are not.
    """
    alike: dict[tuple[int, int], list[str]] = {}
    for path in filter(os.path.isfile, paths.unique()):
        with suppress(OSError), Path(path).open("rb") as file:
            size = Path(path).stat().st_size
            file.seek(size // 2)
            alike.setdefault((size, hash(file.read(4096))), []).append(path)
    firsts: dict[str, str] = {}
    suspects = [path for group in alike.values() if group[1:] for path in group]
    original = {path: firsts.setdefault(file_digest(path), path) for path in suspects}
    if copies := [f"{path} as {first}" for path, first in original.items() if path != first]:
        log.warning(f"{where}: some files are the same; reading {some(copies)}.")
    return paths.map(lambda path: original.get(path, path))


def _without_repeats(table: pd.DataFrame, where: str) -> pd.DataFrame:
    """One `filename` for each file and one row for each clip."""
    audio = table["path"].where(table["path"] != "", table.get("dataset", "") + ":" + table["filename"])
    table = table.assign(filename=table["filename"].groupby(audio).transform("first"))
    shared = table["filename"][table["filename"].duplicated() & ~audio.duplicated()]
    if len(shared):
        raise InputError(f"{where}: different files share the filename {some(shared)}. Give each its own.")
    repeated = table.duplicated()
    if repeated.any():
        names = some(table["filename"][repeated])
        log.warning(f"{where}: left out {repeated.sum():,} that repeat an earlier row: {names}.")
    table = table[~repeated]
    clip = [name for name in ("filename", "start", "end") if name in table]
    for column in table.columns.difference(clip) if table.duplicated(clip).any() else []:
        versions = table.drop_duplicates([*clip, column])
        if len(names := versions["filename"][versions.duplicated(clip)].unique()):
            raise InputError(f"{where} lists {some(names)} twice, with another {column}. Keep one row each.")
    return table


def _report_missing(table: pd.DataFrame, where: str) -> None:
    paths = table["path"].unique().tolist()
    missing = [path for path in paths if path and not os.path.isfile(path)]  # noqa: PTH113 (never raises)
    if len(missing) == len(paths):
        raise InputError(f"None of the files in {where} exists. The first was expected at {missing[0]}.")
    if missing:
        log.warning(f"{where}: {len(missing):,} of {len(paths):,} files are missing: {some(missing)}.")
