"""The report of one run, or of one evaluation of a saved model."""

from collections.abc import Mapping, Sequence

import numpy as np
import pandas as pd

from asc_keras.data.balance import balance_entropy
from asc_keras.evaluation.predictions import label_codes, optional_column, probabilities
from asc_keras.evaluation.probability_scores import probability_of
from asc_keras.evaluation.scores import Scores, interval_text, percent
from asc_keras.reporting import score_plots
from asc_keras.reporting.canvas import new_axes
from asc_keras.reporting.page import Block, Folded, Headline, Picture, Section, render_page

MISTAKES_SHOWN = 15
CONFUSIONS_SHOWN = 8
_CURVE_CAPTIONS = {
    "loss": "Loss by epoch.",
    "accuracy": "Accuracy by epoch. Augmentation and mixup make the training clips harder than the others.",
    "test_macro_f1": "Macro F1 on the test clips: for looking at, never for choosing an epoch or a model.",
    "mixup_alpha": "The schedule of mixup.",
}


def run_report(
    *,
    title: str,
    predictions: pd.DataFrame,
    scores: Scores,
    classes: Sequence[str],
    class_counts: pd.DataFrame,
    history: pd.DataFrame,
    facts: Mapping[str, str],
    notes: Sequence[str],
) -> str:
    """A self-contained HTML page. `class_counts` has a row a class and a column a part of the split."""
    headlines = [
        Headline("Accuracy", percent(scores.accuracy), interval_text(scores.accuracy_interval)),
        Headline("Macro F1", percent(scores.macro_f1), interval_text(scores.macro_f1_interval)),
        Headline("Log loss", f"{scores.log_loss:.3f}", f"an even guess has {np.log(len(classes)):.3f}"),
        Headline("Test clips", f"{scores.clips:,}", f"recordings: {scores.recordings:,}"),
    ]
    about_intervals = (
        "The intervals come from resampling whole recordings. They show how far a score could move with "
        "other test recordings, not with another training."
    )
    shown = {headline.name for headline in headlines} | {"Test recordings"}
    others = {name: value for name, value in scores.summary().items() if name not in shown}
    sections = [
        Section("Scores", [about_intervals, others]),
        Section("Confusion matrix", _confusions(scores)),
        Section("Scores by class", _by_class(scores)),
        Section("Scores by device", [] if scores.by_device is None else [scores.by_device]),
        Section("ROC curves and calibration", _probabilities(predictions, scores, classes)),
        Section("Most confident mistakes", _mistakes(predictions, classes)),
        Section("Learning curves", _learning_curves(history)),
        Section("Class balance", _balance(class_counts)),
        Section("About this run", [facts] if facts else []),
    ]
    return render_page(title, sections, notes=notes, headlines=headlines)


def _confusions(scores: Scores) -> list[Block]:
    labels, clips = scores.confusion.index, scores.confusion.to_numpy()
    ax = score_plots.plot_confusion(scores, ax=new_axes(score_plots.confusion_size(len(labels))))
    picture = Picture(ax, "Test clips by true and predicted class, in the order of the scores by class.")
    wrong = clips * ~np.eye(len(labels), dtype=bool)
    true, predicted = np.nonzero(wrong)
    pairs = pd.DataFrame(
        {
            "true class": labels[true],
            "taken for": labels[predicted],
            "clips": wrong[true, predicted],
            "share of class": wrong[true, predicted] / clips.sum(axis=1)[true],
        }
    ).nlargest(CONFUSIONS_SHOWN, "clips")
    return [picture, "The most frequent confusions:", pairs] if len(pairs) else [picture]


def _by_class(scores: Scores) -> list[Block]:
    table = scores.per_class[["f1", *scores.per_class.columns.drop("f1")]]
    about = "Each class against the rest; support is its number of test clips."
    if len(table) <= score_plots.MOST_NAMED_CLASSES:
        return [about, table]
    return [f"{about} The weakest:", table.nsmallest(MISTAKES_SHOWN, "f1"), Folded("All classes", table)]


def _probabilities(predictions: pd.DataFrame, scores: Scores, classes: Sequence[str]) -> list[Block]:
    roc = score_plots.plot_roc(predictions, classes, ax=new_axes(score_plots.SQUARE))
    reliability = score_plots.plot_reliability(scores, ax=new_axes(score_plots.SQUARE))
    return [
        [
            Picture(roc, "One-against-rest ROC curves, lowest AUC first."),
            Picture(reliability, "Reliability, with the clips in each bin. Below the line is overconfident."),
        ]
    ]


def _mistakes(predictions: pd.DataFrame, classes: Sequence[str]) -> list[Block]:
    labels, reference, estimate = label_codes(predictions, classes)
    chances = probabilities(predictions, classes)
    starts = optional_column(predictions, classes, "start")
    table = pd.DataFrame(
        {"file": predictions["filename"].to_numpy()}
        | ({} if starts is None else {"start (s)": starts.to_numpy()})
        | {
            "true class": labels[reference],
            "taken for": labels[estimate],
            "probability": probability_of(estimate, chances),
            "of true class": probability_of(reference, chances),
        }
    )[reference != estimate]
    if table.empty:
        return ["No test clip was labelled wrongly."]
    return ["Listen to these: some may have the wrong label.", table.nlargest(MISTAKES_SHOWN, "probability")]


def _learning_curves(history: pd.DataFrame) -> list[Block]:
    by_fold = " A line for each fold." if "fold" in history and history["fold"].nunique() > 1 else ""
    pictures = [
        Picture(score_plots.plot_history(history, measure, ax=new_axes()), caption + by_fold)
        for measure, caption in _CURVE_CAPTIONS.items()
        if score_plots.curves_of(history, measure)
        and (measure != "mixup_alpha" or history[measure].nunique() > 1)
    ]
    return [pictures] if pictures else []


def _balance(class_counts: pd.DataFrame) -> list[Block]:
    counts = class_counts.fillna(0).astype(int).rename_axis("class")
    counts = counts.loc[:, counts.sum() > 0]
    if counts.empty:
        return []
    ax = score_plots.plot_class_balance(counts, ax=new_axes(score_plots.bars_size(len(counts))))
    parts = pd.DataFrame({"clips": counts.sum(), "entropy (nats)": counts.apply(balance_entropy)})
    return [
        Picture(ax, "Clips of each class."),
        f"The Shannon entropy is {np.log(len(counts)):.3f} nats when all {len(counts)} classes are equally "
        "large, and falls towards 0 as one takes over.",
        parts.rename_axis("part"),
        Folded("Clips by class", counts),
    ]
