"""The shipped notebooks."""

from pathlib import Path

import nbformat

PROJECT = Path(__file__).parents[2]
NOTEBOOKS = sorted((PROJECT / "notebooks").glob("*.ipynb"))


def read_notebook(path):
    return nbformat.read(path, as_version=4)


def set_up_cell(path=NOTEBOOKS[0]):
    return next(cell.source for cell in read_notebook(path).cells if cell.cell_type == "code")
