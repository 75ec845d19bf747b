"""A Gaussian mixture or an HMM for each class, scored in NumPy for all classes and pieces at once."""

from typing import NamedTuple

import numpy as np
from scipy.special import logsumexp

_VALUES_AT_ONCE = 2**21


class FrameModels(NamedTuple):
    """Diagonal Gaussians, `(classes, Gaussians, descriptors)`, and how frames choose among them.

    The first frame follows `weights`, `(classes, Gaussians)`. In an HMM the others follow `transitions`,
    `(classes, from, to)`; a mixture has none, and every frame follows the weights.
    """

    means: np.ndarray
    variances: np.ndarray
    weights: np.ndarray
    transitions: np.ndarray | None = None

    def log_likelihoods(self, frames: np.ndarray) -> np.ndarray:
        """`(pieces, frames, descriptors)` to each class's log-likelihood a frame, `(pieces, classes)`."""
        count, length, _ = frames.shape
        at_once = max(1, _VALUES_AT_ONCE // (length * self.weights.size))
        totals = np.empty((count, len(self.weights)))
        for start in range(0, count, at_once):
            densities = self._log_densities(frames[start : start + at_once].astype(np.float64))
            # Each frame's best Gaussian is scaled to one, so no sum over Gaussians underflows.
            peaks = densities.max(axis=3)
            likelihoods = self._frame_likelihoods(np.exp(densities - peaks[..., None]))
            totals[start : start + at_once] = (peaks + np.log(likelihoods)).mean(axis=1)
        return totals

    def _log_densities(self, frames: np.ndarray) -> np.ndarray:
        """`(pieces, frames, classes, Gaussians)`."""
        precisions = 1 / self.variances
        constant = -0.5 * (np.log(2 * np.pi * self.variances) + self.means**2 * precisions).sum(axis=2)
        slopes = np.concatenate([-0.5 * precisions, self.means * precisions], axis=2)
        return np.tensordot(np.concatenate([frames**2, frames], axis=2), slopes, axes=(2, 2)) + constant

    def _frame_likelihoods(self, densities: np.ndarray) -> np.ndarray:
        """Each frame's likelihood given those before it: for an HMM, the forward algorithm."""
        if self.transitions is None:
            return np.einsum("pfcg,cg->pfc", densities, self.weights)
        likelihoods = np.empty(densities.shape[:3])
        expected = self.weights[:, None]
        for frame in range(densities.shape[1]):
            joint = expected * densities[:, frame].swapaxes(0, 1)
            total = joint.sum(axis=2, keepdims=True)
            likelihoods[:, frame] = total[..., 0].T
            expected = (joint / total) @ self.transitions
        return likelihoods


def hmm_evidence(log_likelihoods: np.ndarray) -> np.ndarray:
    """What the SVM sees of the HMMs' scores: how far each class lies behind, on a compressed scale.

    The raw scores mostly say how unusual a piece is to all classes alike, and have very long tails.
    """
    return np.log1p(logsumexp(log_likelihoods, axis=1, keepdims=True) - log_likelihoods)
