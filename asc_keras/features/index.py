"""A store's `index.json`: what its shards hold, and for which clips."""

import json
import re
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any

from asc_keras import limits
from asc_keras.errors import InputError
from asc_keras.features.settings import FeatureSettings
from asc_keras.files import write_json

FORMAT_VERSION = 1
INDEX_NAME = "index.json"
SHARD_NAME = re.compile(r"shard-\d+-[0-9a-f]{8}\.pkl")

StackKey = tuple[str, float | None, float | None, str]


@dataclass
class Shard:
    name: str
    bytes: int
    sha256: str


@dataclass
class Stack:
    """The features of one clip, or of one deformed copy of it.

    `fingerprint` tells whether the file has changed since, `digest` whether two clips are the same
    audio. A piece is `[shard name, row, frames before filling]`. An unreadable clip has an `error`.
    """

    filename: str
    start: float | None
    end: float | None
    deformation: str
    label: str
    fingerprint: str
    digest: str = ""
    error: str = ""
    pieces: list[list[Any]] = field(default_factory=list)

    @property
    def key(self) -> StackKey:
        return self.filename, self.start, self.end, self.deformation


@dataclass
class Index:
    """`settings` is None for users' own stacks of unknown origin; `clips` is a table by columns."""

    settings: FeatureSettings | None
    piece_shape: tuple[int, int, int]
    complete: bool = False
    classes: list[str] = field(default_factory=list)
    clips: dict[str, list[Any]] = field(default_factory=dict)
    stacks: dict[StackKey, Stack] = field(default_factory=dict)
    shards: list[Shard] = field(default_factory=list)
    archives: dict[str, list[str]] = field(default_factory=dict)


def write_index(folder: Path, index: Index) -> None:
    contents = {
        "format_version": FORMAT_VERSION,
        **vars(index),
        "settings": index.settings and asdict(index.settings),
        "stacks": [vars(stack) for stack in index.stacks.values()],
        "shards": [vars(shard) for shard in index.shards],
    }
    write_json(folder / INDEX_NAME, contents, indent=None)


def read_index(folder: Path) -> Index:
    path = folder / INDEX_NAME
    if not path.is_file():
        raise InputError(f"{folder} is not a feature store: {path} does not exist.")
    limits.require_at_most(path.stat().st_size, limits.INDEX_BYTES, f"The size of {path} in bytes")
    try:
        contents = json.loads(path.read_bytes())
        version = contents.pop("format_version")
        if version > FORMAT_VERSION:
            raise ValueError(f"its format, {version}, needs a newer asc_keras")
        contents["settings"] = contents["settings"] and FeatureSettings(**contents["settings"])
        contents["stacks"] = {stack.key: stack for stack in (Stack(**entry) for entry in contents["stacks"])}
        contents["shards"] = [Shard(**entry) for entry in contents["shards"]]
        contents["piece_shape"] = tuple(contents["piece_shape"])
        index = Index(**contents)
        _check(index)
    except (ValueError, KeyError, TypeError, AttributeError, RecursionError) as error:
        cause = f"it lacks {error}" if isinstance(error, KeyError) else str(error).rstrip(".")
        raise InputError(f"{path} is not the index of a feature store: {cause}.") from error
    return index


def _check(index: Index) -> None:
    bands, frames, channels = index.piece_shape
    limits.require_at_most(bands * frames * channels, limits.STACK_VALUES, "the size of a piece")
    limits.require_at_most(len(index.classes), limits.CLASSES, "the number of classes")
    for shard in index.shards:  # both become file names
        if not SHARD_NAME.fullmatch(shard.name) or not re.fullmatch(r"[0-9a-f]{64}", shard.sha256):
            raise ValueError(f"{shard.name!r} is not a shard's name and hash")
    rows = {shard.name: shard.bytes // (2 * bands * frames * channels or 1) for shard in index.shards}
    if index.complete and not (index.clips["filename"] and index.clips["scene_label"]):
        raise ValueError("it lists no clips")
    for stack in index.stacks.values():
        if not stack.pieces and not stack.error:
            raise ValueError(f"{stack.filename} has no pieces")
        if not all(0 <= row < rows[shard] and 0 < length <= frames for shard, row, length in stack.pieces):
            raise ValueError(f"the pieces of {stack.filename} lie outside their shards")
