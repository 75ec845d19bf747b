"""A trained classical system as plain arrays. Prediction needs neither scikit-learn nor hmmlearn."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.special import softmax

from asc_keras.classical.likelihoods import FrameModels, hmm_evidence
from asc_keras.classical.summaries import check_pieces, inner_frames, statistics
from asc_keras.classical.svm import Svm, coupled_logits
from asc_keras.errors import InputError
from asc_keras.features.descriptor_layout import DESCRIPTOR_NAMES

_VALUES_AT_ONCE = 2**21


@dataclass(frozen=True, eq=False)
class ClassicalModel:
    """Mixtures alone ("gmm"), or an SVM with or without HMMs ("svm-hmm").

    `trained` marks the classes that had training pieces; the others get probability zero. `descriptors`
    are the rows that the mixtures or the SVM see; HMMs see all. `sharpness` turns scores into
    calibrated logits.
    """

    trained: np.ndarray
    descriptors: np.ndarray
    frame_step: int
    sharpness: float
    frame_models: FrameModels | None = None
    svm: Svm | None = None

    @property
    def kind(self) -> str:
        return "gmm" if self.svm is None else "svm-hmm"

    @property
    def num_classes(self) -> int:
        return len(self.trained)

    def predict(self, windows: np.ndarray) -> np.ndarray:
        """`(windows, 42, frames, 1)` descriptors to float32 `(windows, classes)` probabilities."""
        check_pieces(windows.shape)
        probabilities = np.zeros((len(windows), self.num_classes), np.float32)
        vectors = len(self.svm.support_vectors) if self.svm else 0
        at_once = max(1, _VALUES_AT_ONCE // max(self.num_classes**2, vectors, windows[:1].size))
        with np.errstate(all="ignore"):
            for start in range(0, len(windows), at_once):
                logits = self._logits(inner_frames(windows[start : start + at_once]))
                probabilities[start : start + at_once, self.trained] = softmax(logits, axis=1)
        if not np.isfinite(probabilities).all():
            raise InputError(f"The {self.kind} model is damaged: its scores are not finite numbers.")
        return probabilities

    def arrays(self) -> dict[str, np.ndarray]:
        """All that `restore_classical` needs; some arrays are scalars."""
        values = {
            "trained": self.trained.astype(np.uint8),
            "descriptors": self.descriptors,
            "frame_step": self.frame_step,
            "sharpness": self.sharpness,
        }
        for part in (self.frame_models, self.svm):
            values |= part._asdict() if part else {}
        return {name: np.asarray(value) for name, value in values.items() if value is not None}

    def details(self) -> dict[str, Any]:
        """What training chose, for reports."""
        details: dict[str, Any] = {"descriptors": [DESCRIPTOR_NAMES[row] for row in self.descriptors]}
        if self.frame_models:
            details["hmm_states" if self.svm else "components"] = self.frame_models.weights.shape[1]
        if self.svm:
            details["C"], details["gamma"] = float(self.svm.cost), float(self.svm.gamma)
            details["support_vectors"] = len(self.svm.support_vectors)
        return details

    def _logits(self, frames: np.ndarray) -> np.ndarray:
        scores = np.empty((len(frames), 0))
        if self.frame_models:
            seen = frames if self.svm else frames[..., self.descriptors]
            scores = self.frame_models.log_likelihoods(seen[:, :: self.frame_step])
        if self.svm is None:
            return self.sharpness * scores
        inputs = statistics(frames)[:, self.descriptors].reshape(len(frames), -1)
        if self.frame_models:
            inputs = np.hstack([inputs, hmm_evidence(scores)])
        return coupled_logits(self.sharpness * self.svm.margins(inputs))
