"""Pictures and sounds as data addresses: they travel inside the page, so no file is served for them."""

import base64
import io

import av
import numpy as np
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
    layout, file = ("mono", "stereo")[len(samples) - 1], io.BytesIO()
    frame = av.AudioFrame.from_ndarray(np.ascontiguousarray(samples), format="fltp", layout=layout)
    frame.sample_rate = _PLAYED_RATE
    with av.open(file, "w", format="mp3") as container:
        stream = container.add_stream("mp3", _PLAYED_RATE, {"compression_level": "7"}, layout=layout)
        container.mux([*stream.encode(frame), *stream.encode(None)])
    return _address("audio/mpeg", file.getvalue())


def _address(media_type: str, contents: bytes) -> str:
    return f"data:{media_type};base64,{base64.b64encode(contents).decode()}"
