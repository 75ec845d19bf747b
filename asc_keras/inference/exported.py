"""An exported model on disk: a `.tflite` or `.onnx` file, and its card as JSON beside it."""

import hashlib
import json
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, fields
from pathlib import Path
from typing import Any

from asc_keras import limits
from asc_keras.errors import InputError
from asc_keras.files import PathLike, whole_file, write_json
from asc_keras.inference.classifier import Engine, SceneClassifier
from asc_keras.inference.runtimes import LiteRtEngine, OnnxEngine
from asc_keras.models.card import ModelCard

SUFFIXES = {"litert": ".tflite", "onnx": ".onnx"}


@dataclass(frozen=True)
class ExportFile:
    """`details` tells how the export was made, and what its check found."""

    contents: bytes
    card: ModelCard
    trained_on: frozenset[str]
    details: dict[str, Any]


def is_export(path: PathLike) -> bool:
    return Path(path).suffix.lower() in SUFFIXES.values()


def card_path(path: Path) -> Path:
    return path.with_name(f"{path.name}.json")


def engine_for(path: Path, contents: bytes, card: ModelCard) -> Engine:
    kind = OnnxEngine if path.suffix.lower() == SUFFIXES["onnx"] else LiteRtEngine
    return kind(contents, card, str(path))


def open_export(path: Path) -> SceneClassifier:
    file = read_export(path)
    return SceneClassifier(file.card, engine_for(path, file.contents, file.card), trained_on=file.trained_on)


def read_export(path: Path) -> ExportFile:
    beside = card_path(path)
    if not path.is_file():
        raise InputError(f"{path} does not exist.")
    if not beside.is_file():
        raise InputError(f"{beside} is missing. It holds the classes and feature settings of {path.name}.")
    for file, limit in ((path, limits.MODEL_BYTES), (beside, limits.TABLE_BYTES)):
        limits.require_at_most(file.stat().st_size, limit, f"The size of {file} in bytes")
    try:
        values = json.loads(beside.read_bytes())
        digest, details, trained_on = (
            values["sha256"],
            dict(values["export"]),
            frozenset(values["trained_on"]),
        )
        card = {name: values[name] for name in ("format_version", *(one.name for one in fields(ModelCard)))}
    except (ValueError, KeyError, TypeError, RecursionError) as error:
        raise InputError(f"{beside} is damaged, or was not written by asc_keras.") from error
    contents = path.read_bytes()
    if hashlib.sha256(contents).hexdigest() != digest:
        raise InputError(f"{path} is damaged, or is not the model that {beside.name} describes.")
    return ExportFile(contents, ModelCard.from_json(json.dumps(card), name=str(beside)), trained_on, details)


def write_export(
    path: Path, contents: bytes, card: ModelCard, trained_on: Iterable[str], details: Mapping[str, Any]
) -> None:
    """The model appears last, so that it is never there without its card."""
    values = {
        "sha256": hashlib.sha256(contents).hexdigest(),
        "export": details,
        "trained_on": sorted(trained_on),
    }
    with whole_file(path) as scratch:
        scratch.write_bytes(contents)
        write_json(card_path(path), {**json.loads(card.to_json()), **values})
