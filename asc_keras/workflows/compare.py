"""From a score table, runs or prediction files to a statistical comparison."""

from collections.abc import Iterator, Mapping
from typing import Any

import pandas as pd

from asc_keras import limits
from asc_keras.errors import InputError
from asc_keras.evaluation.clip_tests import clip_tests
from asc_keras.evaluation.ranking import rank_systems
from asc_keras.files import PathLike
from asc_keras.reporting.comparison import Comparison
from asc_keras.tables import Rows, read_rows
from asc_keras.workflows.compare_inputs import paths_of, read_systems
from asc_keras.workflows.prediction_files import lists_clips
from asc_keras.workflows.score_tables import frame_rows, score_table

MOST_SYSTEMS = 200


def compare(
    source: Any,
    *,
    control: str | None = None,
    alpha: float = 0.05,
    reference: PathLike | None = None,
    higher_is_better: bool = True,
) -> Comparison:
    """Rank systems and test their differences.

    `source` is one of:
    - a score table (a path or a DataFrame) with a row a class or data set and a column a system;
    - runs, their folders, or a folder of them. Runs with equal settings are seeds of one system;
    - prediction files in DCASE's format, or their folder. The true labels come from the manifest `reference`,
      or from a `meta.txt` or the like among or beside them;
    - a dict from a system's name to its runs or files.

    With a `control`, the others are tested against that system only. `higher_is_better=False` is for tables
    of errors or losses.
    """
    if not 0 < alpha < 1:
        raise InputError(f"Expected an alpha between 0 and 1, such as 0.05; received {alpha}.")
    source = list(source) if isinstance(source, Iterator) else source
    if scores := _score_rows(source):
        systems, (table, notes) = None, score_table(*scores)
    elif not higher_is_better:
        raise InputError("Runs and predictions are ranked by F1, where higher is always better.")
    else:
        systems, notes = read_systems(source, reference=reference)
    limits.require_at_most(len(systems or table.columns), MOST_SYSTEMS, "The number of systems")

    clips = clip_tests(systems, alpha=alpha) if systems else None
    table = clips.class_f1 if clips else table
    if len(table) < 2:
        raise InputError(f"A comparison needs test clips of 2 classes or more; all are {table.index[0]}.")
    if not higher_is_better:
        notes.append("Lower scores count as better.")
    ranked = table if higher_is_better else -table
    ranking = rank_systems(ranked, control=control, alpha=alpha) if table.shape[1] > 1 else None
    return Comparison(table, alpha, ranking, clips, tuple(notes))


def _score_rows(source: Any) -> tuple[Rows, str] | None:
    """The cells of a score table and its name, if `source` is one."""
    if isinstance(source, pd.DataFrame):
        return frame_rows(source), "the table"
    paths = [] if isinstance(source, Mapping) else paths_of(source)
    if len(paths) == 1 and paths[0].is_file() and not lists_clips(rows := read_rows(paths[0])):
        return rows, str(paths[0])
    return None
