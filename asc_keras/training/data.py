"""The training part of a store. Nothing that learns is ever handed more than this."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from asc_keras.data.splits import grouped_folds, recording_groups
from asc_keras.features.store import FeatureStore, Pieces

_INNER_FOLDS = 4
_SAMPLE_PIECES = 512


@dataclass(frozen=True)
class TrainingData:
    """For each piece, `labels` has its class's place in `classes`, and `groups` its recording."""

    pieces: Pieces
    labels: np.ndarray
    groups: np.ndarray
    classes: tuple[str, ...]

    @classmethod
    def of(cls, store: FeatureStore, rows: np.ndarray, deformations: Sequence[str] = ()) -> "TrainingData":
        pieces = store.pieces(rows, deformations=deformations)
        classes, labels = np.unique(
            store.clips["scene_label"].to_numpy(str)[pieces.clips], return_inverse=True
        )
        return cls(pieces, labels, recording_groups(store.clips)[pieces.clips], tuple(classes.tolist()))

    def inner_folds(self, seed: int, count: int = _INNER_FOLDS) -> np.ndarray:
        """Folds for search and calibration that keep recordings whole; -1 is never held out."""
        return grouped_folds(self.labels, self.groups, count=count, seed=seed)

    def sample(self) -> Iterator[np.ndarray]:
        """A few hundred evenly spread, undeformed pieces, in float32."""
        originals = np.flatnonzero(~self.pieces.deformed)
        for number in originals[:: -(-len(originals) // _SAMPLE_PIECES)]:
            yield self.pieces[number].astype(np.float32)

    def band_statistics(self, *, mono: bool = False) -> tuple[np.ndarray, np.ndarray]:
        """Each band's mean and deviation, `(bands, 1, 1)`. An empty band gets a safe deviation."""
        means, variances = [], []
        for piece in self.sample():
            piece = piece.mean(axis=2, keepdims=True) if mono else piece
            means.append(piece.mean(axis=(1, 2), keepdims=True))
            variances.append(piece.var(axis=(1, 2), keepdims=True))
        variance = np.mean(variances, axis=0) + np.var(means, axis=0)
        return np.mean(means, axis=0), np.sqrt(np.maximum(variance, max(0.1 * variance.mean(), 1e-8)))


def balancing_weights(labels: np.ndarray) -> np.ndarray:
    """Weights of mean 1 that go halfway, in the logarithm, to classes of equal size."""
    weights = np.bincount(labels)[labels] ** -0.5
    return weights / weights.mean()


def fair_order(labels: np.ndarray, seed: int) -> np.ndarray:
    """A shuffle in which the classes take turns, so that any beginning of it keeps the rare ones."""
    rng, turn = np.random.default_rng(seed), np.empty(len(labels))
    for label in np.unique(labels):
        turn[labels == label] = rng.permutation(np.count_nonzero(labels == label))
    return np.argsort(turn, kind="stable")
