"""Filling a feature store, so that an interruption loses no finished shard."""

from collections import defaultdict
from collections.abc import Collection, Sequence
from pathlib import Path

import numpy as np
import pandas as pd

from asc_keras.errors import InputError
from asc_keras.features import shards
from asc_keras.features.index import SHARD_NAME, Index, Stack, StackKey, write_index
from asc_keras.features.pieces import cut_pieces, fill
from asc_keras.features.store import FeatureStore, stack_keys
from asc_keras.progress import log, progress_bar

_CLIP_COLUMNS = ("filename", "scene_label", "identifier", "fold", "split", "source_label", "start", "end")


class StoreWriter:
    """Brings the store in `folder` up to date with `clips`.

    Features of clips that have left the table are kept, since they may have taken hours to download.
    """

    def __init__(self, folder: Path, index: Index, clips: pd.DataFrame, fingerprints: Sequence[str]) -> None:
        self.folder, self.index, self._clips = folder, index, clips
        self._waiting: list[tuple[Stack, list[np.ndarray]]] = []
        self._waiting_pieces = 0
        self._changed = not index.complete
        self._capacity = max(1, shards.SHARD_BYTES // (2 * int(np.prod(index.piece_shape))))
        keys = [key[:3] for key in stack_keys(clips)]
        self._current = dict(zip(keys, zip(clips["scene_label"], fingerprints, strict=True), strict=True))
        self._drop_stale()

    def missing(self, deformation: str) -> list[tuple[int, Stack]]:
        """The rows of `clips` that lack this copy, each with the entry to fill in for it."""
        return [
            (row, Stack(*key, *self._current[key[:3]]))
            for row, key in enumerate(stack_keys(self._clips, deformation))
            if key not in self.index.stacks
        ]

    def add(self, stack: Stack, features: np.ndarray | None) -> None:
        """Add a clip's float16 `(bands, frames, channels)` features, or None with `stack.error` set."""
        parts = [] if features is None else cut_pieces(features, self.index.piece_shape[1])
        if self._waiting_pieces + len(parts) > self._capacity:
            self.flush()
        self._waiting.append((stack, parts))
        self._waiting_pieces += len(parts)

    def flush(self) -> None:
        """Write what is waiting, and then the index that makes it count."""
        if not self._waiting:
            return
        self._write([(stack, part) for stack, parts in self._waiting for part in parts])
        self.index.stacks.update({stack.key: stack for stack, _ in self._waiting})
        self._waiting, self._waiting_pieces = [], 0
        self._save(complete=False)

    def finish(self) -> FeatureStore:
        self.flush()
        stacks = [self.index.stacks[key] for key in stack_keys(self._clips)]
        if all(stack.error for stack in stacks):
            raise InputError(f"None of the {len(stacks)} clips could be read. {stacks[0].error}")
        table = self._clips[[column for column in _CLIP_COLUMNS if column in self._clips]].astype(object)
        columns = {
            str(name): values for name, values in table.where(table.notna(), None).to_dict("list").items()
        }
        if self._changed or columns != self.index.clips:
            self.index.clips = columns
            self.index.classes = sorted({stack.label for stack in stacks if not stack.error})
            self._save(complete=True)
        return FeatureStore(self.folder, self.index)

    def _write(self, pieces: list[tuple[Stack, np.ndarray]]) -> None:
        for first in range(0, len(pieces), self._capacity):
            stacks, parts = zip(*pieces[first : first + self._capacity], strict=True)
            features = np.stack([fill(part, self.index.piece_shape[1]) for part in parts])
            names, labels = [stack.filename for stack in stacks], [stack.label for stack in stacks]
            number = 1 + max((int(shard.name.split("-")[1]) for shard in self.index.shards), default=-1)
            shard = shards.write_shard(self.folder, number, features, names, labels)
            self.index.shards.append(shard)
            for row, (stack, part) in enumerate(zip(stacks, parts, strict=True)):
                stack.pieces.append([shard.name, row, part.shape[1]])

    def _save(self, *, complete: bool) -> None:
        used = {piece[0] for stack in self.index.stacks.values() for piece in stack.pieces}
        self.index.shards = [shard for shard in self.index.shards if shard.name in used]
        self.index.complete, self._changed = complete, not complete
        write_index(self.folder, self.index)
        for path in self.folder.iterdir():
            if SHARD_NAME.fullmatch(path.name) and path.name not in used:
                path.unlink()

    def _drop_stale(self) -> None:
        """Forget the features of changed files and damaged shards, and follow changed labels."""
        checked = progress_bar("Verifying", self.index.shards, unit="shard")
        damaged = {shard.name for shard in checked if not shards.is_intact(self.folder, shard)}
        for name in sorted(damaged):
            log.warning("%s is missing or damaged; its clips are extracted again.", self.folder / name)
        outdated: set[str] = set()
        for key, stack in list(self.index.stacks.items()):
            label, fingerprint = self._current.get(key[:3], (stack.label, stack.fingerprint))
            held_in = {piece[0] for piece in stack.pieces}
            retry = stack.error and not stack.digest  # the file was not reached, which may have passed
            if held_in & damaged or retry or fingerprint != stack.fingerprint:
                del self.index.stacks[key]
            elif label == stack.label:
                continue
            stack.label, self._changed = label, True
            outdated |= held_in
        if outdated:
            self._rewrite(outdated - damaged)
            self._save(complete=False)

    def _rewrite(self, names: Collection[str]) -> None:
        """Write these shards anew with the rows that still count, under their present labels."""
        rows: dict[str, list[tuple[list, StackKey]]] = defaultdict(list)
        for key, stack in self.index.stacks.items():
            for piece in stack.pieces:
                rows[piece[0]].append((piece, key))
        for position, old in enumerate(self.index.shards):
            if old.name in names and rows[old.name]:
                pieces, keys = zip(*rows[old.name], strict=True)
                features = shards.read_shard(self.folder, old)[[piece[1] for piece in pieces]]
                labels = [self.index.stacks[key].label for key in keys]
                number = int(old.name.split("-")[1])
                new = shards.write_shard(self.folder, number, features, [key[0] for key in keys], labels)
                self.index.shards[position] = new
                for row, piece in enumerate(pieces):
                    piece[:2] = new.name, row
