"""Which crops of which pieces make up each batch: a pure function of seed, epoch and batch."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import lru_cache

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from asc_keras.features.augmentations import Augmentation
from asc_keras.features.pieces import fill


@dataclass(frozen=True, eq=False)
class BatchSampler:
    """Draws batches from `pieces`, whose rows of `targets` go with them.

    With `shuffle` off, the pieces come in order, cropped at their centre and not augmented.
    `full_batches` fills an epoch's last batch from its first, so that every batch has one shape.
    `audible_crops` passes over crops that are far quieter than the rest of their piece.
    `weights` makes an epoch draw each piece in proportion to its weight.
    """

    pieces: Sequence[np.ndarray]
    targets: np.ndarray
    batch_size: int
    crop: int
    seed: int = 0
    shuffle: bool = True
    crops_per_piece: int = 1
    audible_crops: bool = False
    channel_swap: bool = False
    augmentations: tuple[Augmentation, ...] = ()
    full_batches: bool = False
    weights: np.ndarray | None = None
    _audible: dict[int, np.ndarray] = field(default_factory=dict, init=False)

    @property
    def batches_per_epoch(self) -> int:
        return math.ceil(len(self.pieces) * self.crops_per_piece / self.batch_size)

    @property
    def crop_shape(self) -> tuple[int, int, int]:
        bands, _, channels = self.pieces[0].shape
        return bands, self.crop, channels

    @property
    def dtype(self) -> type:
        """Crops stay float16 unless augmented here, because TensorFlow widens them faster."""
        return np.float32 if self.shuffle and self.augmentations else np.float16

    def batch(self, step: int) -> tuple[np.ndarray, np.ndarray]:
        """Crops and targets of batch number `step`, counted through all epochs."""
        epoch, position = divmod(int(step), self.batches_per_epoch)
        chosen = _epoch_order(self, epoch)[position * self.batch_size :][: self.batch_size]
        rng = np.random.default_rng([self.seed, epoch, 1 + position])
        slack = max(0, self.pieces[0].shape[1] - self.crop)
        starts = (
            rng.integers(slack + 1, size=len(chosen)) if self.shuffle else np.full(len(chosen), slack // 2)
        )
        if self.shuffle and self.audible_crops and slack:
            starts = np.array([rng.choice(self._audible_starts(piece)) for piece in chosen])
        swap = self.shuffle and self.channel_swap and self.crop_shape[2] == 2
        crops = np.empty((len(chosen), *self.crop_shape), np.float16)
        for crop, piece, start in zip(crops, chosen, starts, strict=True):
            crop[...] = fill(self.pieces[piece], self.crop)[:, start : start + self.crop]
            if swap and rng.random() < 0.5:
                _swap_channels(crop)
        batch: np.ndarray = crops.astype(self.dtype, copy=False)
        for augment in self.augmentations if self.shuffle else ():
            batch = augment(batch, rng)
        return batch.astype(self.dtype, copy=False), self.targets[chosen]

    def _audible_starts(self, piece: int) -> np.ndarray:
        """Where crops start that hold a frame within about 22 dB of the piece's loudest."""
        if piece not in self._audible:
            stack = self.pieces[piece].astype(np.float32)
            amplitudes = np.exp((stack - stack.max()) / 2).sum(axis=(0, 2))
            peaks = sliding_window_view(amplitudes, self.crop).max(axis=1)
            self._audible[piece] = np.flatnonzero(~(peaks < 0.08 * peaks.max())).astype(np.uint32)
        return self._audible[piece]


def _swap_channels(crop: np.ndarray) -> None:
    # Rotating each pair of halves as one word is many times faster than a reversed copy.
    pairs = crop.view(np.uint32)
    np.bitwise_or(pairs << 16, pairs >> 16, out=pairs)


@lru_cache(maxsize=4)
def _epoch_order(sampler: BatchSampler, epoch: int) -> np.ndarray:
    count = len(sampler.pieces) * sampler.crops_per_piece
    rng = np.random.default_rng([sampler.seed, epoch, 0])
    if sampler.weights is None:
        order = np.arange(count) % len(sampler.pieces)
    else:  # systematic sampling: each piece comes within one of its expected number of times
        edges = np.cumsum(sampler.weights) * (count / sampler.weights.sum())
        order = np.searchsorted(edges[:-1], np.arange(count) + rng.random(), side="right")
    if sampler.shuffle:
        rng.shuffle(order)
    return np.resize(order, sampler.batches_per_epoch * sampler.batch_size) if sampler.full_batches else order
