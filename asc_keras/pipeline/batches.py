"""`tf.data` pipelines over a feature store. Their memory does not grow with the data set."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from asc_keras.backend import tf
from asc_keras.data.splits import rows_of
from asc_keras.errors import InputError
from asc_keras.features.augmentations import Augmentation
from asc_keras.features.store import FeatureStore, open_features
from asc_keras.files import PathLike
from asc_keras.parallel import cores
from asc_keras.pipeline.mixup import mix
from asc_keras.pipeline.sampling import BatchSampler

_BATCHES_AHEAD = 4


def make_dataset(
    store: FeatureStore | PathLike,
    *,
    split: str = "train",
    batch_size: int = 32,
    crop: int | None = None,
    fold: int | None = None,
    channel_swap: bool = True,
    augmentations: Sequence[Augmentation] = (),
    full_batches: bool = False,
    seed: int = 0,
) -> Any:
    """Float32 `(batch, bands, frames, channels)` stacks, with one-hot labels in the order of `store.classes`.

    `split` is "train", "validation", "test" or "all". For "train" and "all", every pass over the data
    set is a new epoch, with its own shuffle, crops and augmentations. The others come in order and
    unaugmented. `full_batches` fills the last batch up, which several devices need.
    """
    store = open_features(store)
    rows = rows_of(store.clips, split, fold=fold)
    if len(rows) == 0:
        raise InputError(f"{store.folder} has no {split} clips.")
    pieces = store.pieces(rows)
    labels = np.searchsorted(store.classes, store.clips["scene_label"].to_numpy(str)[pieces.clips])
    sampler = BatchSampler(
        pieces,
        np.eye(len(store.classes), dtype=np.float32)[labels],
        batch_size,
        crop or store.piece_shape[1],
        seed=seed,
        shuffle=split in ("train", "all"),
        channel_swap=channel_swap,
        augmentations=tuple(augmentations),
        full_batches=full_batches,
    )
    count = sampler.batches_per_epoch
    with tf.device("CPU"):
        drawn = tf.Variable(0, dtype=tf.int64, trainable=False)

    def next_epoch(_: Any) -> Any:
        end = drawn.assign_add(count)
        return tf.data.Dataset.range(end - count, end)

    steps = (
        tf.data.Dataset.range(1).flat_map(next_epoch).apply(tf.data.experimental.assert_cardinality(count))
    )
    return batches_at(steps, sampler)


def batches_at(steps: Any, sampler: BatchSampler, *, alpha: float = 0.0, beta: float | None = None) -> Any:
    """The sampler's batch for each number of the data set `steps`, mixed up if `alpha` is above 0."""
    size = sampler.batch_size if sampler.full_batches else None

    def load(step: Any) -> tuple[Any, Any]:
        crops, targets = tf.numpy_function(sampler.batch, [step], [sampler.dtype, tf.float32], stateful=False)
        crops = tf.ensure_shape(crops, (size, *sampler.crop_shape))
        targets = tf.ensure_shape(targets, (size, sampler.targets.shape[1]))
        if not alpha:
            return tf.cast(crops, tf.float32), targets
        seed = tf.stack([tf.constant(sampler.seed, tf.int64), step])
        return mix((crops, targets), alpha, beta, seed=seed, widen=True)

    load = tf.autograph.experimental.do_not_convert(load)
    return steps.map(load, num_parallel_calls=min(cores(), 8), deterministic=True).prefetch(_BATCHES_AHEAD)
