import csv
import zipfile

import numpy as np
import openpyxl
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from asc_keras import limits
from asc_keras.errors import InputError
from asc_keras.tables import parse_number, read_csv, read_rows, write_csv

CLEAN = [["name", "a", "b"], ["NA", "007", "1,5"], ["café", "2", "3,25"]]
SAVED = {
    "commas": 'name,a,b\nNA,007,"1,5"\ncafé,2,"3,25"\n',
    "semicolons": "name;a;b\nNA;007;1,5\ncafé;2;3,25",
    "tabs": "name\ta\tb\nNA\t007\t1,5\ncafé\t2\t3,25\n",
    "windows": "\ufeffname;a;b\r\nNA;007;1,5\r\ncafé;2;3,25\r\n",
    "old mac": "name;a;b\rNA;007;1,5\rcafé;2;3,25\r",
    "spaces": 'name , a, b\n NA, 007 , "1,5"\ncafé\xa0,2, "3,25"\n',
    "empty rows and columns": "\n;;;;\n;name;;a;b;\n\n;NA;;007;1,5;\n;café;;2;3,25;\n;;;;\n",
    "title": "My clips, March;;\nname;a;b\nNA;007;1,5\ncafé;2;3,25\n",
    "title of two cells": "Report\nMade;today\n\nname;a;b\nNA;007;1,5\ncafé;2;3,25\n",
    "excel hint": "sep=;\nname;a;b\nNA;007;1,5\ncafé;2;3,25\n",
}


def saved(folder, content, name="table.csv"):
    (folder / name).write_bytes(content.encode() if isinstance(content, str) else content)
    return folder / name


@pytest.mark.parametrize("form", SAVED)
def test_a_table_reads_the_same_however_it_was_saved(tmp_path, form):
    assert read_rows(saved(tmp_path, SAVED[form])) == CLEAN


@pytest.mark.parametrize(
    "rows",
    [
        [["", "a", "b"], ["x", "1", "2"]],
        [["", "score"], ["x", "1"]],
        [["a.wav", ""], ["b.wav", "bus"], ["c.wav", "park"]],
        [["filename"], ["a.wav"]],
    ],
)
def test_a_first_row_with_gaps_is_not_a_title(tmp_path, rows):
    assert read_rows(saved(tmp_path, "\n".join(map(",".join, rows)))) == rows


def test_a_workbook_gives_its_table_as_text(tmp_path):
    book = openpyxl.Workbook()
    book.active.append(["Only a note"])
    sheet = book.create_sheet("clips")
    for row in [["Title"], [], [None, "name", "a", "b"], [None, "NA", "007", 1.5], [None, "café", 2.0, None]]:
        sheet.append(row)
    book.save(tmp_path / "t.xlsx")
    assert read_rows(tmp_path / "t.xlsx") == [["name", "a", "b"], ["NA", "007", "1.5"], ["café", "2", ""]]


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("t.csv", "a,b\ncafé,1".encode("cp1252"), "not UTF-8"),
        ("t.csv", "a,b".encode("utf-16"), "not UTF-8"),
        ("t.csv", "a,b".encode("utf-16-le"), "not UTF-8"),
        ("t.csv", " \n,,\n", "empty"),
        ("t.csv", 'a,b\nx,"bus\ny,park\n', "never closed"),
        ("t.xlsx", "a,b", "not a readable Excel"),
        ("t.xls", "a,b", "Save it as .xlsx"),
    ],
)
def test_an_unreadable_table_is_refused_by_name(tmp_path, name, content, cause):
    with pytest.raises(InputError, match=f"{name}.*{cause}"):
        read_rows(saved(tmp_path, content, name))


def test_sizes_past_the_limit_are_refused(tmp_path, monkeypatch):
    with pytest.raises(InputError, match="number of cells"):
        read_rows(saved(tmp_path, "a,b\n" * 6000 + "x," * 6000))
    with pytest.raises(InputError, match="more rows and cells"):
        read_rows(saved(tmp_path, "a,b\n" * 200 + "\n" * 5_000_000))
    monkeypatch.setattr(limits, "TABLE_BYTES", 1000)
    with pytest.raises(InputError, match="above the limit"):
        read_rows(saved(tmp_path, "a,b\n" * 300))
    with zipfile.ZipFile(tmp_path / "t.xlsx", "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("sheet.xml", " " * 5000)
    with pytest.raises(InputError, match="unpacked size"):
        read_rows(tmp_path / "t.xlsx")


def test_numbers():
    spelled = {"1,5": 1.5, " 0.75 ": 0.75, "−2": -2, "1,234": 1.234, "1.234,5": 1234.5, "1,234.5": 1234.5}
    spelled |= {"1 234,5": 1234.5, "1,5E-3": 0.0015, ",5": 0.5, "1,234,567": 1234567}
    assert {text: parse_number(text) for text in spelled} == spelled


@pytest.mark.parametrize("text", ["", "NA", "nan", "inf", "1e999", "1_0", "1,2,3", "1.2.3", "1:30", "5%"])
def test_what_is_not_a_number(text):
    with pytest.raises(ValueError, match="not a number"):
        parse_number(text)


def test_no_written_text_starts_a_formula(tmp_path):
    frame = pd.DataFrame({"=h": ["=1+1", "+x", "-x", "@x", " =x", "\tx", "'=x", "'tis"], "n": -1.5})
    write_csv(tmp_path / "t.csv", frame)
    rows = list(csv.reader((tmp_path / "t.csv").read_text().splitlines()))
    expected = ["'=h", "'=1+1", "'+x", "'-x", "'@x", "' =x", "'\tx", "''=x", "'tis"]
    assert [row[0] for row in rows] == expected
    assert rows[1][1] == "-1.5"


TEXT = st.text("=+-@'\" \t\r\n,;aé07", max_size=5) | st.sampled_from(["NA", "007", "nan", "True", "label"])


@given(st.lists(st.tuples(TEXT, st.floats(allow_infinity=False), st.integers(-9, 9)), min_size=1), TEXT)
def test_our_own_files_read_back_unchanged(tmp_path_factory, rows, header):
    path = tmp_path_factory.getbasetemp() / "round-trip.csv"
    frame = pd.DataFrame(rows, columns=["label", header, "count"])
    write_csv(path, frame)
    back = read_csv(path, text_columns=["label"])
    assert list(back.columns) == list(frame.columns)
    for position in range(3):
        np.testing.assert_equal(back.iloc[:, position].tolist(), frame.iloc[:, position].tolist())
