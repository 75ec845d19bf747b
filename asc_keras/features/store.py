"""Reading a feature store."""

from collections.abc import Iterator, Sequence
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from asc_keras.errors import InputError
from asc_keras.features.index import INDEX_NAME, Index, Stack, StackKey, read_index
from asc_keras.features.shards import map_shard
from asc_keras.files import PathLike, as_path
from asc_keras.progress import progress_bar


def stack_keys(clips: pd.DataFrame, deformation: str = "") -> list[StackKey]:
    """What identifies each clip's features in a store."""
    starts, ends = (
        [None if pd.isna(time) else float(time) for time in clips.get(column, [None] * len(clips))]
        for column in ("start", "end")
    )
    return [(*clip, deformation) for clip in zip(clips["filename"].tolist(), starts, ends, strict=True)]


class FeatureStore:
    """The features of a table of clips.

    `clips` has a row for each clip that could be read, and `skipped` one for each that could not.
    `settings` is None for precomputed stacks whose settings were not given. `lost_test_part` is the
    cause if all test clips were skipped.
    """

    def __init__(self, folder: Path, index: Index) -> None:
        self.folder = folder
        self.settings = index.settings
        self.piece_shape = index.piece_shape
        self.classes = index.classes
        self._index = index
        table = pd.DataFrame(index.clips)
        stacks = [index.stacks[key] for key in stack_keys(table)]
        read = np.array([not stack.error for stack in stacks])
        self._stacks = [stack for stack in stacks if not stack.error]
        self.clips = (
            table[read].assign(digest=[stack.digest for stack in self._stacks]).reset_index(drop=True)
        )
        self.skipped = pd.DataFrame(
            [(stack.filename, stack.error) for stack in stacks if stack.error], columns=["filename", "cause"]
        )
        tested = [
            stack for stack, part in zip(stacks, table.get("split", []), strict=False) if part == "test"
        ]
        self.lost_test_part = tested[0].error if tested and all(stack.error for stack in tested) else ""

    @property
    def bytes(self) -> int:
        return sum(shard.bytes for shard in self._index.shards)

    def stack(self, clip: int) -> np.ndarray:
        """The float16 `(bands, frames, channels)` stack of the clip in row `clip` of `clips`."""
        parts = [self._arrays[shard][row, :, :frames] for shard, row, frames in self._stacks[clip].pieces]
        return parts[0] if len(parts) == 1 else np.concatenate(parts, axis=1)

    def pieces(self, clips: Sequence[int] | np.ndarray, *, deformations: Sequence[str] = ()) -> "Pieces":
        """The pieces of these rows of `clips`, with their deformed copies of the named kinds."""
        found = [
            (clip, self._arrays[shard][row], bool(stack.deformation))
            for clip in clips
            for stack in self._copies(clip, deformations)
            for shard, row, _ in stack.pieces
        ]
        rows, arrays, deformed = zip(*found, strict=True) if found else ((), (), ())
        return Pieces(list(arrays), np.array(rows, int), np.array(deformed, bool))

    def _copies(self, clip: int, deformations: Sequence[str]) -> Iterator[Stack]:
        original = self._stacks[clip]
        yield original
        for name in deformations:
            copy = self._index.stacks.get((*original.key[:3], name))
            if copy is None:
                raise InputError(
                    f"{self.folder} lacks the copies deformed by {name}, which this system trains on. "
                    "Extract features from the audio for this system into the same store."
                )
            yield copy

    @cached_property
    def _arrays(self) -> dict[str, np.ndarray]:
        shards = self._index.shards
        bar = progress_bar("Unpacking", shards, unit="shard")
        arrays = {shard.name: map_shard(self.folder, shard, in_use=shards) for shard in bar}
        for name, features in arrays.items():
            if features.shape[1:] != self.piece_shape:
                raise InputError(
                    f"{self.folder / name} does not hold pieces of the shape that the index states."
                )
        return arrays

    def __len__(self) -> int:
        return len(self.clips)

    def __reduce__(self) -> tuple[Any, ...]:
        return open_features, (self.folder.resolve(),)  # another process maps the shards for itself

    def __repr__(self) -> str:
        pieces = sum(len(stack.pieces) for stack in self._stacks)
        shape = " x ".join(map(str, self.piece_shape))
        return (
            f"{self.folder}: {len(self)} clips of {len(self.classes)} classes in {pieces} pieces of {shape}, "
            f"{self.bytes / 1e6:,.1f} MB; {len(self.skipped)} skipped"
        )


class Pieces(Sequence[np.ndarray]):
    """Memory-mapped pieces of one shape. For each, `clips` is its clip's row and `deformed` its origin."""

    def __init__(self, arrays: list[np.ndarray], clips: np.ndarray, deformed: np.ndarray) -> None:
        self._arrays, self.clips, self.deformed = arrays, clips, deformed

    def __len__(self) -> int:
        return len(self._arrays)

    def __getitem__(self, position: Any) -> Any:
        return self._arrays[position]


def is_store(source: object) -> bool:
    """Whether a source is a store, or the folder of one, or a Drive link to one."""
    if isinstance(source, FeatureStore):
        return True
    if not isinstance(source, str | Path):
        return False
    from asc_keras.features.drive import is_drive_link

    index = as_path(source) / INDEX_NAME
    if is_drive_link(str(source)):
        return True
    if not index.is_file():
        return False
    with index.open("rb") as file:  # a folder of recordings may have an index.json of its own
        return b'"format_version"' in file.read(64) or any(as_path(source).glob("shard-*.pkl"))


def open_features(source: PathLike | FeatureStore) -> FeatureStore:
    """Open a feature store by its folder, or by a Google Drive share link to its folder."""
    if isinstance(source, FeatureStore):
        return source
    from asc_keras.features.drive import fetch_store, is_drive_link

    folder = fetch_store(str(source)) if is_drive_link(str(source)) else as_path(source)
    index = read_index(folder)
    if not index.complete:
        raise InputError(f"The extraction into {folder} did not finish. Run it again, and it goes on.")
    try:
        return FeatureStore(folder, index)
    except (KeyError, ValueError) as error:
        raise InputError(
            f"{folder / INDEX_NAME} is damaged: its clips and stacks disagree ({error})."
        ) from error
