"""Fitting any system, network or classical, to the training part of a store."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any

import numpy as np

from asc_keras.data.splits import Split
from asc_keras.errors import InputError
from asc_keras.evaluation.scores import macro_f1
from asc_keras.features.store import FeatureStore
from asc_keras.inference.classifier import SceneClassifier
from asc_keras.inference.windows import SMALLEST_PROBABILITY
from asc_keras.models.card import ModelCard
from asc_keras.models.container import classical_bytes
from asc_keras.progress import log
from asc_keras.systems.classical import ClassicalRecipe, SvmHmmRecipe
from asc_keras.systems.system import Recipe, System
from asc_keras.training.checkpoints import Checkpoints
from asc_keras.training.data import TrainingData
from asc_keras.workflows.parents import Parent


@dataclass(frozen=True)
class Fitted:
    """`file` is the contents of `model.h5`, and `details` what the fit chose for itself."""

    classifier: SceneClassifier
    file: bytes
    device: str
    history: list[dict[str, float]] = field(default_factory=list)
    details: dict[str, Any] = field(default_factory=dict)


def fit_system(
    system: System,
    store: FeatureStore,
    split: Split,
    *,
    seed: int,
    checkpoints: Checkpoints,
    parent: Parent | None = None,
) -> Fitted:
    data = TrainingData.of(store, split.train, [deformation.name for deformation in system.deformations])
    trained_on = frozenset(store.clips["digest"].iloc[split.train])
    trained_on |= parent.classifier.trained_on if parent else frozenset()
    bands, frames, channels = store.piece_shape
    card = ModelCard(data.classes, store.settings, bands, channels, frames, frames, system=system.name)
    recipe = system.recipe
    if not isinstance(recipe, Recipe):
        return _fit_classical(recipe, data, card, trained_on, seed)
    if system.builder is None:
        raise InputError(f"The system {system.name} has a network's recipe, but no builder.")

    from asc_keras.inference.keras_engine import KerasEngine
    from asc_keras.models.saving import network_bytes
    from asc_keras.training.devices import choose_device
    from asc_keras.training.networks import train_network

    window, hop = recipe.window_and_hop(frames)
    card = replace(card, window=window, hop=hop, pooling=recipe.pooling)
    test = split.test if recipe.score_each_epoch else split.test[:0]

    def monitor(model: Any) -> Callable[[], dict[str, float]]:
        classifier = SceneClassifier(card, KerasEngine(model, card, exact=True))
        return partial(_epoch_scores, classifier, store, split.validation, test)

    device = choose_device()
    log.info("Training %s on %d clips (%s).", system.name, len(split.train), device)
    model, history = train_network(
        system.builder,
        recipe,
        data,
        card,
        seed=seed,
        device=device,
        checkpoints=checkpoints,
        monitor=monitor if len(split.validation) or len(test) else None,
        guidance=parent.guidance(store, data) if parent else None,
    )
    classifier = SceneClassifier(card, KerasEngine(model, card))
    file = network_bytes(model, card, trained_on)
    return Fitted(classifier, file, str(device), history, {"parameters": model.count_params()})


def _fit_classical(
    recipe: ClassicalRecipe, data: TrainingData, card: ModelCard, trained_on: frozenset[str], seed: int
) -> Fitted:
    from asc_keras.classical.fitting import fit_classical
    from asc_keras.classical.segments import choose_segments, cut_segments

    folds, count = data.inner_folds(seed), 1
    if isinstance(recipe, SvmHmmRecipe):
        count = choose_segments(recipe, data.pieces, data.labels, folds, seed=seed)
    labels, folds = np.repeat(data.labels, count), np.repeat(folds, count)
    model = fit_classical(
        recipe, cut_segments(data.pieces, count), labels, folds, num_classes=len(data.classes), seed=seed
    )
    window = card.window // count
    card = replace(
        card, kind=model.kind, window=window, hop=window, pooling="log-mean" if count > 1 else "mean"
    )
    file = classical_bytes(model.arrays(), card, trained_on)
    return Fitted(
        SceneClassifier(card, model.predict), file, "CPU", details={**model.details(), "segments": count}
    )


def _epoch_scores(
    classifier: SceneClassifier, store: FeatureStore, validation: np.ndarray, test: np.ndarray
) -> dict[str, float]:
    """Scores for the learning curves. Nothing is chosen by them."""
    labels, classes = store.clips["scene_label"].to_numpy(str), np.array(classifier.classes)
    scores = {}
    if len(validation):
        probabilities = classifier.predict_store(store, validation, quiet=True)
        of_truth = (probabilities * (labels[validation, None] == classes)).sum(axis=1)
        scores["val_loss"] = float(-np.log(np.maximum(of_truth, SMALLEST_PROBABILITY)).mean())
        scores["val_accuracy"] = float((classes[probabilities.argmax(axis=1)] == labels[validation]).mean())
    if len(test):
        estimate = classes[classifier.predict_store(store, test, quiet=True).argmax(axis=1)]
        scores["test_macro_f1"] = macro_f1(labels[test], estimate)
    return scores
