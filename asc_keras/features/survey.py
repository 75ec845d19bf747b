"""Choosing a new store's settings and piece length from a sample of its clips."""

import statistics
from contextlib import closing
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from asc_keras.audio.decoding import decode_blocks
from asc_keras.data.delivery import known_format
from asc_keras.errors import AudioError, InputError
from asc_keras.features.pieces import MAX_PIECE_SECONDS, MIN_PIECE_FRAMES
from asc_keras.features.settings import FeatureSettings, settings_for_rate

_SAMPLE_SIZE = 21


@dataclass(frozen=True)
class AudioFormat:
    sample_rate: int
    channels: int
    seconds: float

    def settings(self, wanted: FeatureSettings | None) -> FeatureSettings:
        """`wanted` with what it leaves open filled in; None leaves everything open."""
        settings = wanted or settings_for_rate(self.sample_rate)
        return replace(settings, channels=settings.channels or min(self.channels, 2))

    def piece_frames(self, settings: FeatureSettings) -> int:
        return max(MIN_PIECE_FRAMES, settings.frames_in(min(self.seconds, MAX_PIECE_SECONDS)))


def sample_rows(count: int) -> np.ndarray:
    """All row numbers, in a fixed order whose beginning is a fair sample."""
    return np.random.RandomState(0).permutation(count)


def usual_format(clips: pd.DataFrame) -> AudioFormat:
    """The commonest sample rate and channel count, and the median length."""
    known = known_format(clips)
    if known:
        return AudioFormat(*known)
    formats: list[AudioFormat] = []
    for row in sample_rows(len(clips)):
        try:
            formats.append(_format_of(clips.iloc[row]))
        except AudioError as error:
            last_error = error
        if len(formats) == _SAMPLE_SIZE:
            break
    if not formats:
        raise InputError(f"None of the {len(clips)} clips could be read. {last_error}")
    return AudioFormat(
        max(statistics.multimode(one.sample_rate for one in formats)),
        max(statistics.multimode(one.channels for one in formats)),
        statistics.median_high(one.seconds for one in formats),
    )


def _format_of(clip: pd.Series) -> AudioFormat:
    start, end = (clip.get(column, np.nan) for column in ("start", "end"))
    stated = end - (0 if pd.isna(start) else start)
    samples = 0
    with closing(decode_blocks(clip["path"], name=clip["filename"])) as blocks:
        for block, sample_rate in blocks:
            samples += block.shape[1]
            if not pd.isna(stated) or samples >= MAX_PIECE_SECONDS * sample_rate:
                break
    return AudioFormat(sample_rate, len(block), samples / sample_rate if pd.isna(stated) else stated)
