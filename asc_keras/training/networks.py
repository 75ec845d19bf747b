"""From a system and its training data to a finished network."""

import math
from collections.abc import Callable
from typing import Any

import numpy as np

from asc_keras.backend import keras
from asc_keras.errors import InputError
from asc_keras.models import front
from asc_keras.models.card import ModelCard
from asc_keras.models.graph import in_float32, logits, replay, reserve_names
from asc_keras.models.saving import network_bytes, require_fit
from asc_keras.pipeline.sampling import BatchSampler
from asc_keras.systems.system import Builder, Network, Recipe
from asc_keras.training.checkpoints import Checkpoints
from asc_keras.training.data import TrainingData, balancing_weights
from asc_keras.training.devices import Device, choose_device
from asc_keras.training.distillation import distillation_loss, distillation_targets, label_accuracy
from asc_keras.training.fit import History, fit_network
from asc_keras.training.guidance import Guidance
from asc_keras.training.statistics_branch import with_statistics
from asc_keras.training.transfer import started_from


def train_network(
    builder: Builder,
    recipe: Recipe,
    data: TrainingData,
    card: ModelCard,
    *,
    seed: int,
    device: Device,
    checkpoints: Checkpoints | None = None,
    monitor: Callable[[keras.Model], Callable[[], dict[str, float]]] | None = None,
    guidance: Guidance | None = None,
) -> tuple[keras.Model, History]:
    """Build, fit and finish a network that takes the card's windows."""
    keras.utils.set_random_seed(seed)
    model = build_network(builder, recipe, data, card)
    if guidance and guidance.start is not None:
        model = started_from(guidance.start, model, with_head=guidance.same_classes)
    targets, objective = np.eye(len(data.classes), dtype=np.float32)[data.labels], {}
    if guidance and guidance.teacher is not None:
        targets = distillation_targets(targets, guidance.teacher)
        objective = {"loss": distillation_loss, "accuracy": label_accuracy}
    sampler = BatchSampler(
        data.pieces,
        targets,
        device.count * math.ceil(recipe.batch_size / device.count),
        recipe.crop_frames(data.pieces[0].shape[1]),
        seed=seed,
        crops_per_piece=recipe.crops_per_piece,
        channel_swap=recipe.channel_swap,
        augmentations=recipe.augmentations,
        audible_crops=recipe.audible_crops,
        full_batches=True,
        weights=balancing_weights(data.labels) if recipe.balance_classes else None,
    )
    history = fit_network(
        model,
        sampler,
        recipe,
        epochs=recipe.epochs or epochs_for(sampler),
        device=device,
        checkpoints=checkpoints,
        monitor=monitor(model) if monitor else None,
        **objective,
    )
    return with_statistics(model, recipe, data, card, seed=seed) if recipe.statistics else model, history


def epochs_for(sampler: BatchSampler) -> int:
    """40 epochs for 400 pieces and 20 for 1,600; never under 10, nor under 300 batches in all."""
    by_size = round(min(40, max(10, 800 / math.sqrt(len(sampler.pieces)))))
    return max(by_size, math.ceil(300 / sampler.batches_per_epoch))


def build_network(builder: Builder, recipe: Recipe, data: TrainingData, card: ModelCard) -> keras.Model:
    """The recipe's fixed layers, then the builder's network."""
    frames = card.window if recipe.crop_frames(card.window) == card.window else None
    stack = keras.Input((card.bands, frames, card.channels), name="log_mel")
    band_statistics = data.band_statistics(mono=recipe.mono) if recipe.standardise else None
    shape = _fixed_layers(stack, recipe, band_statistics).shape
    try:
        network = builder(tuple(shape[1:]), len(data.classes))
        if not network.built:  # a Sequential without an Input
            network.build(shape)
    except (ValueError, TypeError) as error:
        if frames is not None:
            raise
        raise InputError(
            "This recipe trains on crops and predicts whole pieces, but the builder failed on a free "
            'number of frames. If it needs a fixed one, use system.with_recipe(windows="crop").'
        ) from error
    reserve_names(network)  # a builder may have loaded its layers, so ours are made after them
    model = in_float32(keras.Model(stack, replay(network, _fixed_layers(stack, recipe, band_statistics))))
    if not isinstance(builder, Network):  # better now than after hours of training
        require_usable(model, card)
        if recipe.statistics:
            logits(model, keras.Input(card.window_shape))
    return model


def _fixed_layers(x: Any, recipe: Recipe, band_statistics: tuple[np.ndarray, np.ndarray] | None) -> Any:
    if recipe.mono:
        x = front.averaged_channels(x)
    if band_statistics:
        x = front.standardised(x, *band_statistics)
    return front.with_deltas(x, recipe.deltas) if recipe.deltas else x


def require_usable(model: keras.Model, card: ModelCard) -> None:
    """Refuse a user's network that could not be saved, or does not give probabilities."""
    require_fit(model, card, "The network")
    network_bytes(model, card)
    shape = (choose_device().smallest_batch(), *card.window_shape)
    windows = np.random.default_rng(0).normal(size=shape).astype(np.float32)
    output = keras.ops.convert_to_numpy(model(windows, training=False))[0]
    if output.min() < 0 or abs(output.sum() - 1) > 0.02:
        raise InputError("The network must end in a softmax, but its outputs are not probabilities.")
