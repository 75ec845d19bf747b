"""What the classical systems see of a piece: its statistics, and a thinned sequence of its frames."""

import numpy as np

from asc_keras.errors import InputError
from asc_keras.features.descriptor_layout import CONTEXT, DESCRIPTOR_NAMES

STATISTIC_NAMES = ("mean", "log-variance", "skewness", "log-first-derivative", "log-second-derivative")
_EDGE = CONTEXT + 1
_LEAST_POWER = 1e-8


def check_pieces(shape: tuple[int, ...]) -> None:
    if len(shape) != 4 or shape[1] != len(DESCRIPTOR_NAMES) or shape[2] == 0 or shape[3] != 1:
        raise InputError(
            f"Expected mono frame descriptors shaped (pieces, {len(DESCRIPTOR_NAMES)}, frames, 1), "
            f"received shape {shape}."
        )


def inner_frames(pieces: np.ndarray) -> np.ndarray:
    """`(pieces, descriptors, frames, 1)` to float64 `(pieces, frames, descriptors)`, without the ends.

    A recording's abrupt start and end splatter its outer frames, which would rule the higher moments.
    """
    if not np.isfinite(pieces).all():
        raise InputError("The frame descriptors hold values that are not finite numbers.")
    edge = _EDGE if pieces.shape[2] > 4 * _EDGE else 0
    return pieces[:, :, edge : pieces.shape[2] - edge, 0].astype(np.float64).swapaxes(1, 2)


def statistics(frames: np.ndarray) -> np.ndarray:
    """`(pieces, frames, descriptors)` to `(pieces, descriptors, statistics)`.

    A derivative's mean is all but zero, so its mean square is taken. Powers span decades, hence the logs.
    """
    mean = frames.mean(axis=1)
    centred = frames - mean[:, None]
    variance, first, second = (_power(np.diff(centred, order, axis=1)) for order in range(3))
    skewness = (centred * centred * centred).mean(axis=1) / variance**1.5
    return np.stack([mean, np.log(variance), skewness, np.log(first), np.log(second)], axis=2)


def standardisation(values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The mean and deviation along the first axis; what is constant gets a deviation of one."""
    deviation = values.std(axis=0, dtype=np.float64)
    return values.mean(axis=0, dtype=np.float64), np.where(deviation > 1e-9, deviation, 1)


def _power(frames: np.ndarray) -> np.ndarray:
    return np.einsum("pfd,pfd->pd", frames, frames) / max(1, frames.shape[1]) + _LEAST_POWER
