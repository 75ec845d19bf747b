"""The HDF5 side of `model.h5`: its card, arrays and safety, all without Keras."""

import io
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import h5py
import numpy as np

from asc_keras import limits
from asc_keras.errors import InputError
from asc_keras.files import PathLike
from asc_keras.models.card import ModelCard

CARD_ATTRIBUTE = "asc_keras"
_TRAINED_ON = "trained_on"
_ARRAYS = "arrays"


@dataclass(frozen=True)
class ModelFile:
    """A checked file. A network has a `config` for Keras; a classical model has `arrays`."""

    path: Path
    card: ModelCard
    trained_on: frozenset[str]
    config: str | None
    arrays: dict[str, np.ndarray]


def add_card(file: h5py.File, card: ModelCard, trained_on: Iterable[str]) -> None:
    """`trained_on` holds digests of the training audio, so that scoring can leave it out."""
    file.attrs[CARD_ATTRIBUTE] = card.to_json()
    file[_TRAINED_ON] = np.array(sorted(set(trained_on)), "S16")


def classical_bytes(
    arrays: Mapping[str, np.ndarray], card: ModelCard, trained_on: Iterable[str] = ()
) -> bytes:
    buffer = io.BytesIO()
    with h5py.File(buffer, "w") as file:
        add_card(file, card, trained_on)
        for name, array in arrays.items():
            file[f"{_ARRAYS}/{name}"] = array
    return buffer.getvalue()


def read_model_file(path: PathLike) -> ModelFile:
    """Open a `model.h5`, refusing one that is foreign, too large, or points outside itself."""
    path = Path(path)
    if not path.is_file():
        raise InputError(f"{path} does not exist.")
    limits.require_at_most(path.stat().st_size, limits.MODEL_BYTES, f"The size of {path} in bytes")
    try:
        with path.open("rb") as stream, h5py.File(stream, "r") as file:
            _require_self_contained(file, path)
            if CARD_ATTRIBUTE not in file.attrs:
                raise InputError(
                    f"{path} was not saved by asc_keras, or was saved again by Keras, so it names no classes "
                    "or feature settings. asc_keras.save_classifier saves a Keras model with them."
                )
            return ModelFile(
                path,
                ModelCard.from_json(file.attrs[CARD_ATTRIBUTE], name=str(path)),
                frozenset(np.asarray(file.get(_TRAINED_ON, [])).astype(str).tolist()),
                file.attrs.get("model_config"),
                {name: dataset[()] for name, dataset in file.get(_ARRAYS, {}).items()},
            )
    except InputError:
        raise
    except (OSError, RuntimeError, KeyError, TypeError, ValueError, AttributeError) as error:
        raise InputError(f"{path} is not an .h5 model, or is damaged ({error}).") from error


def _require_self_contained(file: h5py.File, path: Path) -> None:
    links: dict[str, Any] = {}
    file.visititems_links(links.__setitem__)
    if not all(isinstance(link, h5py.HardLink) for link in links.values()):
        raise InputError(f"{path} holds links, which may lead to other files, so it is not opened.")
    datasets = [item for name in links if isinstance(item := file[name], h5py.Dataset)]
    if any(dataset.external or dataset.is_virtual for dataset in datasets):
        raise InputError(f"{path} keeps data in other files, so it is not opened.")
    limits.require_at_most(
        sum(one.nbytes for one in datasets), limits.MODEL_BYTES, f"The unpacked size of {path}"
    )
