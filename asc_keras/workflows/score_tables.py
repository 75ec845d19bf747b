"""Reading a score table: a row a class or data set, a column a system."""

import re
from collections import Counter
from contextlib import suppress

import numpy as np
import pandas as pd

from asc_keras.data.columns import some
from asc_keras.errors import InputError
from asc_keras.tables import Rows, cell_text, parse_number

_ROW_NAMES = re.compile(
    r"|unnamed: 0|#|no\.?|id|index|name|row"
    r"|(scene|class|label|categor(y|ie)|data ?set|fold|task|domain|subject)(e?s)?"
    r"( ?(label|name|id))?"
)
_SUMMARY_ROW = re.compile(
    r"((macro|micro|weighted|overall|class.?wise) ?)?"
    r"(average[ds]?|avg|mean|median|total|overall|sum|std|sd)\.?"
    r"( ?\(?(ranks?|f1|f1.score|score|accuracy)\)?)?:?|accuracy|macro f1|ranks?"
)
_SYSTEM_NAMES = ("system", "systems", "model", "models", "classifier", "method", "algorithm")


def frame_rows(frame: pd.DataFrame) -> Rows:
    """A DataFrame's cells as a file would hold them. An index that says anything names the rows."""
    rows = [[cell_text(cell) for cell in row] for row in [frame.columns, *frame.itertuples(index=False)]]
    if frame.index.name is None and pd.api.types.is_integer_dtype(frame.index):
        return rows
    name = frame.index.name if _word(frame.index.name) in _SYSTEM_NAMES else "class"
    return [[cell_text(label), *row] for label, row in zip([name, *map(str, frame.index)], rows, strict=True)]


def score_table(rows: Rows, where: str) -> tuple[pd.DataFrame, list[str]]:
    """The scores, and notes on what was left out or averaged."""
    header, *body = rows
    body = [row for row in body if row != header and any(row[1:])]
    if not body:
        raise InputError(f"{where} has no rows of scores.")
    if _word(header[0]) in _SYSTEM_NAMES:
        header, *body = map(list, zip(["class", *header[1:]], *body, strict=True))
    used, remarks = _used_columns(header, body)
    header, *body = ([row[at] for at in used] for row in [header, *body])
    if not _names_rows(header, body):
        header, body = ["row", *header], [[str(number), *row] for number, row in enumerate(body, 1)]
    _require_header(header, where)

    summaries = [row[0] for row in body if _SUMMARY_ROW.fullmatch(_word(row[0]))]
    body = [row for row in body if row[0] not in summaries]
    scores = [[_score(row, at, header, where) for at in range(1, len(header))] for row in body]
    table = pd.DataFrame(scores, pd.Index([row[0] for row in body], name=header[0] or "class"), header[1:])
    notes = [f"Left out of {where} as summaries: {some(summaries)}."] if summaries else []
    notes += [f"Left out of {where} as columns without scores: {some(remarks)}."] if remarks else []
    if summary_columns := [name for name in table if _SUMMARY_ROW.fullmatch(_word(name))]:
        notes.append(f"Left out of {where} as summary columns: {some(summary_columns)}.")
        table = table.drop(columns=summary_columns)
    if "" in table.index:
        raise InputError(f"{where}: row {list(table.index).index('') + 1} of the scores has no name.")
    if table.index.has_duplicates:
        repeated = table.index[table.index.duplicated()].unique()
        notes.append(f"Rows of one name in {where} were averaged, as seeds are: {some(repeated)}.")
        table = table.groupby(level=0, sort=False).mean()
    if min(table.shape) < 2:
        raise InputError(
            f"{where} needs at least 2 rows (classes) and 2 columns of scores (systems); "
            f"it has {len(table)} and {table.shape[1]}."
        )
    _require_one_scale(table, where)
    return table, notes


def _word(cell: object) -> str:
    return " ".join(str(cell).casefold().replace("_", " ").split())


def _number(cell: str) -> float:
    """NaN for anything else."""
    with suppress(ValueError):
        return parse_number(cell[:-1]) / 100 if cell.endswith("%") else parse_number(cell)
    return np.nan


def _used_columns(header: list[str], body: Rows) -> tuple[list[int], list[str]]:
    """The positions of the rows' names and then of the scores, and the headers of columns of remarks."""
    used = [at for at, name in enumerate(header) if _word(name) != "seed"]
    texts = [at for at in used if _is_text([row[at] for row in body])]
    named = [at for at in used if (header[at] or not at) and _ROW_NAMES.fullmatch(_word(header[at]))]
    first = ([at for at in named if at in texts] or texts or named or used)[:1]
    remarks = [at for at in dict.fromkeys(texts + named) if at not in first]
    return first + [at for at in used if at not in first + remarks], [header[at] for at in remarks]


def _is_text(cells: list[str]) -> bool:
    """Words, as against numbers that are spelled badly."""
    return any(cells) and all(cell[0].isalpha() for cell in cells if cell)


def _names_rows(header: list[str], body: Rows) -> bool:
    """Whether the first column holds names, even if they are numbers, and not a system's scores."""
    numbers = np.array([[_number(cell) for cell in row] for row in body]).reshape(len(body), -1)
    if not header or _ROW_NAMES.fullmatch(_word(header[0])) or np.isnan(numbers[:, 0]).mean() >= 0.5:
        return bool(header)
    first, others = numbers[np.isfinite(numbers[:, 0]), 0], numbers[:, 1:]
    counts_up = first[0] in (0, 1) and (np.diff(first) == 1).all()
    are_codes = (first % 1 == 0).all() and len(set(first)) == len(first) and not (np.abs(others) > 1).any()
    return bool(counts_up or are_codes)


def _require_header(header: list[str], where: str) -> None:
    systems = header[1:]
    has_title = header[0] != "row" and _ROW_NAMES.fullmatch(_word(header[0]))
    if systems and not has_title and np.isfinite([_number(name) for name in systems]).all():
        raise InputError(f"{where} has no header. Add a first row such as: class, system_a, system_b.")
    if "" in systems:
        raise InputError(f"{where}: column {systems.index('') + 1} of the scores has no system's name.")
    if repeated := [name for name, times in Counter(systems).items() if times > 1]:
        raise InputError(f"{where} has several columns named {some(repeated)}.")


def _score(row: list[str], at: int, header: list[str], where: str) -> float:
    if np.isnan(score := _number(row[at])):
        found = f"{row[at][:40]!r}, not a number" if row[at] else "missing"
        raise InputError(f"{where}: the score of {header[at]} for {row[0]} is {found}.")
    return score


def _require_one_scale(table: pd.DataFrame, where: str) -> None:
    shares = table.columns[(table.max() <= 1) & (table.median() > 0.1)]
    percentages = table.columns[(table.median() > 10) & (table.max() <= 100)]
    if len(shares) and len(percentages):
        raise InputError(
            f"{where} mixes scales: {shares[0]} is from 0 to 1, and {percentages[0]} looks like percentages."
        )
