"""Plots of a signal and its features. Waveforms are (channels, samples), stacks (bands, frames, channels)."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import scipy.fft
from matplotlib.axes import Axes
from matplotlib.colors import Normalize, PowerNorm
from numpy.typing import ArrayLike

from asc_keras.audio.waveforms import as_waveform
from asc_keras.errors import InputError
from asc_keras.features.deltas import deltas
from asc_keras.features.mel import band_centres, mel_filters
from asc_keras.features.settings import FeatureSettings, settings_for_rate
from asc_keras.features.spectrum import Framer, power_spectrum
from asc_keras.reporting.canvas import COLOURS, axes_or_new, finish, line_style, literal

WIDE = (7.5, 2.8)
_MOST_COLUMNS = 4_000  # more than any screen shows
_DECIBEL_RANGE = 80
_LOG_MEL = "Log-mel energy (ln)"


def plot_waveform(waveform: ArrayLike, sample_rate: int, *, ax: Axes | None = None) -> Axes:
    """Amplitude over time, a colour a channel. A long waveform is drawn as its envelope."""
    channels = as_waveform(waveform)
    ax = axes_or_new(ax, WIDE)
    step = -(-channels.shape[1] // _MOST_COLUMNS)
    starts = np.arange(0, channels.shape[1], step)
    for number, samples in enumerate(channels):
        name = ("left", "right")[number] if len(channels) == 2 else f"channel {number}"
        extremes = np.column_stack(
            [np.minimum.reduceat(samples, starts), np.maximum.reduceat(samples, starts)]
        )
        style: dict[str, Any] = line_style(5 * number) | {
            "linestyle": "-",
            "alpha": 0.7 if number else 1,
            "linewidth": 0.8,
        }
        ax.plot(starts.repeat(2) / sample_rate, extremes.ravel(), label=name, **style)
    ax.set_xlim(0, channels.shape[1] / sample_rate)
    return finish(ax, x="Time (s)", y="Amplitude (full scale is 1)", legend=1 < len(channels) <= 8)


def plot_spectrogram(
    waveform: ArrayLike,
    sample_rate: int,
    *,
    settings: FeatureSettings | None = None,
    channel: int = 0,
    ax: Axes | None = None,
) -> Axes:
    """The short-time power spectrum on a linear frequency axis, in decibels below its peak."""
    settings = replace(settings or settings_for_rate(sample_rate), sample_rate=sample_rate)
    samples = _channel(as_waveform(waveform).T, channel)
    frames = Framer(settings).push(samples[None], last=True)[0]
    blocks = np.array_split(frames, min(len(frames), _MOST_COLUMNS))
    power = np.stack([power_spectrum(block, settings).mean(axis=0) for block in blocks], axis=1)
    decibels = 10 * np.log10(np.maximum(power / max(power.max(), 1e-20), 10 ** (-_DECIBEL_RANGE / 10)))
    ax = axes_or_new(ax, WIDE)
    extent = (0, len(samples) / sample_rate, 0, sample_rate / 2000)
    _show(ax, decibels, extent, "Power (dB below the peak)", Normalize(-_DECIBEL_RANGE, 0))
    return finish(ax, x="Time (s)", y="Frequency (kHz)")


def plot_mel_filters(settings: FeatureSettings | None = None, *, ax: Axes | None = None) -> Axes:
    """The triangles that gather FFT bins into mel bands; few bands show them best."""
    settings = settings or FeatureSettings()
    ax = axes_or_new(ax, WIDE)
    kilohertz = np.fft.rfftfreq(settings.fft_size, 1000 / settings.sample_rate)
    for number, weights in enumerate(mel_filters(settings).toarray()):
        ax.plot(kilohertz, weights, color=COLOURS[number % 2], linewidth=0.8)
    ax.margins(x=0)
    return finish(ax, x="Frequency (kHz)", y="Weight")


def plot_mel(
    stack: ArrayLike, settings: FeatureSettings | None = None, *, channel: int = 0, ax: Axes | None = None
) -> Axes:
    """The mel energies of a log-mel stack before their logarithm. The colours follow their fifth root."""
    return _show_bands(ax, np.exp(_plane(stack, channel)), settings, "Mel energy", PowerNorm(0.2, vmin=0))


def plot_log_mel(
    stack: ArrayLike, settings: FeatureSettings | None = None, *, channel: int = 0, ax: Axes | None = None
) -> Axes:
    """With the stack's `settings` the axes are in seconds and hertz; without, in frames and bands."""
    plane = _plane(stack, channel)
    return _show_bands(ax, plane, settings, _LOG_MEL, _log_range([plane]))


def plot_deltas(
    stack: ArrayLike,
    settings: FeatureSettings | None = None,
    *,
    order: int = 1,
    channel: int = 0,
    ax: Axes | None = None,
) -> Axes:
    """The deltas of a log-mel stack, or with `order=2` its delta-deltas."""
    if order not in (1, 2):
        raise InputError(f"Expected an order of 1 (deltas) or 2 (delta-deltas), received {order}.")
    change = deltas(_plane(stack, channel))
    change = deltas(change) if order == 2 else change
    label = "Delta (ln / frame)" if order == 1 else "Delta-delta (ln / frame²)"
    return _show_bands(ax, change, settings, label, _around_zero(change), colours="RdBu_r")


def plot_mfcc(
    stack: ArrayLike,
    settings: FeatureSettings | None = None,
    *,
    coefficients: int = 20,
    channel: int = 0,
    ax: Axes | None = None,
) -> Axes:
    """The cepstral coefficients of a log-mel stack. The first, the level, lies outside the colour range."""
    cepstrum = scipy.fft.dct(_plane(stack, channel), axis=0, norm="ortho")[:coefficients]
    ax = axes_or_new(ax, WIDE)
    length, time = _time_axis(cepstrum, settings)
    norm = _around_zero(cepstrum[1:] if len(cepstrum) > 1 else cepstrum)
    _show(ax, cepstrum, (0, length, -0.5, len(cepstrum) - 0.5), "MFCC value", norm, colours="RdBu_r")
    ax.locator_params(axis="y", integer=True)
    return finish(ax, x=time, y="Coefficient")


def plot_before_after(
    before: ArrayLike,
    after: ArrayLike,
    settings: FeatureSettings | None = None,
    *,
    titles: tuple[str, str] = ("Before", "After"),
    channel: int = 0,
    ax: Sequence[Axes] | None = None,
) -> Sequence[Axes]:
    """Two log-mel stacks on one colour scale and one time scale. `ax` is a pair of axes."""
    planes = [_plane(stack, channel) for stack in (before, after)]
    if ax is None:
        whole = axes_or_new(None, (10, 3))
        ax = list(whole.figure.subplots(1, 2))
        whole.remove()
    norm, length = _log_range(planes), max(_time_axis(plane, settings)[0] for plane in planes)
    for side, plane, title, label in zip(ax, planes, titles, (None, _LOG_MEL), strict=True):
        _show_bands(side, plane, settings, label, norm).set(
            title=literal(title, longest=60), xlim=(0, length)
        )
    return ax


def plot_beta(
    alphas: Sequence[float | tuple[float, float]] = (0.1, 0.4, 1, 4), *, ax: Axes | None = None
) -> Axes:
    """Densities of mixup's weight: Beta(a, a) for a number, Beta(a, b) for a pair."""
    from scipy import stats

    shapes = [np.broadcast_to(alpha, 2) for alpha in alphas]
    if not shapes or np.min(shapes) <= 0:
        raise InputError(f"A Beta density needs parameters above 0; received {alphas}.")
    ax, weights = axes_or_new(ax), np.linspace(0.002, 0.998, 499)
    densities = np.array([stats.beta.pdf(weights, a, b) for a, b in shapes])
    for number, (a, b) in enumerate(shapes):
        ax.plot(weights, densities[number], label=f"Beta({a:g}, {b:g})", **line_style(number))
    ax.set(xlim=(0, 1), ylim=(0, max(4, 1.15 * densities[:, 25:-25].max())))  # the ends may be infinite
    return finish(ax, x="Mixing weight λ", y="Probability density", legend=True)


def _channel(values: np.ndarray, channel: int) -> np.ndarray:
    if not 0 <= channel < values.shape[-1]:
        raise InputError(f"Expected a channel from 0 to {values.shape[-1] - 1}, received {channel}.")
    return values[..., channel]


def _plane(stack: ArrayLike, channel: int) -> np.ndarray:
    values = np.asarray(stack)
    if values.ndim not in (2, 3) or not values.size:
        raise InputError(f"Expected a stack shaped (bands, frames, channels), received shape {values.shape}.")
    return _channel(np.atleast_3d(values), channel).astype(np.float32)


def _log_range(planes: Sequence[np.ndarray]) -> Normalize:
    """The faintest hundredth, often empty bands at the floor, does not stretch the scale."""
    return Normalize(min(np.quantile(plane, 0.01) for plane in planes), max(plane.max() for plane in planes))


def _around_zero(values: np.ndarray) -> Normalize:
    reach = float(np.quantile(np.abs(values), 0.99)) or 1.0
    return Normalize(-reach, reach)


def _time_axis(plane: np.ndarray, settings: FeatureSettings | None) -> tuple[float, str]:
    return (
        (plane.shape[1] / settings.frames_per_second, "Time (s)") if settings else (plane.shape[1], "Frame")
    )


def _show_bands(
    ax: Axes | None,
    plane: np.ndarray,
    settings: FeatureSettings | None,
    label: str | None,
    norm: Normalize,
    *,
    colours: str = "magma",
) -> Axes:
    if settings and settings.bands != len(plane):
        raise InputError(f"The settings have {settings.bands} bands, but the stack has {len(plane)}.")
    ax = axes_or_new(ax, WIDE)
    length, time = _time_axis(plane, settings)
    _show(ax, plane, (0, length, -0.5, len(plane) - 0.5), label, norm, colours=colours)
    if settings is None:
        return finish(ax, x=time, y="Mel band")
    centres = band_centres(settings)
    marks = [hertz for hertz in 500 * 2 ** np.arange(10) if centres[0] <= hertz <= centres[-1]]
    ax.set_yticks(
        np.interp(marks, centres, np.arange(len(centres))), [f"{hertz / 1000:g}" for hertz in marks]
    )
    return finish(ax, x=time, y="Frequency (kHz, mel scale)")


def _show(
    ax: Axes,
    values: np.ndarray,
    extent: tuple[float, float, float, float],
    label: str | None,
    norm: Normalize,
    *,
    colours: str = "magma",
) -> None:
    if values.shape[1] > _MOST_COLUMNS:
        values = np.stack(
            [part.mean(axis=1) for part in np.array_split(values, _MOST_COLUMNS, axis=1)], axis=1
        )
    image = ax.imshow(values, origin="lower", aspect="auto", extent=extent, cmap=colours, norm=norm)
    if label:
        bar = ax.figure.colorbar(image, ax=ax, label=label, pad=0.02)
        if isinstance(norm, PowerNorm):  # evenly spaced values would crowd at the top
            marks = list(norm.inverse(np.linspace(0, 1, 5)))
            bar.set_ticks(marks, labels=[f"{mark:.2g}" for mark in marks])
