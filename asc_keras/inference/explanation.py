"""Why a model decided: turn down one band at one moment, and see how much its answer suffers.

The sound itself is changed, not the model's input, so this works for every kind of model and feature.
"""

import math
import os
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
import scipy.fft

from asc_keras.audio.waveforms import convert
from asc_keras.errors import InputError
from asc_keras.features.logmel import log_mel
from asc_keras.features.mel import band_centres
from asc_keras.features.settings import FeatureSettings
from asc_keras.files import PathLike
from asc_keras.inference.classifier import SceneClassifier, audio_blocks
from asc_keras.inference.loading import load_classifier
from asc_keras.inference.timeline_audio import excerpt, picture_settings, split_at_silence
from asc_keras.inference.windows import SMALLEST_PROBABILITY
from asc_keras.parallel import ordered_results

EXPLAINED_SECONDS = 10
_LONGEST_SECONDS = 60
_MOST_TILES = 64  # along each axis
_TAKEN_AWAY = 0.9  # of the amplitude at a tile's centre: 20 dB


@dataclass(frozen=True, eq=False, repr=False)
class Explanation:
    """`weights[band, moment]` is how far the log-odds of `label` fall when that tile is turned down.

    Above zero, the tile spoke for the label; below, against it. The tiles evenly divide `stack`, the
    log-mel with `settings` of the excerpt from `start` to `end` seconds.
    """

    label: str
    probability: float
    weights: np.ndarray
    stack: np.ndarray
    settings: FeatureSettings
    start: float
    end: float

    @property
    def tiles(self) -> pd.DataFrame:
        """Each tile's centre in `seconds` and `hertz`, and its `weight`; the heaviest first."""
        bands, moments = self.weights.shape
        seconds = self.start + (self.end - self.start) * _centres(moments)
        hertz = np.interp(_centres(bands), _centres(self.settings.bands), band_centres(self.settings))
        columns = {"seconds": np.tile(seconds, bands), "hertz": hertz.repeat(moments)}
        tiles = pd.DataFrame({**columns, "weight": self.weights.ravel()})
        return tiles.sort_values("weight", ascending=False, ignore_index=True)

    def __repr__(self) -> str:
        seconds, hertz, weight = self.tiles.iloc[0]
        found = f"The sound near {hertz:,.0f} Hz at {seconds:.1f} s counted most for"
        return (
            f"{found if weight > 0 else 'No single part counted for'} {self.label} ({self.probability:.0%})."
        )


def explain(
    model: PathLike | SceneClassifier,
    audio: Any,
    sample_rate: int | None = None,
    *,
    label: str | None = None,
    start: float = 0,
    seconds: float = EXPLAINED_SECONDS,
    bands: int = 8,
    moments: int = 6,
) -> Explanation:
    """The bands and moments that counted for `label`, by default the predicted one.

    `audio` is a file, or a waveform with its `sample_rate`; only `seconds` of it from `start` on are
    used. That excerpt is predicted `bands * moments + 1` times.
    """
    if not (0 <= start < math.inf and 0 < seconds <= _LONGEST_SECONDS):
        raise InputError(
            f"Expected a start of 0 or more and up to {_LONGEST_SECONDS} seconds, "
            f"received {start} and {seconds}."
        )
    if not (0 < bands <= _MOST_TILES and 0 < moments <= _MOST_TILES):
        raise InputError(f"Expected 1 to {_MOST_TILES} bands and moments, received {bands} and {moments}.")
    classifier = load_classifier(model)
    if label is not None and label not in classifier.classes:
        raise InputError(f"The model has no class {label!r}; choose from {', '.join(classifier.classes)}.")
    settings = picture_settings(classifier.settings)
    waveform, rate = _sound(audio, sample_rate, start, seconds, settings), settings.sample_rate

    def predict(sound: np.ndarray) -> np.ndarray:
        return classifier.pool(classifier.stack_parts(sound, rate))

    whole = predict(waveform)
    chosen = int(whole.argmax()) if label is None else classifier.classes.index(label)
    changed = np.array(list(ordered_results(_occlusions(predict, waveform, settings, bands, moments))))
    weights = (_log_odds(whole, chosen) - _log_odds(changed, chosen)).reshape(bands, moments)
    stack, end = log_mel(waveform, rate, settings), start + waveform.shape[1] / rate
    return Explanation(classifier.classes[chosen], float(whole[chosen]), weights, stack, settings, start, end)


def _sound(
    audio: Any, sample_rate: int | None, start: float, seconds: float, settings: FeatureSettings
) -> np.ndarray:
    blocks = list(excerpt(audio_blocks(audio, sample_rate), start, seconds))
    if all(is_silent for is_silent, _ in split_at_silence(blocks)):
        name = audio if isinstance(audio, str | os.PathLike) else "The waveform"
        raise InputError(f"{name} has no sound to explain from {start:g} to {start + seconds:g} s.")
    waveform = np.concatenate([samples for samples, _ in blocks], axis=1)
    return convert(waveform, blocks[0][1], to_rate=settings.sample_rate, channels=settings.channels)


def _occlusions(
    predict: Callable[[np.ndarray], np.ndarray],
    waveform: np.ndarray,
    settings: FeatureSettings,
    bands: int,
    moments: int,
) -> Iterator[Callable[[], np.ndarray]]:
    """A job for each tile, band by band. Tiles fade into their neighbours: an edge would be a new event."""
    samples = waveform.shape[1]
    size = scipy.fft.next_fast_len(samples + settings.fft_size, real=True)
    spectrum = scipy.fft.rfft(waveform, size)
    hertz = scipy.fft.rfftfreq(size, 1 / settings.sample_rate)
    heights, times = np.interp(hertz, band_centres(settings), _centres(settings.bands)), _centres(samples)

    def without(band: np.ndarray, moment: int) -> np.ndarray:
        return predict(waveform - band * _fade(times, moment, moments))

    for number in range(bands):
        band = _TAKEN_AWAY * scipy.fft.irfft(spectrum * _fade(heights, number, bands), size)[:, :samples]
        yield from (partial(without, band, moment) for moment in range(moments))


def _centres(count: int) -> np.ndarray:
    """The centres of `count` equal parts of 0..1."""
    return (np.arange(count) + 0.5) / count


def _fade(places: np.ndarray, tile: int, count: int) -> np.ndarray:
    """1 at the tile's centre and 0 at its neighbours'; all the tiles' fades add up to 1."""
    return np.interp(places, _centres(count), np.arange(count) == tile).astype(np.float32)


def _log_odds(probabilities: np.ndarray, chosen: int) -> np.ndarray:
    """These still move where the probability itself has rounded to 1."""
    sides = probabilities[..., chosen], np.delete(probabilities, chosen, axis=-1).sum(axis=-1)
    own, others = np.log(np.maximum(sides, SMALLEST_PROBABILITY))
    return own - others
