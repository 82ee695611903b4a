import datetime
import zipfile

import pytest

import coherence
from coherence import CoherenceError
from tests.data.support import HEADER, TABLE, saved, workbook, written, zipped


def test_a_workbooks_cells_read_as_they_are_shown(tmp_path):
    rows = [["id", "text", "q", "a"], [7, "It is.", "A?", 0.34], [8, None, "B?", datetime.date(2021, 11, 7)]]
    book = workbook(None, data=[*rows, [9, "So.", "C?", 1755.0], [10, None, "D?", "x"]])
    sheet = book["data"]
    sheet["A2"].number_format, sheet["D2"].number_format, sheet["XFD1048576"].number_format = "000", "0%", "0"
    sheet.merge_cells("B2:B3")
    path, columns = written(tmp_path / "d.xlsx", book.save), "context=text,question=q,answers=a"
    validation = coherence.validate(path, columns=columns)
    assert [(e.id, e.units, e.answers) for e in validation.inspection.examples] == [
        ("007", ["It is."], ["34%"]),
        ("8", ["It is."], ["2021-11-07"]),
        ("9", ["So."], ["1755"]),
    ]
    assert [problem["row"] for problem in validation.problems] == [5]


def test_a_formula_with_no_value_is_not_taken_for_a_blank(tmp_path):
    path = workbook(tmp_path / "d.xlsx", data=[HEADER[1:4], ["It is.", "So.", '=LOWER("Neutral")']])
    with pytest.raises(CoherenceError, match="formula in data!C2"):
        coherence.read(path)


def test_answers_read_as_their_cells_show_them(tmp_path):
    book = workbook(
        None, data=[["c", "q", "a"], ["It is.", "Fare?", 4.5], ["It is.", "When?", datetime.time(8, 15)]]
    )
    book["data"]["C2"].number_format, book["data"]["C3"].number_format = "0.00", "h:mm"
    examples = coherence.read(
        written(tmp_path / "d.xlsx", book.save), columns="context=c,question=q,answers=a"
    )
    assert [example.answers for example in examples] == [["4.50"], ["8:15"]]


def test_an_error_cell_is_refused_by_its_address(tmp_path):
    rows = [["text", "label"], ["Fine.", "good"], ["Slow.", "#N/A"], ["#REF!", "bad"]]
    path = workbook(tmp_path / "d.xlsx", data=rows, sums=[["#DIV/0!"]])
    problems = coherence.validate(path, columns="text=text,label=label").problems
    assert [problem["message"].split(";")[0] for problem in problems] == [
        "the cell data!B3 holds the error #N/A",
        "the cell data!A4 holds the error #REF!",
    ]


def test_an_error_that_a_spreadsheet_left_in_a_csv_is_refused_too(tmp_path):
    path = saved(tmp_path / "d.csv", b"text,label,ratio\nFine.,good,#DIV/0!\nSlow.,#N/A,1\n")
    with pytest.raises(CoherenceError, match=r"d\.csv, line 3: label is '#N/A', a formula's error"):
        coherence.read(path, columns="text=text,label=label")


def test_a_workbook_past_a_limit_is_refused_before_it_is_loaded(tmp_path, monkeypatch):
    path = workbook(tmp_path / "d.xlsx", data=TABLE)
    with zipfile.ZipFile(path) as archive:
        parts = {name: archive.read(name) for name in archive.namelist()}
    merge = b'</sheetData><mergeCells><mergeCell ref="A9:XFD1048576"/></mergeCells>'
    merged = zipped({name: part.replace(b"</sheetData>", merge) for name, part in parts.items()})
    with pytest.raises(CoherenceError, match="merges over 5,000,000 cells"):
        coherence.read(saved(tmp_path / "merged.xlsx", merged))
    monkeypatch.setattr("coherence.io.workbooks.MAX_WORKBOOK_BYTES", 1000)
    with pytest.raises(CoherenceError, match="unpacks to over"):
        coherence.read(path)
