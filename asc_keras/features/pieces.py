"""Cutting a clip's stack into pieces of one length."""

import numpy as np

MAX_PIECE_SECONDS = 10
MIN_PIECE_FRAMES = 32  # networks halve the time axis several times
_TINY_REMAINDER = 0.2


def fill(stack: np.ndarray, frames: int) -> np.ndarray:
    """Repeat a `(bands, frames, channels)` stack until it has at least `frames` frames."""
    if stack.shape[1] >= frames:
        return stack
    return stack[:, np.arange(frames) % stack.shape[1]]


def cut_pieces(stack: np.ndarray, frames: int) -> list[np.ndarray]:
    """Consecutive parts of at most `frames` frames; a remainder under a fifth of that is dropped."""
    parts = [stack[:, start : start + frames] for start in range(0, stack.shape[1], frames)]
    if len(parts) > 1 and parts[-1].shape[1] < _TINY_REMAINDER * frames:
        parts.pop()
    return parts
