"""Rank tests over a score table, after Demšar (2006): a row a class or data set, a column a system.

Higher scores are better, and the best system has rank 1. No test corrects for ties.
"""

import math
from dataclasses import dataclass
from itertools import combinations

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from scipy import stats

MOST_EXACT_ROWS = 200
_DIGITS = 12  # so that 0.72 - 0.70 ties with 0.88 - 0.86


@dataclass(frozen=True)
class Wilcoxon:
    wins: int
    ties: int
    losses: int
    r_plus: float
    r_minus: float
    p: float
    p_normal: float


@dataclass(frozen=True)
class Friedman:
    chi2: float
    f: float  # Iman and Davenport's; infinite when every row ranks the systems alike
    p: float
    degrees_of_freedom: tuple[int, int]
    smallest_p: float  # the chance of perfect agreement among the rows


@dataclass(frozen=True)
class CriticalDifference:
    q: float
    cd: float


def wilcoxon(a: ArrayLike, b: ArrayLike) -> Wilcoxon:
    """The two-sided signed-ranks test of `a` against `b`; the ranks of ties are split between the sums."""
    scores = np.array([a, b], dtype=float)
    differences = np.subtract(*scores / (np.abs(scores).max() or 1)).round(_DIGITS)
    ranks, size = stats.rankdata(np.abs(differences)), len(differences)
    r_plus = float(ranks[differences > 0].sum() + ranks[differences == 0].sum() / 2)
    r_minus = float(ranks.sum() - r_plus)
    z = abs(r_plus - r_minus) / 2 / math.sqrt(size * (size + 1) * (2 * size + 1) / 24)
    wins, losses = int((differences > 0).sum()), int((differences < 0).sum())
    p = _sign_flip_p(ranks[differences != 0], abs(r_plus - r_minus))
    return Wilcoxon(wins, size - wins - losses, losses, r_plus, r_minus, p, float(2 * stats.norm.sf(z)))


def _sign_flip_p(ranks: np.ndarray, gap: float) -> float:
    """The chance that random signs on `ranks` set the two sums at least `gap` apart."""
    if len(ranks) > MOST_EXACT_ROWS:
        return float(2 * stats.norm.sf(gap / np.linalg.norm(ranks)))
    steps = np.rint(2 * ranks).astype(int)  # tied ranks end in .5
    chances = np.ones(1)
    for step in np.sort(steps):
        chances = (np.append(chances, np.zeros(step)) + np.append(np.zeros(step), chances)) / 2
    return min(1.0, float(chances[np.abs(np.arange(len(chances)) - ranks.sum()) >= gap].sum()))


def smallest_sign_p(differing: int) -> float:
    """The least two-sided p that a test of signs can give when so many pairs differ."""
    return min(1.0, 2.0 ** (1 - differing))


def holm(p_values: ArrayLike) -> np.ndarray:
    """Holm's step-down correction for testing many pairs."""
    p = np.asarray(p_values, dtype=float)
    order = np.argsort(p)
    corrected = np.maximum.accumulate(p[order] * np.arange(len(p), 0, -1)).clip(max=1)
    return corrected[np.argsort(order)]


def pairwise_wilcoxon(table: pd.DataFrame) -> pd.DataFrame:
    """A row for each pair of systems; `wins` are those of `a` over `b`."""
    pairs = pd.DataFrame(
        [{"a": a, "b": b, **vars(wilcoxon(table[a], table[b]))} for a, b in combinations(table, 2)]
    )
    return pairs.assign(p_holm=holm(pairs["p"]))


def ranks(table: pd.DataFrame) -> pd.DataFrame:
    """The rank of each system in each row; tied systems share the mean of their ranks."""
    scale = table.abs().max(axis=1).replace(0, 1)
    return table.div(scale, axis=0).round(_DIGITS).rank(axis=1, ascending=False)


def friedman(table: pd.DataFrame) -> Friedman:
    rows, systems = table.shape
    spread = float(((ranks(table).sum() - rows * (systems + 1) / 2) ** 2).sum())
    chi2 = 12 * spread / (rows * systems * (systems + 1))
    freedom = (systems - 1, (systems - 1) * (rows - 1))
    smallest_p = math.exp(-(rows - 1) * math.lgamma(systems + 1))
    if chi2 >= rows * (systems - 1):
        return Friedman(chi2, math.inf, smallest_p, freedom, smallest_p)
    f = (rows - 1) * chi2 / (rows * (systems - 1) - chi2)
    return Friedman(chi2, f, float(stats.f.sf(f, *freedom)), freedom, smallest_p)


def nemenyi(table: pd.DataFrame, *, alpha: float = 0.05) -> CriticalDifference:
    """How far apart two average ranks must be, when all systems are compared with each other."""
    return _critical(table, stats.studentized_range.isf(alpha, table.shape[1], np.inf) / math.sqrt(2))


def bonferroni_dunn(table: pd.DataFrame, *, alpha: float = 0.05) -> CriticalDifference:
    """How far an average rank must be from that of one control system."""
    return _critical(table, stats.norm.isf(alpha / 2 / (table.shape[1] - 1)))


def _critical(table: pd.DataFrame, q: float) -> CriticalDifference:
    rows, systems = table.shape
    return CriticalDifference(float(q), float(q) * math.sqrt(systems * (systems + 1) / (6 * rows)))


def best_first(average_ranks: pd.Series) -> pd.Series:
    """Ties go by name, so that the order of a table's columns changes nothing."""
    return average_ranks.sort_index().sort_values(kind="stable")


def alike_groups(average_ranks: pd.Series, cd: float) -> list[list[str]]:
    """The largest sets of two or more systems whose ranks are less than `cd` apart, best first."""
    ordered = best_first(average_ranks)
    groups, reached = [], 0
    for start, rank in enumerate(ordered):
        end = int((ordered - rank < cd).sum())
        if end > max(reached, start + 1):
            groups.append(list(ordered.index[start:end]))
            reached = end
    return groups
