"""The result of `compare`, and the ways in which it shows itself."""

import json
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

import pandas as pd

from asc_keras import files
from asc_keras.errors import InputError
from asc_keras.evaluation.clip_tests import ClipTests
from asc_keras.evaluation.ranking import Ranking
from asc_keras.evaluation.scores import strict_json
from asc_keras.evaluation.verdict import clips_verdict, ranking_verdict
from asc_keras.files import as_path
from asc_keras.reporting import text_tables
from asc_keras.reporting.page import Block, Folded, Picture, Section, render_fragment, render_page
from asc_keras.tables import write_csv

if TYPE_CHECKING:
    from matplotlib.axes import Axes

MOST_ROWS_SHOWN = 36
_TITLES = {
    "scores": "Scores, with intervals from resampling whole recordings",
    "ranks": "Average ranks (1 is best)",
    "table": "Scores that were ranked (from predictions: F1 by class)",
    "wilcoxon": "Wilcoxon signed-ranks tests (wins are those of a over b)",
    "paired": "Paired tests over whole recordings (a minus b)",
    "mcnemar": "McNemar's tests (clips count as independent, so p is too small if they share recordings)",
}


@dataclass(frozen=True, eq=False, repr=False)
class Comparison:
    table: pd.DataFrame  # a row a class, a column a system
    alpha: float
    ranking: Ranking | None  # None for a lone system
    clips: ClipTests | None  # None for a score table
    notes: tuple[str, ...] = ()

    @property
    def average_ranks(self) -> pd.Series:
        return self.ranking.average_ranks if self.ranking else pd.Series(1.0, self.table.columns)

    @property
    def verdict(self) -> str:
        lines = ranking_verdict(self.ranking) if self.ranking else []
        return "\n".join(lines + (clips_verdict(self.clips, alpha=self.alpha) if self.clips else []))

    def tables(self) -> dict[str, pd.DataFrame]:
        """`table`, `ranks` and `wilcoxon`; from predictions, also `scores`, `paired` and `mcnemar`."""
        tables = {"table": self.table}
        if self.clips:
            tables["scores"] = self.clips.scores
        if self.ranking:
            ranks = pd.DataFrame({"average_rank": self.average_ranks, "mean_score": self.table.mean()})
            tables["ranks"] = ranks.sort_values("average_rank", kind="stable").rename_axis("system")
            tables["wilcoxon"] = self.ranking.wilcoxon.drop(columns=["r_plus", "r_minus"])
            if self.clips:
                tables |= {"paired": self.clips.paired, "mcnemar": self.clips.mcnemar}
        return {name: tables[name] for name in _TITLES if name in tables}

    def to_dict(self) -> dict[str, Any]:
        """Strict JSON: an infinite F is None."""
        result = {
            "alpha": self.alpha,
            "verdict": self.verdict,
            "notes": self.notes,
            "table": self.table.to_dict(),
            "average_ranks": self.average_ranks.to_dict(),
        }
        if ranking := self.ranking:
            result |= {
                "friedman": vars(ranking.friedman),
                "nemenyi": vars(ranking.nemenyi),
                "wilcoxon": ranking.wilcoxon.to_dict("records"),
                "groups": ranking.groups,
                "better_pairs": ranking.better_pairs,
            }
            if ranking.bonferroni_dunn:
                result["bonferroni_dunn"] = {"control": ranking.control, **vars(ranking.bonferroni_dunn)}
        if clips := self.clips:
            result |= {
                "clips": clips.clips,
                "recordings": clips.recordings,
                "scores": clips.scores.to_dict("index"),
                "paired": clips.paired.to_dict("records"),
                "mcnemar": clips.mcnemar.to_dict("records"),
            }
        return strict_json(result)

    def __repr__(self) -> str:
        tables = [
            f"{_TITLES[name]}\n{text_tables.to_text(table)}"
            for name, table in self.tables().items()
            if name in ("scores", "ranks") or len(table) <= MOST_ROWS_SHOWN
        ]
        return "\n\n".join([*tables, *(f"Note: {note}" for note in self.notes), self.verdict])

    def _repr_html_(self) -> str:
        return render_fragment(self.sections(pictures=False), notes=self.notes)

    def plot(self, ax: "Axes | None" = None) -> "Axes":
        """The critical-difference diagram."""
        from asc_keras.reporting.rank_plots import plot_critical_difference

        if self.ranking is None:
            raise InputError(f"A diagram needs two systems or more; there is only {self.table.columns[0]}.")
        return plot_critical_difference(self.ranking, ax=ax)

    def sections(self, *, pictures: bool = True) -> list[Section]:
        """The verdict, figures and tables, for a page of their own or within a larger one."""
        verdict: list[Block] = [*self.verdict.splitlines()]
        if pictures:
            verdict.append(list(self._pictures().values()))
        tables: list[Block] = []
        for name, table in self.tables().items():
            short = name in ("scores", "ranks", "table") or len(table) <= 12
            tables += [f"{_TITLES[name]}:", table] if short else [Folded(_TITLES[name], table)]
        return [Section("Verdict", verdict), Section("Tables", tables)]

    def _pictures(self) -> dict[str, Picture]:
        from asc_keras.reporting import rank_plots
        from asc_keras.reporting.canvas import new_axes

        pictures = {}
        if self.ranking:
            ax = self.plot(new_axes(rank_plots.diagram_size(self.ranking)))
            caption = f"A bar joins systems that cannot be told {_told(self.ranking)}."
            pictures["diagram"] = Picture(ax, caption)
        if self.clips:
            ax = new_axes(rank_plots.intervals_size(len(self.clips.scores)))
            caption = f"Accuracy with its {100 * (1 - self.alpha):g} % interval over whole recordings."
            pictures["intervals"] = Picture(rank_plots.plot_intervals(self.clips.scores, ax=ax), caption)
        return pictures

    def save(self, folder: files.PathLike, *, title: str = "Comparison of systems") -> Path:
        """Write each table as CSV, Markdown and LaTeX, the figures, the JSON and `report.html` (returned).

        An earlier comparison in the folder is replaced; no other file is.
        """
        from asc_keras.reporting.canvas import image_bytes

        folder, tables = as_path(folder), self.tables()
        contents: dict[str, bytes | pd.DataFrame] = {}
        for name, table in tables.items():
            contents[f"{name}.csv"] = text_tables.with_index(table)
            contents[f"{name}.md"] = text_tables.to_markdown(table).encode()
            contents[f"{name}.tex"] = text_tables.to_latex(table).encode()
        for name, picture in self._pictures().items():
            contents |= {f"{name}.{kind}": image_bytes(picture.figure, kind) for kind in ("png", "pdf")}
        contents["report.html"] = render_page(title, self.sections(), notes=self.notes).encode()

        record = folder / "comparison.json"
        earlier = _recorded_files(record)
        for name in [record.name, *contents]:
            if (folder / name).exists() and name not in earlier:
                raise InputError(f"{folder / name} is not from an earlier comparison. Choose another folder.")
        for name in earlier - {record.name, *contents}:
            if Path(name).stem in (*_TITLES, "diagram", "intervals") and Path(name).name == name:
                (folder / name).unlink(missing_ok=True)  # it would pass for a part of this comparison
        files.write_json(record, self.to_dict() | {"files": [record.name, *contents]})
        for name, content in contents.items():
            if isinstance(content, pd.DataFrame):
                write_csv(folder / name, content)
            else:
                files.write_bytes(folder / name, content)
        return folder / "report.html"


def _told(ranking: Ranking) -> str:
    return "apart" if ranking.control is None else f"from the control, {ranking.control}"


def _recorded_files(record: Path) -> set[str]:
    try:
        return set(map(str, json.loads(record.read_bytes())["files"]))
    except (FileNotFoundError, ValueError, KeyError, TypeError):
        return set()
