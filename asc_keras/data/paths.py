"""Finding the files that a table lists."""

# pathlib is several times slower over the 230,000 clips of the largest data set.
# ruff: noqa: PTH110, PTH111, PTH112, PTH118, PTH119, PTH120, PTH208

import os
import unicodedata
from functools import cache
from pathlib import Path

import pandas as pd

from asc_keras.data.manifests import SETUP_FOLDER


def locate(table: pd.DataFrame, folder: Path) -> list[str]:
    """The absolute path of each `filename`, which is relative to `folder`.

    Where no file is there, the usual other places are tried: data sets often keep their lists in
    a folder of their own, or leave `audio/` out of the names.
    """
    names = table["filename"].tolist()
    holds_lists = folder.name.lower() in ("meta", "metadata", SETUP_FOLDER)
    roots = [folder, folder.parent] if holds_lists else [folder]
    attempts = [(place, names) for root in roots for place in (root, root / "audio")]
    if "path" in table:
        attempts.append((folder, [path.replace("\\", "/") for path in table["path"]]))
    for place, relative in attempts:
        paths = _case_blind([absolute(name, place) for name in relative])
        if any(map(os.path.isfile, paths)):
            return paths
    return [absolute(name, folder) for name in names]


def absolute(name: str, folder: Path) -> str:
    path = os.path.join(folder, os.path.expanduser(name))
    if ".." in name.split("/") and "\0" not in name:  # `..` after a link leads to the parent of its target
        path = os.path.join(os.path.realpath(os.path.dirname(path)), os.path.basename(path))
    return os.path.normpath(path)


def _case_blind(paths: list[str]) -> list[str]:
    """Paths as spelled on disk: a manifest from Windows or macOS may differ in case or Unicode form."""

    def key(name: str) -> str:
        return unicodedata.normalize("NFC", name).casefold()

    @cache
    def listing(folder: str) -> dict[str, list[str]]:
        spellings: dict[str, list[str]] = {}
        for name in os.listdir(folder) if os.path.isdir(folder) and os.access(folder, os.R_OK) else []:
            spellings.setdefault(key(name), []).append(name)
        return spellings

    @cache
    def spelled(path: str) -> str:
        parent, name = os.path.split(path)
        if not name or os.path.exists(path) or path.count(os.sep) > 100:
            return path
        matches = listing(parent := spelled(parent)).get(key(name), [])
        return os.path.join(parent, matches[0] if len(matches) == 1 else name)

    return [spelled(path) for path in paths]
