"""The tables and figures of the thesis's chapter 4, and of a user's own list of systems."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from asc_keras.evaluation.ranking import Ranking, rank_systems
from asc_keras.evaluation.verdict import ranking_verdict
from asc_keras.reporting import plots
from asc_keras.reporting.canvas import SIZE, literal, new_axes
from asc_keras.reporting.comparison import Comparison
from asc_keras.reporting.page import Picture
from asc_keras.reporting.rank_plots import diagram_size, intervals_size
from asc_keras.reporting.score_plots import confusion_size
from asc_keras.systems.table import ALEXNET_ALPHAS, RESNET_ALPHAS
from asc_keras.workflows.experiments.findings import Findings
from asc_keras.workflows.experiments.published import THESIS_DATA, thesis_f1

MIXUP = ("resnet-k1", "resnet-k1-mix", "alexnet", "alexnet-mix")
ALEXNET_SWEEP = (*(f"alexnet-a{alpha}" for alpha in ALEXNET_ALPHAS), "alexnet-a4-b7")
RESNET_SWEEP = tuple(f"resnet-k1-a{alpha}" for alpha in RESNET_ALPHAS)
RESNETS = tuple(f"resnet-k{k}{deltas}{mix}" for k in (1, 2) for deltas in ("", "-dd") for mix in ("", "-mix"))
LONG_RUNS = {"alexnet-a0.4-long": "alexnet-a0.4", "alexnet-a4-long": "alexnet-a4"}
_WILCOXON = ["wins", "ties", "losses", "p", "p_normal"]


def mixup(findings: Findings) -> None:
    findings.add_section("Experiment 1: with and without mixup")
    _scores(findings, "4.2", MIXUP)
    rows, verdicts = {}, []
    for plain, mixed in (MIXUP[:2], MIXUP[2:]):
        comparison = findings.compare(mixed, plain)
        verdicts += comparison.verdict.splitlines()
        for origin, table in (("here", comparison.table), ("published", _published((mixed, plain)))):
            rows[f"{mixed} over {plain}", origin] = rank_systems(table).wilcoxon[_WILCOXON]
    tests = pd.concat(rows, names=["pair", "origin"]).droplevel(-1)
    caption = "Table 4.3: Wilcoxon tests over the classes. p is exact; the thesis prints p_normal."
    findings.add_table("table-4.3", caption, tests, main=True)
    findings.add_text(*verdicts, main=True)
    pictures = {}
    for letter, name in zip("ab", MIXUP, strict=False):
        confusion = _confusion(findings, name)
        ax = plots.plot_confusion(confusion, ax=new_axes(confusion_size(len(confusion))))
        ax.set_title(name)
        pictures[f"figure-4.1{letter}"] = Picture(ax, f"Figure 4.1{letter}: the confusions of {name}.")
    findings.add_pictures(pictures)
    _most_confused(findings, MIXUP[0])


def alpha(findings: Findings) -> None:
    findings.add_section("Experiment 2A: mixup's alpha, AlexNet")
    comparison = _scores(findings, "4.4", ALEXNET_SWEEP)
    caption = "Table 4.5: wins/ties/losses of the column over the row, and the uncorrected p_normal."
    findings.add_table("table-4.5", caption, _triangle(comparison.table))
    caption = "Table 4.5 recomputed from the published scores"
    findings.add_table("table-4.5-published", caption, _triangle(_published(ALEXNET_SWEEP)), folded=True)
    _diagrams(findings, "ranks-alexnet", "Average ranks", comparison)
    findings.add_section("Experiment 2B: mixup's alpha, ResNet")
    _diagrams(findings, "figure-4.3", "Figure 4.3", _scores(findings, "4.6", RESNET_SWEEP))


def resnet(findings: Findings) -> None:
    findings.add_section("Experiment 3: the ResNet's size, deltas and mixup")
    comparison = _scores(findings, "4.7", RESNETS, control=RESNETS[0], level=0.1)
    _diagrams(findings, "figure-4.4", "Figure 4.4", comparison)


def epochs(findings: Findings) -> None:
    findings.add_section("Experiment 4: F1 by epoch")
    histories = {name: pd.concat([run.history for run in findings.runs[name]]) for name in LONG_RUNS}
    caption = "Figure 4.5: macro F1 on the test clips. It is for looking at, never for choosing an epoch."
    findings.add_pictures({"figure-4.5": Picture(plots.plot_histories(histories, ax=new_axes()), caption)})
    findings.add_text(
        f"Published, on {THESIS_DATA}: both curves level off after about 20 of 100 epochs, and the one for "
        "alpha 4 is the less steady. The thesis gives them as a picture only, on an axis from 0.45 to 0.70."
    )
    curves = {name: history.groupby("epoch")["test_macro_f1"].mean() for name, history in histories.items()}
    findings.add_table("f1-by-epoch", "Macro F1 by epoch", pd.DataFrame(curves), folded=True)
    comparison = findings.compare(*LONG_RUNS)
    findings.add_table("last-epoch", "After the last epoch:", comparison.tables()["scores"], main=True)
    findings.add_text(*comparison.verdict.splitlines(), main=True)


def own_list(findings: Findings, *, control: str | None = None) -> None:
    findings.add_section("Scores and tests")
    comparison = findings.compare(control=control)
    assert comparison.ranking is not None
    tables = comparison.tables()
    findings.add_table("scores", "Scores, with 95 % intervals over recordings:", tables["scores"], main=True)
    findings.add_text(*comparison.verdict.splitlines(), main=True)
    ax = plots.plot_intervals(tables["scores"], ax=new_axes(intervals_size(len(findings.runs))))
    intervals = Picture(ax, "Accuracy with its 95 % interval over whole recordings.")
    findings.add_pictures({"ranks": _diagram(comparison.ranking, "Average ranks."), "intervals": intervals})
    findings.add_table("f1-by-class", "F1 by class:", _with_averages(comparison.table))
    _pair_tests(findings, "tests", comparison)


def _published(systems: Sequence[str]) -> pd.DataFrame:
    return thesis_f1()[list(systems)].drop("average")


def _scores(
    findings: Findings,
    number: str,
    systems: Sequence[str],
    *,
    control: str | None = None,
    level: float = 0.05,
) -> Comparison:
    """A summary beside the published one, then the thesis's table of F1 by class, here and as published."""
    comparison = findings.compare(*systems, control=control, alpha=level)
    published = _with_averages(_published(systems))
    published.iloc[-2] = thesis_f1().loc["average", list(systems)]
    summary = comparison.tables()["scores"].loc[list(systems), ["macro_f1", "macro_f1_low", "macro_f1_high"]]
    summary = summary.set_axis(["macro F1", "from", "to"], axis=1).assign(
        **{
            "rank": comparison.average_ranks,
            "published F1": published.iloc[-2],
            "published rank": published.iloc[-1],
        }
    )
    caption = (
        f"Macro F1 with its {100 * (1 - level):g} % interval over recordings, and the average rank over the "
        f"classes. Published figures are the thesis's, on {THESIS_DATA}; their ranks are recomputed."
    )
    name = f"table-{number}"
    findings.add_table(f"{name}-summary", caption, summary, main=True)
    findings.add_table(name, f"Table {number}: F1 by class.", _with_averages(comparison.table))
    findings.add_table(f"{name}-published", f"Table {number} as published", published, folded=True)
    _pair_tests(findings, name, comparison)
    return comparison


def _pair_tests(findings: Findings, prefix: str, comparison: Comparison) -> None:
    tables = comparison.tables()
    for name, caption in (
        ("wilcoxon", "Wilcoxon tests of all pairs, with Holm's correction"),
        ("paired", "Paired tests over whole recordings (a minus b)"),
    ):
        findings.add_table(f"{prefix}-{name}", caption, tables[name], folded=True)


def _with_averages(table: pd.DataFrame) -> pd.DataFrame:
    rows = {"average F1": table.mean(), "average rank": rank_systems(table).average_ranks}
    return pd.concat([table, pd.DataFrame(rows).T]).rename_axis(index="class", columns=None)


def _triangle(table: pd.DataFrame) -> pd.DataFrame:
    cells = pd.DataFrame("", pd.Index(table.columns[:-1], name="system"), table.columns[1:])
    for test in rank_systems(table).wilcoxon.itertuples():
        cells.loc[test.a, test.b] = f"{test.losses}/{test.ties}/{test.wins}, {test.p_normal:.3f}"
    return cells


def _diagram(ranking: Ranking, caption: str) -> Picture:
    return Picture(plots.plot_critical_difference(ranking, ax=new_axes(diagram_size(ranking))), caption)


def _diagrams(findings: Findings, name: str, title: str, comparison: Comparison) -> None:
    here = comparison.ranking
    assert here is not None
    published = rank_systems(_published(list(comparison.table)), control=here.control, alpha=here.alpha)
    told = "apart" if here.control is None else f"from {here.control}"
    findings.add_text(*comparison.verdict.splitlines(), main=True)
    findings.add_pictures(
        {
            name: _diagram(here, f"{title}. A bar joins systems that cannot be told {told}."),
            f"{name}-published": _diagram(published, "The same, drawn from the published scores."),
        }
    )
    findings.add_text(f"From the published scores: {' '.join(ranking_verdict(published))}")


def _confusion(findings: Findings, system: str) -> pd.DataFrame:
    """Summed over the seeds."""
    return sum(run.scores.confusion for run in findings.runs[system] if run.scores)


def _most_confused(findings: Findings, system: str) -> None:
    confusion, store = _confusion(findings, system), findings.stores[system]
    both_ways = np.triu(confusion.to_numpy() + confusion.to_numpy().T, 1)
    if not both_ways.any():
        return
    pair = tuple(confusion.index[place] for place in np.unravel_index(both_ways.argmax(), both_ways.shape))
    pictures = {}
    for letter, label in zip("ab", pair, strict=True):
        stack = store.stack(int(np.argmax(store.clips["scene_label"] == label)))
        ax = plots.plot_log_mel(stack, store.settings, ax=new_axes((SIZE[0], 3)))
        ax.set_title(literal(label))
        caption = f"Figure 4.2{letter}: {label}, one of the two classes that {system} confuses most."
        pictures[f"figure-4.2{letter}"] = Picture(ax, caption)
    findings.add_pictures(pictures)
