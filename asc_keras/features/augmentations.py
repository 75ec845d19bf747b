"""Spectrogram augmentations, made on the fly.

Each is a frozen value, called with a float32 `(batch, bands, frames, channels)` array and a NumPy
generator; it returns a new array. Any function with that signature serves in a recipe too.
"""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

Augmentation = Callable[[np.ndarray, np.random.Generator], np.ndarray]

_NEPERS_PER_DECIBEL = np.float32(np.log(10) / 10)  # features are natural logarithms of power


def _span(size: int, length: float, rng: np.random.Generator) -> slice:
    length = min(size, round(length))
    start = rng.integers(size - length + 1)
    return slice(start, start + length)


@dataclass(frozen=True)
class RandomErasing:
    """Fill one rectangle, a share `area` of the whole, with random values from the example's own range."""

    probability: float = 0.5
    area: tuple[float, float] = (0.02, 0.33)

    def __call__(self, batch: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        batch = batch.copy()
        _, bands, frames, _ = batch.shape
        for example in batch:
            if rng.random() < self.probability:
                side, stretch = np.sqrt(rng.uniform(*self.area)), 3 ** rng.uniform(-0.5, 0.5)
                region = example[
                    _span(bands, bands * side * stretch, rng), _span(frames, frames * side / stretch, rng)
                ]
                region[...] = rng.uniform(example.min(), example.max(), region.shape)
        return batch


def _masked(batch: np.ndarray, axis: int, width: float, count: int, rng: np.random.Generator) -> np.ndarray:
    batch = batch.copy()
    size = batch.shape[axis]
    for example in np.moveaxis(batch, axis, 1):
        mean = example.mean()
        for _ in range(count):
            example[_span(size, rng.uniform(0, width) * size, rng)] = mean
    return batch


@dataclass(frozen=True)
class FrequencyMask:
    """Set `count` runs of bands, each up to a share `width` of them, to the example's mean."""

    width: float = 0.15
    count: int = 1

    def __call__(self, batch: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        return _masked(batch, 1, self.width, self.count, rng)


@dataclass(frozen=True)
class TimeMask:
    """Set `count` runs of frames, each up to a share `width` of them, to the example's mean."""

    width: float = 0.15
    count: int = 1

    def __call__(self, batch: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        return _masked(batch, 2, self.width, self.count, rng)


@dataclass(frozen=True)
class RandomGain:
    """Make each example louder or quieter by up to `decibels`."""

    decibels: float = 6.0

    def __call__(self, batch: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        gains = rng.uniform(-self.decibels, self.decibels, (len(batch), 1, 1, 1)).astype(np.float32)
        return batch + gains * _NEPERS_PER_DECIBEL


@dataclass(frozen=True)
class BandShift:
    """Move each example up or down by at most a share `reach` of the bands, repeating the edge."""

    reach: float = 1 / 128

    def __call__(self, batch: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        count, bands = batch.shape[:2]
        most = int(self.reach * bands)
        rows = np.clip(np.arange(bands) + rng.integers(-most, most + 1, (count, 1)), 0, bands - 1)
        return batch[np.arange(count)[:, None], rows]


@dataclass(frozen=True)
class RandomFrequencyResponse:
    """Colour each example as another microphone would: a smooth random curve over the bands.

    The curve is a sum of `terms` cosines, from a plain gain up; `decibels` is its typical size. The
    lowest and the highest bands each fall by up to `roll_off` decibels more.
    """

    decibels: float = 8.0
    terms: int = 12
    roll_off: float = 20.0
    probability: float = 0.9

    def __call__(self, batch: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        orders = np.arange(self.terms)[:, None]
        cosines = np.cos(np.pi * orders * np.linspace(0, 1, batch.shape[1])) / np.sqrt(1 + orders)
        cosines /= np.sqrt(np.mean(np.sum(cosines**2, axis=0)))
        curves = rng.normal(0, self.decibels, (len(batch), self.terms)) @ cosines
        places = np.linspace(0, 1, batch.shape[1])
        for distance, reach in ((places, 0.1), (1 - places, 0.2)):
            depths, widths = (
                rng.uniform(0, self.roll_off, (len(batch), 1)),
                rng.uniform(0.01, reach, (len(batch), 1)),
            )
            curves -= depths * np.exp(-distance / widths)
        curves *= rng.random((len(batch), 1)) < self.probability
        return batch + curves.astype(np.float32)[:, :, None, None] * _NEPERS_PER_DECIBEL


@dataclass(frozen=True)
class RandomNoiseFloor:
    """Add a device's own hiss, of random tilt, from `decibels` below the batch's median level up to it."""

    decibels: float = 30.0
    probability: float = 0.7

    def __call__(self, batch: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        count, bands = batch.shape[:2]
        depths = rng.uniform(0, self.decibels, (count, 1)) + rng.uniform(0, 10, (count, 1)) * np.linspace(
            -1, 1, bands
        )
        levels = np.median(batch[:, :, ::8]) - depths * _NEPERS_PER_DECIBEL
        # Higher mel bands average more FFT bins, so their noise is steadier.
        roughness = np.geomspace(1.0, 0.25, bands, dtype=np.float32)[:, None, None]
        noise = levels.astype(np.float32)[..., None, None] + roughness * rng.standard_normal(
            batch.shape, np.float32
        )
        return np.where(rng.random((count, 1, 1, 1)) < self.probability, np.logaddexp(batch, noise), batch)


@dataclass(frozen=True)
class FreqMixStyle:
    """Give each example a Beta blend of its own band means and deviations and a batch mate's."""

    probability: float = 0.4
    alpha: float = 0.3

    def __call__(self, batch: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        if rng.random() >= self.probability:
            return batch
        mean = batch.mean(axis=(2, 3), keepdims=True)
        deviation = np.sqrt(batch.var(axis=(2, 3), keepdims=True) + 1e-6)
        weight = rng.beta(self.alpha, self.alpha, (len(batch), 1, 1, 1)).astype(np.float32)
        mate = rng.permutation(len(batch))
        new_mean, new_deviation = (weight * own + (1 - weight) * own[mate] for own in (mean, deviation))
        return (batch - mean) * (new_deviation / deviation) + new_mean
