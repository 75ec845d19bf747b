"""The clips of a named data set, from the user's own copy or from its downloaded lists."""

import os
from pathlib import Path

import pandas as pd

from asc_keras import limits
from asc_keras.data.archives import (
    announce,
    cached_archive,
    members,
    obtain,
    open_archive,
    open_member,
    own_archive,
)
from asc_keras.data.columns import some
from asc_keras.data.datasets import Dataset, Part, dataset_names, get_dataset
from asc_keras.data.manifests import SETUP_FOLDER, read_manifest, with_split_lists
from asc_keras.errors import InputError
from asc_keras.files import cache_folder, short_digest, whole_file
from asc_keras.progress import log


def dataset_in(folder: Path) -> str | None:
    """The name of the data set whose archives lie in `folder`, if any."""
    found: dict[str, str] = {}
    for dataset in map(get_dataset, dataset_names()):
        part = dataset.parts[-1]
        is_variant = dataset.extends and not dataset.evaluation
        if not is_variant and any(own_archive(archive, part, folder) for archive in part.holding("audio")):
            found[dataset.name] = dataset.extends or ""
    names = [name for name in found if found[name] not in found]
    if len(names) > 1:
        raise InputError(f"{folder} holds archives of {some(names)}. Name one, with this folder as its copy.")
    return names[0] if names else None


def read_dataset(name: str, copy: Path | None) -> pd.DataFrame:
    """The data set as a table of text. `path` is empty for a clip that has to come from an archive."""
    dataset = get_dataset(name)
    if copy and copy.is_file():
        copy = copy.parent
    if copy and not any(_is_in(part, copy) for part in dataset.parts):
        part = dataset.development
        raise InputError(
            f"{copy} holds no copy of {name}: expected {part.manifest}, the folder {part.root}, "
            f"or archives such as {part.archives[-1].name}."
        )
    tables = [_read_part(dataset, part, copy) for part in dataset.parts]
    if dataset.evaluation:
        tables = [table.assign(split=split) for table, split in zip(tables, ("train", "test"), strict=True)]
    table = pd.concat(tables, ignore_index=True).fillna("").assign(dataset=name)
    if "split" in table:
        table["split"] = table["split"].replace("unused", dataset.unused_as)
    return table.assign(copy=str(copy)) if copy else table


def _is_in(part: Part, copy: Path) -> bool:
    return bool(_unpacked(part, copy) or any(own_archive(archive, part, copy) for archive in part.archives))


def _unpacked(part: Part, copy: Path | None) -> Path | None:
    places = [copy / part.root, copy, copy.parent / part.root] if copy else []
    return next((place for place in places if (place / part.manifest).is_file()), None)


def _read_part(dataset: Dataset, part: Part, copy: Path | None) -> pd.DataFrame:
    unpacked = _unpacked(part, copy)
    folder = unpacked or _unpack_lists(dataset, part, copy)
    table = read_manifest(folder / part.manifest, only=dataset.only)
    expected = dataset.clips if dataset.only else part.clips
    if unpacked and len(table) != expected:  # several data sets share one layout
        raise InputError(
            f"{folder / part.manifest} lists {len(table):,} clips, where {dataset.name} has {expected:,}. "
            "To use other data as it is, give its manifest as the source."
        )
    if not dataset.evaluation:
        table = with_split_lists(table, folder)
        if "split" not in table and "fold" not in table:
            raise InputError(f"The split lists of {dataset.name} were expected in {folder / SETUP_FOLDER}.")
    table["filename"] = [name if "/" in name else f"audio/{name}" for name in table["filename"]]
    audio = unpacked or (copy and (copy / part.root if (copy / part.root).is_dir() else copy))
    paths = [f"{audio}{os.sep}{name}" if audio else "" for name in table["filename"]]
    table["path"] = [os.path.normpath(path) if os.path.isfile(path) else "" for path in paths]  # noqa: PTH113
    if unpacked and (absent := (table["path"] == "").sum()):
        log.warning(
            f"{absent:,} of {len(table):,} clips are not in {unpacked}; they will come from archives."
        )
    return table


def _unpack_lists(dataset: Dataset, part: Part, copy: Path | None) -> Path:
    """A folder of the cache with the part's manifest and split lists."""
    archives = part.holding("meta")
    own = [own_archive(archive, part, copy) for archive in archives]
    sources = [
        (path, path.stat().st_mtime_ns) if path else a.md5 for a, path in zip(archives, own, strict=True)
    ]
    folder = cache_folder("datasets") / short_digest(sources)
    if (folder / "unpacked").exists():
        return folder
    announce(dataset, [archive for archive, path in zip(archives, own, strict=True) if not path])
    for archive in archives:
        with open_archive(obtain(archive, part, copy)) as opened:
            for name, member in members(opened, part.root).items():
                if name == part.manifest or name.startswith(f"{SETUP_FOLDER}/"):
                    limits.require_at_most(member.file_size, limits.TABLE_BYTES, f"The size of {name}")
                    with open_member(opened, member) as file, whole_file(folder / name) as scratch:
                        scratch.write_bytes(file.read(member.file_size))
        if "audio" not in archive.holds:
            cached_archive(archive).unlink(missing_ok=True)
    if not (folder / part.manifest).is_file():
        raise InputError(f"{part.root}/{part.manifest} is not in {some(a.name for a in archives)}.")
    (folder / "unpacked").touch()
    return folder
