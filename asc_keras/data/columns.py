"""The columns of a clip table: what people call them, and what their cells may hold."""

import math
import re
from collections.abc import Callable, Sequence
from typing import Any

import pandas as pd

from asc_keras.errors import InputError
from asc_keras.tables import parse_number

COLUMNS = ("filename", "scene_label", "path", "identifier", "fold", "split", "source_label", "start", "end")
NO_FOLD = -1  # a clip that no fold tests on, as in scikit-learn's PredefinedSplit
SPLIT_WORDS = {
    **dict.fromkeys(["train", "training"], "train"),
    **dict.fromkeys(["validation", "validate", "valid", "val"], "validation"),
    **dict.fromkeys(["test", "testing", "eval", "evaluate", "evaluation"], "test"),
    "unused": "unused",
}
FOLD_NAME = re.compile(r"(?:fold[ _-]?)?(-1|\d{1,6})(?:[.,]0+)?", re.IGNORECASE)

_OTHER_NAMES = {
    "filename": "file path filepath fname audio audiofile audiofilename audiopath wav wavfile clip",
    "scene_label": "label labels category class classname classlabel scene sceneclass",
    "identifier": "recordingid locationid location groupid group srcfile",
    "fold": "kfold cvfold",
    "split": "subset partition",
    "source_label": "device",
    "start": "starttime onset starts startsec startseconds begin",
    "end": "endtime offset ends endsec endseconds stop",
}


def _key(header: str) -> str:
    return re.sub(r"[\W_]", "", header.casefold())


def _matches(header: Sequence[str], column: str) -> list[int]:
    """Positions of `column` under its own name or, failing that, under its usual other names."""
    keys = [_key(name) for name in header]
    own = [position for position, key in enumerate(keys) if key == _key(column)]
    return own or [position for position, key in enumerate(keys) if key in _OTHER_NAMES[column].split()]


def is_header(row: Sequence[str]) -> bool:
    return bool(_matches(row, "filename") and _matches(row, "scene_label"))


def find_columns(header: Sequence[str], where: str, *, required: Sequence[str]) -> dict[str, int]:
    """The position in `header` of each known column."""
    found = {}
    for column in _OTHER_NAMES:
        positions = _matches(header, column)
        if len(positions) > 1:
            names = " and ".join(repr(header[position]) for position in positions)
            raise InputError(f"{where}: the columns {names} could each be {column}. Give one that name.")
        if positions:
            found[column] = positions[0]
        elif column in required:
            raise InputError(f"{where} has no {column} column. Its first row is: {some(header, 8)}.")
    if "end" in found and "start" not in found and _key(header[found["end"]]) == "offset":
        raise InputError(f"{where}: the column 'offset' could be start or end. Give it one of those names.")
    return found


def typed_columns(table: pd.DataFrame, where: str) -> pd.DataFrame:
    """`table`, all text, with its folds, splits and times converted. Wholly empty ones are dropped."""
    optional = [name for name in COLUMNS[3:] if name in table]
    table = table.drop(columns=[name for name in optional if not any(table[name].tolist())])
    if "start" in table or "end" in table:
        table = table.assign(start=table.get("start", ""), end=table.get("end", ""))
        _require_one_decimal_mark([*table["start"], *table["end"]], where)
    for name, (convert, expected) in _CONVERSIONS.items():
        if name not in table:
            continue
        values = {}
        for cell in table[name].unique():
            try:
                values[cell] = convert(cell)
            except (ValueError, KeyError):
                filename = table["filename"][table[name] == cell].iloc[0]
                raise InputError(f"{where}: the {name} of {filename} is {cell!r}, not {expected}.") from None
        table[name] = table[name].map(values)
    if "start" in table and len(wrong := table[table["end"] <= table["start"].fillna(0)]):
        raise InputError(f"{where}: the end is not after the start for {some(wrong['filename'])}.")
    return table


def some(names: Any, shown: int = 3) -> str:
    """The first few of `names`, for a message."""
    names = [str(name)[:200] for name in names]
    more = f" and {len(names) - shown:,} more" if len(names) > shown else ""
    return ", ".join(names[:shown]) + more


def _fold(cell: str) -> int:
    if not (match := FOLD_NAME.fullmatch(cell)):
        raise ValueError(cell)
    return int(match[1])


def _seconds(cell: str) -> float:
    seconds = math.nan if cell.casefold() in ("", "na", "n/a", "nan") else parse_number(cell)
    if seconds < 0:
        raise ValueError(cell)
    return seconds


def _require_one_decimal_mark(cells: list[str], where: str) -> None:
    """Beside `2.5`, the comma of `1,200` may separate thousands, and the other way round."""
    for mark, other in (",.", ".,"):
        doubtful = next((cell for cell in cells if re.fullmatch(rf"[1-9]\d?\d?[{mark}]\d{{3}}", cell)), None)
        if doubtful and any(re.search(rf"[{other}]\d+$", cell) for cell in cells):
            raise InputError(f"{where}: the time {doubtful!r} is ambiguous. Use no thousands separators.")


_CONVERSIONS: dict[str, tuple[Callable[[str], Any], str]] = {
    "fold": (_fold, f"a whole number ({NO_FOLD} for a clip that is never tested)"),
    "split": (lambda cell: SPLIT_WORDS[cell.casefold()], "train, validation, test or unused"),
    "start": (_seconds, "a number of seconds from 0 up"),
    "end": (_seconds, "a number of seconds from 0 up"),
}
