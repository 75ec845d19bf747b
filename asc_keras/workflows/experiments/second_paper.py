"""The tables and figures of Vafeiadis et al. (DCASE 2017), and the cost of ignoring recordings."""

from collections.abc import Sequence

import pandas as pd

from asc_keras.reporting import plots
from asc_keras.reporting.canvas import new_axes
from asc_keras.reporting.page import Picture
from asc_keras.reporting.rank_plots import intervals_size
from asc_keras.reporting.score_plots import SQUARE
from asc_keras.workflows.compare import compare
from asc_keras.workflows.experiments.findings import Findings
from asc_keras.workflows.experiments.protocols import DEVELOPMENT, EVALUATION, SHUFFLED
from asc_keras.workflows.experiments.published import second_paper_accuracy
from asc_keras.workflows.runs import Run

# Each proposed system, with its baseline and the numbers of its table and figure.
PROPOSED = {"svm-hmm": ("gmm-baseline", 1, 3), "small-cnn": ("mlp-baseline", 2, 4)}
SYSTEMS = tuple(name for system, (baseline, *_) in PROPOSED.items() for name in (baseline, system))


def second_paper(findings: Findings) -> None:
    for system, (baseline, table, figure) in PROPOSED.items():
        findings.add_section(f"{system} against {baseline}")
        _accuracies(findings, table, baseline, system)
        findings.add_text(*findings.compare(system, baseline).verdict.splitlines(), main=True)
        run = findings.runs[system][0]
        ax = plots.plot_roc(run.predictions, run.classes, ax=new_axes(SQUARE))
        caption = f"Figure {figure}: one-against-rest ROC curves of {system}, seed {run.metrics['seed']}."
        findings.add_pictures({f"figure-{figure}": Picture(ax, caption)})
    if EVALUATION not in findings.repeats:
        findings.notes.append(
            "There are no evaluation columns: they need a source with both folds and a test split, "
            "such as tut2017-evaluation."
        )
    findings.add_section("What a split that ignores recordings adds")
    if SHUFFLED in findings.repeats:
        _inflation(findings)
    else:
        findings.add_text("No two clips are known to share a recording, so this is not measured.", main=True)


def _accuracies(findings: Findings, number: int, baseline: str, system: str) -> None:
    runs = {(name, DEVELOPMENT): findings.runs[name] for name in (baseline, system)}
    if EVALUATION in findings.repeats:
        runs[system, EVALUATION] = findings.repeats[EVALUATION][system]
    here = pd.DataFrame({f"{name}, {part}": _class_accuracy(seeds) for (name, part), seeds in runs.items()})
    here = pd.concat([here, here.mean().to_frame("average").T]).rename_axis("class")
    published = second_paper_accuracy()[[baseline, system]]
    published.columns = [f"published: {name}, {part}" for name, part in published.columns]
    caption = f"Table {number}: the share of each class's test clips that is labelled rightly."
    findings.add_table(f"table-{number}", caption, here, main=True)
    caption = f"Table {number} as published, on all of TUT Acoustic Scenes 2017, with its printed averages:"
    findings.add_table(f"table-{number}-published", caption, published)


def _class_accuracy(seeds: Sequence[Run]) -> pd.Series:
    rows = pd.concat([run.predictions for run in seeds])
    return (rows["predicted"] == rows["scene_label"]).groupby(rows["scene_label"].to_numpy(str)).mean()


def _inflation(findings: Findings) -> None:
    splits = {"recordings whole": findings.runs, "at random": findings.repeats[SHUFFLED]}
    # Each is scored alone, because a single fold tests other clips once they have traded places.
    scores = pd.concat(
        compare({f"{system}, {split}": runs[system]}).tables()["scores"]
        for system in PROPOSED
        for split, runs in splits.items()
    )
    table = pd.DataFrame(
        scores["accuracy"].to_numpy().reshape(-1, 2), pd.Index(list(PROPOSED), name="system"), list(splits)
    )
    findings.add_table(
        "inflation",
        "Accuracy with the recordings kept whole, and with the clips dealt at random into folds of the same "
        "sizes. The second is no honest score: the model has heard the recordings that it is tested on.",
        table.assign(inflation=table["at random"] - table["recordings whole"]),
        main=True,
    )
    if not findings.runs[next(iter(PROPOSED))][0].folds:
        findings.add_text(
            "On a single fold the two splits test different clips, and chance can hide the inflation or turn "
            "its sign. With the fold set to all, both test every clip.",
            main=True,
        )
    ax = plots.plot_intervals(scores, ax=new_axes(intervals_size(len(scores) + 2)))
    findings.add_pictures({"inflation": Picture(ax, "Accuracy with its 95 % interval over recordings.")})
    findings.add_text(
        "Published: the CNN fell from 95.9 % in development to 49.5 % in evaluation, and the SVM-HMM from "
        "80.9 % to 61.0 %. The authors blame the CNN's features and its small size. A leak between folds is "
        "another way to get such a gap; the table shows its size on these clips, not what happened there."
    )
