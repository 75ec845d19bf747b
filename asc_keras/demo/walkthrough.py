"""The demo's parts as HTML. The live page and the static one are both put together from these."""

import itertools
from collections.abc import Iterable
from functools import cache
from typing import Any

import jinja2
import numpy as np
from markupsafe import Markup

from asc_keras import __version__
from asc_keras.audio.deformations import mix_waveforms
from asc_keras.audio.waveforms import with_channels
from asc_keras.demo.material import HEARD_MINUTES, UPLOAD_MEGABYTES, Sound, open_examples, open_models
from asc_keras.demo.media import picture_address, sound_address
from asc_keras.features.logmel import log_mel
from asc_keras.features.streams import feature_blocks
from asc_keras.files import PathLike
from asc_keras.inference.classifier import SceneClassifier
from asc_keras.inference.explanation import EXPLAINED_SECONDS, explain
from asc_keras.inference.timeline import Timeline, timeline_of_blocks
from asc_keras.inference.timeline_audio import picture_settings, split_at_silence
from asc_keras.reporting import signal_plots, timeline_plots
from asc_keras.reporting.canvas import new_axes

TITLE = "Where was this recorded?"
ALPHA = 0.4  # the thesis's
FIRST_WEIGHT = 0.7
_PLOT = (4.6, 2.9)
_SHOWN_CLASSES = 5
_SHOWN_SEGMENTS = 200
_JOINED_EXAMPLES, _PAUSE_SECONDS = 4, 3


class Walkthrough:
    """Every model predicts; the first one also gives the features, timelines and explanations."""

    def __init__(self, models: Any, examples: PathLike | Iterable[PathLike]) -> None:
        self.models = open_models(models)
        self._name, self._first = next(iter(self.models.items()))
        self._settings = picture_settings(self._first.settings)
        self._rate = max(model.settings.sample_rate for model in self.models.values())
        self.examples = open_examples(examples, self._rate)
        self._is_simulated = not examples

    def text(self, part: str) -> Markup:
        """The words of one section."""
        values = {"title": TITLE, "megabytes": UPLOAD_MEGABYTES, "minutes": HEARD_MINUTES}
        values |= {"simulated": self._is_simulated, "version": __version__}
        return getattr(templates().get_template("text.html").make_module(values), part)()

    def example(self, number: int) -> Markup:
        sound = self.examples[number]
        return (
            _player(sound)
            + self._features(sound)
            + self.text("models")
            + self.answer(sound)
            + self._why(sound)
        )

    def answer(self, sound: Sound) -> Markup:
        """What each model says of a sound: as `predict` does, but leaving out digital silence."""
        cards = [(name, _leading_classes(model, sound)) for name, model in self.models.items()]
        return _part("answers", name=sound.name, cards=cards)

    def details(self, sound: Sound) -> Markup:
        """The timeline of a sound, and the features and explanation of its most telling segment."""
        found = timeline_of_blocks(self._first, sound.blocks(), name=sound.name)
        heard, shown = found.segments.dropna(subset="probability"), self._timeline(found)
        if heard.empty:
            return shown
        segment = heard.loc[((heard["end"] - heard["start"]) * heard["probability"]).idxmax()]
        start, seconds = segment["start"], min(segment["end"] - segment["start"], EXPLAINED_SECONDS)
        return shown + self._features(sound, start) + self._why(sound, start, seconds)

    def mixture(self, first: int, second: int, weight: float) -> Markup:
        one, other = self.examples[first], self.examples[second]
        name = f"{weight:.2f} × {one.name} + {1 - weight:.2f} × {other.name}"
        mixed = Sound(name, mix_waveforms(one.audio, other.audio, weight=weight), self._rate)
        stack = log_mel(mixed.audio, self._rate, self._settings)
        picture = picture_address(signal_plots.plot_log_mel(stack, self._settings, ax=new_axes(_PLOT)))
        return _part("mixture", player=_player(mixed), picture=picture, answers=self.answer(mixed))

    def journey(self) -> Markup:
        """The timeline of the examples in a row, with a pause after the first."""
        waveforms = [sound.audio for sound in self.examples[:_JOINED_EXAMPLES]]
        waveforms.insert(1, np.zeros((1, _PAUSE_SECONDS * self._rate), np.float32))
        channels = max(map(len, waveforms))
        joined = np.concatenate([with_channels(one, channels) for one in waveforms], axis=1)
        sound = Sound("The examples in a row", joined, self._rate)
        return _player(sound) + self._timeline(
            timeline_of_blocks(self._first, sound.blocks(), name=sound.name)
        )

    def _features(self, sound: Sound, start: float = 0) -> Markup:
        waveform, rate = sound.clip(start)
        stack = log_mel(waveform, rate, self._settings)
        plots = [
            signal_plots.plot_waveform(waveform, rate, ax=new_axes(_PLOT)),
            signal_plots.plot_log_mel(stack, self._settings, ax=new_axes(_PLOT)),
            signal_plots.plot_deltas(stack, self._settings, ax=new_axes(_PLOT)),
            signal_plots.plot_deltas(stack, self._settings, order=2, ax=new_axes(_PLOT)),
        ]
        is_excerpt = sound not in self.examples
        span = (start, start + waveform.shape[1] / rate) if is_excerpt else None
        return _part("features", pictures=list(map(picture_address, plots)), span=span)

    def _why(self, sound: Sound, start: float = 0, seconds: float = EXPLAINED_SECONDS) -> Markup:
        if all(is_silent for is_silent, _ in split_at_silence(sound.blocks(start, seconds))):
            return Markup()
        found = explain(self._first, sound.audio, sound.sample_rate, start=start, seconds=seconds)
        picture = picture_address(timeline_plots.plot_explanation(found, ax=new_axes((5.2, 3.2))))
        return _part("why", model=self._name, picture=picture, finding=repr(found))

    def _timeline(self, found: Timeline) -> Markup:
        whole = new_axes((6.2, 4.2))
        upper, lower = whole.figure.subplots(2, sharex=True, height_ratios=(2.2, 1))
        whole.remove()
        timeline_plots.plot_timeline(found, ax=upper).set_xlabel("")
        timeline_plots.plot_timeline_probabilities(found, legend=False, ax=lower)
        return _part(
            "timeline",
            model=self._name,
            picture=picture_address(upper),
            rows=found.segments.iloc[:_SHOWN_SEGMENTS, :4].to_numpy().tolist(),
            total=len(found.segments),
            cut_at=HEARD_MINUTES if found.seconds >= 60 * HEARD_MINUTES else None,
        )


def problem(message: str) -> Markup:
    return _part("problem", message=message)


def styles() -> str:
    return templates().get_template("demo.css").render()


@cache
def templates() -> jinja2.Environment:
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("asc_keras.demo"), autoescape=True, undefined=jinja2.StrictUndefined
    )
    environment.filters["clock"] = lambda seconds: "{:.0f}:{:04.1f}".format(*divmod(round(seconds, 1), 60))
    return environment


def _part(macro: str, /, **values: Any) -> Markup:
    return getattr(templates().get_template("parts.html").module, macro)(**values)


def _player(sound: Sound) -> Markup:
    assert sound.sample_rate is not None
    return _part("player", name=sound.name, address=sound_address(sound.audio, sound.sample_rate))


def _leading_classes(model: SceneClassifier, sound: Sound) -> list[tuple[str, float]]:
    """The likeliest classes; none for digital silence."""
    blocks = (block for is_silent, block in split_at_silence(sound.blocks()) if not is_silent)
    if (first := next(blocks, None)) is None:
        return []
    probabilities = model.pool(
        feature_blocks(itertools.chain([first], blocks), model.settings, name=sound.name)
    )
    return [(model.classes[at], probabilities[at]) for at in np.argsort(-probabilities)[:_SHOWN_CLASSES]]
