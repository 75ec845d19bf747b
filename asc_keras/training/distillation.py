"""Learning from a teacher's probabilities, as the DCASE low-complexity systems do.

A row of targets holds the one-hot label and then the teacher's softened probabilities, so that mixup
blends both alike.
"""

from typing import Any

import numpy as np

from asc_keras.backend import keras

TEMPERATURE = 2
LABEL_WEIGHT = 0.02
_SMALLEST = 1e-30


def distillation_targets(one_hot: np.ndarray, teacher: np.ndarray) -> np.ndarray:
    softened = np.maximum(teacher, _SMALLEST) ** (1 / TEMPERATURE)
    return np.hstack([one_hot, softened / softened.sum(axis=1, keepdims=True)], dtype=np.float32)


def distillation_loss(targets: Any, probabilities: Any) -> Any:
    """0.02 x cross-entropy + 0.98 x T^2 x KL(teacher, student), both softened by the temperature T."""
    ops = keras.ops
    labels, teacher = ops.split(targets, 2, axis=1)
    logits = ops.log(probabilities + _SMALLEST)
    divergence = teacher * (ops.log(teacher + _SMALLEST) - ops.log_softmax(logits / TEMPERATURE))
    return ops.sum((1 - LABEL_WEIGHT) * TEMPERATURE**2 * divergence - LABEL_WEIGHT * labels * logits, axis=1)


def label_accuracy(targets: Any, probabilities: Any) -> Any:
    return keras.metrics.categorical_accuracy(keras.ops.split(targets, 2, axis=1)[0], probabilities)
