"""The training part of a store. Nothing that learns is ever handed more than this."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from asc_keras.data.splits import grouped_folds, recording_groups
from asc_keras.features.store import FeatureStore, Pieces

_INNER_FOLDS = 4
_STATISTICS_PIECES = 512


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

    def balancing_weights(self) -> np.ndarray:
        """Weights of mean 1 under which every class counts the same."""
        return len(self.labels) / (len(self.classes) * np.bincount(self.labels)[self.labels])

    def band_statistics(self, *, mono: bool = False) -> tuple[np.ndarray, np.ndarray]:
        """Each band's mean and variance over a sample of pieces. An empty band gets a safe variance."""
        originals = np.flatnonzero(~self.pieces.deformed)
        means, variances = [], []
        for number in originals[:: -(-len(originals) // _STATISTICS_PIECES)]:
            piece = self.pieces[number].astype(np.float32)
            piece = piece.mean(axis=2, keepdims=True) if mono else piece
            means.append(piece.mean(axis=(1, 2)))
            variances.append(piece.var(axis=(1, 2)))
        variance = np.mean(variances, axis=0) + np.var(means, axis=0)
        return np.mean(means, axis=0), np.maximum(variance, max(0.01 * variance.mean(), 1e-8))
