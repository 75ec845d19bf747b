"""From a system and its training data to a finished network."""

import math
from collections.abc import Callable

import numpy as np

from asc_keras.backend import keras
from asc_keras.errors import InputError
from asc_keras.models import front
from asc_keras.models.card import ModelCard
from asc_keras.models.graph import in_float32, replay
from asc_keras.models.saving import network_bytes, require_fit
from asc_keras.pipeline.sampling import BatchSampler
from asc_keras.systems.system import Builder, Network, Recipe
from asc_keras.training.checkpoints import Checkpoints
from asc_keras.training.data import TrainingData
from asc_keras.training.devices import Device
from asc_keras.training.fit import History, fit_network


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
) -> tuple[keras.Model, History]:
    """Build, fit and finish a network that takes the card's windows."""
    keras.utils.set_random_seed(seed)
    model = build_network(builder, recipe, data, card)
    sampler = BatchSampler(
        data.pieces,
        np.eye(len(data.classes), dtype=np.float32)[data.labels],
        device.count * math.ceil(recipe.batch_size / device.count),
        recipe.crop_frames(data.pieces[0].shape[1]),
        seed=seed,
        crops_per_piece=recipe.crops_per_piece,
        channel_swap=recipe.channel_swap,
        augmentations=recipe.augmentations,
        full_batches=True,
        weights=data.balancing_weights() if recipe.balance_classes else None,
    )
    history = fit_network(
        model,
        sampler,
        recipe,
        epochs=recipe.epochs or epochs_for(sampler.batches_per_epoch),
        device=device,
        checkpoints=checkpoints,
        monitor=monitor(model) if monitor else None,
    )
    return model, history


def epochs_for(batches_per_epoch: int) -> int:
    return 40


def build_network(builder: Builder, recipe: Recipe, data: TrainingData, card: ModelCard) -> keras.Model:
    """The recipe's fixed layers, then the builder's network."""
    frames = card.window if recipe.windows == "crop" else None
    x = stack = keras.Input((card.bands, frames, card.channels), name="log_mel")
    if recipe.mono:
        x = front.averaged_channels(x)
    if recipe.standardise:
        x = front.standardised(x, *data.band_statistics(mono=recipe.mono))
    if recipe.deltas:
        x = front.with_deltas(x, recipe.deltas)
    model = in_float32(keras.Model(stack, replay(builder(tuple(x.shape[1:]), len(data.classes)), x)))
    if not isinstance(builder, Network):  # better now than after hours of training
        require_usable(model, card)
    return model


def require_usable(model: keras.Model, card: ModelCard) -> None:
    """Refuse a user's network that could not be saved, or does not give probabilities."""
    require_fit(model, card, "The network")
    network_bytes(model, card)
    window = np.random.default_rng(0).normal(size=(1, *card.window_shape)).astype(np.float32)
    output = keras.ops.convert_to_numpy(model(window, training=False))
    if output.min() < 0 or abs(output.sum() - 1) > 0.02:
        raise InputError("The network must end in a softmax, but its outputs are not probabilities.")
