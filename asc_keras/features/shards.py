"""Pickled shards, and the local cache that unpacks them for memory mapping."""

import hashlib
import os
import pickle
import sys
from collections.abc import Collection
from contextlib import suppress
from pathlib import Path

import numpy as np

from asc_keras.errors import InputError
from asc_keras.features.index import Shard
from asc_keras.features.pickles import load_arrays
from asc_keras.files import cache_folder, clear_leftovers, file_digest, whole_file

SHARD_BYTES = 240_000_000  # of features; names and labels must fit below 256 MB too
CACHE_BYTES = 20 * 10**9


def write_shard(
    folder: Path, number: int, features: np.ndarray, filenames: list[str], labels: list[str]
) -> Shard:
    # Interned, equal strings are one object, so that equal shards pickle to equal bytes.
    contents = {
        "features": features,
        "filenames": [sys.intern(name) for name in filenames],
        "labels": [sys.intern(label) for label in labels],
    }
    chunks = _Chunks()
    pickle.dump(contents, chunks, protocol=5)
    digest = hashlib.sha256()
    for chunk in chunks:
        digest.update(chunk)
    name = f"shard-{number:04d}-{digest.hexdigest()[:8]}.pkl"
    with whole_file(folder / name) as scratch, scratch.open("wb") as file:
        file.writelines(chunks)
    return Shard(name, sum(chunk.nbytes for chunk in chunks), digest.hexdigest())


class _Chunks(list[memoryview]):
    """A file that only keeps references, which spares a copy of the features."""

    def write(self, chunk: bytes) -> None:
        self.append(memoryview(chunk))


def is_intact(folder: Path, shard: Shard) -> bool:
    path = folder / shard.name
    return path.is_file() and path.stat().st_size == shard.bytes and file_digest(path) == shard.sha256


def read_shard(folder: Path, shard: Shard) -> np.ndarray:
    """The verified features of a shard."""
    path = folder / shard.name
    if not is_intact(folder, shard):
        raise InputError(
            f"{path} is missing or damaged. Extract the features again into the same store; "
            "only this shard's clips are redone."
        )
    contents = load_arrays(path)
    features = contents.get("features") if isinstance(contents, dict) else None
    if not isinstance(features, np.ndarray) or features.dtype != np.float16 or features.ndim != 4:
        raise InputError(f"{path} is not a shard: it lacks float16 features with four axes.")
    return features


def map_shard(folder: Path, shard: Shard, *, in_use: Collection[Shard] = ()) -> np.ndarray:
    """A shard's features, mapped from the local cache. Shards `in_use` are not evicted for it."""
    path = _cached(shard)
    try:
        features = np.load(path, mmap_mode="r", allow_pickle=False)
        os.utime(path)
    except (OSError, ValueError, EOFError):  # not cached, or cut short
        _evict(CACHE_BYTES - shard.bytes, keep={_cached(other) for other in in_use})
        unpacked = read_shard(folder, shard)
        with whole_file(path) as scratch, scratch.open("wb") as file:
            np.save(file, unpacked)
        features = np.load(path, mmap_mode="r")
    return np.asarray(features)


def _cached(shard: Shard) -> Path:
    return cache_folder("shards") / f"{shard.sha256}.npy"


def _evict(room: int, *, keep: set[Path]) -> None:
    folder, files = cache_folder("shards"), {}
    clear_leftovers(folder, idle_seconds=600)
    for path in folder.glob("*.npy"):
        with suppress(FileNotFoundError):  # another job evicts too
            files[path] = path.stat()
    total = sum(status.st_size for status in files.values())
    for path in sorted(files.keys() - keep, key=lambda path: files[path].st_mtime):
        if total <= room:
            break
        path.unlink(missing_ok=True)
        total -= files[path].st_size
