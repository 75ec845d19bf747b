"""Which scene is heard when, in a recording of any length."""

import itertools
import math
import os
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field, replace
from functools import partial
from operator import itemgetter
from typing import Any

import numpy as np
import pandas as pd

from asc_keras.audio.decoding import Block
from asc_keras.errors import InputError
from asc_keras.features.settings import FeatureSettings
from asc_keras.features.streams import FeatureStream
from asc_keras.files import PathLike, write_text
from asc_keras.inference.classifier import SceneClassifier, audio_blocks, probability_table
from asc_keras.inference.loading import load_classifier
from asc_keras.inference.timeline_audio import Overview, picture_settings, split_at_silence
from asc_keras.inference.timeline_smoothing import moving_mean, steady_labels
from asc_keras.parallel import ordered_results
from asc_keras.progress import progress_bar
from asc_keras.tables import write_csv

SILENCE = "silence"
SMOOTHING = 5.0  # seconds


@dataclass(frozen=True, eq=False, repr=False)
class Timeline:
    """`segments` and the finer `steps` both cover the recording without gaps.

    Each has `start` and `end` in seconds, `label`, its `probability`, and a probability for each class;
    in silence those are NaN. `spectrogram` is a `(bands, columns)` log-mel with `settings`, averaged
    down to at most 2,048 columns, and NaN in silence.
    """

    segments: pd.DataFrame
    steps: pd.DataFrame
    classes: tuple[str, ...]
    spectrogram: np.ndarray
    settings: FeatureSettings

    @property
    def seconds(self) -> float:
        return float(self.segments["end"].iloc[-1])

    def save_csv(self, path: PathLike, *, steps: bool = False) -> None:
        """Write the segments, or with `steps` every step."""
        write_csv(path, (self.steps if steps else self.segments).round(6))

    def save_audacity(self, path: PathLike) -> None:
        """Write a label track, for File > Import > Labels."""
        write_text(path, f"{self}\n")

    def __str__(self) -> str:
        """The lines of the label track: start, end and label, with tabs between."""
        rows = self.segments[["start", "end", "label"]].to_numpy()
        return "\n".join(f"{start:.6f}\t{end:.6f}\t{' '.join(label.split())}" for start, end, label in rows)

    def __repr__(self) -> str:
        return repr(self.segments.iloc[:, :4].round(2))


def timeline(
    model: PathLike | SceneClassifier,
    audio: Any,
    sample_rate: int | None = None,
    *,
    step: float | None = None,
    smoothing: float = SMOOTHING,
) -> Timeline:
    """The timeline of a file, or of a `(channels, samples)` waveform with its `sample_rate`.

    The model looks every `step` seconds; by default its windows overlap by at least half. A scene that
    interrupts another for less than `smoothing` seconds is absorbed; 0 keeps every change.
    """
    name = str(audio) if isinstance(audio, str | os.PathLike) else "The waveform"
    blocks = _with_progress(audio_blocks(audio, sample_rate))
    return timeline_of_blocks(load_classifier(model), blocks, name=name, step=step, smoothing=smoothing)


def timeline_of_blocks(
    classifier: SceneClassifier,
    blocks: Iterable[Block],
    *,
    name: str,
    step: float | None = None,
    smoothing: float = SMOOTHING,
) -> Timeline:
    if not 0 <= smoothing < math.inf:
        raise InputError(f"Expected a smoothing of 0 seconds or more, received {smoothing}.")
    walk = _Walk(_stepping(classifier, step), name)
    for stretch, probabilities in ordered_results(walk.jobs(blocks)):
        stretch.probabilities.append(probabilities)
    classes = classifier.classes
    steps, segments = [], []
    for stretch in walk.stretches:
        for fine, whole in _segments(stretch, classes, smoothing):
            steps += fine
            segments.append(whole)
    frames = classifier.settings.frames_in(walk.stretches[-1].end)
    return Timeline(
        _table(segments, classes),
        _table(steps, classes),
        tuple(classes),
        walk.overview.picture(frames),
        picture_settings(classifier.settings),
    )


def _stepping(classifier: SceneClassifier, step: float | None) -> SceneClassifier:
    card, rate = classifier.card, classifier.settings.frames_per_second
    if step is not None and not 0 < step <= card.window / rate:
        raise InputError(
            f"Expected a step above 0 and within the model's window of {card.window / rate:.2f} s, "
            f"received {step}."
        )
    hop = min(card.hop, card.window // 2) if step is None else round(step * rate)
    return SceneClassifier(replace(card, hop=max(1, hop)), classifier.engine)


def _with_progress(blocks: Iterable[Block]) -> Iterator[Block]:
    seconds = 0.0
    with progress_bar("Listening", unit=" s of audio") as bar:
        for waveform, rate in blocks:
            yield waveform, rate
            counted, seconds = int(seconds), seconds + waveform.shape[1] / rate
            bar.update(int(seconds) - counted)


@dataclass
class _Stretch:
    """Silence, or the sound between two silences with the centres and probabilities of its windows."""

    start: float
    end: float
    centres: list[float] = field(default_factory=list)
    probabilities: list[np.ndarray] = field(default_factory=list)


class _Walk:
    """Cuts a recording into stretches, so that no window reaches into silence, which no model has heard."""

    def __init__(self, classifier: SceneClassifier, name: str) -> None:
        self._classifier, self._settings, self._name = classifier, classifier.settings, name
        self.stretches: list[_Stretch] = []
        self.overview = Overview(self._settings)
        self._samples = 0

    def jobs(self, blocks: Iterable[Block]) -> Iterator[Callable[[], tuple[_Stretch, np.ndarray]]]:
        """A job for each batch of windows; the model runs beside the decoding."""
        window, rate = self._classifier.card.window, self._settings.frames_per_second
        for is_silent, marked in itertools.groupby(split_at_silence(blocks), itemgetter(0)):
            start = self.stretches[-1].end if self.stretches else 0.0
            self.stretches.append(stretch := _Stretch(start, start))
            if is_silent:
                for _, block in marked:
                    self._advance(block)
                continue
            parts = self._features(map(itemgetter(1), marked), round(start * rate))
            for firsts, windows in self._classifier.window_batches(parts):
                stretch.centres += (start + (firsts + (window - 1) / 2) / rate).tolist()
                yield partial(self._predict, stretch, windows)

    def _predict(self, stretch: _Stretch, windows: np.ndarray) -> tuple[_Stretch, np.ndarray]:
        return stretch, self._classifier.engine(windows)

    def _advance(self, block: Block) -> None:
        self._samples += block[0].shape[1]
        self.stretches[-1].end = self._samples / block[1]

    def _features(self, blocks: Iterable[Block], frame: int) -> Iterator[np.ndarray]:
        """The model's features. On the way, their log-mel goes into the overview."""
        kinds = dict.fromkeys([self._settings, picture_settings(self._settings)])
        streams = [FeatureStream(settings, name=self._name) for settings in kinds]
        for block in itertools.chain(blocks, [None]):
            if block:
                self._advance(block)
            parts = [stream.push(*block) if block else stream.finish() for stream in streams]
            self.overview.add(parts[-1], frame)
            frame += parts[-1].shape[1]
            yield parts[0]


# Start, end, label, its probability, and every class's.
_Row = tuple[float, float, str, float, np.ndarray]


def _segments(stretch: _Stretch, classes: list[str], smoothing: float) -> Iterator[tuple[list[_Row], _Row]]:
    """Each segment's steps, and the segment. A window speaks for the time nearest to its centre."""
    if not stretch.centres:
        silence = (stretch.start, stretch.end, SILENCE, np.nan, np.full(len(classes), np.nan))
        yield [silence], silence
        return
    centres, probabilities = np.array(stretch.centres), np.concatenate(stretch.probabilities)
    edges = np.concatenate([[stretch.start], (centres[:-1] + centres[1:]) / 2, [stretch.end]])
    seconds = np.diff(edges)
    labels = steady_labels(probabilities, seconds, smoothing)
    for members in np.split(np.arange(len(labels)), np.flatnonzero(np.diff(labels)) + 1):
        label = labels[members[0]]
        smooth = moving_mean(probabilities[members], centres[members], smoothing)
        mean = np.average(probabilities[members], axis=0, weights=seconds[members])
        steps = [
            (edges[step], edges[step + 1], classes[label], row[label], row)
            for step, row in zip(members, smooth, strict=True)
        ]
        yield steps, (steps[0][0], steps[-1][1], classes[label], mean[label], mean)


def _table(rows: list[_Row], classes: list[str]) -> pd.DataFrame:
    *leading, probabilities = map(list, zip(*rows, strict=True))
    names = ("start", "end", "label", "probability")
    return probability_table(dict(zip(names, leading, strict=True)), probabilities, classes)
