"""The sheets of an .xlsx workbook, with every cell as the text that it shows."""

import io
import re
import warnings
import zipfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

from coherence.errors import CoherenceError
from coherence.io.delimited import HEADER_WITHIN, Header, NumberedRow, under_header
from coherence.io.files import in_bytes, unpacked_limit
from coherence.io.number_formats import shown
from coherence.io.records import MAX_RECORDS, Place, Problem, Record

MAX_WORKBOOK_BYTES = 2**29
"""Unpacked. openpyxl needs many times as much memory."""
ERRORS = frozenset({"#N/A", "#NAME?", "#NULL!", "#NUM!", "#DIV/0!", "#REF!", "#VALUE!", "#SPILL!", "#CALC!"})
"""What a formula that fails shows, and leaves behind in a CSV."""
_RANGE = re.compile(rb"<(?:\w+:)?(?:mergeCell|hyperlink)\s[^>]*?ref=[\"']([A-Z]+\d+:[A-Z]+\d+)")


class Sheet(NamedTuple):
    name: str
    is_visible: bool
    rows: dict[int, dict[int, str]]
    """The cells that show anything, by row and column, from 1."""
    faults: dict[int, str]
    """By row, a cell that has no value to show."""

    def first_lines(self) -> list[str]:
        """The top of the sheet as a TSV, in which a header is looked for as in any other table."""
        top = [self.rows.get(number, {}) for number in range(1, HEADER_WITHIN + 1)]
        width = max(max(cells, default=0) for cells in top)
        tidy = ([" ".join(cell.replace('"', "'").split()) for cell in _listed(cells, width)] for cells in top)
        return ["\t".join(cells) for cells in tidy]

    def under(self, header: Header) -> Iterator[Record | Problem]:
        rows: Iterator[NumberedRow | Problem] = (
            Problem(Place(number, "row"), self.faults[number])
            if number in self.faults
            else (number, _listed(self.rows[number], len(header.names)))
            for number in sorted(self.rows.keys() | self.faults.keys())
            if number > header.line
        )
        return under_header(rows, header, "row")


def _listed(cells: dict[int, str], width: int) -> list[str]:
    return [cells.get(column, "") for column in range(1, max([width, *cells]) + 1)]


def read_sheets(path: Path, content: bytes) -> list[Sheet]:
    import openpyxl

    try:
        has_formulas = _measure(path, content)
        with warnings.catch_warnings(action="ignore"):  # they concern styles and other things that we skip
            values = openpyxl.load_workbook(io.BytesIO(content), data_only=True)
            formulas = openpyxl.load_workbook(io.BytesIO(content)) if has_formulas else values
    except CoherenceError:
        raise
    except Exception as error:  # a damaged file may fail anywhere in zipfile, the XML parser or openpyxl
        raise CoherenceError(f"{path} is a workbook that cannot be read ({error})") from None
    return [_sheet(sheet, formulas[sheet.title]) for sheet in values.worksheets]


def _measure(path: Path, content: bytes) -> bool:
    """Refuse a workbook that is past a limit, before openpyxl loads it. Gives whether it has formulas."""
    from openpyxl.worksheet.cell_range import CellRange

    archive, limit = zipfile.ZipFile(io.BytesIO(content)), unpacked_limit(content, MAX_WORKBOOK_BYTES)
    if sum(member.file_size for member in archive.infolist()) > limit:
        raise CoherenceError(f"{path} unpacks to over {in_bytes(limit)}, the limit; save its sheet as CSV")
    parts = [archive.read(name) for name in archive.namelist() if name.endswith(".xml")]
    sizes = (CellRange(cells.decode()).size for part in parts for cells in _RANGE.findall(part))
    if sum(size["rows"] * size["columns"] for size in sizes) > MAX_RECORDS:  # openpyxl makes each of them
        raise CoherenceError(f"{path} merges over {MAX_RECORDS:,} cells, the limit; save its sheet as CSV")
    return any(re.search(rb"<(?:\w+:)?f[\s/>]", part) for part in parts)


def _sheet(sheet: Any, formulas: Any) -> Sheet:
    rows: dict[int, dict[int, str]] = {}
    faults: dict[int, str] = {}
    # Not `iter_rows`, which would make billions of cells if a far corner has been formatted.
    for (row, column), cell in sorted(sheet._cells.items()):
        if cell.data_type == "e":
            fault = f"the cell {sheet.title}!{cell.coordinate} holds the error {cell.value}"
            faults.setdefault(row, f"{fault}; correct it, or clear it")
        elif cell.value is not None:
            text = shown(cell.value, cell.number_format)
            rows.setdefault(row, {})[column] = text.replace("_x000D_", "\r")  # Excel's escape for it
        elif cell.data_type == "n" and formulas.cell(row, column).data_type == "f":
            fault = f"the formula in {sheet.title}!{cell.coordinate} has never been calculated"
            faults.setdefault(row, f"{fault}; open the workbook in a spreadsheet program and save it")
    for merged in sheet.merged_cells.ranges:  # a cell that spans several rows belongs to each of them
        if (first := rows.get(merged.min_row, {}).get(merged.min_col)) is not None:
            for row in filter(rows.__contains__, range(merged.min_row + 1, merged.max_row + 1)):
                rows[row][merged.min_col] = first
    return Sheet(sheet.title, sheet.sheet_state == "visible", rows, faults)
