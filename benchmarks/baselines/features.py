"""Log-mel stacks with deltas for a folder of recordings, pickled: python features.py FOLDER OUT."""

import pickle
import sys
from pathlib import Path

import librosa
import numpy as np


def stack_of(path: Path) -> np.ndarray:
    waveform, rate = librosa.load(path, sr=None, mono=False)
    power = librosa.feature.melspectrogram(y=waveform, sr=rate, hop_length=1024, window="hamming")
    static = np.log(power + 1e-8)
    parts = [static, librosa.feature.delta(static), librosa.feature.delta(static, order=2)]
    return np.concatenate(parts).transpose(1, 2, 0)


if __name__ == "__main__":
    paths = sorted(Path(sys.argv[1]).rglob("*.wav"))
    with Path(sys.argv[2]).open("wb") as file:
        pickle.dump(
            (np.stack([stack_of(path) for path in paths]), [path.parent.name for path in paths]), file
        )
