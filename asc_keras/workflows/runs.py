"""The run folder: claiming it, and writing and reading what a training leaves in it."""

import json
import platform
from collections.abc import Mapping
from functools import cached_property
from importlib import metadata
from pathlib import Path
from typing import Any

import pandas as pd

from asc_keras.data.folders import RUN_MARKER
from asc_keras.errors import InputError
from asc_keras.evaluation.predictions import LEADING_COLUMNS
from asc_keras.evaluation.scores import Scores, score_predictions
from asc_keras.files import PathLike, as_path, differences, patiently, write_json, write_text
from asc_keras.inference.loading import MODEL_NAME
from asc_keras.tables import read_csv, write_csv

FORMAT_VERSION = 1
CLAIM = RUN_MARKER
METRICS, PREDICTIONS, HISTORY, REPORT = "metrics.json", "predictions.csv", "history.csv", "report.html"
_TEXT_COLUMNS = ("filename", "scene_label", "predicted", "identifier", "source_label")


class Run:
    """A finished training. A cross-validation has `folds`, pooled scores, and no model of its own."""

    def __init__(self, folder: PathLike) -> None:
        self.folder = as_path(folder)
        if not is_finished(self.folder):
            raise InputError(f"{self.folder} is not a finished run: it has no {METRICS}.")
        self.metrics: dict[str, Any] = _read_json(self.folder / METRICS, "classes", "accuracy", "notes")
        self.classes: list[str] = self.metrics["classes"]
        self.model_path, self.report_path = self.folder / MODEL_NAME, self.folder / REPORT

    @cached_property
    def predictions(self) -> pd.DataFrame:
        table = read_csv(self.folder / PREDICTIONS, text_columns=_TEXT_COLUMNS)
        values = table.iloc[:, 3 : 3 + len(self.classes)].apply(pd.to_numeric, errors="coerce")
        tested = self.metrics.get("clips", {}).get("test", len(table))
        has_layout = list(table)[:3] == LEADING_COLUMNS and values.shape == (tested, len(self.classes))
        if not has_layout or values.isna().any(axis=None):
            raise InputError(
                f"{self.folder / PREDICTIONS} is damaged: it should hold the labels and probabilities of "
                f"{tested} clips. Put it back, or train into another folder."
            )
        return table.astype(dict.fromkeys(values.columns, float))

    @cached_property
    def scores(self) -> Scores | None:
        """None for a model trained on all clips."""
        return score_predictions(self.predictions, self.classes) if len(self.predictions) else None

    @cached_property
    def history(self) -> pd.DataFrame:
        return read_csv(self.folder / HISTORY, text_columns=())

    @property
    def folds(self) -> list["Run"]:
        return [Run(fold_folder(self.folder, fold)) for fold in self.metrics.get("folds", [])]

    def __fspath__(self) -> str:
        """A run serves wherever its folder does."""
        return str(self.folder)

    def __repr__(self) -> str:
        headline = "trained on all clips"
        if self.metrics["accuracy"] is not None:
            headline = f"accuracy {self.metrics['accuracy']:.1%}, macro F1 {self.metrics['macro_f1']:.1%}"
        return f"Run({self.folder}: {self.metrics['system']}, {headline})"


def fold_folder(folder: Path, fold: int) -> Path:
    return folder / f"fold-{fold}"


def is_finished(folder: Path) -> bool:
    return (folder / METRICS).is_file()


def require_claimable(folder: Path, claim: Mapping[str, Any]) -> None:
    """Refuse a folder that holds someone's files, or a run that differs in any part of `claim`."""
    if not (folder / CLAIM).exists():
        for name in (MODEL_NAME, METRICS, PREDICTIONS, HISTORY, REPORT):
            if (folder / name).exists():
                raise InputError(
                    f"{folder} is not a run folder, and its {name} would be overwritten; choose another."
                )
        return
    stored = _read_json(folder / CLAIM)
    if changed := differences({name: stored.get(name) for name in claim}, json.loads(json.dumps(claim))):
        raise InputError(f"{folder} holds a run with other settings: {changed}. Train into another folder.")


def claim_folder(folder: Path, claim: Mapping[str, Any]) -> None:
    require_claimable(folder, claim)
    if not (folder / CLAIM).exists():
        write_json(folder / CLAIM, {"format_version": FORMAT_VERSION, **claim})


def finish_run(
    folder: Path, summary: dict[str, Any], predictions: pd.DataFrame, history: pd.DataFrame
) -> Run:
    """Write the tables, the report and, last, the metrics that mark the run as finished."""
    from asc_keras.reporting.run_report import run_report

    metrics = {"format_version": FORMAT_VERSION, "accuracy": None, "macro_f1": None}
    patiently(lambda: write_csv(folder / PREDICTIONS, predictions))
    patiently(lambda: write_csv(folder / HISTORY, history))
    if len(predictions):
        scores = score_predictions(predictions, summary["classes"])
        metrics |= scores.to_dict()
        report = run_report(
            title=f"{summary['system']}: {folder.resolve().name}",
            predictions=predictions,
            scores=scores,
            classes=summary["classes"],
            class_counts=pd.DataFrame(summary["class_counts"]),
            history=history,
            facts=_facts(summary, history),
            notes=summary["notes"],
        )
        patiently(lambda: write_text(folder / REPORT, report))
    patiently(lambda: write_json(folder / METRICS, {**metrics, **summary, "versions": _versions()}))
    return Run(folder)


def _facts(summary: Mapping[str, Any], history: pd.DataFrame) -> dict[str, str]:
    clips = summary["clips"]
    facts = {
        "System": summary["system"],
        "Seed": summary["seed"],
        "Test fold": ", ".join(map(str, summary.get("folds", []))) or summary.get("fold"),
        "Clips": ", ".join(f"{count:,} {part.replace('_', ' ')}" for part, count in clips.items() if count),
        "Epochs": history["epoch"].max() if len(history) else None,
        "Device": summary["device"],
    }
    return {name: str(value) for name, value in facts.items() if value is not None}


def _versions() -> dict[str, str]:
    from asc_keras import __version__

    libraries = {name: metadata.version(name) for name in ("keras", "numpy", "scikit-learn", "av")}
    return {"asc_keras": __version__, "python": platform.python_version(), **libraries}


def _read_json(path: Path, *required: str) -> dict[str, Any]:
    try:
        contents = json.loads(path.read_bytes())
        if contents["format_version"] > FORMAT_VERSION:
            raise InputError(f"{path} needs a newer asc_keras.")
        if lacking := [name for name in required if name not in contents]:
            raise KeyError(*lacking)
    except (json.JSONDecodeError, UnicodeDecodeError, KeyError, TypeError) as error:
        raise InputError(f"{path} is damaged, or was not written by asc_keras.") from error
    return contents
