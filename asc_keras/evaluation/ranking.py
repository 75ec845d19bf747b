"""Choosing among the rank tests as section 3.5 of the thesis does, and what they conclude."""

import math
from dataclasses import dataclass

import pandas as pd

from asc_keras.errors import InputError
from asc_keras.evaluation import rank_tests
from asc_keras.evaluation.rank_tests import CriticalDifference, Friedman


@dataclass(frozen=True, eq=False)
class Ranking:
    """Wilcoxon's exact p judges two systems; for more, Friedman's test and then a post-hoc one do.

    `groups` and `better_pairs` are the one conclusion that both the diagram and the verdict show.
    """

    alpha: float
    control: str | None
    ranks: pd.DataFrame
    wilcoxon: pd.DataFrame
    friedman: Friedman
    nemenyi: CriticalDifference
    bonferroni_dunn: CriticalDifference | None

    @property
    def average_ranks(self) -> pd.Series:
        return self.ranks.mean()

    @property
    def is_pair(self) -> bool:
        return self.ranks.shape[1] == 2

    @property
    def smallest_p(self) -> float:
        """The least p that the deciding test could have given."""
        if self.is_pair:
            return rank_tests.smallest_sign_p(int(self.wilcoxon[["wins", "losses"]].sum(axis=1).iloc[0]))
        return self.friedman.smallest_p

    @property
    def rejects(self) -> bool:
        p = self.wilcoxon["p"].iloc[0] if self.is_pair else self.friedman.p
        return bool(max(p, self.smallest_p) <= self.alpha)

    @property
    def post_hoc(self) -> CriticalDifference:
        return self.bonferroni_dunn or self.nemenyi

    @property
    def better_pairs(self) -> list[tuple[str, str]]:
        """(better, worse) for each pair that the tests tell apart."""
        if not self.rejects:
            return []
        if self.is_pair:
            test = self.wilcoxon.iloc[0]
            return [(test["a"], test["b"]) if test["r_plus"] > test["r_minus"] else (test["b"], test["a"])]
        ordered = list(rank_tests.best_first(self.average_ranks).items())
        return [
            (better, worse)
            for better, low in ordered
            for worse, high in ordered
            if high - low >= self.post_hoc.cd and self.control in (None, better, worse)
        ]

    @property
    def groups(self) -> list[list[str]]:
        """The sets of systems that are not told apart; with a control, those not told from it."""
        if not self.rejects:
            return rank_tests.alike_groups(self.average_ranks, math.inf)
        if self.is_pair:
            return []
        if self.control is None:
            return rank_tests.alike_groups(self.average_ranks, self.nemenyi.cd)
        apart = {name for pair in self.better_pairs for name in pair} - {self.control}
        return rank_tests.alike_groups(self.average_ranks.drop(list(apart)), math.inf)


def rank_systems(table: pd.DataFrame, *, control: str | None = None, alpha: float = 0.05) -> Ranking:
    """All the rank tests of a table of at least two rows and two systems, where higher is better."""
    if control is not None and control not in table.columns:
        raise InputError(f"The control {control!r} is not among the systems: {', '.join(table.columns)}.")
    return Ranking(
        alpha=alpha,
        control=control,
        ranks=rank_tests.ranks(table),
        wilcoxon=rank_tests.pairwise_wilcoxon(table),
        friedman=rank_tests.friedman(table),
        nemenyi=rank_tests.nemenyi(table, alpha=alpha),
        bonferroni_dunn=None if control is None else rank_tests.bonferroni_dunn(table, alpha=alpha),
    )
