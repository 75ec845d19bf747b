"""Predictions in DCASE's format (a file name and a label a line), and their reference labels."""

import re
from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path

import pandas as pd

from asc_keras.data.checks import spelling_key
from asc_keras.data.columns import is_header, some
from asc_keras.data.folders import is_junk
from asc_keras.data.manifests import find_manifest, is_file_name, read_manifest
from asc_keras.errors import InputError
from asc_keras.files import PathLike
from asc_keras.tables import TABLE_SUFFIXES, Rows, read_rows

_REFERENCE_NAME = re.compile(r"meta|references?|labels|(ground[ _-]?)?truth", re.IGNORECASE)
_OTHER_NAME = re.compile(r"readme|licen[cs]e|credits|notes|requirements", re.IGNORECASE)
_PREDICTED = ("predicted", "prediction", "predicted_label", "estimated_label", "estimate")
_FOLD = re.compile(r"[ _.-]?fold[ _-]?\d+", re.IGNORECASE)
_SEED = re.compile(r"[ _.-]?seed[ _-]?\d+", re.IGNORECASE)
_STARTING_AT = " from second "
_NUMBER_AT_END = re.compile(r"[ _.-]?\d+$")


def tables_in(folder: Path) -> list[Path]:
    return sorted(
        path
        for path in folder.iterdir()
        if path.suffix.lower() in TABLE_SUFFIXES
        and not is_junk(path.name)
        and not _OTHER_NAME.match(path.stem)
    )


def is_reference(path: Path) -> bool:
    return bool(_REFERENCE_NAME.fullmatch(path.stem))


def lists_clips(rows: Rows) -> bool:
    """Whether a table's rows are clips, and not classes with their scores."""
    return is_header(rows[0]) or any(map(is_file_name, rows[-1]))


def find_reference(paths: Sequence[Path]) -> Path | None:
    """The one file named like a reference among `paths` or, failing that, beside them."""
    found = {path.resolve() for path in paths if is_reference(path)} or {
        path
        for folder in {p.resolve().parent for p in paths}
        for path in tables_in(folder)
        if is_reference(path)
    }
    if len(found) > 1:
        raise InputError(
            f"The reference labels could be in {some(sorted(found))}. Say which, as the reference."
        )
    return found.pop() if found else None


def read_reference(source: PathLike) -> pd.DataFrame:
    """`scene_label` and `recording`, indexed by file name, from a manifest or a folder with one."""
    path = (find_manifest(Path(source)) if Path(source).is_dir() else None) or Path(source)
    table = _one_row_a_file(read_manifest(path), path)
    return table.assign(recording=table.get("identifier", ""))[["scene_label", "recording"]]


def _one_row_a_file(table: pd.DataFrame, path: Path) -> pd.DataFrame:
    table = table.drop_duplicates(["filename", "scene_label"])
    if len(repeated := table["filename"][table["filename"].duplicated()]):
        raise InputError(f"{path} gives several labels to {some(repeated.unique())}.")
    return table.set_index("filename")


def _column(rows: Rows, names: Sequence[str]) -> int | None:
    return next((at for at, name in enumerate(rows[0]) if name.casefold().replace(" ", "_") in names), None)


def read_answers(path: Path, reference: pd.DataFrame | None) -> pd.DataFrame:
    """`clip`, `scene_label`, `predicted` and `recording`. A file with both labels needs no reference."""
    rows = read_rows(path)
    if not lists_clips(rows):
        raise InputError(f"{path} does not list files with their predicted labels.")
    at = _column(rows, _PREDICTED)
    if at is not None and is_header(rows[0]):
        return _labelled_answers(path, [row[at] for row in rows[1:] if row != rows[0]])
    if reference is None:
        raise InputError(f"{path} holds predictions, but no reference labels (such as meta.txt) were given.")
    listed = read_manifest(path) if is_header(rows[0]) else _files_and_labels(rows, at, path)
    predicted = _one_row_a_file(listed, path)["scene_label"]
    truth = reference.iloc[_positions(predicted.index, reference.index, path)]
    return _answers(truth.assign(clip=truth.index, predicted=predicted.to_numpy()), path)


def _files_and_labels(rows: Rows, label_at: int | None, path: Path) -> pd.DataFrame:
    """DCASE's layout has no header, and may go on with probabilities. `label_at` is from a header."""
    body = rows if label_at is None else rows[1:]
    if not body or len(rows[0]) < 2:
        raise InputError(f"{path} needs a file name and a predicted label in each row.")
    file_at = next((at for at, cell in enumerate(body[-1]) if is_file_name(cell)), 0)
    label_at = int(file_at == 0) if label_at is None else label_at
    return pd.DataFrame(
        [(row[file_at].replace("\\", "/"), row[label_at]) for row in body],
        columns=["filename", "scene_label"],
    )


def _labelled_answers(path: Path, predicted: list[str]) -> pd.DataFrame:
    table = read_manifest(path)
    clips = clip_keys(table["filename"], table.get("start"))
    return _answers(
        table.assign(clip=clips, predicted=predicted, recording=table.get("identifier", "")), path
    )


def clip_keys(filenames: pd.Series, starts: pd.Series | None) -> pd.Series:
    return filenames if starts is None else filenames.where(starts == "", filenames + _STARTING_AT + starts)


def file_of(clip_key: str) -> str:
    return clip_key.partition(_STARTING_AT)[0]


def _answers(table: pd.DataFrame, path: Path) -> pd.DataFrame:
    """Predicted labels are spelled as the reference spells them."""
    for column, what in (("predicted", "predicted"), ("scene_label", "reference")):
        if len(gaps := table["clip"][table[column] == ""]):
            raise InputError(f"{path}: there is no {what} label for {some(gaps)}.")
    known = table["scene_label"].unique()
    spellings = {spelling_key(label): label for label in known}
    if len(spellings) < len(known):
        twins = sorted(label for label in known if spellings[spelling_key(label)] != label)
        raise InputError(f"The reference labels of {path} spell {some(twins)} in several ways.")
    predicted = table["predicted"].map(lambda label: spellings.get(spelling_key(label), label))
    if not predicted.isin(known).any():
        raise InputError(f"{path} predicts {some(predicted.unique())}, but the reference has {some(known)}.")
    return table.assign(predicted=predicted)[["clip", "scene_label", "predicted", "recording"]].reset_index(
        drop=True
    )


def _positions(names: pd.Index, known: pd.Index, path: Path) -> list[int]:
    """Where each file is in the reference: under its whole name, or a last part that only one has."""
    places = {name: at for at, name in enumerate(known)}
    if not all(name in places for name in names):
        endings = pd.Series(range(len(known)), [name.rpartition("/")[2].casefold() for name in known])
        unique = endings[~endings.index.duplicated(keep=False)].to_dict()
        places = {name: unique.get(name.rpartition("/")[2].casefold(), -1) for name in names} | places
    if missing := [name for name in names if places[name] < 0]:
        raise InputError(f"{path} lists files that the reference labels lack: {some(missing)}.")
    return [places[name] for name in names]


def system_paths(answers: dict[Path, pd.DataFrame]) -> dict[Path, Path]:
    """For each file, the path that names its system: that of its fellow folds and seeds, less their numbers.

    A bare number at the end is a fold's only if the files cover different clips: `run_1` and `run_2` on the
    same clips are two systems.
    """
    stems = {
        path: Path(_SEED.sub("", _FOLD.sub("", str(path.with_suffix("")))) or "system") for path in answers
    }
    numbered = defaultdict(list)
    for path, stem in stems.items():
        numbered[stem.parent / _NUMBER_AT_END.sub("", stem.name)].append(path)
    for stem, paths in numbered.items():
        runs = [answers[path] for path in paths]
        if len(paths) > 1 and len({stems[path] for path in paths}) > 1 and are_folds(runs):
            stems |= dict.fromkeys(paths, stem)
    return stems


def seed_of(path: Path) -> str:
    return "".join(_SEED.findall(str(path)))


def are_folds(runs: Sequence[pd.DataFrame]) -> bool:
    """Whether the runs tested different clips, give or take a few."""
    clips = pd.concat([run["clip"] for run in runs])
    return bool(clips.duplicated().sum() < 0.1 * len(clips))
