"""Finding recordings in folders, and reading classes and splits from the folders' names."""

import os
from collections.abc import Iterable
from pathlib import Path

import pandas as pd

from asc_keras.data.columns import FOLD_NAME, SPLIT_WORDS, some
from asc_keras.errors import InputError
from asc_keras.files import PathLike, printable
from asc_keras.progress import log

AUDIO_SUFFIXES = (
    *(".wav", ".wave", ".bwf", ".rf64", ".w64", ".flac", ".aif", ".aiff", ".aifc", ".au", ".caf", ".wv"),
    *(".mp3", ".mp2", ".ogg", ".oga", ".opus", ".m4a", ".aac", ".wma", ".amr", ".ac3", ".mka", ".weba"),
    *(".webm", ".mp4", ".3gp", ".mov", ".mkv"),
)
STACK_SUFFIXES = (".npy", ".pkl", ".pickle")
RUN_MARKER, RUN_SCENES = "run.json", "scenes"
_JUNK = ("__MACOSX", "__pycache__", "$RECYCLE.BIN", "@eaDir", "System Volume Information", "lost+found")
_WRAPPERS = ("audio", "wav", "wavs", "data", "dataset", "recordings", "clips", "train", "test")


def is_junk(name: str) -> bool:
    """Hidden files, and what operating systems and notebooks leave behind."""
    return name.startswith(".") or name in _JUNK


def find_audio(folder: PathLike, suffixes: tuple[str, ...] = AUDIO_SUFFIXES) -> list[Path]:
    """Every recording under `folder`, at any depth and whatever the case of its suffix, sorted."""
    return [Path(folder, *parts) for parts in sorted(_walk(os.fspath(folder), suffixes))]


def require_text_names(paths: Iterable[str]) -> None:
    if wrong := [shown for path in paths if (shown := printable(path)) != path]:
        raise InputError(f"The name of {some(wrong)} is not UTF-8 text. Rename it.")


def _walk(
    folder: str, suffixes: tuple[str, ...], parts: tuple[str, ...] = (), above: frozenset[str] = frozenset()
) -> list[tuple[str, ...]]:
    real = os.path.realpath(folder)
    if real in above:  # a link back to a folder that we are inside
        return []
    try:
        with os.scandir(folder) as listing:
            entries = [entry for entry in listing if not is_junk(entry.name)]
    except OSError as error:
        raise InputError(f"The folder {folder} cannot be read: {error.strerror}.") from error
    if parts and any(entry.name == RUN_MARKER for entry in entries):  # a quickstart's simulated audio
        entries = [entry for entry in entries if entry.name != RUN_SCENES]
    found = []
    for entry in entries:
        if entry.is_dir():
            found += _walk(entry.path, suffixes, (*parts, entry.name), above | {real})
        elif entry.name.lower().endswith(suffixes):
            found.append((*parts, entry.name))
    return found


def read_folder(folder: Path) -> pd.DataFrame:
    """A table of text with a row for each recording: a subfolder is a class, one below it an identifier."""
    files = sorted(_walk(str(folder), AUDIO_SUFFIXES))
    require_text_names("/".join((str(folder), *parts)) for parts in files)
    if not files:
        raise InputError(f"{folder} holds no audio files. Expected a subfolder of recordings for each class.")
    places = [parts[:-1] for parts in files]
    while _is_wrapped(places, folder.name):
        places = [place[1:] for place in places]
    table = pd.DataFrame({"filename": ["/".join(parts).strip().replace("\\", "/") for parts in files]})
    if division := _division(places, folder):
        column, level = division
        table[column] = [place[level] if len(place) > level else "" for place in places]
        places = [place[:level] + place[level + 1 :] if len(place) > level else () for place in places]
    table["scene_label"] = [place[0].strip() if place else "" for place in places]
    table["identifier"] = ["/".join(place[:2]).strip() if len(place) > 1 else "" for place in places]
    table["path"] = [str(folder.joinpath(*parts)) for parts in files]
    if not any(places):
        raise InputError(
            f"The recordings in {folder} have no classes. Put them in a subfolder for each class, "
            "or give a manifest with the columns filename and scene_label."
        )
    if division:
        log.info(f"Each clip's {division[0]} is taken from the folder names in {folder}.")
    return table


def _is_wrapped(places: list[tuple[str, ...]], name: str) -> bool:
    """Whether everything lies in subfolders of one such folder as `audio/`, which is then no class."""
    tops = {place[0].casefold() if len(place) > 1 else None for place in places}
    return len(tops) == 1 and tops <= {*_WRAPPERS, name.casefold()}


def _division(places: list[tuple[str, ...]], folder: Path) -> tuple[str, int] | None:
    """The column and depth of folders such as `train/` and `test/`, or `fold1/`, above or below the classes.

    `train` is also a scene, so a level counts only if all of its folders have such names.
    """
    for level in (0, 1):
        names = {place[level].casefold() for place in places if len(place) > level}
        if len(names) < 2:
            continue
        if names <= SPLIT_WORDS.keys():
            if level and (loose := sorted({place[0] for place in places if len(place) == 1})):
                raise InputError(f"{folder}: {some(loose)} holds recordings outside its split folders.")
            return "split", level
        if all(name.startswith("fold") and FOLD_NAME.fullmatch(name) for name in names):
            return "fold", level
        nested = {SPLIT_WORDS.get(place[level].casefold()) for place in places if len(place) > 1}
        if {"train", "test"} <= nested:
            raise InputError(
                f"{folder} has train and test folders beside {some(sorted(names - SPLIT_WORDS.keys()))}, "
                "so its classes are unclear. Move those away, or give a manifest."
            )
    return None
