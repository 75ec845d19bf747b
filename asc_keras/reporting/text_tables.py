"""Tables as text: the one number format, Markdown and LaTeX. Users' labels stay text in each."""

import re
from numbers import Integral, Real

import pandas as pd

_P_VALUES = ("p", "p_normal", "p_holm")
_MARKDOWN_SPECIAL = re.compile(r"[\\`*\[\]<>|$~&]|(?<![^\W_])_|_(?![^\W_])")
_LATEX = str.maketrans(
    {character: "\\" + character for character in "&%$#_{}"}
    | {character: f"{{{character}}}" for character in "[]*"}  # the row end before them would take them
    | {
        "\\": r"\textbackslash{}",
        "~": r"\textasciitilde{}",
        "^": r"\textasciicircum{}",
        "<": r"\textless{}",
        ">": r"\textgreater{}",
        "|": r"\textbar{}",
    }
)


def with_index(table: pd.DataFrame) -> pd.DataFrame:
    """The index as leading columns, unless it only numbers the rows."""
    if table.index.names == [None] and pd.api.types.is_integer_dtype(table.index):
        return table
    return table.reset_index(names=[name or "" for name in table.index.names], allow_duplicates=True)


def cells(table: pd.DataFrame) -> tuple[list[str], list[list[str]], list[bool]]:
    """The header, the rows, and which columns hold numbers. Fractions get 3 decimals, p-values 4."""
    table = with_index(table)
    header = [_cell(name, "") if isinstance(name, str) else str(name) for name in table.columns]
    rows = [list(map(_cell, row, header)) for row in table.itertuples(index=False, name=None)]
    return header, rows, [dtype.kind in "iuf" for dtype in table.dtypes]


def _cell(value: object, column: str) -> str:
    if pd.isna(value) is True:
        return "-"
    if pd.api.types.is_bool(value):
        return "yes" if value else "no"
    if isinstance(value, Real) and not isinstance(value, Integral):
        if column in _P_VALUES:
            return "<0.0001" if value < 0.0001 else f"{value:.4f}"
        return f"{value:.3f}"
    return " ".join(str(value).split())


def _aligned(rows: list[list[str]], numeric: list[bool]) -> list[list[str]]:
    widths = [max(3, *map(len, column)) for column in zip(*rows, strict=True)]
    pads = [str.rjust if right else str.ljust for right in numeric]
    return [[pad(cell, width) for cell, width, pad in zip(row, widths, pads, strict=True)] for row in rows]


def to_text(table: pd.DataFrame) -> str:
    header, rows, numeric = cells(table)
    return "\n".join("  ".join(row).rstrip() for row in _aligned([header, *rows], numeric))


def to_markdown(table: pd.DataFrame) -> str:
    header, rows, numeric = cells(table)
    escaped = [[_MARKDOWN_SPECIAL.sub(r"\\\g<0>", cell) for cell in row] for row in [header, *rows]]
    escaped.insert(1, ["--:" if right else ":--" for right in numeric])
    return "".join(f"| {' | '.join(row)} |\n" for row in _aligned(escaped, numeric))


def to_latex(table: pd.DataFrame) -> str:
    """A `tabular` that needs no package."""
    header, rows, numeric = cells(table)
    first, *rest = (" & ".join(cell.translate(_LATEX) for cell in row) + r" \\" for row in [header, *rows])
    begin = rf"\begin{{tabular}}{{{''.join('r' if right else 'l' for right in numeric)}}}"
    return "\n".join([begin, r"\hline", first, r"\hline", *rest, r"\hline", r"\end{tabular}", ""])
