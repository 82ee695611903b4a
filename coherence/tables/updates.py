"""Bring up to date the coherence columns that a table already has."""

import re
from collections.abc import Iterator, Mapping

from coherence.errors import CoherenceError
from coherence.reporting.entries import Entry
from coherence.tables.cells import CellStyle, CellWriter
from coherence.tables.grid import Cell, Grid
from coherence.tables.headings import (
    COMPACT_TITLES,
    TITLES,
    coherence_in,
    has_heading,
    heading_key,
    words,
)
from coherence.tables.new_columns import spanned


def kept(grid: Grid, column: int, by_row: Mapping[int, Entry]) -> dict[int, Cell]:
    """The figures of rows that were given no run. They may come from elsewhere, so they stay."""
    return {i: cell for i, cell in grid.column(column).items() if i not in by_row and cell.number}


def new_cells(
    grid: Grid, column: int, figure: str, by_row: Mapping[int, Entry], writer: CellWriter
) -> dict[int, str]:
    """By row, the new texts below the heading."""
    texts: dict[int, str] = {}
    rivals = {i: cell for i, cell in kept(grid, column, by_row).items() if not _is_marked(grid, cell)}
    best = writer.best(
        by_row.values(), figure, (cell.number.value for cell in rivals.values() if cell.number)
    )
    for index, row in grid.body.items():
        cell = row.at(column)
        if index in by_row:
            if cell and cell.width > 1:
                raise spanned(row)
            if cell and cell.number and "(" not in cell.text and not row.at(grid.columns - 1):
                raise CoherenceError(
                    f"the row on line {row.line} is short of cells, so {cell.text!r} may belong to "
                    "another column; give it an empty cell under each coherence heading"
                )
            texts[index] = writer.cell(by_row[index], figure, best)
        elif index in rivals and best is not None:
            texts[index] = _rebold(grid, rivals[index], best)
        elif cell and cell.width == 1 and not grid.raw(cell) and not row.is_caption:
            texts[index] = writer.dash
    return texts


def new_headings(grid: Grid, column: int, figure: str, style: CellStyle, *, percent: bool) -> dict[int, str]:
    """By row, a new heading: the user's, or ours in its other length. Any other heading stays."""
    if figure in style.headings:
        if has_heading(grid, column, style.headings[figure]):
            return {}
        levels = [
            i for i, cell in grid.above(column).items() if cell.width == 1 and figure in words(cell.text)
        ]
    elif style.compact is None:
        return {}
    else:
        title = TITLES[figure] if style.compact else COMPACT_TITLES[figure]
        old = {heading_key(title), heading_key(f"{title} Δ")}
        levels = [i for i, cell in grid.above(column).items() if heading_key(cell.text) in old]
    heading = style.heading(figure, grid.markup, percent=percent)
    cells = {
        index: grid.rows[index].at(column) for index, level in grid.heading_rows.items() if level in levels
    }
    return {index: grid.heading_like(cell, heading) for index, cell in cells.items() if cell}


def overwritten(grid: Grid, column: int, texts: Mapping[int, str]) -> Iterator[str]:
    """What is replaced in a column that only `--heading` calls coherence, and may thus be another."""
    if coherence_in(grid.heading(column)):
        return
    for index, cell in grid.column(column).items():
        place = f"{cell.text!r} on line {grid.rows[index].line}"
        if index in texts and cell.text and not cell.is_figure:
            raise CoherenceError(f"the column {grid.heading(column)!r} has {place}; choose another --heading")
        if index in texts and cell.number and cell.text.split()[0] not in texts[index]:
            yield place


def _is_marked(grid: Grid, cell: Cell) -> bool:
    return bool(re.search(r"[†‡§¶]|\^\\(d?dagger|S|P)\b", grid.raw(cell)))


def _rebold(grid: Grid, cell: Cell, best: float) -> str:
    old = grid.raw(cell)
    if not grid.markup.has_bold:
        return cell.text
    if cell.number is None or cell.number.value != best:
        return grid.markup.without_bold(old)
    value, space, rest = old.partition(" ")
    return old if grid.markup.is_bold(old) else grid.markup.bold(value) + space + rest
