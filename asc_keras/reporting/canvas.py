"""What all plots share: axes, colours, and labels that stay text.

A plot that is given an `ax` touches no global state, so with `new_axes` it may be drawn in any thread.
Without one it opens a pyplot figure, which a notebook shows.
"""

import io
from collections.abc import Iterable
from typing import Any

from matplotlib.axes import Axes
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure

# Okabe and Ito's colour-blind-safe palette, without its faint yellow.
COLOURS = ("#0072B2", "#E69F00", "#009E73", "#D55E00", "#CC79A7", "#56B4E9", "#000000")
GREY = "#8a8f98"
SIZE = (5.2, 3.4)  # inches; the text is still legible when a phone shrinks this
DPI = 130
_LONGEST_LABEL = 30


def new_axes(size: tuple[float, float] = SIZE) -> Axes:
    """Axes on a figure of their own, unknown to pyplot."""
    figure = Figure(figsize=size, dpi=DPI, layout="constrained")
    FigureCanvasAgg(figure)
    return figure.add_subplot()


def axes_or_new(ax: Axes | None, size: tuple[float, float] = SIZE) -> Axes:
    if ax is not None:
        return ax
    from matplotlib import pyplot

    return pyplot.subplots(figsize=size, layout="constrained")[1]


def image_bytes(ax: Axes | Figure, file_format: str = "png") -> bytes:
    """The whole figure as a PNG, PDF or SVG file."""
    figure = ax.get_figure(root=True)
    assert figure is not None
    buffer = io.BytesIO()
    figure.savefig(buffer, format=file_format, dpi=DPI)
    return buffer.getvalue()


def literal(label: object, *, longest: int = _LONGEST_LABEL) -> str:
    """A user's label on one line, shortened in the middle, and never read as a formula."""
    text = " ".join(str(label).split())
    if len(text) > longest:
        text = f"{text[: longest // 2]}…{text[1 - longest // 2 :]}"
    return text.replace("$", r"\$")


def literals(labels: Iterable[object]) -> list[str]:
    return [literal(label) for label in labels]


def line_style(number: int) -> dict[str, Any]:
    """A colour, and once the colours are used up, another dash."""
    turn, place = divmod(number, len(COLOURS))
    return {"color": COLOURS[place], "linestyle": ("-", "--", ":", "-.")[turn % 4]}


def finish(ax: Axes, *, x: str, y: str, legend: bool = False) -> Axes:
    ax.set(xlabel=x, ylabel=y)
    ax.spines[["top", "right"]].set_visible(False)
    if legend:
        lines = [line for line in ax.lines if not str(line.get_label()).startswith("_child")]
        # Named outright, or Matplotlib would drop labels that begin with an underscore.
        ax.legend(lines, [str(line.get_label()) for line in lines], fontsize="small", framealpha=0.7)
    return ax
