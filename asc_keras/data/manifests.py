"""Reading a manifest, and DCASE's split lists beside it."""

import re
from collections.abc import Sequence
from pathlib import Path

import pandas as pd

from asc_keras.data.columns import FOLD_NAME, NO_FOLD, SPLIT_WORDS, find_columns, is_header, some
from asc_keras.data.folders import AUDIO_SUFFIXES, STACK_SUFFIXES, is_junk
from asc_keras.errors import InputError
from asc_keras.progress import log
from asc_keras.tables import TABLE_SUFFIXES, Rows, read_rows

SETUP_FOLDER = "evaluation_setup"
_SPLIT_LIST = re.compile(r"fold(\d+)_(train|evaluate|test)\.(csv|txt)")


def find_manifest(folder: Path) -> Path | None:
    """The folder's `meta.csv` (or `.tsv`, `.txt`, `.xlsx`), or the only table in its `meta/`."""
    found = [path for path in _tables(folder) if path.stem.lower() == "meta"]
    if not found and (folder / "audio").is_dir():
        found = [path for path in _tables(folder / "meta") if path.suffix.lower() == ".csv"]
    if len(found) > 1:
        raise InputError(f"{folder} holds {some(path.name for path in found)}. Give the one that you mean.")
    return found[0] if found else None


def _tables(folder: Path) -> list[Path]:
    return sorted(p for p in folder.glob("*") if p.suffix.lower() in TABLE_SUFFIXES and not is_junk(p.name))


def read_manifest(path: Path, *, only: str | None = None) -> pd.DataFrame:
    """The known columns of a manifest as text, of the rows where the column `only` is true, if given."""
    header, *rows = _with_header(read_rows(path), path)
    if only:
        rows = [row for row in rows if row[header.index(only)].casefold() == "true"]
    return named_columns(header, [row for row in rows if row != header], str(path))


def named_columns(header: Sequence[str], rows: Rows, where: str) -> pd.DataFrame:
    """The known columns of `rows` under their own names, with forward slashes in `filename`."""
    positions = find_columns(header, where, required=("filename", "scene_label"))
    if not rows:
        raise InputError(f"{where} lists no clips.")
    if "path" in header and header[positions["filename"]] != "path":
        positions["path"] = header.index("path")
    columns = {name: [row[position] for row in rows] for name, position in positions.items()}
    columns["filename"] = [_slashed(name) for name in columns["filename"]]
    return pd.DataFrame(columns)


def _slashed(filename: str) -> str:
    return filename.replace("\\", "/")


def _with_header(rows: Rows, path: Path) -> Rows:
    """`rows` from the header on. Without a header the layout is TUT 2017's: file, label, identifier."""
    for position, row in enumerate(rows[:50]):
        if is_header(row):
            return rows[position:]
        if any(map(is_file_name, row)):
            break
    first = rows[0]
    if not any(map(is_file_name, first)):
        return rows
    thirds = {row[2].casefold() for row in rows if len(row) > 2} - {""}
    is_fold_or_split = thirds and all(cell in SPLIT_WORDS or FOLD_NAME.fullmatch(cell) for cell in thirds)
    if is_fold_or_split or len(first) > 3 or not is_file_name(first[0]):
        raise InputError(
            f"{path} has no header, and the meaning of its columns is unclear. "
            "Add a first row that names them, such as filename, scene_label, identifier, fold."
        )
    header = ["filename", "scene_label", "identifier"][: len(first)]
    log.info(f"{path} has no header; reading its columns as {', '.join(header)}.")
    return [header, *rows]


def is_file_name(cell: str) -> bool:
    return cell.lower().endswith(AUDIO_SUFFIXES + STACK_SUFFIXES)


def with_split_lists(table: pd.DataFrame, folder: Path) -> pd.DataFrame:
    """Add what `folder/evaluation_setup/` says: a `split` for one fold's lists, a `fold` for several."""
    setup = folder / SETUP_FOLDER
    lists = {(int(m[1]), m[2]): path for path in _tables(setup) if (m := _SPLIT_LIST.fullmatch(path.name))}
    if not lists or "split" in table or "fold" in table:
        return table
    folds = range(min(1, min(lists)[0]), max(lists)[0] + 1)

    def listed(fold: int, *kinds: str) -> pd.Series:
        path = next((lists[fold, kind] for kind in kinds if (fold, kind) in lists), None)
        if path is None:
            suffix = next(iter(lists.values())).suffix
            raise InputError(f"The split list {setup / f'fold{fold}_{kinds[0]}{suffix}'} is missing.")
        found = table["filename"].isin({_slashed(row[0]) for row in read_rows(path)})
        if not found.any():
            raise InputError(f"{path} names none of the files in the manifest beside it.")
        return found

    if len(folds) == 1:
        split = pd.Series("unused", index=table.index)
        split[listed(folds[0], "train")] = "train"
        split[listed(folds[0], "evaluate", "test")] = "test"
        return table.assign(split=split)
    tested = pd.DataFrame({fold: listed(fold, "evaluate", "test") for fold in folds})
    times = tested.sum(axis="columns")
    if (times != 1).any():
        log.info(
            f"{setup}: {(times > 1).sum():,} clips are in several test lists and count in the first; "
            f"{(times == 0).sum():,} are in none and are only trained on."
        )
    return table.assign(fold=tested.idxmax(axis="columns").where(times > 0, NO_FOLD).astype(str))
