"""Timelines and explanations, drawn over their spectrograms."""

import numpy as np
from matplotlib import colormaps
from matplotlib.axes import Axes
from matplotlib.cm import ScalarMappable
from matplotlib.colors import Normalize
from matplotlib.image import AxesImage

from asc_keras.features.settings import FeatureSettings
from asc_keras.inference.explanation import Explanation
from asc_keras.inference.timeline import SILENCE, Timeline
from asc_keras.reporting.canvas import COLOURS, axes_or_new, finish, line_style, literal
from asc_keras.reporting.signal_plots import WIDE, plot_log_mel

_SILENT = "#d9dde3"
_HATCHES = ("", "///", "...", "xxx")
_MOST_NAMED = 15
_LETTERS_AN_INCH = 15  # in the legend
_MOST_BOUNDARIES = 60  # more would hide the spectrogram


def plot_timeline(timeline: Timeline, *, ax: Axes | None = None) -> Axes:
    """The segments as a ribbon above the spectrogram, and their names above that."""
    ax = axes_or_new(ax, (7.5, 3.6))
    unit, time = _time_unit(timeline)
    picture = timeline.spectrogram
    faintest = np.min(picture, where=np.isfinite(picture), initial=0)
    _backdrop(ax, np.nan_to_num(picture, nan=faintest), timeline.settings, 0, timeline.seconds / unit)
    segments = timeline.segments
    spans = np.column_stack([segments["start"], segments["end"] - segments["start"]]) / unit
    is_silent = segments["probability"].isna().to_numpy()
    place, bars = ax.get_xaxis_transform(), []
    for number, label in enumerate(_scenes(timeline)):
        style = {"facecolor": line_style(number)["color"], "hatch": _HATCHES[number // len(COLOURS) % 4]}
        own = spans[(segments["label"] == label).to_numpy() & ~is_silent].tolist()
        bar = ax.broken_barh(own, (1.015, 0.08), transform=place, edgecolor="white", linewidth=0, **style)
        bar.set(clip_on=False, label=literal(label, longest=22))
        bars.append(bar)
    bars = bars[:_MOST_NAMED]
    if is_silent.any():
        bar = ax.broken_barh(spans[is_silent].tolist(), (0, 1.095), transform=place, facecolor=_SILENT)
        bar.set(clip_on=False, label=SILENCE)
        bars.append(bar)
    if len(spans) <= _MOST_BOUNDARIES:
        ax.vlines(spans[1:, 0], 0, 1, transform=place, color="white", linewidth=1)
    names = [str(bar.get_label()) for bar in bars]
    letters = _LETTERS_AN_INCH * ax.bbox.width / ax.figure.dpi
    columns = max(1, int(letters / (5 + max(map(len, names)))))
    ax.legend(
        bars,
        names,
        loc="lower left",
        bbox_to_anchor=(0, 1.1),
        ncols=columns,
        fontsize="small",
        frameon=False,
        columnspacing=1,
    )
    ax.set_xlabel(time)
    return ax


def plot_timeline_probabilities(timeline: Timeline, *, legend: bool = True, ax: Axes | None = None) -> Axes:
    """The probability over time of each scene that has a segment, in `plot_timeline`'s colours."""
    ax = axes_or_new(ax, WIDE)
    unit, time = _time_unit(timeline)
    times = timeline.steps[["start", "end"]].to_numpy().ravel() / unit
    probabilities = timeline.steps.iloc[:, -len(timeline.classes) :].to_numpy().repeat(2, axis=0)
    for number, label in enumerate(_scenes(timeline)[:_MOST_NAMED]):
        own = probabilities[:, timeline.classes.index(label)]
        ax.plot(times, own, label=literal(label), linewidth=1.4, **line_style(number))
    ax.set(xlim=(0, timeline.seconds / unit), ylim=(0, 1.03))
    return finish(ax, x=time, y="Probability", legend=legend and bool(ax.lines))


def plot_explanation(explanation: Explanation, *, ax: Axes | None = None) -> Axes:
    """Over a grey log-mel: red where the sound spoke for the label, blue where against it."""
    ax = axes_or_new(ax, WIDE)
    plane = explanation.stack.mean(axis=2)
    image = _backdrop(ax, plane, explanation.settings, explanation.start, explanation.end)
    image.set(cmap="Greys", alpha=0.75, clim=tuple(np.quantile(plane, (0.1, 0.99))))
    reach = float(np.abs(explanation.weights).max()) or 1.0
    scale = ScalarMappable(Normalize(-reach, reach), colormaps["RdBu_r"])
    colours = scale.to_rgba(explanation.weights)
    colours[..., 3] = 0.8 * np.abs(explanation.weights) / reach
    ax.imshow(colours, origin="lower", aspect="auto", extent=image.get_extent(), interpolation="bilinear")
    ax.figure.colorbar(scale, ax=ax, label="Against ← log-odds → For", pad=0.02)
    ax.set_title(f"Why {literal(explanation.label)} ({explanation.probability:.0%})", fontsize="medium")
    return ax


def _backdrop(ax: Axes, plane: np.ndarray, settings: FeatureSettings, start: float, end: float) -> AxesImage:
    """A log-mel between two times, without its colour bar."""
    image = plot_log_mel(plane, settings, ax=ax).images[-1]
    if image.colorbar:
        image.colorbar.remove()
    image.set_extent((start, end, *image.get_extent()[2:]))
    ax.set(xlim=(start, end), ylim=image.get_extent()[2:])  # fixed, or what is drawn above would widen them
    return image


def _scenes(timeline: Timeline) -> list[str]:
    """The scenes that are heard, the longest first."""
    heard = timeline.segments.dropna(subset="probability")
    lengths = (heard["end"] - heard["start"]).groupby(heard["label"]).sum()
    return list(lengths.sort_values(ascending=False, kind="stable").index)


def _time_unit(timeline: Timeline) -> tuple[int, str]:
    return (60, "Time (min)") if timeline.seconds > 300 else (1, "Time (s)")
