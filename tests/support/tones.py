"""A model whose right answers are known: it names the loudest of three tones. It needs no TensorFlow."""

import numpy as np
from scipy.special import softmax

from asc_keras.features.mel import band_centres
from asc_keras.features.settings import FeatureSettings
from asc_keras.inference.classifier import SceneClassifier
from asc_keras.models.card import ModelCard

RATE = 8000
SETTINGS = FeatureSettings(
    sample_rate=RATE, channels=1, fft_size=256, hop=160, bands=32
)  # 50 frames a second
HERTZ = {"low": 300, "middle": 1200, "high": 3000}


def tone_classifier(classes=tuple(HERTZ), *, window=100):
    bands = [np.abs(band_centres(SETTINGS) - hertz).argmin() for hertz in HERTZ.values()]

    def engine(windows):
        return softmax(2 * np.log(np.exp(windows[:, bands]).mean(axis=(2, 3))), axis=1)

    return SceneClassifier(ModelCard(tuple(classes), SETTINGS, 32, 1, window, window, system="tones"), engine)


def tones(*parts, rate=RATE):
    """`(name, seconds)` pairs in a row, over faint noise; the name "silence" gives zeros."""
    rng, pieces = np.random.default_rng(0), []
    for name, seconds in parts:
        times = np.arange(round(seconds * rate)) / rate
        sound = 0.3 * np.sin(2 * np.pi * HERTZ.get(name, 0) * times) + rng.normal(0, 0.01, len(times))
        pieces.append(sound * (name != "silence"))
    return np.concatenate(pieces)[None].astype(np.float32)
