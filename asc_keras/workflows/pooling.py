"""Pooling the runs of a cross-validation into one."""

from collections.abc import Sequence
from pathlib import Path

import pandas as pd

from asc_keras.inference.classifier import probability_table
from asc_keras.workflows.runs import Run, finish_run


def pool_folds(runs: Sequence[Run], folder: Path) -> Run:
    """Write the scores, predictions and report of all folds' test clips together."""
    classes = sorted({name for run in runs for name in run.classes})
    predictions = pd.concat([_with_classes(run, classes) for run in runs], ignore_index=True)
    history = pd.concat([run.history.assign(fold=run.metrics["fold"]) for run in runs], ignore_index=True)
    first = runs[0].metrics
    tested = predictions["scene_label"].value_counts().sort_index()
    left_out = sum(run.metrics["clips"]["left_out"] for run in runs)
    summary = {
        **{name: first[name] for name in ("system", "seed", "settings", "features", "device")},
        "folds": [run.metrics["fold"] for run in runs],
        "fold_accuracies": [run.metrics["accuracy"] for run in runs],
        "classes": classes,
        "clips": {"test": len(predictions), "left_out": left_out, "skipped": first["clips"]["skipped"]},
        "class_counts": {"test": tested.to_dict()},
        "notes": _notes(runs),
    }
    return finish_run(folder, summary, predictions, history)


def _with_classes(run: Run, classes: list[str]) -> pd.DataFrame:
    """A fold's model gives no probability to a class that its training lacked."""
    table, end = run.predictions, 3 + len(run.classes)
    probabilities = (
        table.iloc[:, 3:end].set_axis(run.classes, axis=1).reindex(columns=classes, fill_value=0.0)
    )
    carried = table.iloc[:, end:].assign(fold=run.metrics["fold"]).drop(columns=classes, errors="ignore")
    return probability_table(dict(table.iloc[:, :3].items()), probabilities, classes).join(carried)


def _notes(runs: Sequence[Run]) -> list[str]:
    shared = [note for note in runs[0].metrics["notes"] if all(note in run.metrics["notes"] for run in runs)]
    own = [(run.metrics["fold"], note) for run in runs for note in run.metrics["notes"] if note not in shared]
    return shared + [f"Fold {fold}: {note}" for fold, note in own]
