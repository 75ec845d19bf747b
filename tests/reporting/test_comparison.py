import json

import numpy as np
import pandas as pd
import pytest
from support.thesis_tables import thesis_table

from asc_keras.errors import InputError
from asc_keras.reporting import text_tables
from asc_keras.reporting.canvas import new_axes
from asc_keras.tables import read_csv
from asc_keras.workflows.compare import compare

ALWAYS_IN_ORDER = pd.DataFrame(np.tile([0.9, 0.8, 0.7], (40, 1)), columns=list("abc"))


def bars(comparison):
    """The systems under each bar of the diagram."""
    ax, ranks = comparison.plot(new_axes()), comparison.average_ranks
    assert ax.xaxis_inverted()
    return [
        set(ranks.index[ranks.between(*sorted(bar.get_xdata()))])
        for bar in ax.lines
        if bar.get_gid() == "group"
    ]


@pytest.mark.parametrize(
    ("table", "options", "sizes"),
    [
        (ALWAYS_IN_ORDER, {}, []),
        (ALWAYS_IN_ORDER * 0, {}, [3]),
        (thesis_table("4.6"), {}, [3, 3, 3]),
        (thesis_table("4.7"), {"control": "res_k1", "alpha": 0.1}, [5]),
        (thesis_table("4.2").iloc[:, :2], {}, []),
        (thesis_table("4.2").iloc[:, 2:], {}, [2]),
    ],
)
def test_bars_equal_groups(table, options, sizes):
    comparison = compare(table, **options)
    assert bars(comparison) == [set(group) for group in comparison.to_dict()["groups"]]
    assert list(map(len, bars(comparison))) == sizes


def test_ruler_is_one_critical_difference_long():
    (ruler,) = (
        line for line in compare(thesis_table("4.6")).plot(new_axes()).lines if line.get_gid() == "ruler"
    )
    assert round(np.ptp(ruler.get_xdata()), 3) == 2.384


def test_json_has_the_promised_keys_and_no_infinity():
    result = json.loads(json.dumps(compare(ALWAYS_IN_ORDER, control="b").to_dict(), allow_nan=False))
    assert result["average_ranks"] == {"a": 1, "b": 2, "c": 3}
    assert (result["friedman"]["chi2"], result["friedman"]["f"]) == (80, None)
    assert (
        result["bonferroni_dunn"]["control"] == "b"
        and result["bonferroni_dunn"]["cd"] < result["nemenyi"]["cd"]
    )
    assert result["wilcoxon"][0].keys() >= {"a", "b", "wins", "ties", "losses", "p", "p_normal", "p_holm"}
    assert "bonferroni_dunn" not in compare(ALWAYS_IN_ORDER).to_dict()


def test_saved_files_keep_names_as_text(tmp_path):
    table = thesis_table("4.2").set_axis(["=1+1", r"$\oops$", "<b>x|y", "[50%_&]"], axis=1)
    comparison = compare(table)
    report = comparison.save(tmp_path).read_text()
    assert "<b>" not in report + comparison._repr_html_() and "&lt;b&gt;x|y" in report
    assert (tmp_path / "table.csv").read_text().startswith("class,'=1+1,")
    assert read_csv(tmp_path / "ranks.csv", text_columns=["system"])["system"][0] == r"$\oops$"
    assert (
        r"\$\textbackslash{}oops\$ & \textless{}b\textgreater{}x\textbar{}y & {[}50\%\_\&{]} \\"
        in (tmp_path / "table.tex").read_text()
    )
    assert r"\<b\>x\|y" in (tmp_path / "table.md").read_text()
    assert (tmp_path / "diagram.pdf").read_bytes().startswith(b"%PDF")
    assert compare(tmp_path / "table.csv").table.equals(comparison.table)


def test_saving_replaces_only_an_earlier_comparison(tmp_path):
    compare(ALWAYS_IN_ORDER).save(tmp_path / "ours")
    assert "res_k1" in compare(thesis_table("4.2")).save(tmp_path / "ours").read_text()
    (tmp_path / "table.csv").write_text("mine")
    with pytest.raises(InputError, match="table.csv is not from an earlier comparison"):
        compare(ALWAYS_IN_ORDER).save(tmp_path)
    assert {path.name: path.read_text() for path in tmp_path.glob("*.*")} == {"table.csv": "mine"}


def test_tables_as_text():
    table = pd.DataFrame(
        {"n": [3, 10], "f1": [0.5, np.nan], "p": [0.00001, 0.25]}, pd.Index(["a_b", "_c"], name="who")
    )
    assert text_tables.to_markdown(table).splitlines() == [
        r"| who |   n |    f1 |        p |",
        r"| :-- | --: |   --: |      --: |",
        r"| a_b |   3 | 0.500 | \<0.0001 |",
        r"| \_c |  10 |     - |   0.2500 |",
    ]
    assert text_tables.to_latex(table).splitlines()[:3] == [
        r"\begin{tabular}{lrrr}",
        r"\hline",
        r"who & n & f1 & p \\",
    ]
