"""`load_clips`: from any source to the table of clips."""

import os
import re
from pathlib import Path

import pandas as pd

from asc_keras.data.checks import checked
from asc_keras.data.columns import COLUMNS, some
from asc_keras.data.copies import dataset_in, read_dataset
from asc_keras.data.datasets import dataset_names
from asc_keras.data.folders import AUDIO_SUFFIXES, STACK_SUFFIXES, find_audio, read_folder, require_text_names
from asc_keras.data.manifests import find_manifest, named_columns, read_manifest, with_split_lists
from asc_keras.data.paths import absolute, locate
from asc_keras.errors import InputError
from asc_keras.files import PathLike
from asc_keras.progress import log
from asc_keras.tables import cell_text

_DATASET_COLUMNS = ("dataset", "copy")


def load_clips(
    source: PathLike | pd.DataFrame, *, group_by: str | None = None, copy: PathLike | None = None
) -> pd.DataFrame:
    """A row for each clip of a folder, a manifest, a named data set or a DataFrame.

    The columns are `filename`, `scene_label` and `path` (empty for audio in an archive), and where known
    `identifier`, `fold`, `split`, `source_label`, `start`, `end`, `dataset` and `copy`.

    `group_by` is a regular expression whose first group, or whole match, in a file's name is its
    identifier. `copy` is your own copy of a named data set, unpacked or as archives.
    """
    table, where = _read(source, None if copy is None else _existing(copy))
    if group_by is not None:
        table["identifier"] = _identifiers(table, group_by, where)
    table = checked(table, where)
    return table[[name for name in COLUMNS + _DATASET_COLUMNS if name in table]].reset_index(drop=True)


def _read(source: PathLike | pd.DataFrame, copy: Path | None) -> tuple[pd.DataFrame, str]:
    """The source as a table of text, and its name for messages."""
    names = dataset_names()
    if isinstance(source, str) and source.lower() in names and (copy or not Path(source).exists()):
        return read_dataset(source.lower(), copy), source
    if copy:
        raise InputError(f"copy is only for a named data set: {', '.join(names)}.")
    if isinstance(source, pd.DataFrame):
        return _read_frame(source, "the clip table"), "the clip table"
    path = _existing(source, hint=f" Nor is it a named data set: {', '.join(names)}.")
    if path.is_dir():
        manifest = find_manifest(path)
        if (name := dataset_in(path)) and (manifest or not find_audio(path)):
            return read_dataset(name, path), name
        if manifest is None:
            return read_folder(path), str(path)
        path = manifest
    if path.suffix.lower() in (*AUDIO_SUFFIXES, *STACK_SUFFIXES, ".zip", ".h5"):
        raise InputError(f"{path} is not a source of clips. Give a folder of recordings or a manifest.")
    table = read_manifest(path)
    if path.stem.lower() == "meta":
        table = with_split_lists(table, path.parent)
    return table.assign(path=locate(table, path.parent)), str(path)


def _existing(source: PathLike, hint: str = "") -> Path:
    path = Path(absolute(os.fspath(source), Path.cwd()))
    if not os.fspath(source) or not os.path.exists(path):  # noqa: PTH110 (never raises)
        raise InputError(f"{os.fspath(source) or repr('')} does not exist.{hint}")
    require_text_names([str(path)])
    return path


def _read_frame(frame: pd.DataFrame, where: str) -> pd.DataFrame:
    """A user's own table, whose files are relative to the working folder, or one that we made."""
    header = [str(name) for name in frame.columns]
    rows = [[cell_text(cell) for cell in row] for row in frame.to_numpy(dtype=object).tolist()]
    table = named_columns(header, rows, where)
    here = Path.cwd()
    if "path" not in table:
        return table.assign(path=locate(table, here))
    archived = pd.Series(False, index=table.index)
    if "dataset" in frame and frame["dataset"].isin(dataset_names()).any():
        for name in frame.columns.intersection(_DATASET_COLUMNS):
            table[name] = [cell_text(cell) for cell in frame[name]]
        archived = table["dataset"].isin(dataset_names()) & (table["path"] == "")
    given = table["path"].where(table["path"] != "", table["filename"])
    paths = pd.Series([absolute(path, here) for path in given])
    return table.assign(path=paths.where(~archived, ""))


def _identifiers(table: pd.DataFrame, group_by: str, where: str) -> list[str]:
    """What `group_by` finds in each file's name or, if in none, in the names with their folders."""
    try:
        pattern = re.compile(group_by)
    except re.error as error:
        raise InputError(f"group_by {group_by!r} is not a regular expression: {error}.") from error
    filenames = table["filename"].tolist()
    for names in ([name.rpartition("/")[2] for name in filenames], filenames):
        found = [(match := pattern.search(name)) and match[min(1, pattern.groups)] for name in names]
        if any(found):
            break
    else:
        raise InputError(f"group_by {group_by!r} matches no file name in {where}, such as {filenames[0]}.")
    if unmatched := [name for name, group in zip(filenames, found, strict=True) if not group]:
        log.warning(f"group_by {group_by!r} does not match {some(unmatched)}.")
    known = table.get("identifier", [""] * len(table))
    return [group or identifier for group, identifier in zip(found, known, strict=True)]
