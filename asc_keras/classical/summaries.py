"""What the classical systems see of a piece: its statistics, and a thinned sequence of its frames."""

import numpy as np

from asc_keras.errors import InputError
from asc_keras.features.descriptor_layout import CONTEXT, DESCRIPTOR_NAMES, MFCC_NAMES

STATISTIC_NAMES = ("mean", "variance", "skewness", "first-derivative", "second-derivative")
_SHARES = np.array([4, 1, 1, 1, 1]) / 8  # of a distance: the mean counts as much as all the movement about it
_IS_DELTA = np.array([name.startswith("delta") for name in DESCRIPTOR_NAMES])
_EDGE = CONTEXT + 1
_LEAST_POWER = 1e-8
_KNEES = np.array([0.002, 0.04, 0.04])  # a few zero crossings a frame, and two FFT bins in kilohertz


def check_pieces(shape: tuple[int, ...]) -> None:
    if len(shape) != 4 or shape[1] != len(DESCRIPTOR_NAMES) or shape[2] == 0 or shape[3] != 1:
        raise InputError(
            f"Expected mono frame descriptors shaped (pieces, {len(DESCRIPTOR_NAMES)}, frames, 1), "
            f"received shape {shape}."
        )


def inner_frames(pieces: np.ndarray) -> np.ndarray:
    """`(pieces, descriptors, frames, 1)` to float64 `(pieces, frames, descriptors)`, without the ends.

    A recording's abrupt start and end splatter its outer frames, which would rule the higher moments.
    The last three descriptors are frequencies, and go on a scale that is logarithmic above a knee.
    """
    if not np.isfinite(pieces).all():
        raise InputError("The frame descriptors hold values that are not finite numbers.")
    edge = _EDGE if pieces.shape[2] > 4 * _EDGE else 0
    frames = pieces[:, :, edge : pieces.shape[2] - edge, 0].astype(np.float64).swapaxes(1, 2)
    frames[..., len(MFCC_NAMES) :] = np.arcsinh(frames[..., len(MFCC_NAMES) :] / _KNEES)
    return frames


def statistics(frames: np.ndarray) -> np.ndarray:
    """`(pieces, frames, 42)` to `(pieces, 42, statistics)`.

    The variance is a logarithm. Each derivative is given by its mean square over that of the order below,
    also as a logarithm: how fast the descriptor moves, apart from how far. A delta's mean is set to zero:
    it depends on the end frames alone, and standardising would blow that noise up.
    """
    mean = frames.mean(axis=1)
    centred = frames - mean[:, None]
    variance, first, second = (_power(np.diff(centred, order, axis=1)) for order in range(3))
    skewness = (centred * centred * centred).mean(axis=1) / variance**1.5
    speeds = np.log(first / variance), np.log(second / first)
    return np.stack([np.where(_IS_DELTA, 0, mean), np.log(variance), skewness, *speeds], axis=2)


def statistic_scaling(values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The centre and scale that give each statistic its share of distances, with a mean variance of one."""
    centre, deviation = standardisation(values)
    return centre, deviation / np.sqrt(_SHARES * len(_SHARES))


def standardisation(values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The mean and deviation along the first axis; what is constant gets a deviation of one."""
    deviation = values.std(axis=0, dtype=np.float64)
    return values.mean(axis=0, dtype=np.float64), np.where(deviation > 1e-9, deviation, 1)


def _power(frames: np.ndarray) -> np.ndarray:
    return np.einsum("pfd,pfd->pd", frames, frames) / max(1, frames.shape[1]) + _LEAST_POWER
