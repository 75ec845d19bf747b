"""Scores and paired tests of several systems from their answers on the same clips.

An *answers table* is one run's test: `clip`, `scene_label`, `predicted` and `recording`. A system
has one for each seed. Its scores are means over its seeds, which never count as more clips.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import combinations

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from scipy import sparse, stats

from asc_keras.evaluation import counts, resampling
from asc_keras.evaluation.predictions import label_codes
from asc_keras.evaluation.rank_tests import holm, smallest_sign_p

MEASURES = ("accuracy", "macro_f1")


@dataclass(frozen=True)
class McNemar:
    only_a: int
    only_b: int
    p: float


@dataclass(frozen=True, eq=False)
class ClipTests:
    class_f1: pd.DataFrame  # a row a class, a column a system
    scores: pd.DataFrame  # a row a system, with intervals
    paired: pd.DataFrame  # a row for each measure and pair: the difference a - b, its interval and p
    mcnemar: pd.DataFrame
    clips: int
    recordings: int

    @property
    def smallest_p(self) -> float:
        """The least corrected p that a paired test could have given."""
        plain = max(smallest_sign_p(self.recordings), 1 / (resampling.PERMUTATIONS + 1))
        return min(1.0, plain * len(self.mcnemar))


def mcnemar(right_a: ArrayLike, right_b: ArrayLike) -> McNemar:
    """The exact test on the clips that only one system gets right (with seeds: gets right more often)."""
    lead = np.subtract(right_a, right_b, dtype=float).round(9)
    only_a, only_b = int((lead > 0).sum()), int((lead < 0).sum())
    return McNemar(
        only_a, only_b, min(1.0, 2 * float(stats.binom.cdf(min(only_a, only_b), only_a + only_b, 0.5)))
    )


def clip_tests(
    systems: Mapping[str, Sequence[pd.DataFrame]], *, alpha: float = 0.05, seed: int = 0
) -> ClipTests:
    """Intervals are at the level 1 - `alpha`."""
    names = list(systems)
    runs = [(number, run) for number, name in enumerate(names) for run in systems[name]]
    rows = pd.concat([run for _, run in runs], ignore_index=True)
    run_of_row = np.repeat(np.arange(len(runs)), [len(run) for _, run in runs])
    system_of_run = np.array([number for number, _ in runs])
    labels, reference, estimate = label_codes(rows, ())
    blocks, recordings = resampling.blocks(rows["recording"], seed=seed), rows["recording"].nunique()

    def tallies_of(system: int) -> list[sparse.csr_array]:
        return [
            counts.count_by_group(
                reference[own],
                estimate[own],
                blocks[own],
                num_groups=blocks.max() + 1,
                num_classes=len(labels),
            )
            for own in (run_of_row == run for run in np.flatnonzero(system_of_run == system))
        ]

    tallies = [tallies_of(system) for system in range(len(names))]
    totals = [np.stack([resampling.total(tally) for tally in seeds]) for seeds in tallies]
    scores = np.stack([counts.headline(seeds).mean(axis=0) for seeds in totals])
    resampled = np.stack(
        [np.mean([resampling.bootstrap(tally, seed=seed) for tally in seeds], axis=0) for seeds in tallies]
    )
    intervals = [
        resampling.score_interval(observed, draws, recordings=recordings, alpha=alpha)
        for observed, draws in zip(scores, resampled, strict=True)
    ]

    pairs = list(combinations(range(len(names)), 2))
    pair_names = pd.DataFrame([(names[a], names[b]) for a, b in pairs], columns=["a", "b"])
    p = resampling.permutation_p([sum(seeds) / len(seeds) for seeds in tallies], pairs, seed=seed)
    gaps = [
        resampling.interval(scores[a] - scores[b], resampled[a] - resampled[b], alpha=alpha) for a, b in pairs
    ]
    paired = [
        pair_names.assign(
            measure=measure,
            difference=[scores[a, at] - scores[b, at] for a, b in pairs],
            low=[gap[at, 0] if recordings > 1 else -1.0 for gap in gaps],
            high=[gap[at, 1] if recordings > 1 else 1.0 for gap in gaps],
            p=p[:, at],
            p_holm=holm(p[:, at]),
        )
        for at, measure in enumerate(MEASURES)
    ]

    right = (
        pd.Series(reference == estimate).groupby([rows["clip"], system_of_run[run_of_row]]).mean().unstack()
    )
    discordant = pd.DataFrame(
        [vars(mcnemar(right[a], right[b])) for a, b in pairs], columns=["only_a", "only_b", "p"]
    )
    return ClipTests(
        class_f1=pd.DataFrame(
            dict(zip(names, map(_mean_f1, totals), strict=True)), labels.rename("class")
        ).dropna(),
        scores=_score_table(scores, np.stack(intervals), totals).set_axis(pd.Index(names, name="system")),
        paired=pd.concat(paired, ignore_index=True),
        mcnemar=pair_names.join(discordant).assign(p_holm=holm(discordant["p"])),
        clips=len(right),
        recordings=recordings,
    )


def _mean_f1(seeds: np.ndarray) -> np.ndarray:
    """Each class's F1 over the seeds that tested it; NaN if none did."""
    tested = seeds[:, counts.SUPPORT] > 0
    return counts.ratio(np.where(tested, counts.class_f1(seeds), 0).sum(axis=0), tested.sum(axis=0))


def _score_table(scores: np.ndarray, intervals: np.ndarray, totals: list[np.ndarray]) -> pd.DataFrame:
    table = pd.DataFrame({"seeds": [len(seeds) for seeds in totals]})
    for at, measure in enumerate(MEASURES):
        table[[measure, f"{measure}_low", f"{measure}_high"]] = np.column_stack(
            [scores[:, at], intervals[:, at]]
        )
    return table
