"""Networks to and from `.h5` files that every supported Keras opens, and that run no code."""

import json
import logging
import shutil
import tempfile
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from functools import cache
from pathlib import Path
from typing import Any

import h5py

from asc_keras import limits
from asc_keras.backend import keras
from asc_keras.errors import InputError
from asc_keras.models.card import ModelCard
from asc_keras.models.container import ModelFile, add_card
from asc_keras.models.graph import functional, in_float32, reserve_names

# Keras 3.16 writes these keys, which 3.13 refuses. At their defaults they can simply go.
_NEWER_DEFAULTS = {
    "input_axes": None,
    "output_axes": None,
    "renorm": False,
    "renorm_clipping": None,
    "renorm_momentum": 0.99,
}
_MODULES = {None, "keras", "keras.layers", "keras.initializers", "keras.regularizers", "keras.constraints"}
_STRUCTURE = {"Functional", "Sequential", "DTypePolicy", "__keras_tensor__", "__tuple__", "__numpy__"}
_SAFE_PREPROCESSING = {"Normalization", "Rescaling", "Resizing"}
_MOST_UNITS = 2**17


def network_bytes(model: keras.Model, card: ModelCard, trained_on: Iterable[str] = ()) -> bytes:
    """The contents of `model.h5`: float32, without an optimizer, with the card."""
    for operation in functional(model).operations:
        if not isinstance(operation, keras.layers.Layer):  # it would save under a layer's name
            raise _not_stock("The network", f"the operation {type(operation).__name__}")
    with tempfile.TemporaryDirectory() as folder, _legacy_notices_hidden():
        path = Path(folder) / "model.h5"
        in_float32(model).save(path, include_optimizer=False)
        with h5py.File(path, "r+") as file:
            config = json.loads(file.attrs["model_config"])
            _require_stock(config, "The network")
            for part in _dicts(config):
                for key, default in _NEWER_DEFAULTS.items():
                    if key in part and (part[key] or None) == (default or None):
                        del part[key]
            file.attrs["model_config"] = json.dumps(config)
            add_card(file, card, trained_on)
        return path.read_bytes()


def load_network(file: ModelFile) -> keras.Model:
    with tempfile.TemporaryDirectory() as folder, _legacy_notices_hidden():
        # A local copy: HDF5 is unreliable on a mounted Drive, and Keras goes by the suffix.
        local = shutil.copyfile(file.path, Path(folder) / "model.h5")
        try:
            _require_stock(json.loads(file.config or "null"), str(file.path))
            model = keras.models.load_model(local, compile=False)
        except InputError:
            raise
        except Exception as error:  # Keras has no error class of its own for a bad file
            cause = (str(error).strip().splitlines() or [type(error).__name__])[0][:200]
            raise InputError(f"Keras cannot load {file.path}: {cause}") from error
    require_fit(model, file.card, str(file.path))
    reserve_names(model)
    return model


def require_fit(model: keras.Model, card: ModelCard, name: str) -> None:
    """Refuse a network that does not take the card's windows, or give one value a class."""
    inputs, outputs = ([tuple(one.shape[1:]) for one in ends] for ends in (model.inputs, model.outputs))
    takes_windows = len(inputs[0]) == 3 and all(
        size in (None, wanted) for size, wanted in zip(inputs[0], card.window_shape, strict=True)
    )
    if len(inputs) != 1 or not takes_windows or outputs != [(len(card.classes),)]:
        raise InputError(
            f"{name} should take {card.window_shape} and give {len(card.classes)} probabilities, "
            f"but it takes {inputs} and gives {outputs}."
        )


def _require_stock(config: Any, name: str) -> None:
    if not isinstance(config, dict):
        raise InputError(f"{name} holds no network.")
    for part in _dicts(config):
        kind = part.get("class_name")
        if "class_name" in part and (kind not in _stock_names() or part.get("module") not in _MODULES):
            raise _not_stock(name, kind)
        for size in ("units", "filters", "output_dim"):
            limits.require_at_most(
                part.get(size) or 0, _MOST_UNITS, f"The number of {size} in a layer of {name}"
            )


def _not_stock(name: str, what: object) -> InputError:
    return InputError(
        f"{name} uses {what}, which is not a stock Keras layer. Model files hold only those, so that "
        "they open anywhere and run no code: no Lambda, slicing, keras.ops calls or custom layers. "
        "For x + y, write keras.layers.Add()([x, y])."
    )


@cache
def _stock_names() -> set[str]:
    """Keras's layers that only compute. Left out are those that wrap code or read files."""
    layers = {
        name
        for name, layer in vars(keras.layers).items()
        if isinstance(layer, type)
        and ".layers." in layer.__module__
        and ".preprocessing." not in layer.__module__
    }
    modules = keras.initializers, keras.regularizers, keras.constraints
    parts = {name for module in modules for name, part in vars(module).items() if isinstance(part, type)}
    return (layers - {"Lambda", "Layer"}) | parts | _SAFE_PREPROCESSING | _STRUCTURE


def _dicts(value: Any) -> Iterator[dict[str, Any]]:
    if isinstance(value, dict):
        yield value
        value = list(value.values())
    if isinstance(value, list):
        for item in value:
            yield from _dicts(item)


@contextmanager
def _legacy_notices_hidden() -> Iterator[None]:
    """Keras calls .h5 a legacy format at every save; it is the one that we promise."""
    logger = logging.getLogger("absl")
    level = logger.level
    logger.setLevel(logging.ERROR)
    try:
        yield
    finally:
        logger.setLevel(level)
