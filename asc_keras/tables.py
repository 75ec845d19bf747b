"""Tables: reading users' files as they save them, and writing CSV that is safe in a spreadsheet."""

import csv
import io
import math
import re
import zipfile
from collections import Counter
from collections.abc import Collection, Iterable
from contextlib import closing, suppress
from itertools import islice
from pathlib import Path
from typing import Any

import pandas as pd

from asc_keras import limits
from asc_keras.errors import InputError
from asc_keras.files import PathLike, as_path, write_text
from asc_keras.progress import log

Rows = list[list[str]]

TABLE_SUFFIXES = (".csv", ".tsv", ".txt", ".xlsx", ".xlsm")
_DELIMITERS = "\t;|,"  # ties go to the earlier one, since commas also occur inside numbers
_MAX_CELLS = limits.TABLE_BYTES // 8
_FORMULA = re.compile(r"'*(\s*[=+\-@]|[\t\r])")
_FILE_NAME = re.compile(r"\S+\.[A-Za-z]\w{1,5}")
_PLAIN_SIGNS = str.maketrans("\N{MINUS SIGN}－．，", "--.,")
_NUMBER = re.compile(r"[+-]?(\d+\.?\d*|\.\d+)([eE][+-]?\d+)?")
_GROUPED = re.compile(r"[+-]?[1-9]\d{0,2}([.,'\s])\d{3}(\1\d{3})*((?!\1)[.,]\d+)?")


def read_rows(path: PathLike) -> Rows:
    """The stripped text cells of a CSV, TSV or Excel file, in rows of one length.

    Empty rows, empty columns and titles above the header are removed. Nothing is converted.
    """
    path = as_path(path)
    if not path.is_file():
        raise InputError(f"{path} is {'a folder, not a table' if path.is_dir() else 'missing'}.")
    limits.require_at_most(path.stat().st_size, limits.TABLE_BYTES, f"The size of {path} in bytes")
    if path.suffix.lower() in (".xls", ".ods", ".numbers"):
        raise InputError(f"{path} is in a format that is not read here. Save it as .xlsx or as CSV UTF-8.")
    rows = _workbook_rows(path) if path.suffix.lower() in (".xlsx", ".xlsm") else _text_rows(path)
    if not any(rows):
        raise InputError(f"{path} is empty.")
    rows = [row for row in rows[_header_position(rows) :] if row]
    used = sorted({column for row in rows for column, cell in enumerate(row) if cell})
    limits.require_at_most(len(rows) * len(used), _MAX_CELLS, f"The number of cells in {path}")
    return [[row[column] if column < len(row) else "" for column in used] for row in rows]


def parse_number(text: str) -> float:
    """A finite number written with a decimal point or a decimal comma; `ValueError` otherwise.

    A lone comma or point is always the decimal mark: `1,234` and `1.234` are the same number.
    """
    plain = text.strip().translate(_PLAIN_SIGNS)
    if not _NUMBER.fullmatch(plain.replace(",", ".")) and (grouped := _GROUPED.fullmatch(plain)):
        plain = plain.replace(grouped[1], "")
    plain = plain.replace(",", ".")
    if not _NUMBER.fullmatch(plain) or math.isinf(float(plain)):
        raise ValueError(f"{text!r} is not a number")
    return float(plain)


def cell_text(value: Any) -> str:
    """A cell of a workbook or DataFrame as text: nothing for a missing value, `7` for 7.0."""
    if isinstance(value, str):
        return value.strip()
    if pd.isna(value) is True:
        return ""
    return str(int(value) if isinstance(value, float) and value.is_integer() else value).strip()


def write_csv(path: PathLike, frame: pd.DataFrame) -> None:
    """Write `frame` without its index. Text that a spreadsheet would run gets an apostrophe in front."""
    safe = frame.copy()
    for position, dtype in enumerate(frame.dtypes):
        if not pd.api.types.is_numeric_dtype(dtype):
            safe.isetitem(position, frame.iloc[:, position].astype(object).map(_neutralised))
    safe.columns = pd.Index([_neutralised(str(name)) for name in frame.columns])
    text = safe.to_csv(index=False, lineterminator="\n")
    if "\r" in text:  # before Python 3.13, a cell with a carriage return is left unquoted
        text = safe.to_csv(index=False, lineterminator="\r\n")
    write_text(path, text)


def read_csv(path: PathLike, *, text_columns: Collection[str]) -> pd.DataFrame:
    """The inverse of `write_csv`. Columns named in `text_columns` stay text, even `NA` and `007`."""
    try:
        cells = pd.read_csv(path, header=None, dtype=object, na_filter=False, skip_blank_lines=False)
    except ValueError as error:
        raise InputError(f"{path} is damaged: {str(error).strip()}") from error
    except FileNotFoundError as error:
        raise InputError(f"{path} is missing.") from error
    names = [_restored(name) for name in cells.iloc[0]]
    texts = {names.index(name) for name in text_columns if name in names}  # a class may repeat such a name
    columns = {at: _column(cells[at].tolist()[1:], is_text=at in texts) for at in range(len(names))}
    return pd.DataFrame(columns).set_axis(names, axis="columns")


def _column(cells: list[str], *, is_text: bool) -> pd.Series:
    """Python's own conversions are exact, where the default parser of pandas 2 may miss the last digit."""
    if not is_text:
        with suppress(ValueError):
            return pd.Series([int(cell) for cell in cells])
        with suppress(ValueError):
            return pd.Series([float(cell or "nan") for cell in cells])
        if set(cells) <= {"True", "False"}:
            return pd.Series([cell == "True" for cell in cells])
    return pd.Series([_restored(cell) for cell in cells], dtype=str)


def _neutralised(cell: Any) -> Any:
    return f"'{cell}" if isinstance(cell, str) and _FORMULA.match(cell) else cell


def _restored(cell: Any) -> Any:
    return cell[1:] if isinstance(cell, str) and cell[:1] == "'" and _FORMULA.match(cell) else cell


def _text_rows(path: Path) -> Rows:
    try:
        text = path.read_bytes().decode("utf-8-sig")
    except UnicodeDecodeError as error:
        raise InputError(
            f"{path} is not UTF-8 text (byte {error.start:,}). Save it as CSV UTF-8 or as .xlsx."
        ) from error
    if "\0" in text:
        raise InputError(f"{path} is not UTF-8 text (it holds zero bytes). Save it as CSV UTF-8 or as .xlsx.")
    lines = io.StringIO(text, newline="")
    sample = list(islice((line[:65536] for line in lines if line.strip()), 200))
    delimiter = max(_DELIMITERS, key=lambda delimiter: _evenly_split(sample, delimiter))
    _require_few(text.count(delimiter), max(text.count("\n"), text.count("\r")), path)
    lines.seek(0)
    reader = csv.reader(lines, delimiter=delimiter, skipinitialspace=True)
    try:
        rows = _trimmed(reader, path)
    except csv.Error as error:
        raise InputError(f"{path} is not a table: {error} at line {reader.line_num}.") from error
    last = rows[-1][-1] if rows and rows[-1] else ""
    if text.count('"') % 2 and "\n" in last:
        raise InputError(f"{path} has a quotation mark that is never closed, before {last.split()[0]!r}.")
    return rows


def _evenly_split(lines: list[str], delimiter: str) -> int:
    """How many of `lines` the delimiter cuts into the same number of cells."""
    widths = (len(next(csv.reader([line], delimiter=delimiter, skipinitialspace=True))) for line in lines)
    return max(Counter(width for width in widths if width > 1).values(), default=0)


def _workbook_rows(path: Path) -> Rows:
    import openpyxl

    sheets = {}
    try:
        with zipfile.ZipFile(path) as archive:
            unpacked = sum(member.file_size for member in archive.infolist())
        limits.require_at_most(unpacked, limits.TABLE_BYTES, f"The unpacked size of {path} in bytes")
        with closing(openpyxl.load_workbook(path, read_only=True, data_only=True, keep_links=False)) as book:
            for sheet in book.worksheets:
                if sheet.sheet_state == "visible":
                    sheet.reset_dimensions()  # some programs record a wrong size
                    sheets[sheet.title] = _trimmed(sheet.iter_rows(values_only=True), path)
    except InputError:
        raise
    except Exception as error:  # openpyxl lets every kind of error through for a damaged file
        raise InputError(f"{path} is not a readable Excel workbook: {error}") from error
    tables = [name for name, rows in sheets.items() if sum(_filled(row) > 1 for row in rows) > 1]
    if len(tables) > 1:
        log.warning(f"{path} has tables on several sheets; reading the first, {tables[0]!r}.")
    return sheets[tables[0]] if tables else next((rows for rows in sheets.values() if any(rows)), [])


def _trimmed(rows: Iterable[Iterable[Any]], path: Path) -> Rows:
    """Rows of text without their trailing empty cells."""
    trimmed: Rows = []
    cells = 0
    for values in rows:
        row = ["" if value is None else _restored(cell_text(value)) for value in values]
        cells += len(row)
        _require_few(cells, len(trimmed), path)
        while row and not row[-1]:
            row.pop()
        trimmed.append(row)
    return trimmed


def _require_few(cells: int, rows: int, path: Path) -> None:
    if cells + 8 * rows > _MAX_CELLS:  # a row's list weighs about as much as eight cells
        raise InputError(f"{path} has more rows and cells than the limit of {_MAX_CELLS:,} allows.")


def _filled(row: list[str]) -> int:
    return len(row) - row.count("")


def _header_position(rows: Rows) -> int:
    """Where the table starts: a title has one cell, or is narrower than the table and set off from it."""
    body = [row for row in rows if _filled(row) > 1]
    if not body:
        return 0
    width = Counter(map(len, reversed(body))).most_common(1)[0][0]
    for position, row in enumerate(rows):
        set_off = rows[position + 1 : position + 2] == [[]]
        is_title = len(row) < width and (_filled(row) <= max(1, _filled(body[-1]) // 3) or set_off)
        if row and (not is_title or _FILE_NAME.fullmatch(row[0])):
            return position
    return 0
