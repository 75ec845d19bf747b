"""What a saved model lends to a training."""

from dataclasses import dataclass
from typing import Any

import numpy as np


@dataclass(frozen=True)
class Guidance:
    """`start` is a network to begin from, with its head if it has the `same_classes`.

    `teacher` has a teacher's probabilities for each training piece.
    """

    start: Any = None
    same_classes: bool = False
    teacher: np.ndarray | None = None
