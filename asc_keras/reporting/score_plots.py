"""Plots of a data set's balance, a training's history and a model's scores."""

from collections.abc import Mapping, Sequence

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection
from matplotlib.ticker import MaxNLocator

from asc_keras.data.balance import class_counts
from asc_keras.errors import InputError
from asc_keras.evaluation.predictions import label_codes, probabilities
from asc_keras.evaluation.probability_scores import CALIBRATION_BINS, area_under, roc_curves
from asc_keras.evaluation.scores import Scores
from asc_keras.reporting.canvas import (
    COLOURS,
    GREY,
    SIZE,
    axes_or_new,
    finish,
    line_style,
    literal,
    literals,
)

MOST_NAMED_CLASSES = 60
SQUARE = (SIZE[0], 4.6)
CURVES = {
    "loss": {"loss": "training", "val_loss": "validation"},
    "accuracy": {"accuracy": "training", "val_accuracy": "validation"},
    "test_macro_f1": {"test_macro_f1": "test"},
    "learning_rate": {"learning_rate": "learning rate"},
    "mixup_alpha": {"mixup_alpha": "mixup alpha"},
}
_AXIS_NAMES = {"loss": "Loss (nats)", "accuracy": "Accuracy (0 to 1)", "test_macro_f1": "Macro F1 (0 to 1)"}


def bars_size(rows: int) -> tuple[float, float]:
    return (SIZE[0], 1.3 + 0.19 * rows) if rows <= MOST_NAMED_CLASSES else SIZE


def confusion_size(classes: int) -> tuple[float, float]:
    side = max(SIZE[0], 2.2 + 0.2 * classes) if classes <= MOST_NAMED_CLASSES else 7
    return side + 0.6, side


def plot_class_balance(counts: pd.DataFrame | pd.Series, *, ax: Axes | None = None) -> Axes:
    """Stacked bars of clips. `counts` has a row a class and a column a part, or is a table of clips."""
    if isinstance(counts, pd.DataFrame) and "scene_label" in counts:
        counts = class_counts(counts)
    table = counts.to_frame("clips") if isinstance(counts, pd.Series) else counts.fillna(0)
    if table.shape[1] > 1:
        table = table.drop(columns="clips", errors="ignore")  # the sum of the parts
    ax = axes_or_new(ax, bars_size(len(table)))
    named = len(table) <= MOST_NAMED_CLASSES
    if not named:
        table = table.iloc[np.argsort(-table.sum(axis=1).to_numpy())]
    start, parts = np.zeros(len(table)), []
    for number, clips in enumerate(table.to_numpy(float).T):
        colour = COLOURS[number % len(COLOURS)]
        parts.append(
            ax.barh(range(len(table)), clips, left=start, color=colour)
            if named
            else ax.stairs(start + clips, baseline=start, fill=True, color=colour)
        )
        start = start + clips
    if len(parts) > 1:
        names = literals(table.columns)
        ax.legend(parts, names, ncols=3, loc="lower right", bbox_to_anchor=(1, 1), frameon=False, fontsize=9)
    if not named:
        return finish(ax, x="Classes, largest first", y="Clips")
    ax.set_yticks(range(len(table)), literals(table.index), fontsize=9)
    ax.set(ylim=(len(table) - 0.4, -0.6), xlim=(0, 1.03 * max(start.max(), 1)))
    ax.xaxis.set_major_locator(MaxNLocator(5, integer=True))
    return finish(ax, x="Clips", y="Class")


def curves_of(history: pd.DataFrame, measure: str) -> dict[str, str]:
    """The columns of `history` that show `measure`, and their names in a legend."""
    columns = CURVES.get(measure, {measure: measure})
    return {column: name for column, name in columns.items() if column in history and history[column].count()}


def plot_history(history: pd.DataFrame, measure: str = "loss", *, ax: Axes | None = None) -> Axes:
    """Learning curves of one column of a run's history and of its validation twin; a line a fold."""
    curves = curves_of(history, measure)
    if not curves:
        raise InputError(f"The history has no values of {measure!r}; its columns are {list(history)}.")
    ax = axes_or_new(ax)
    folds = [rows for _, rows in history.groupby("fold", dropna=False)] if "fold" in history else [history]
    for colour, (column, name) in zip(COLOURS, curves.items(), strict=False):
        for number, rows in enumerate(fold for fold in folds if fold[column].count()):
            known = rows[rows[column].notna()]
            marker = "." if len(known) < 30 else None
            ax.plot(
                known["epoch"], known[column], color=colour, marker=marker, label=None if number else name
            )
    ax.xaxis.set_major_locator(MaxNLocator(6, integer=True, min_n_ticks=1))
    return finish(ax, x="Epoch", y=_axis_name(measure), legend=measure in _AXIS_NAMES)


def plot_histories(
    histories: Mapping[str, pd.DataFrame], measure: str = "test_macro_f1", *, ax: Axes | None = None
) -> Axes:
    """One column of several systems' histories. Rows of one epoch (folds, seeds) are averaged."""
    ax = axes_or_new(ax)
    for number, (name, history) in enumerate(histories.items()):
        curve = history.groupby("epoch")[measure].mean().dropna()
        ax.plot(curve, label=literal(name), marker="." if len(curve) < 30 else None, **line_style(number))
    ax.xaxis.set_major_locator(MaxNLocator(6, integer=True, min_n_ticks=1))
    return finish(ax, x="Epoch", y=_axis_name(measure), legend=True)


def _axis_name(measure: str) -> str:
    return _AXIS_NAMES.get(measure, literal(measure.replace("_", " ").capitalize()))


def plot_confusion(scores: Scores | pd.DataFrame, *, ax: Axes | None = None) -> Axes:
    """Numbers are clips; the shade is their share of the true class."""
    confusion = scores.confusion if isinstance(scores, Scores) else scores
    clips, size = confusion.to_numpy(), len(confusion)
    shares = clips / np.maximum(clips.sum(axis=1, keepdims=True), 1)
    ax = axes_or_new(ax, confusion_size(size))
    image = ax.imshow(shares, cmap="Blues", vmin=0, vmax=1, aspect="auto")
    ax.figure.colorbar(image, ax=ax, aspect=35, pad=0.02, label="Share of the true class")
    if size > MOST_NAMED_CLASSES:
        return finish(ax, x="Predicted class (number)", y="True class (number)")
    ax.set_xticks(range(size), literals(confusion.columns), rotation=50, ha="right", rotation_mode="anchor")
    ax.set_yticks(range(size), literals(confusion.index))
    ax.tick_params(labelsize=9)
    font = min(9, 18 / len(f"{clips.max():.0f}")) if size > 12 else min(9, 34 / len(f"{clips.max():.0f}"))
    for row, column in zip(*np.nonzero(shares > (0 if size <= 20 else 0.02)), strict=True):
        colour = "white" if shares[row, column] > 0.55 else "black"
        text = f"{clips[row, column]:.0f}"
        ax.text(column, row, text, ha="center", va="center", color=colour, size=font, in_layout=False)
    return finish(ax, x="Predicted class", y="True class")


def plot_roc(
    predictions: pd.DataFrame, classes: Sequence[str], *, named: int = 10, ax: Axes | None = None
) -> Axes:
    """One-against-rest ROC curves. The `named` classes of lowest AUC get a colour and a legend entry."""
    labels, reference, _ = label_codes(predictions, classes)
    curves = roc_curves(reference, probabilities(predictions, classes))
    worst_first = sorted(curves, key=lambda code: area_under(curves[code]))
    ax = axes_or_new(ax, SQUARE)
    for number, code in enumerate(worst_first[:named]):
        label = f"{literal(labels[code], longest=22)} ({area_under(curves[code]):.3f})"
        ax.plot(*curves[code], label=label, linewidth=1.3, **line_style(number))
    if others := worst_first[named:]:
        ax.add_collection(LineCollection([curves[code].T for code in others], colors=GREY, lw=0.6, zorder=1))
        ax.plot(
            [], [], color=GREY, lw=0.6, label=f"{len(others)} more (≥ {area_under(curves[others[0]]):.3f})"
        )
    ax.plot([0, 1], [0, 1], color=GREY, linestyle=":", linewidth=1)
    ax.set(xlim=(-0.01, 1), ylim=(0, 1.01))
    finish(ax, x="False positive rate", y="True positive rate", legend=bool(curves))
    if legend := ax.get_legend():
        legend.set_loc("lower right")
        legend.set_title("Class (AUC)")
    return ax


def plot_reliability(scores: Scores, *, ax: Axes | None = None) -> Axes:
    """How often the model is right, against how sure it is. Each bar shows its number of clips."""
    bins = scores.reliability
    ax = axes_or_new(ax, SQUARE)
    bars = ax.bar(bins.index, bins["accuracy"], width=0.92 / CALIBRATION_BINS, color=COLOURS[5])
    ax.bar_label(bars, [f"{clips:,}" for clips in bins["clips"]], fontsize=8, padding=4)
    ax.plot([0, 1], [0, 1], color=GREY, linestyle=":", label="perfect calibration")
    label = f"model (error {scores.calibration_error:.3f})"
    ax.plot(bins["confidence"], bins["accuracy"], "o", color=COLOURS[0], markersize=4, label=label)
    ax.set(xlim=(0, 1.01), ylim=(0, 1.08))
    return finish(ax, x="Probability of the predicted class", y="Share predicted rightly", legend=True)
