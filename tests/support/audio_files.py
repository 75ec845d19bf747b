"""Small audio files, and the command line in a process of its own."""

import os
import subprocess
import sys

import av
import numpy as np


def noise(seconds=1.0, *, channels=1, rate=16_000, seed=0, level=0.1):
    return level * np.random.default_rng(seed).standard_normal((channels, round(seconds * rate)), np.float32)


def encode(path, waveform, rate, codec, **metadata):
    layout = {1: "mono", 2: "stereo"}[len(waveform)]
    with av.open(str(path), "w") as container:
        container.metadata.update(metadata)
        stream = container.add_stream(codec, rate=rate, layout=layout)
        frame = av.AudioFrame.from_ndarray(np.ascontiguousarray(waveform, np.float32), "fltp", layout)
        frame.sample_rate, frame.pts = rate, 0
        container.mux([*stream.encode(frame), *stream.encode(None)])
    return path


def python(*arguments, cwd=None, **environment):
    command = [sys.executable, *map(str, arguments)]
    return subprocess.run(command, capture_output=True, text=True, cwd=cwd, env={**os.environ, **environment})
