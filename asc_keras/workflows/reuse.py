"""Trainings that build on a saved model. Both give a usual run folder, and resume."""

from dataclasses import replace
from functools import partial

from asc_keras.errors import InputError
from asc_keras.files import PathLike
from asc_keras.inference.classifier import SceneClassifier
from asc_keras.inference.loading import load_classifier, load_network_classifier, model_digest
from asc_keras.systems.system import Recipe, System
from asc_keras.systems.table import SYSTEMS, get_system
from asc_keras.workflows.features import Source
from asc_keras.workflows.parents import Parent, Teacher
from asc_keras.workflows.runs import Run
from asc_keras.workflows.train import train

_TUNED, _DISTILLED = "-tuned", "-distilled"
_MOST_TUNING_EPOCHS = 20


def fine_tune(
    model: PathLike | SceneClassifier,
    source: Source,
    out: PathLike,
    *,
    system: str | System | None = None,
    learning_rate: float = 1e-3,
    fold: int | str | None = None,
    epochs: int | None = None,
    seed: int = 0,
    final: bool = False,
    group_by: str | None = None,
    copy: PathLike | None = None,
    checkpoint_seconds: float = 60,
) -> Run:
    """Train a saved network further on a source with any classes; the other options are `train`'s.

    It keeps its features and weights, and gets a new last layer for new classes. Test clips from
    recordings that it was trained on do not count. `system` is needed only for a model of a named
    system whose network you changed.
    """
    parent = load_network_classifier(model, "Fine-tuning")
    base = _system_of(parent) if system is None else get_system(system)
    usual = _recipe_of(base, "Fine-tuning").epochs
    tuned = base.with_recipe(
        base.name + _TUNED,
        optimizer="adamw",
        schedule="cosine",
        learning_rate=learning_rate,
        epochs=usual and min(usual, _MOST_TUNING_EPOCHS),
    )
    return train(
        source,
        out,
        system=replace(tuned, features=parent.card.features),
        parent=Parent(parent, model_digest(model)),
        fold=fold,
        epochs=epochs,
        seed=seed,
        final=final,
        group_by=group_by,
        copy=copy,
        checkpoint_seconds=checkpoint_seconds,
    )


def distil(
    teacher: PathLike | SceneClassifier,
    source: Source,
    out: PathLike,
    *,
    system: str | System = "cp-mobile",
    fold: int | str | None = None,
    epochs: int | None = None,
    seed: int = 0,
    final: bool = False,
    group_by: str | None = None,
    copy: PathLike | None = None,
    checkpoint_seconds: float = 60,
) -> Run:
    """Train the network `system` to answer as `teacher` does; the other options are `train`'s.

    The teacher is any saved model that knows the source's classes, with features of its own. Test
    clips from recordings that it was trained on do not count.
    """
    student = get_system(system)
    _recipe_of(student, "Distillation")
    return train(
        source,
        out,
        system=replace(student, name=student.name + _DISTILLED),
        parent=Teacher(load_classifier(teacher), model_digest(teacher)),
        fold=fold,
        epochs=epochs,
        seed=seed,
        final=final,
        group_by=group_by,
        copy=copy,
        checkpoint_seconds=checkpoint_seconds,
    )


def _recipe_of(system: System, job: str) -> Recipe:
    if not isinstance(system.recipe, Recipe):
        raise InputError(f"{job} trains a network, but {system.name} is a classical system.")
    return system.recipe


def _system_of(parent: SceneClassifier) -> System:
    """Its named system, or else one that copies its layers."""
    from asc_keras.models.heads import has_statistics, only_head, with_new_head

    card, network = parent.card, parent.model
    only_head(network)
    name = card.system.removesuffix(_TUNED).removesuffix(_DISTILLED)
    if name in SYSTEMS or has_statistics(network):
        return replace(SYSTEMS.get(name, SYSTEMS["default"]), name=name)
    recipe = Recipe(crop=card.window, mixup_alpha=0.4, pooling=card.pooling)
    return System(name, card.features, partial(with_new_head, network), recipe)
