"""An exported model on disk: a `.tflite` or `.onnx` file, and its card as JSON beside it."""

import hashlib
import json
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from asc_keras import limits
from asc_keras.errors import InputError
from asc_keras.files import PathLike, whole_file, write_json
from asc_keras.inference.batching import Engine
from asc_keras.inference.classifier import SceneClassifier
from asc_keras.inference.runtimes import LiteRtEngine, OnnxEngine
from asc_keras.models.card import ModelCard

SUFFIXES = {"litert": ".tflite", "onnx": ".onnx"}


@dataclass(frozen=True)
class ExportCard:
    """`details` tells how the export was made, and what its check found."""

    card: ModelCard
    sha256: str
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
    contents, described = read_export(path)
    engine = engine_for(path, contents, described.card)
    return SceneClassifier(described.card, engine, trained_on=described.trained_on)


def read_export(path: Path) -> tuple[bytes, ExportCard]:
    if not path.is_file():
        raise InputError(f"{path} does not exist.")
    limits.require_at_most(path.stat().st_size, limits.MODEL_BYTES, f"The size of {path} in bytes")
    contents, described = path.read_bytes(), read_card(path)
    if hashlib.sha256(contents).hexdigest() != described.sha256:
        raise InputError(f"{path} is damaged, or is not the model that {card_path(path).name} describes.")
    return contents, described


def read_card(path: Path) -> ExportCard:
    """The card beside the export `path`."""
    beside = card_path(path)
    if not beside.is_file():
        raise InputError(f"{beside} is missing. It holds the classes and feature settings of {path.name}.")
    limits.require_at_most(beside.stat().st_size, limits.TABLE_BYTES, f"The size of {beside} in bytes")
    try:
        values = json.loads(beside.read_bytes())
        rest = values.pop("sha256"), frozenset(values.pop("trained_on")), dict(values.pop("export"))
    except (ValueError, KeyError, TypeError, AttributeError, RecursionError) as error:
        raise InputError(f"{beside} is damaged, or was not written by asc_keras.") from error
    return ExportCard(ModelCard.from_json(json.dumps(values), name=str(beside)), *rest)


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
