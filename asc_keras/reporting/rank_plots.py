"""Plots of a comparison: critical-difference diagrams and scores with their intervals."""

import math

import numpy as np
import pandas as pd
from matplotlib.axes import Axes

from asc_keras.evaluation.rank_tests import best_first
from asc_keras.evaluation.ranking import Ranking
from asc_keras.reporting.canvas import COLOURS, GREY, SIZE, axes_or_new, finish, literal, literals

_BAR_STEP = 0.55  # heights are in lines of text, downwards from the axis
_TOP = -3.0


def _first_name_height(ranking: Ranking) -> float:
    return 1 + _BAR_STEP * len(ranking.groups)


def _bottom(ranking: Ranking) -> float:
    return _first_name_height(ranking) + math.ceil(ranking.ranks.shape[1] / 2) - 0.3


def diagram_size(ranking: Ranking) -> tuple[float, float]:
    longest = max(map(len, literals(ranking.ranks.columns)))
    axis = float(np.clip(0.3 * ranking.ranks.shape[1], 2.4, 6))
    return max(SIZE[0], axis + 0.15 * (longest + 7)), 0.5 + 0.23 * (_bottom(ranking) - _TOP)


def plot_critical_difference(ranking: Ranking, *, ax: Axes | None = None) -> Axes:
    """Average ranks, best on the right. A bar joins systems that the deciding test cannot tell apart.

    With a control, the bar reaches one critical difference to each side of it.
    """
    ax = axes_or_new(ax, diagram_size(ranking))
    ordered = best_first(ranking.average_ranks)
    worst = len(ordered)
    ax.set(xlim=(worst, 1), ylim=(_bottom(ranking), _TOP), yticks=[])
    ax.set_xticks(range(1, worst + 1, math.ceil(worst / 24)))
    ax.xaxis.tick_top()
    ax.spines["top"].set_position(("data", 0))
    ax.spines[["left", "right", "bottom"]].set_visible(False)

    for place, (name, rank) in enumerate(ordered.items()):
        on_right = place < worst / 2
        height = _first_name_height(ranking) + (place if on_right else worst - 1 - place)
        edge = 1 if on_right else worst
        ax.plot([rank, rank, edge], [0, height, height], color=GREY, linewidth=1, clip_on=False)
        ax.annotate(
            f"{literal(name)} ({rank:.2f})",
            (edge, height),
            xytext=(5 if on_right else -5, 0),
            textcoords="offset points",
            ha="left" if on_right else "right",
            va="center",
            size=9,
            weight="bold" if name == ranking.control else "normal",
        )

    has_post_hoc = ranking.rejects and not ranking.is_pair
    spans = [(ordered[group[0]], ordered[group[-1]]) for group in ranking.groups]
    if has_post_hoc:
        _draw_ruler(ax, ranking.post_hoc.cd, worst)
        if ranking.control is not None:
            spans = [np.clip(ordered[ranking.control] + ranking.post_hoc.cd * np.array([-1, 1]), 1, worst)]
    for number, span in enumerate(spans):
        height = _BAR_STEP * (number + 1)
        (bar,) = ax.plot(span, [height] * 2, color=COLOURS[0], linewidth=4, gid="group", clip_on=False)
        # A bar ends exactly at its ranks; one over tied systems has no length, and shows as a dot.
        bar.set(solid_capstyle="butt", marker="o" if span[0] == span[1] else "")
    ax.set_xlabel(f"Average rank (1 is best)\n{_test_name(ranking)}, alpha {ranking.alpha:g}", size=9)
    if not has_post_hoc:
        ax.set_ylim(top=-1.5)
    return ax


def _draw_ruler(ax: Axes, cd: float, worst: int) -> None:
    ends = [worst, max(1, worst - cd)]
    ax.plot(ends, [-2, -2], color="black", linewidth=1, marker="|", clip_on=False, gid="ruler")
    text = f"CD = {cd:.2f}" + (", longer than the axis" if cd > worst - 1 else "")
    ax.text(sum(ends) / 2, -2.15, text, ha="center", va="bottom", size=9)


def _test_name(ranking: Ranking) -> str:
    if ranking.is_pair:
        return "Wilcoxon signed-ranks test"
    if not ranking.rejects:
        return "Friedman test not significant"
    return "Nemenyi test" if ranking.control is None else "Bonferroni-Dunn test"


def plot_intervals(scores: pd.DataFrame, measure: str = "accuracy", *, ax: Axes | None = None) -> Axes:
    """Each system's score with its confidence interval, from a comparison's `scores` table."""
    ax = axes_or_new(ax, intervals_size(len(scores)))
    scores, places = scores.sort_values(measure), range(len(scores))
    ax.hlines(places, 100 * scores[f"{measure}_low"], 100 * scores[f"{measure}_high"], color=COLOURS[5], lw=3)
    ax.plot(100 * scores[measure], places, "o", color=COLOURS[0])
    ax.set_yticks(places, literals(scores.index), fontsize=9)
    ax.set_ylim(-0.6, len(scores) - 0.4)
    return finish(ax, x=f"{measure.replace('_', ' ').capitalize().replace('f1', 'F1')} (%)", y="System")


def intervals_size(systems: int) -> tuple[float, float]:
    return SIZE[0], 1 + 0.25 * systems
