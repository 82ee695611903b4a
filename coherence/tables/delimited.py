"""CSV and TSV. The `csv` module does not say where a cell lies, so it cannot keep the other bytes."""

import re
from bisect import bisect_right
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise
from statistics import mode

from coherence.errors import CoherenceError
from coherence.tables.headings import names_accuracy
from coherence.tables.layout import LINE_END, Cell, Edit, Layout, Row
from coherence.tables.markup import Delimited

SEPARATORS = "\t;|,"
"""The comma is last, since it is also a decimal mark."""


@dataclass
class DelimitedLayout(Layout):
    markup = Delimited(",")

    separator: str

    def _like(self, cell: Cell, text: str) -> str:
        """The text, with the same quotes and leading space as `cell`."""
        old = self.source[cell.start : cell.end]
        if self.separator in text or '"' in text or old.lstrip().startswith('"'):
            return '"' + text.replace('"', '""') + '"'
        return " " + text if old.startswith(" ") and text else text

    def content(self, cell: Cell) -> str:
        return cell.text

    def replace(self, cell: Cell, text: str) -> Edit:
        return Edit(cell.start, cell.end, self._like(cell, text))

    def append(self, cell: Cell, texts: Sequence[str]) -> Edit:
        return Edit(cell.after, cell.after, "".join(self.separator + self._like(cell, t) for t in texts))


def find(source: str) -> list[Layout]:
    """The file's table, as a list of one. Lines above its header are taken for a title."""
    rows_by_separator = {
        separator: _rows(source, separator) for separator in SEPARATORS if separator in source
    }
    if not rows_by_separator:
        return []
    separator = max(rows_by_separator, key=lambda candidate: _separator_score(rows_by_separator[candidate]))
    rows = rows_by_separator[separator]
    if (last := _header(rows)) is None:
        return []
    first, columns = last, len(rows[last].cells)
    while first and _groups_columns(rows[first - 1], columns):
        first -= 1
    for row in rows[last:]:
        if any(row.texts[columns:]) and _has_figures(row):
            raise CoherenceError(
                f"line {row.line} has {len(row.cells)} cells, and the header on line {rows[last].line} has "
                f"{columns}; put quotes around a cell that holds {separator!r}"
            )
    return [DelimitedLayout(source, rows[first:], last - first + 1, columns, separator)]


def _rows(source: str, separator: str) -> list[Row]:
    pattern = re.compile(rf'( *"((?:[^"]|"")*+)" *|[^{separator}\r\n]*)([{separator}]|\r\n|\r|\n|\Z)')
    rows: list[Row] = []
    cells: list[Cell] = []
    line, start = 1, int(source.startswith("\ufeff"))
    for found in pattern.finditer(source, start):
        text = found[1] if found[2] is None else found[2].replace('""', '"')
        cells.append(Cell(*found.span(1), found.end(1), " ".join(text.split()), len(cells)))
        if found[3] != separator:
            rows.append(Row(cells, line))
            line += len(LINE_END.findall(source, cells[0].start, found.end()))
            cells = []
    return rows


def _has_figures(row: Row) -> bool:
    return any(cell.is_figure for cell in row.cells[1:])


def _separator_score(rows: list[Row]) -> tuple[bool, bool, int]:
    """The right separator gives rows with figures, and above them a header of words that is as wide."""
    filled = [row for row in rows if len(row.cells) > 1]
    data = [row for row in filled if _has_figures(row)]
    header = _header(rows)
    width = len(rows[header].cells) if header is not None else 0
    has_words = header is not None and not _has_figures(rows[header])
    return bool(data), has_words, sum(len(row.cells) == width for row in data or filled)


def _header(rows: list[Row]) -> int | None:
    """The header's index: a row of words as wide as the data, at best naming accuracy and just above it."""
    filled = [index for index, row in enumerate(rows) if not row.is_caption]
    data = [place for place, index in enumerate(filled) if _has_figures(rows[index])]
    used = (max(cell.column for cell in rows[filled[place]].cells if cell.text) + 1 for place in data)
    width = mode(used) if data else 0

    def header_score(place: int) -> tuple[bool, bool, int]:
        row = rows[filled[place]]
        named = any(map(names_accuracy, row.texts[1:]))
        below = bisect_right(data, place)
        if data and below == len(data):  # a note under the table
            return False, False, -len(rows)
        fits = len(row.cells) >= width and (named or not _has_figures(row))
        return fits, named, place - data[below] if data else 0

    return filled[max(range(len(filled)), key=header_score)] if filled else None


def _groups_columns(row: Row, columns: int) -> bool:
    """Whether a row above the header is part of it, as `,CE,,ART,` and `split,dev,dev,test,test` are."""
    grouped = not all(row.texts) or any(left == right for left, right in pairwise(row.texts))
    return len(row.cells) == columns > 2 and not row.is_caption and grouped
