"""The raw records of whatever a user gives as data: text, a workbook, Parquet, or an object in memory."""

import os
import re
from pathlib import Path
from typing import Any, NamedTuple

from coherence.data import frames
from coherence.data.compression import ZIP, unpacked
from coherence.data.delimited import (
    HEADER_WITHIN,
    Header,
    find_header,
    numbered_header,
    row_records,
    table_records,
)
from coherence.data.formats import format_with, native, sentences
from coherence.data.formats.columns import Columns
from coherence.data.named import locate
from coherence.data.records import Problem, Record, json_array, json_lines, json_object
from coherence.data.workbooks import read_sheets
from coherence.errors import CoherenceError, some
from coherence.io.files import decode, read_bytes

_ARRAY = re.compile(r"\s*\[\s*\{")
_SHEET = re.compile(r"(.+\.xls[xm])#(.+)", re.IGNORECASE)
_PARQUET = b"PAR1"


class Source(NamedTuple):
    path: Path
    """For data in memory, only the name by which messages call it."""
    records: list[Record]
    is_frame: bool = False
    """Whether a null may stand for a key that the row does not have."""


def is_in_memory(data: object) -> bool:
    return not isinstance(data, str | os.PathLike)


def name_of(data: Any) -> str:
    return frames.name_of(data) if is_in_memory(data) else os.fsdecode(data)


def read_source(data: Any, columns: Columns | None, encoding: str | None, problems: list[Problem]) -> Source:
    if is_in_memory(data):
        path = Path(frames.name_of(data))
        _refuse_encoding(encoding, f"the {path} is in memory")
        return Source(path, frames.memory_records(data, problems), not isinstance(data, list | tuple))
    try:
        with_sheet = None if Path(data).exists() else _SHEET.fullmatch(name_of(data))
    except OSError as error:  # as for a text that is given in place of a file's name
        raise CoherenceError(f"cannot read {name_of(data):.80}: {error.strerror}") from None
    path = locate(with_sheet[1] if with_sheet else data)
    content = unpacked(path, read_bytes(path))
    if content.startswith(ZIP) or with_sheet:
        _refuse_encoding(encoding, f"{path} is a workbook")
        sheets = read_sheets(path, content, with_sheet[2] if with_sheet else None)
        return Source(path, _sheet_records(path, sheets, columns, problems))
    if content.startswith(_PARQUET) and content.endswith(_PARQUET):
        _refuse_encoding(encoding, f"{path} is a Parquet file")
        return Source(path, frames.parquet_records(path, content, problems), is_frame=True)
    return Source(path, _text_records(path, decode(path, content, encoding), columns, problems))


def _refuse_encoding(encoding: str | None, reason: str) -> None:
    if encoding:
        raise CoherenceError(f"--encoding applies to text files, and {reason}")


def _text_records(path: Path, text: str, columns: Columns | None, problems: list[Problem]) -> list[Record]:
    start = text.lstrip()[:1]
    if start != "{" and not _ARRAY.match(text) and (header := _header(text, columns)):
        return list(table_records(text, header, problems))
    if start == "[":
        return list(json_array(text, problems))
    if start not in ("", "{") and "\n{" not in text:
        raise _no_header(path, text, columns)
    return json_object(path, text) or list(json_lines(text.split("\n"), problems))


def _sheet_records(
    path: Path, sheets: dict[str, list[list[str]]], columns: Columns | None, problems: list[Problem]
) -> list[Record]:
    """The rows of the one sheet that has a table of examples."""
    texts = {name: _first_lines(rows) for name, rows in sheets.items() if rows}
    found = {name: _header(text, columns) for name, text in texts.items()}
    headers = {name: header for name, header in found.items() if header and header.separator == "\t"}
    if len(headers) > 1:
        raise CoherenceError(
            f"{path} has examples in the sheets {some(list(map(repr, headers)))}; "
            f"name one, as in '{path}#{next(iter(headers))}'"
        )
    for name, header in headers.items():
        rows = enumerate(sheets[name][header.line :], start=1)
        return list(row_records(rows, header, problems, "row"))
    if text := "\n".join(texts.values()).strip():
        raise _no_header(path, text, columns)
    return []


def _first_lines(rows: list[list[str]]) -> str:
    """The top of a sheet as a TSV, in which a header is looked for as in any other table."""
    cleaned = ([" ".join(cell.replace('"', "'").split()) for cell in cells] for cells in rows[:HEADER_WITHIN])
    return "\n".join(map("\t".join, cleaned))


def _header(text: str, columns: Columns | None) -> Header | None:
    if columns is None:
        return find_header(text, _names_a_format) or sentences.cola_header(text)
    if columns.numbered:
        return numbered_header(text, columns.numbered)
    return find_header(text, lambda names: not columns.missing(names))


def _names_a_format(names: list[str]) -> bool:
    file_format = format_with(names)
    # Without `task`, a title such as "Stories" would pass for a header of our own format.
    return "task" in map(str.casefold, names) if file_format is native.FORMAT else file_format is not None


def _no_header(path: Path, text: str, columns: Columns | None) -> CoherenceError:
    if columns is None:
        return unknown_format(path, f"it starts with {text.lstrip().splitlines()[0]!r:.80}")
    near = find_header(text, lambda names: len(columns.missing(names)) < len(columns.used))
    near = near or find_header(text, lambda names: len(list(filter(None, names))) > 1)
    return lacks_columns(path, columns, near.names if near else text.lstrip().splitlines()[:1])


def lacks_columns(path: Path, columns: Columns, names: list[str]) -> CoherenceError:
    lacking = some([f"{name!r:.40}" for name in columns.missing(names)], 20)
    present = some([f"{name!r:.40}" for name in names], 20)
    if not lacking:
        return CoherenceError(f"{path} has its header in a single cell; give each column a cell of its own")
    return CoherenceError(f"--columns names {lacking}, which {path} lacks; it has {present}")


def unknown_format(path: Path, clue: str) -> CoherenceError:
    return CoherenceError(
        f"cannot tell the format of {path}: {clue}. Expected coherence's JSON Lines; a CE, ART, ContractNLI, "
        "WiCE, ERASER, ARCT, GLUE, SuperGLUE, SciFact, TRIP, SQuAD, HotpotQA, MuSiQue or DROP file; or a "
        "table with the columns premise, hypothesis and label. For other columns, pass --columns"
    )
