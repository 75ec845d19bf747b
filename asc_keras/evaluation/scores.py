"""All the scores of one table of predictions (see `predictions.py`)."""

import json
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from asc_keras.errors import InputError
from asc_keras.evaluation import counts, probability_scores, resampling
from asc_keras.evaluation.counts import macro_f1
from asc_keras.evaluation.predictions import (
    label_codes,
    optional_column,
    probabilities,
    recordings,
    require_predictions,
)

__all__ = ["Scores", "macro_f1", "score_predictions"]

INTERVAL_ALPHA = 0.05


@dataclass(frozen=True, eq=False, repr=False)
class Scores:
    """Shares are from 0 to 1. Intervals are at 95 %, from resampling whole recordings."""

    accuracy: float
    accuracy_interval: tuple[float, float]
    error_rate: float
    macro_precision: float
    macro_recall: float
    macro_specificity: float
    macro_f1: float
    macro_f1_interval: tuple[float, float]
    log_loss: float
    calibration_error: float
    clips: int
    recordings: int
    per_class: pd.DataFrame
    confusion: pd.DataFrame  # rows are true classes, columns predicted ones
    reliability: pd.DataFrame
    by_device: pd.DataFrame | None

    def to_dict(self) -> dict[str, Any]:
        """Strict JSON: an undefined score is None. `labels` orders both axes of `confusion_matrix`."""
        return strict_json(
            {name: value for name, value in vars(self).items() if isinstance(value, int | float | tuple)}
            | {
                "per_class": self.per_class.to_dict("index"),
                "labels": list(self.confusion.index),
                "confusion_matrix": self.confusion.to_numpy().tolist(),
                "by_device": None if self.by_device is None else self.by_device.to_dict("index"),
            }
        )

    def __getitem__(self, name: str) -> Any:
        return self.to_dict()[name]

    def summary(self) -> dict[str, str]:
        """The overall scores in words."""
        return {
            "Accuracy": f"{percent(self.accuracy)} ({interval_text(self.accuracy_interval)})",
            "Macro F1": f"{percent(self.macro_f1)} ({interval_text(self.macro_f1_interval)})",
            "Error rate": percent(self.error_rate),
            "Macro precision": percent(self.macro_precision),
            "Macro recall": percent(self.macro_recall),
            "Macro specificity": percent(self.macro_specificity),
            "Log loss": f"{self.log_loss:.3f}",
            "Calibration error": f"{self.calibration_error:.3f}",
            "Test clips": f"{self.clips:,}",
            "Test recordings": f"{self.recordings:,}",
        }

    def _tables(self) -> list[pd.DataFrame]:
        tables = [self.per_class, self.by_device]
        return [
            table.rename_axis(index=None, columns=table.index.name) for table in tables if table is not None
        ]

    def __repr__(self) -> str:
        overall = "\n".join(f"{name:<19}{value}" for name, value in self.summary().items())
        tables = [table.to_string(float_format="{:.3f}".format, na_rep="-") for table in self._tables()]
        return "\n\n".join([overall, *tables])

    def _repr_html_(self) -> str:
        overall = pd.Series(self.summary()).to_frame().to_html(header=False)
        tables = [table.to_html(float_format="{:.3f}".format, na_rep="-") for table in self._tables()]
        return f'<div class="tex2jax_ignore mathjax_ignore">{overall}{"".join(tables)}</div>'


def percent(share: float) -> str:
    return f"{100 * share:.1f} %" if np.isfinite(share) else "-"


def interval_text(interval: tuple[float, float]) -> str:
    low, high = interval
    return f"{100 * (1 - INTERVAL_ALPHA):g} % interval {100 * low:.1f} to {100 * high:.1f}"


def strict_json(value: Any) -> Any:
    """Plain Python values, with None for NaN and infinity."""
    return json.loads(json.dumps(value, default=lambda number: number.item()), parse_constant=lambda _: None)


def score_predictions(predictions: pd.DataFrame, classes: Sequence[str], *, seed: int = 0) -> Scores:
    """Score a predictions table whose probability columns follow the order of `classes`."""
    require_predictions(predictions, classes, name="The table of predictions")
    labels, reference, estimate = label_codes(predictions, classes)
    chances = probabilities(predictions, classes)
    if not chances.size or not np.isfinite(chances).all():
        raise InputError("The table of predictions needs a finite probability for each clip and class.")

    sources = recordings(predictions, classes)
    blocks = resampling.blocks(sources, seed=seed)
    tally = counts.count_by_group(
        reference, estimate, blocks, num_groups=blocks.max() + 1, num_classes=len(labels)
    )
    totals = counts.count(reference, estimate, len(labels))
    accuracy_interval, f1_interval = resampling.score_interval(
        counts.headline(totals),
        resampling.bootstrap(tally, seed=seed),
        recordings=sources.nunique(),
        alpha=INTERVAL_ALPHA,
    ).tolist()

    curves = probability_scores.roc_curves(reference, chances)
    areas = {labels[code]: probability_scores.area_under(curve) for code, curve in curves.items()}
    per_class = counts.class_scores(totals, labels).assign(
        auc=pd.Series(areas, dtype=float), support=totals[counts.SUPPORT]
    )
    confusion = np.bincount(reference * len(labels) + estimate, minlength=len(labels) ** 2)
    right = reference == estimate
    reliability = probability_scores.reliability(right, probability_scores.probability_of(estimate, chances))
    devices = optional_column(predictions, classes, "source_label")
    return Scores(
        accuracy=float(right.mean()),
        accuracy_interval=tuple(accuracy_interval),
        error_rate=float((~right).mean()),
        macro_precision=float(per_class["precision"].mean()),
        macro_recall=float(per_class["recall"].mean()),
        macro_specificity=float(per_class["specificity"].mean()),
        macro_f1=float(per_class["f1"].mean()),
        macro_f1_interval=tuple(f1_interval),
        log_loss=probability_scores.log_loss(reference, chances),
        calibration_error=probability_scores.calibration_error(reliability),
        clips=len(predictions),
        recordings=sources.nunique(),
        per_class=per_class,
        confusion=pd.DataFrame(
            confusion.reshape(len(labels), -1),
            index=labels.rename("true"),
            columns=labels.rename("predicted"),
        ),
        reliability=reliability,
        by_device=None if devices is None else _by_device(reference, estimate, devices, len(labels)),
    )


def _by_device(
    reference: np.ndarray, estimate: np.ndarray, devices: pd.Series, num_classes: int
) -> pd.DataFrame:
    rows = {
        device: (*counts.headline(counts.count(reference[own], estimate[own], num_classes)), len(own))
        for device, own in devices.groupby(devices.replace("", "unknown").to_numpy()).indices.items()
    }
    table = pd.DataFrame.from_dict(rows, orient="index", columns=["accuracy", "macro_f1", "support"])
    return table.sort_index().rename_axis("device")
