"""Several networks as one model file, which averages their probabilities."""

import os
from collections.abc import Iterable, Sequence
from dataclasses import asdict, replace
from pathlib import Path
from typing import Any

from asc_keras.errors import InputError
from asc_keras.files import PathLike, as_path, differences, write_bytes
from asc_keras.inference.classifier import SceneClassifier
from asc_keras.inference.loading import MODEL_NAME, load_network_classifier, model_digest
from asc_keras.models.card import ModelCard


def average_models(models: Iterable[PathLike | SceneClassifier] | PathLike, out: PathLike) -> Path:
    """Write one `.h5` of stock layers that gives, for each window, the mean of the models' probabilities.

    They must share their classes, features and window. A cross-validation's folder stands for all its
    folds. The average counts as trained on whatever any of them was.
    """
    path = as_path(out)
    if path.suffix != ".h5":
        raise InputError(f"The name of a model file must end in .h5, unlike {path}.")
    named = _with_folds([models] if isinstance(models, str | os.PathLike) else models)
    if len(named) < 2:
        raise InputError(f"An average needs two models or more, received {len(named)}.")
    members = [load_network_classifier(model, "Averaging") for model in named]
    card = _shared_card(members, named)

    from asc_keras.inference.keras_engine import KerasEngine
    from asc_keras.models.saving import network_bytes

    average = _joined([member.model for member in members], card)
    if not path.exists():
        trained_on = frozenset().union(*(member.trained_on for member in members))
        write_bytes(path, network_bytes(average, card, trained_on))
    elif _digest_of(path) != model_digest(SceneClassifier(card, KerasEngine(average, card))):
        raise InputError(f"{path} exists, and is not the average of these models; choose another name.")
    return path


def _with_folds(models: Iterable[PathLike | SceneClassifier]) -> list[Any]:
    found: list[Any] = []
    for model in models:
        folds = [] if isinstance(model, SceneClassifier) else sorted(Path(model).glob(f"fold-*/{MODEL_NAME}"))
        found += folds or [model]
    return found


def _shared_card(members: Sequence[SceneClassifier], names: Sequence[Any]) -> ModelCard:
    cards = [member.card for member in members]
    inputs = [{**asdict(card), "system": "", "hop": 0, "pooling": ""} for card in cards]
    for name, own in zip(names, inputs, strict=True):
        if changed := differences(inputs[0], own):
            raise InputError(f"{names[0]} cannot be averaged with {name}: {changed}.")
    return replace(
        cards[0],
        hop=min(card.hop for card in cards),
        pooling=cards[0].pooling if len({card.pooling for card in cards}) == 1 else "mean",
        system=f"average of {', '.join(card.system for card in cards)}",
    )


def _joined(networks: Sequence[Any], card: ModelCard) -> Any:
    from asc_keras.backend import keras
    from asc_keras.models.graph import rebuilt, replay

    def renamed(network: Any, prefix: str) -> Any:
        return rebuilt(
            network, lambda layer, config: type(layer).from_config({**config, "name": prefix + layer.name})
        )

    stack = keras.Input(card.window_shape, name="log_mel")
    outputs = [
        replay(renamed(network, f"model{number}_"), stack) for number, network in enumerate(networks, 1)
    ]
    return keras.Model(stack, keras.layers.Average(name="probabilities")(outputs), name="average")


def _digest_of(path: Path) -> str | None:
    """By its weights, since the same network is not saved as the same bytes twice."""
    try:
        return model_digest(load_network_classifier(path, "Averaging"))
    except InputError:
        return None
