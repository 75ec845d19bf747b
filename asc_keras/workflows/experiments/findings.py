"""What an experiment found: its runs, and the tables and figures drawn from them."""

from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import Any

import pandas as pd

from asc_keras.errors import InputError
from asc_keras.features.store import FeatureStore
from asc_keras.files import write_bytes, write_json, write_text
from asc_keras.reporting import text_tables
from asc_keras.reporting.canvas import image_bytes
from asc_keras.reporting.comparison import Comparison
from asc_keras.reporting.page import Block, Folded, Picture, Section, render_fragment, render_page
from asc_keras.tables import write_csv
from asc_keras.workflows.compare import compare
from asc_keras.workflows.runs import REPORT, Run

RECORD = "experiment.json"


@dataclass(repr=False)
class Findings:
    """`runs` has a list for each system, with a run a seed; `repeats` has the same for other protocols.

    `tables` and `figures` are named as their files in `folder` are. A notebook shows the whole report.
    """

    title: str
    folder: Path
    quick: bool
    runs: dict[str, list[Run]]
    repeats: dict[str, dict[str, list[Run]]]
    stores: dict[str, FeatureStore]
    notes: list[str]
    tables: dict[str, pd.DataFrame] = field(default_factory=dict)
    figures: dict[str, Any] = field(default_factory=dict)
    _sections: list[tuple[str, list[Block]]] = field(default_factory=list)
    _summary: list[str] = field(default_factory=list)

    @property
    def report_path(self) -> Path:
        return self.folder / REPORT

    def compare(self, *systems: str, control: str | None = None, alpha: float = 0.05) -> Comparison:
        """All the tests, over some of the systems or all."""
        if unknown := [name for name in systems if name not in self.runs]:
            raise InputError(f"{unknown[0]!r} is not among the systems: {', '.join(self.runs)}.")
        return compare({name: self.runs[name] for name in systems or self.runs}, control=control, alpha=alpha)

    def add_section(self, title: str) -> None:
        self._sections.append((title, []))
        self._summary.append(f"== {title} ==")

    def add_text(self, *paragraphs: str, main: bool = False) -> None:
        """What is `main` is also printed on the command line."""
        self._sections[-1][1].extend(paragraphs)
        self._summary += ["\n".join(paragraphs)] * main

    def add_table(
        self, name: str, caption: str, table: pd.DataFrame, *, main: bool = False, folded: bool = False
    ) -> None:
        self.tables[name] = table
        self._sections[-1][1].extend([Folded(caption, table)] if folded else [caption, table])
        self._summary += [text_tables.to_text(table)] * main

    def add_pictures(self, pictures: dict[str, Picture]) -> None:
        """Side by side. A figure says in itself if it is published or quick, since it may travel alone."""
        for name, picture in pictures.items():
            figure: Any = picture.figure.get_figure(root=True)
            mark = "From the published scores" if name.endswith("published") else "Quick setting" * self.quick
            if mark:
                figure.suptitle(mark, x=0.01, ha="left", size=9, style="italic")
            # Otherwise a notebook shows a bare figure only once pyplot has drawn one.
            figure._repr_png_ = partial(image_bytes, figure)
            self.figures[name] = figure
        self._sections[-1][1].append(list(pictures.values()))

    def save(self) -> None:
        """Each table as CSV, Markdown and LaTeX, each figure as PNG and PDF, and the report."""
        runs = {"runs": self.runs, **self.repeats}
        places = {
            protocol: {name: [str(run.folder) for run in seeds] for name, seeds in systems.items()}
            for protocol, systems in runs.items()
        }
        write_json(self.folder / RECORD, {"title": self.title, "notes": self.notes, **places})
        for name, table in self.tables.items():
            write_csv(self.folder / f"{name}.csv", text_tables.with_index(table))
            write_text(self.folder / f"{name}.md", text_tables.to_markdown(table))
            write_text(self.folder / f"{name}.tex", text_tables.to_latex(table))
        for name, figure in self.figures.items():
            for kind in ("png", "pdf"):
                write_bytes(self.folder / f"{name}.{kind}", image_bytes(figure, kind))
        write_text(self.report_path, render_page(self.title, self._shown(), notes=self.notes))

    def _shown(self) -> list[Section]:
        return [Section(*section) for section in self._sections]

    def __repr__(self) -> str:
        notes = "\n".join(f"Note: {note}" for note in self.notes)
        return "\n\n".join(filter(None, [self.title, *self._summary, notes, f"Report: {self.report_path}"]))

    def _repr_html_(self) -> str:
        return render_fragment(self._shown(), notes=self.notes)


def require_own_folder(folder: Path) -> None:
    """An earlier report of the experiment is replaced; nothing else is."""
    if folder.exists() and not (folder / RECORD).exists() and any(folder.glob("[!.]*")):
        raise InputError(f"{folder} holds files that no experiment wrote. Choose another folder.")
