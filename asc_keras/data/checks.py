"""What every clip table goes through before long work starts."""

import os
import unicodedata
from collections import Counter

import pandas as pd

from asc_keras import limits
from asc_keras.data.columns import some, typed_columns
from asc_keras.errors import InputError
from asc_keras.progress import log


def checked(table: pd.DataFrame, where: str) -> pd.DataFrame:
    """Turn a table of text into clips: mend what has one meaning, say so, and refuse the rest."""
    table = _without_blanks(table, where)
    table = table.assign(scene_label=_one_spelling(table["scene_label"], "labels", where))
    classes = table["scene_label"].nunique()
    limits.require_at_most(classes, limits.CLASSES, f"The number of classes in {where}")
    table = typed_columns(table, where)
    if "identifier" in table:
        table["identifier"] = _one_spelling(table["identifier"], "identifiers", where)
    table = _without_repeats(table, where)
    _report_missing(table, where)
    return table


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
    """Names that differ only by case, spaces or a final full stop take their most common spelling."""
    spellings: dict[str, list[str]] = {}
    for name, _ in Counter(names.tolist()).most_common():
        key = "".join(unicodedata.normalize("NFKC", name).casefold().split()).rstrip(".") or name
        spellings.setdefault(key, []).append(name)
    mended = {name: group[0] for group in spellings.values() for name in group[1:]}
    if not mended:
        return names
    changes = some(f"{old!r} as {new!r}" for old, new in mended.items())
    log.warning(f"{where}: some {what} are spelled in several ways; reading {changes}.")
    return names.map(lambda name: mended.get(name, name))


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
