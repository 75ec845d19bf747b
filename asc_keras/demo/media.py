"""Pictures and sounds as data addresses: they travel inside the page, so no file is served for them."""

import base64
import io

import numpy as np
import soundfile
from matplotlib.axes import Axes

from asc_keras.audio.waveforms import convert
from asc_keras.reporting.canvas import image_bytes

_PLAYED_RATE = 44_100
_PLAYED_PEAK = 0.5


def picture_address(ax: Axes) -> str:
    return _address("image/webp", image_bytes(ax, "webp"))


def sound_address(waveform: np.ndarray, sample_rate: int) -> str:
    """An MP3 at a comfortable level; scenes are often recorded too faintly for a laptop's speakers."""
    samples = convert(waveform, sample_rate, to_rate=_PLAYED_RATE, channels=min(2, len(waveform)))
    samples = samples * np.float32(_PLAYED_PEAK / np.abs(samples).max(initial=0.005))
    file = io.BytesIO()
    # Not PyAV, whose MP3 encoder overflows on a few seconds of stereo in 19.2.
    soundfile.write(file, samples.T, _PLAYED_RATE, format="MP3")
    return _address("audio/mpeg", file.getvalue())


def _address(media_type: str, contents: bytes) -> str:
    return f"data:{media_type};base64,{base64.b64encode(contents).decode()}"
