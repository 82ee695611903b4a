"""Open whatever a user gives as data, and find the records in it."""

import os
import re
from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple

from coherence.data.catalog import locate
from coherence.data.formats import format_of, format_with, glue, native
from coherence.data.formats.columns import Columns
from coherence.errors import CoherenceError, find_name, some
from coherence.io import frames
from coherence.io.delimited import Header, find_header, first_lines, numbered_header, table_rows
from coherence.io.files import PARQUET, ZIP, decode, read_content
from coherence.io.records import Problem, Record, Rows, items_of, json_rows, sort_out
from coherence.io.workbooks import Sheet, read_sheets
from coherence.options.reading import ReadingOptions

_JSON = re.compile(r"\s*(?:\[\s*)?\{")
_SHEET = re.compile(r"(.+\.xls[xm])#(.+)", re.IGNORECASE)


class Contents(NamedTuple):
    path: Path
    """For data in memory, only the name by which messages call it."""
    container: str
    records: list[Record]
    problems: list[Problem]
    is_table: bool = False
    """Whether its cells are text, as a spreadsheet saves them."""
    is_frame: bool = False
    """Whether a null may stand for a key that the row does not have."""
    remarks: Sequence[str] = ()

    @classmethod
    def of(cls, path: Path, container: str, rows: Rows, **more: Any) -> "Contents":
        return cls(path, container, *sort_out(path, rows), **more)


def is_in_memory(data: object) -> bool:
    return not isinstance(data, str | os.PathLike)


def name_of(data: Any) -> str:
    return frames.name_of(data) if is_in_memory(data) else os.fsdecode(data)


def contents_of(data: Any, columns: Columns | None, options: ReadingOptions) -> Contents:
    def refuse_encoding(reason: str) -> None:
        if options.encoding:
            raise CoherenceError(f"`encoding=` applies to text files, and {reason}")

    name = name_of(data)
    if is_in_memory(data):
        refuse_encoding(f"the {name} is in memory")
        return Contents.of(Path(name), f"a {name}", frames.memory_rows(data), is_frame=name != "list")
    try:
        with_sheet = None if Path(data).exists() else _SHEET.fullmatch(name)
    except OSError as error:  # as for a text that is given in place of a file's name
        raise CoherenceError(f"cannot read {name:.80}: {error.strerror}") from None
    path = locate(with_sheet[1] if with_sheet else data)
    content = read_content(path)
    if content.startswith(ZIP) or with_sheet:
        refuse_encoding(f"{path} is a workbook")
        return _of_workbook(path, read_sheets(path, content), with_sheet and with_sheet[2], columns)
    if content.startswith(PARQUET) and content.endswith(PARQUET):
        refuse_encoding(f"{path} is a Parquet file")
        return Contents.of(path, "Parquet", frames.parquet_rows(path, content), is_frame=True)
    return _of_text(path, decode(path, content, options.encoding), columns, options.quoting)


def _of_text(path: Path, text: str, columns: Columns | None, quoting: str | None) -> Contents:
    if not _JSON.match(text):
        if header := _header(first_lines(text), columns):
            container = "TSV" if header.separator == "\t" else "CSV"
            return Contents.of(path, container, table_rows(path, text, header, quoting), is_table=True)
        if re.match(r"\s*[^\s[]", text) and "\n{" not in text:
            raise _no_header(path, first_lines(text.lstrip()), columns)
    contents = Contents.of(path, *json_rows(path, text))
    if len(contents.records) == 1 and (rows := _rows_within(contents.records[0].fields, columns)):
        return Contents.of(path, "JSON", [*contents.problems, *items_of(rows)])
    return contents


def _rows_within(fields: dict[str, Any], columns: Columns | None) -> list[Any]:
    """The rows of a file that is one object: by column as pandas writes them, by id, or in a list."""

    def is_row(value: Any) -> bool:
        return isinstance(value, dict) and bool(not columns.missing(value) if columns else format_of([value]))

    values = list(fields.values())
    are_objects = bool(values) and all(isinstance(value, dict) for value in values)
    if is_row(fields):
        numbers = dict.fromkeys(key for value in values for key in value) if are_objects else {}
        by_column = all(map(str.isdecimal, numbers))
        return [{key: cells.get(n) for key, cells in fields.items()} for n in numbers if by_column]
    if are_objects and any(map(is_row, values)):
        has_ids = any(key.casefold() == "id" for value in values for key in value)
        return [{"key" if has_ids else "id": key} | value for key, value in fields.items()]
    lists = [value for value in values if isinstance(value, list) and any(map(is_row, value[:10]))]
    return lists[0] if len(lists) == 1 else []


def _of_workbook(path: Path, sheets: list[Sheet], only: str | None, columns: Columns | None) -> Contents:
    """The rows of the sheet called `only`, or of the one visible sheet that has a table."""
    if only:
        name = find_name(only, [sheet.name for sheet in sheets], "sheet", str(path))
        sheets = [sheet._replace(is_visible=True) for sheet in sheets if sheet.name == name]
    visible = [sheet for sheet in sheets if sheet.is_visible and sheet.rows]
    headers = ((sheet, _header(sheet.first_lines(), columns)) for sheet in visible)
    found = [(sheet, header) for sheet, header in headers if header and header.separator == "\t"]
    if not found:
        if visible:
            raise _no_header(
                path, [line for one in visible for line in one.first_lines() if line.strip()], columns
            )
        return Contents(path, "a workbook", [], [])
    sheet, header = found[0]
    naming = f"name one, as in '{path}#{sheet.name}'"
    if len(found) > 1:
        raise CoherenceError(
            f"{path} has examples in the sheets {some([repr(s.name) for s, _ in found])}; {naming}"
        )
    for other in visible:
        if other is not sheet and _continues(other, sheet, header):
            raise CoherenceError(
                f"{path} has examples in the sheet {sheet.name!r}, and {other.name!r} seems to have more, "
                f"though not under the header {some(list(filter(None, header.names)), 8)}; {naming}"
            )
    others = [repr(other.name) for other in sheets if other is not sheet and other.rows]
    remarks = [f"Left out: the sheets without a header of examples, or hidden: {some(others)}"] * bool(others)
    return Contents.of(path, f"the sheet {sheet.name!r}", sheet.under(header), is_table=True, remarks=remarks)


def _continues(other: Sheet, sheet: Sheet, header: Header) -> bool:
    """Whether a sheet has much of another's header, or rows as wide as its rows."""
    names = set(filter(None, map(str.casefold, header.names)))
    shared = (names.intersection(line.casefold().split("\t")) for line in other.first_lines())
    narrowest = min((len(cells) for number, cells in sheet.rows.items() if number > header.line), default=2)
    as_wide = sum(max(narrowest, 2) <= len(cells) <= header.width for cells in other.rows.values())
    return max(map(len, shared)) >= max(2, len(names) / 2) or 2 * as_wide > len(other.rows)


def _header(lines: Sequence[str], columns: Columns | None) -> Header | None:
    if columns is None:
        return find_header(lines, _names_a_format) or glue.cola_header(lines)
    if columns.numbered:
        return numbered_header(lines, columns.numbered)
    return find_header(lines, lambda names: not columns.missing(names))


def _names_a_format(names: list[str]) -> bool:
    file_format = format_with(names)
    # Without `task`, a title such as "Stories" would pass for a header of our own format.
    return "task" in map(str.casefold, names) if file_format is native.FORMAT else file_format is not None


def _no_header(path: Path, lines: list[str], columns: Columns | None) -> CoherenceError:
    if columns is None:
        return unknown_format(path, f"it starts with {''.join(lines[:1]).strip()!r:.80}")
    near = find_header(lines, lambda names: len(columns.missing(names)) < len(columns.used))
    near = near or find_header(lines, lambda names: len(list(filter(None, names))) > 1)
    return lacks_columns(path, columns, near.names if near else lines[:1])


def lacks_columns(path: Path, columns: Columns, names: list[str]) -> CoherenceError:
    lacking = some([f"{name!r:.40}" for name in columns.missing(names)], 20)
    present = some([f"{name!r:.40}" for name in names], 20)
    if not lacking:
        return CoherenceError(f"{path} has its header in a single cell; give each column a cell of its own")
    return CoherenceError(f"`columns=` names {lacking}, which {path} lacks; it has {present}")


def unknown_format(path: Path, clue: str) -> CoherenceError:
    return CoherenceError(
        f"cannot tell the format of {path}: {clue}. Expected coherence's JSON Lines; a CE, ART, ContractNLI, "
        "WiCE, ERASER, e-SNLI, ARCT, GLUE, SuperGLUE, SciFact, TRIP, SQuAD, HotpotQA, MuSiQue or DROP file; "
        "or a table with the columns premise, hypothesis and label. For other columns, or a retrieval log, "
        "pass `columns=`"
    )
