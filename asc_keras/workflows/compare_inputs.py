"""Gathering run folders and prediction files into systems, each with an answers table a seed."""

import json
from collections import Counter, defaultdict
from collections.abc import Hashable, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from os import PathLike as FileSystemPath
from pathlib import Path
from typing import Any

import pandas as pd

from asc_keras import limits
from asc_keras.data.columns import some
from asc_keras.errors import InputError
from asc_keras.evaluation.predictions import LEADING_COLUMNS, optional_column, require_predictions
from asc_keras.files import PathLike, short_digest
from asc_keras.tables import read_csv
from asc_keras.workflows import prediction_files

Systems = dict[str, list[pd.DataFrame]]
_UNKNOWN_RECORDINGS = (
    "Recordings are unknown, so each file counts as one. "
    "If files do share recordings, the intervals are too narrow and the p-values too small."
)


@dataclass(frozen=True)
class _Run:
    name: str
    settings: Hashable  # with the name, what the seeds of one system share
    seed: Hashable
    place: Path  # tells systems of one name apart
    answers: pd.DataFrame


def paths_of(source: Any) -> list[Path]:
    """The paths in a path, a run, or lists of them; a folder that is no run stands for what it holds."""
    source = getattr(source, "folder", source)
    if not isinstance(source, str | FileSystemPath):
        if not isinstance(source, Iterable) or isinstance(source, pd.DataFrame | Mapping | bytes):
            raise InputError(f"Expected run folders or prediction files, received a {type(source).__name__}.")
        return [path for item in source for path in paths_of(item)]
    path = Path(source).expanduser()
    if not path.exists():
        raise InputError(f"{path} does not exist.")
    if path.name == "predictions.csv" and _is_run(path.parent):
        return [path.parent]
    if not path.is_dir() or _is_run(path):
        return [path]
    if (path / "checkpoints").exists() or (path / "history.csv").exists():
        raise InputError(
            f"{path} is not a finished run with test clips: it lacks metrics.json or predictions.csv."
        )
    if inside := _runs_under(path) or prediction_files.tables_in(path):
        return inside
    raise InputError(
        f"{path} holds no finished run (metrics.json and predictions.csv) and no prediction files."
    )


def _is_run(path: Path) -> bool:
    return (path / "metrics.json").is_file() and (path / "predictions.csv").is_file()


def _runs_under(folder: Path, depth: int = 3) -> list[Path]:
    inner = sorted(path for path in folder.iterdir() if path.is_dir()) if depth else []
    return [run for path in inner for run in ([path] if _is_run(path) else _runs_under(path, depth - 1))]


def read_systems(source: Any, *, reference: PathLike | None = None) -> tuple[Systems, list[str]]:
    """The systems in `source` on a common test set, and notes on what was done to get there."""
    given = source if isinstance(source, Mapping) else {None: source}
    paths = {
        name: list(dict.fromkeys(path.resolve() for path in paths_of(item))) for name, item in given.items()
    }
    loose = [path for some_paths in paths.values() for path in some_paths if path.is_file()]
    reference = reference or prediction_files.find_reference(loose)
    labels = prediction_files.read_reference(reference) if reference and loose else None
    skipped = Path(reference).resolve() if reference else None

    runs: list[_Run] = []
    for name, own in paths.items():
        found = [_read_run(path) for path in own if path.is_dir()]
        files = [
            path
            for path in own
            if path.is_file() and path != skipped and not prediction_files.is_reference(path)
        ]
        found += _read_files(files, labels)
        if not found:
            raise InputError(
                f"There are no runs or prediction files {f'for {name}' if name else 'to compare'}."
            )
        runs += found if name is None else [replace(run, name=str(name), settings=None) for run in found]
    if not runs:
        raise InputError("There are no runs or prediction files to compare.")
    systems, notes = _grouped(runs)
    systems, more_notes = _on_common_clips(systems)
    return _with_recordings(systems, notes + more_notes)


def _read_run(folder: Path) -> _Run:
    path = folder / "metrics.json"
    for file in (path, folder / "predictions.csv"):
        limits.require_at_most(file.stat().st_size, 8 * limits.TABLE_BYTES, f"The size of {file} in bytes")
    try:
        metrics = json.loads(path.read_bytes())
        name, classes = str(metrics.get("system", folder.name)), list(metrics["classes"])
    except (ValueError, KeyError, TypeError, AttributeError) as error:
        raise InputError(f"{path} is damaged, or is not a run's: {error!r}") from error
    table = read_csv(folder / "predictions.csv", text_columns=[*LEADING_COLUMNS, "identifier", "start"])
    require_predictions(table, classes, name=str(folder / "predictions.csv"))
    if (tested := metrics.get("clips", {}).get("test", len(table))) != len(table):
        raise InputError(f"{folder / 'predictions.csv'} is damaged: it has {len(table)} of {tested} clips.")
    starts, identifiers = (optional_column(table, classes, column) for column in ("start", "identifier"))
    answers = table[LEADING_COLUMNS[1:]].assign(
        clip=prediction_files.clip_keys(table["filename"], starts),
        recording="" if identifiers is None else identifiers,
    )
    return _Run(
        name,
        short_digest([metrics.get("settings", str(folder)), metrics.get("features")]),
        str(metrics.get("seed")),
        folder,
        answers,
    )


def _read_files(paths: Sequence[Path], labels: pd.DataFrame | None) -> list[_Run]:
    answers = {path: prediction_files.read_answers(path, labels) for path in paths}
    return [
        _Run(stem.name, stem, prediction_files.seed_of(path), stem, answers[path])
        for path, stem in prediction_files.system_paths(answers).items()
    ]


def _grouped(runs: Sequence[_Run]) -> tuple[Systems, list[str]]:
    """Runs of one system and seed that tested different clips are folds, and are pooled."""
    families: dict[Hashable, list[_Run]] = defaultdict(list)
    for run in runs:
        families[run.name, run.settings].append(run)
    firsts = [family[0] for family in families.values()]
    systems, pooled, averaged = {}, [], []
    for family in families.values():
        name, seeds = _distinct_name(family[0], firsts), []
        for seed in dict.fromkeys(run.seed for run in family):
            parts = [run.answers for run in family if run.seed == seed]
            if len(parts) > 1 and prediction_files.are_folds(parts):
                pooled.append(f"{name} ({len(parts)})")
                parts = [pd.concat(parts, ignore_index=True)]
            seeds += parts
        systems[name] = seeds
        averaged += [f"{name} ({len(seeds)})"] if len(seeds) > 1 else []
    notes = [f"Folds were pooled for {some(dict.fromkeys(pooled), 8)}."] if pooled else []
    notes += [f"Scores are means over the seeds of {some(averaged, 8)}."] if averaged else []
    for name, seeds in systems.items():
        if strange := sorted(
            {label for run in seeds for label in {*run["predicted"]} - {*run["scene_label"]}}
        ):
            notes.append(
                f"{name} predicts labels that no test clip has, which count as wrong: {some(strange)}."
            )
    if repeated := max(run["clip"].duplicated().sum() for seeds in systems.values() for run in seeds):
        notes.append(f"{repeated:,} clips were tested more than once, and count each time.")
    return systems, notes


def _distinct_name(run: _Run, all_runs: Sequence[_Run]) -> str:
    rivals = [other.place.parts for other in all_runs if other.name == run.name and other is not run]
    if not rivals:
        return run.name
    parts = run.place.parts
    depth = next(
        (n for n in range(1, len(parts)) if all(parts[-n:] != rival[-n:] for rival in rivals)), len(parts)
    )
    place = "/".join(parts[-depth:])
    return place if parts[-1] == run.name else f"{run.name} ({place})"


def _on_common_clips(systems: Systems) -> tuple[Systems, list[str]]:
    """Seeds may have their own test sets, if all systems have the same ones; else only shared clips count."""
    rows = pd.concat([run for seeds in systems.values() for run in seeds]).drop_duplicates(
        ["clip", "scene_label"]
    )
    if len(disputed := rows["clip"][rows["clip"].duplicated()]):
        raise InputError(f"The runs disagree on the true label of {some(disputed.unique())}.")
    tested = {name: [frozenset(run["clip"]) for run in seeds] for name, seeds in systems.items()}
    shares = [
        {clips: times / len(sets) for clips, times in Counter(sets).items()} for sets in tested.values()
    ]
    if all(share == shares[0] for share in shares):
        return systems, []
    common = frozenset.intersection(*(clips for sets in tested.values() for clips in sets))
    sizes = some((f"{name} has {max(map(len, sets)):,}" for name, sets in tested.items()), 8)
    if 2 * len(common) < min(len(clips) for sets in tested.values() for clips in sets):
        raise InputError(
            f"The systems were tested on different clips: {sizes}, and only {len(common):,} are common. "
            "Test them on one split, or with the same seeds."
        )
    shared = {name: [run[run["clip"].isin(common)] for run in seeds] for name, seeds in systems.items()}
    return shared, [f"Only the {len(common):,} clips that every run tested are compared: {sizes}."]


def _with_recordings(systems: Systems, notes: list[str]) -> tuple[Systems, list[str]]:
    """Give each clip one recording in all runs: the first that any run names, or else its file."""
    rows = pd.concat([run for seeds in systems.values() for run in seeds])
    known = rows[rows["recording"] != ""].drop_duplicates("clip").set_index("clip")["recording"].to_dict()
    recordings = {clip: known.get(clip) or prediction_files.file_of(clip) for clip in rows["clip"].unique()}
    if not known:
        notes = [*notes, _UNKNOWN_RECORDINGS]
    return {
        name: [run.assign(recording=run["clip"].map(recordings)) for run in seeds]
        for name, seeds in systems.items()
    }, notes
