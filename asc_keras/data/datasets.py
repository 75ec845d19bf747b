"""The named data sets. Each is one JSON file in `data_manifests/`, or in the folder `$ASC_KERAS_DATASETS`."""

import json
import os
from dataclasses import dataclass
from importlib import resources
from pathlib import Path
from typing import Any

import pandas as pd

from asc_keras.errors import InputError


@dataclass(frozen=True)
class Archive:
    name: str
    url: str
    bytes: int  # for messages and progress bars; the checksum decides
    md5: str
    holds: tuple[str, ...]  # "meta", "audio" or both


@dataclass(frozen=True)
class Part:
    """One published record, whose archives all unpack into the folder `root`."""

    root: str
    manifest: str
    clips: int
    archives: tuple[Archive, ...]

    def holding(self, content: str) -> list[Archive]:
        return [archive for archive in self.archives if content in archive.holds]


@dataclass(frozen=True)
class Dataset:
    name: str
    title: str
    credit: str
    licence: str
    homepage: str
    sample_rate: int
    channels: int
    seconds: float
    classes: list[str]
    clips: int
    splits: str
    development: Part
    evaluation: Part | None = None  # if given, it is the test set and all of `development` trains
    extends: str | None = None
    only: str | None = None  # the manifest's column that says which rows belong
    unused_as: str = "unused"

    @property
    def parts(self) -> list[Part]:
        return [self.development, self.evaluation] if self.evaluation else [self.development]

    @property
    def bytes(self) -> int:
        return sum(archive.bytes for part in self.parts for archive in part.archives)


def _files() -> dict[str, Path]:
    folders = [str(resources.files("asc_keras.data_manifests")), os.environ.get("ASC_KERAS_DATASETS")]
    return {path.stem: path for folder in folders if folder for path in Path(folder).glob("*.json")}


def dataset_names() -> list[str]:
    return sorted(_files())


def _fields(name: str) -> dict[str, Any]:
    fields = json.loads(_files()[name].read_text(encoding="utf-8"))
    return (_fields(fields["extends"]) if "extends" in fields else {}) | fields


def _part(fields: dict[str, Any]) -> Part:
    archives = tuple(
        Archive(
            one["name"], fields["url"].format(name=one["name"]), one["bytes"], one["md5"], tuple(one["holds"])
        )
        for one in fields["archives"]
    )
    return Part(fields["root"], fields["manifest"], fields["clips"], archives)


def get_dataset(name: str) -> Dataset:
    if name not in _files():
        raise InputError(f"{name!r} is not a named data set: {', '.join(dataset_names())}.")
    try:
        fields = _fields(name)
        fields |= {key: _part(fields[key]) for key in ("development", "evaluation") if key in fields}
        return Dataset(name=name, **fields)
    except (ValueError, KeyError, TypeError) as error:
        raise InputError(f"{_files()[name]} does not describe a data set: {error!r}.") from error


def list_datasets() -> pd.DataFrame:
    """A row for each named data set, indexed by name, with its size and licence. Downloads nothing."""
    rows = {
        dataset.name: {
            "title": dataset.title,
            "clips": dataset.clips,
            "classes": len(dataset.classes),
            "seconds": dataset.seconds,
            "splits": dataset.splits,
            "gigabytes": round(dataset.bytes / 1e9, 1),
            "licence": dataset.licence,
        }
        for dataset in map(get_dataset, dataset_names())
    }
    return pd.DataFrame.from_dict(rows, orient="index").rename_axis("name")


def collection_of(name: str) -> str:
    """What a data set shares with its variants. Other collections may use the same names for other audio."""
    return get_dataset(name).development.root
