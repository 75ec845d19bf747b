"""Fixed stock layers that describe a piece by its spectrum and by how that is modulated.

Inside, tensors are `(batch, segments, frames, bands)`, so that every filter along frequency is a matrix.
"""

from typing import Any

import numpy as np

from asc_keras.backend import keras
from asc_keras.models.front import times_matrix

layers = keras.layers

_SEGMENT_FRAMES = 60
_OCTAVES = 4


def segment_counts(frames: int) -> list[int]:
    """A piece is described as a whole and, if there is room, in segments of about 1.3 s."""
    return sorted({1, max(1, round(frames / _SEGMENT_FRAMES))})


def segment_statistics(stack: Any, segments: int) -> Any:
    """`(batch, bands, frames, channels)` log-mel to `(batch, segments, statistics)`."""
    _, bands, frames, channels = stack.shape
    width = frames // segments
    x = layers.Cropping2D(((0, 0), (0, frames - segments * width)))(stack)
    x = layers.Reshape((segments, width, channels * bands))(layers.Permute((2, 3, 1))(x))
    each_band = np.eye(bands)
    energies = []
    if channels == 2:
        energies.append(_time_mean(_magnitude(times_matrix(x, np.vstack([each_band, -each_band])), 16)))
    if channels > 1:
        x = times_matrix(x, np.vstack([each_band] * channels) / channels)
    # Weights of mean 1 that favour loud frames, so that silence does not dilute a short event.
    loud = layers.Rescaling(width)(layers.Softmax(axis=2)(_band_mean(x, 1)))
    spectrum = _time_mean(x)
    levels = [spectrum, _time_mean(_band_mean(x, 32), loud)]
    energies.append(_time_mean(_magnitude(layers.Subtract()([x, spectrum]), 32)))
    for step in (1, 2, 4):  # steady tones of three widths
        curvature = _band_change(_band_change(_band_mean(spectrum, max(3, bands // step))))
        energies.append(_magnitude(curvature, 16))
    for octave in range(min(_OCTAVES, width.bit_length() - 1)):
        if octave:
            x, loud = (layers.AveragePooling2D((1, 2))(part) for part in (x, loud))
        energies += _modulation_energies(x, loud)
    # v / (v + 0.5) stands in for the logarithm, which no stock layer computes.
    squashed = layers.Activation("softsign")(layers.Rescaling(2.0)(layers.Concatenate()(energies)))
    return layers.Reshape((segments, -1))(layers.Concatenate()([*levels, squashed]))


def _modulation_energies(x: Any, loud: Any) -> list[Any]:
    """How much the stack changes along time, along frequency, and along both."""
    change, slope = _time_change(x), _band_change(x)
    flux, ripple, broad = _magnitude(change, 16), _magnitude(slope, 16), _band_mean(change, 8)
    return [
        _time_mean(flux),
        _time_mean(flux, layers.AveragePooling2D((1, 2), strides=1)(loud)),
        _time_mean(ripple),
        _time_mean(ripple, loud),
        _time_mean(_magnitude(_time_change(slope), 16)),
        _time_mean(_magnitude(broad, 8)),
        _time_mean(_magnitude(_band_change(broad), 8)),
    ]


def _band_mean(x: Any, groups: int) -> Any:
    """Average the bands into `groups` equal spans."""
    bands = x.shape[-1]
    if groups >= bands:
        return x
    return times_matrix(
        x, np.repeat(np.eye(bands), groups, axis=1).reshape(bands, groups, bands).mean(axis=2)
    )


def _band_change(x: Any) -> Any:
    # Kept apart from other matrices: weights of 1 and -1 still cancel exactly in int8.
    return times_matrix(x, np.diff(np.eye(x.shape[-1])))


def _magnitude(x: Any, groups: int) -> Any:
    return _band_mean(layers.Maximum()([x, layers.Rescaling(-1.0)(x)]), groups)


def _time_mean(x: Any, weights: Any = None) -> Any:
    return layers.AveragePooling2D((1, x.shape[2]))(x if weights is None else layers.Multiply()([x, weights]))


def _time_change(x: Any) -> Any:
    return layers.Subtract()([layers.Cropping2D(((0, 0), cut))(x) for cut in ((1, 0), (0, 1))])
