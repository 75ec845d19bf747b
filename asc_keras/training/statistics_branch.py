"""Adding calibrated statistics experts to a trained network, as one model of stock layers.

The experts err differently from a CNN, and are cheap enough to refit for every inner fold, which
calibrates the whole without holding any clip back from the network.
"""

from collections.abc import Iterator
from typing import Any

import numpy as np

from asc_keras.backend import keras
from asc_keras.models.card import ModelCard
from asc_keras.models.front import standardised, times_matrix
from asc_keras.models.graph import logits
from asc_keras.models.statistics import segment_counts, segment_statistics
from asc_keras.progress import progress_bar
from asc_keras.systems.system import Recipe
from asc_keras.training.data import TrainingData, fair_order
from asc_keras.training.kernel_heads import KernelHead, fit_head, fit_scales

_NETWORK_WEIGHT, _STATISTICS_WEIGHT = 0.25, 0.9
_MOST_EXAMPLES = 12_000
_BATCH = 8
_USUAL_FLUX = 0.55  # the mean change between frames of natural-log mel energies


def with_statistics(
    network: keras.Model, recipe: Recipe, data: TrainingData, card: ModelCard, *, seed: int
) -> keras.Model:
    """A model whose logits are the network's and the experts', weighted."""
    stack = x = keras.Input(card.window_shape, name="log_mel")
    if card.features is None:  # decibels, or standardised: the statistics expect natural logarithms
        x = keras.layers.Rescaling(_USUAL_FLUX / _flux(data))(x)
    described = [segment_statistics(x, segments) for segments in segment_counts(card.window)]
    chosen = fair_order(data.labels, seed)[: _MOST_EXAMPLES // (1 + recipe.statistics_copies)]
    examples = np.tile(chosen, 1 + recipe.statistics_copies)
    extractor = keras.Model(stack, described)
    batches = progress_bar(
        "Statistics",
        _batches(data, examples, len(chosen), recipe, card, seed),
        total=-(-len(examples) // _BATCH),
        unit="batch",
    )
    outputs = [keras.tree.flatten(extractor.predict_on_batch(batch)) for batch in batches]
    statistics = [np.concatenate(parts)[: len(examples)] for parts in zip(*outputs, strict=True)]

    labels, num_classes = data.labels[examples], len(data.classes)
    scales = fit_scales(
        statistics, labels, data.inner_folds(seed)[examples], num_classes=num_classes, seed=seed
    )
    terms = [keras.layers.Rescaling(_NETWORK_WEIGHT)(logits(network, stack))]
    for tensor, rows, scale in zip(described, statistics, scales.tolist(), strict=True):
        head = fit_head(rows, labels, num_classes=num_classes, seed=seed)
        terms.append(keras.layers.Rescaling(_STATISTICS_WEIGHT * scale)(head_layers(tensor, head)))
    return keras.Model(stack, keras.layers.Softmax(name="calibrated")(keras.layers.Add(name="logits")(terms)))


def head_layers(statistics: Any, head: KernelHead) -> Any:
    """The layers' counterpart of `KernelHead.scores`."""
    layers, rows = keras.layers, statistics.shape[1:]
    # The products take four axes, but tf2onnx converts the normalisation only on three.
    x = times_matrix(
        layers.Reshape((1, *rows))(standardised(statistics, head.mean, head.deviation)), head.whitening
    )
    x = layers.UnitNormalization()(layers.Reshape(rows)(x))
    x = times_matrix(layers.Reshape((1, *rows))(x), head.centres, activation="exponential")
    return times_matrix(layers.GlobalAveragePooling2D()(layers.Rescaling(1.0, -1.0)(x)), head.weights)


def _batches(
    data: TrainingData, examples: np.ndarray, originals: int, recipe: Recipe, card: ModelCard, seed: int
) -> Iterator[np.ndarray]:
    """Full batches of the examples' windows. Those after the first `originals` are augmented."""
    rng = np.random.default_rng(seed)
    for first in range(0, len(examples), _BATCH):
        places = np.minimum(first + np.arange(_BATCH), len(examples) - 1)
        pieces = np.stack([data.pieces[piece] for piece in examples[places]], dtype=np.float32)
        start = rng.integers(pieces.shape[2] - card.window + 1)
        batch = pieces[:, :, start : start + card.window]
        if (copies := places >= originals).any():
            for augment in recipe.augmentations:
                batch[copies] = augment(batch[copies], rng)
        yield batch


def _flux(data: TrainingData) -> float:
    changes = [np.abs(np.diff(piece, axis=1)).mean() for piece in data.sample()]
    return float(np.median(changes)) or _USUAL_FLUX
