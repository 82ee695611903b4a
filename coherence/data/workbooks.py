"""The sheets of an .xlsx workbook, with every cell as text."""

import io
import warnings
from pathlib import Path
from typing import Any

from coherence.errors import CoherenceError, find_name


def read_sheets(path: Path, content: bytes, only: str | None) -> dict[str, list[list[str]]]:
    """By name, the rows of the sheet called `only`, or else of every visible one."""
    values, formulas = _load(path, content, data_only=True), _load(path, content, data_only=False)
    sheets = {sheet.title: sheet for sheet in values.worksheets if only or sheet.sheet_state == "visible"}
    names = [find_name(only, sheets, "sheet", str(path))] if only else list(sheets)
    return {name: _rows(path, sheets[name], formulas[name]) for name in names}


def _load(path: Path, content: bytes, *, data_only: bool) -> Any:
    import openpyxl

    try:
        with warnings.catch_warnings(action="ignore"):  # they concern styles and other things that we skip
            return openpyxl.load_workbook(io.BytesIO(content), data_only=data_only)
    except Exception as error:  # a damaged file may fail anywhere in zipfile, the XML parser or openpyxl
        raise CoherenceError(f"{path} is a workbook that cannot be read ({error})") from None


def _rows(path: Path, sheet: Any, formulas: Any) -> list[list[str]]:
    rows: list[list[str]] = []
    # Not `iter_rows`, which would make billions of cells if a far corner has been formatted.
    for (row, column), cell in sorted(sheet._cells.items()):
        if cell.value is not None:
            _put(rows, row, column, _text(cell.value, cell.number_format))
        elif cell.data_type == "n" and formulas.cell(row, column).data_type == "f":
            raise CoherenceError(
                f"{path} has a formula in {sheet.title}!{cell.coordinate} that has never been calculated; "
                "open the workbook in a spreadsheet program and save it"
            )
    for merged in sheet.merged_cells.ranges:  # a cell that spans several rows belongs to each of them
        first = sheet.cell(merged.min_row, merged.min_col)
        if first.value is not None and any(rows[merged.min_row - 1]):
            for row in range(merged.min_row + 1, min(merged.max_row, len(rows)) + 1):
                if any(rows[row - 1]):
                    _put(rows, row, merged.min_col, rows[merged.min_row - 1][merged.min_col - 1])
    width = max(map(len, rows), default=0)
    return [cells + [""] * (width - len(cells)) if cells else [] for cells in rows]


def _put(rows: list[list[str]], row: int, column: int, text: str) -> None:
    rows += ([] for _ in range(row - len(rows)))
    rows[row - 1] += [""] * (column - len(rows[row - 1]))
    rows[row - 1][column - 1] = text


def _text(value: Any, number_format: str) -> str:
    """A number keeps the percent sign or leading zeros that it is shown with. A date reads as 2021-11-07."""
    if isinstance(value, str):
        return value.replace("_x000D_", "").replace("\r\n", "\n")  # Excel's escape for a carriage return
    if type(value) not in (int, float):
        return str(value).removesuffix(" 00:00:00")
    if number_format.endswith("%"):
        return f"{100 * value:.13g}%"
    digits = str(int(value)) if value == int(value) else f"{value:.15g}"
    return digits.zfill(len(number_format)) if set(number_format) == {"0"} else digits
