"""Feeding, training and applying networks, against stock float32 Keras."""

import itertools
import statistics
from collections import deque
from collections.abc import Iterator
from functools import partial
from pathlib import Path

import numpy as np

import asc_keras as asc
from asc_keras.backend import keras, tf
from asc_keras.models.card import ModelCard
from asc_keras.pipeline.batches import batches_at
from asc_keras.pipeline.sampling import BatchSampler
from asc_keras.training.data import TrainingData
from asc_keras.training.devices import choose_device
from asc_keras.training.networks import build_network, train_network
from benchmarks.baselines.batches import mixup_batches
from benchmarks.measuring import Row, in_turn, seconds, tau_like_clips, tau_like_store


def ready_features(
    store: asc.FeatureStore, rows: np.ndarray, recipe: asc.Recipe
) -> tuple[np.ndarray, np.ndarray]:
    """The float32 stack that a script would hold in memory, and one-hot labels."""
    stacks = np.stack(list(store.pieces(rows)), dtype=np.float32)
    if recipe.deltas:
        stacks = np.stack([asc.with_deltas(stack) for stack in stacks])
    if recipe.mono:
        stacks = stacks.mean(axis=3, keepdims=True)
    labels = store.clips["scene_label"].to_numpy(str)[store.pieces(rows).clips]
    return stacks, (labels[:, None] == np.array(store.classes)).astype(np.float32)


def stock_model(system: asc.System, stacks: np.ndarray, classes: int, rate: object = None) -> keras.Model:
    model = system.builder((stacks.shape[1], system.recipe.crop, stacks.shape[3]), classes)
    rate = rate or system.recipe.learning_rate
    optimizer = (
        keras.optimizers.SGD(rate, 0.9) if system.recipe.optimizer == "sgd" else keras.optimizers.Adam(rate)
    )
    model.compile(optimizer, "categorical_crossentropy", metrics=["accuracy"])
    return model


def card_for(system: asc.System, store: asc.FeatureStore, data: TrainingData) -> ModelCard:
    bands, frames, channels = store.piece_shape
    return ModelCard(data.classes, store.settings, bands, channels, *system.recipe.window_and_hop(frames))


def pipeline(scratch: Path) -> Iterator[Row]:
    store, recipe = tau_like_store(scratch, 1000), asc.get_system("resnet-k2-dd-mix").recipe
    rows = np.arange(len(store))
    stacks, labels = ready_features(store, rows, recipe)
    sampler = BatchSampler(store.pieces(rows), labels, 32, recipe.crop, channel_swap=True, full_batches=True)
    users = asc.make_dataset(store, split="all", crop=recipe.crop, full_batches=True)
    pipelines = (
        mixup_batches(stacks, labels, recipe.crop),
        batches_at(tf.data.Dataset.counter(), sampler, alpha=recipe.mixup_alpha),
        users.repeat().map(asc.MixupLayer(recipe.mixup_alpha)),
    )
    baseline, trains, own = in_turn(*(partial(_draw_batches, iter(one)) for one in pipelines))
    yield Row("input pipeline with mixup, 3,200 clips for `resnet-k2-dd-mix`", trains, baseline)
    yield Row("the same by `make_dataset` and `MixupLayer`, for your own `fit`", own, baseline)


def _draw_batches(batches: Iterator[object]) -> None:
    deque(itertools.islice(batches, 100), 0)


def training(scratch: Path, *, name: str, clips: int) -> Iterator[Row]:
    """Epochs of ours and of the baseline take turns. The first of each, which traces, is not counted."""
    store, system = tau_like_store(scratch, 1000), asc.get_system(name).with_recipe(epochs=4)
    rows = np.linspace(0, len(store) - 1, clips).astype(int)
    stacks, labels = ready_features(store, rows, system.recipe)
    stock = stock_model(system, stacks, len(store.classes))
    batches = list(itertools.islice(mixup_batches(stacks, labels, system.recipe.crop), clips // 32))

    def stock_epoch() -> dict[str, float]:
        return {"baseline": seconds(lambda: [stock.train_on_batch(*batch) for batch in batches])}

    data = TrainingData.of(store, rows)
    card = card_for(system, store, data)
    _, history = train_network(
        system.builder,
        system.recipe,
        data,
        card,
        seed=0,
        device=choose_device(),
        monitor=lambda model: stock_epoch,
    )
    medians = [statistics.median(row[side] for row in history[1:]) for side in ("train_seconds", "baseline")]
    yield Row(f"training `{name}`, {clips} clips", *medians)


def prediction(scratch: Path) -> Iterator[Row]:
    store, system = tau_like_store(scratch, 100), asc.get_system("resnet-k2-dd-mix")
    rows = np.arange(len(store))
    data = TrainingData.of(store, rows)
    model = build_network(system.builder, system.recipe, data, card_for(system, store, data))
    model(np.stack(list(store.pieces(rows[:2])), dtype=np.float32), training=True)  # no shifts of zero
    classifier = asc.load_classifier(asc.save_classifier(model, scratch / "resnet.h5", store=store))
    stacks, _ = ready_features(store, rows, system.recipe)
    stock = system.builder(stacks.shape[1:], len(store.classes))
    works = (
        partial(classifier.predict, tau_like_clips(scratch, 100)),
        partial(stock.predict, stacks, verbose=0),
    )
    yield Row("`predict`, 100 clips with that ResNet, decoding included", *in_turn(*works))


def time_to_accuracy(scratch: Path, *, source: str | None) -> Iterator[Row]:
    """On the first fold. Ours is the whole of `train` from a store; the baseline is only its `fit`."""
    if source is None:
        return
    system = asc.get_system("alexnet-mix")
    store = asc.extract_features(source, scratch / "scenes-alexnet", system=system)
    split = asc.split_clips(store.clips)
    (stacks, labels), (tested, truth) = (
        ready_features(store, rows, system.recipe) for rows in (split.train, split.test)
    )
    mean, deviation = (statistic(stacks, axis=(0, 2, 3))[:, None, None] for statistic in (np.mean, np.std))
    steps = len(stacks) // 32
    keras.utils.set_random_seed(0)
    halving = keras.optimizers.schedules.ExponentialDecay(2e-4, 4 * steps, 0.5, staircase=True)
    stock = stock_model(system, stacks, len(store.classes), halving)
    batches = mixup_batches((stacks - mean) / deviation, labels, 128)
    baseline = seconds(lambda: stock.fit(batches, epochs=20, steps_per_epoch=steps, shuffle=False, verbose=0))
    windows = [
        (tested[:, :, start : start + 128] - mean) / deviation
        for start in range(0, tested.shape[2] - 127, 64)
    ]
    accuracy = np.mean(
        sum(stock.predict(one, verbose=0) for one in windows).argmax(axis=1) == truth.argmax(axis=1)
    )

    store = asc.extract_features(source, scratch / "scenes-default")
    for epochs in (1, 2, 4, 8, 16, 32):
        ours = seconds(partial(asc.train, store, scratch / f"default-{epochs}", epochs=epochs))
        if (reached := asc.Run(scratch / f"default-{epochs}").metrics["accuracy"]) >= accuracy:
            break
    yield Row(
        f"`default` at {epochs} epochs ({reached:.1%}) against `alexnet-mix` ({accuracy:.1%})", ours, baseline
    )
