"""Mel filters, equal to librosa's; importing those would cost more than most jobs take."""

from functools import lru_cache

import numpy as np
from scipy import sparse

from asc_keras.features.settings import FeatureSettings

# Slaney's scale is linear up to 1 kHz, which is mel 15, and logarithmic above.
_KNEE_HERTZ, _KNEE_MEL, _LOG_STEP = 1000.0, 15.0, np.log(6.4) / 27


def band_centres(settings: FeatureSettings) -> np.ndarray:
    """Each band's centre in hertz."""
    return _band_edges(settings)[1:-1]


@lru_cache(maxsize=16)
def mel_filters(settings: FeatureSettings) -> sparse.csr_array:
    """Triangular filters, `(bands, FFT bins)`."""
    edges = _band_edges(settings)[:, None]
    low, centre, high = edges[:-2], edges[1:-1], edges[2:]
    bins = np.fft.rfftfreq(settings.fft_size, 1 / settings.sample_rate)
    filters = np.maximum(0, np.minimum((bins - low) / (centre - low), (high - bins) / (high - centre)))
    if settings.normalise:
        filters *= 2 / (high - low)
    return sparse.csr_array(filters.astype(np.float32))


def _band_edges(settings: FeatureSettings) -> np.ndarray:
    nyquist, shares = settings.sample_rate / 2, np.linspace(0, 1, settings.bands + 2)
    if settings.mel_scale == "htk":
        return 700 * ((1 + nyquist / 700) ** shares - 1)
    ratio = nyquist / _KNEE_HERTZ
    mels = shares * (_KNEE_MEL + np.log(ratio) / _LOG_STEP if ratio > 1 else _KNEE_MEL * ratio)
    return _KNEE_HERTZ * np.where(mels > _KNEE_MEL, np.exp(_LOG_STEP * (mels - _KNEE_MEL)), mels / _KNEE_MEL)
