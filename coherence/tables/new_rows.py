"""Add rows to a table, each with a name and dashes. `extend` then fills in their figures."""

import re
from collections.abc import Sequence

from coherence.errors import CoherenceError
from coherence.tables.document import FoundTable
from coherence.tables.grid import Grid, apply
from coherence.tables.number_format import dash_of
from coherence.tables.rows import NamedRow, find_row, matches, named_rows, normalised, word_columns

_NAMES_SYSTEMS = re.compile(r"model|system|method|approach|name", re.IGNORECASE)


def add_rows(table: FoundTable, names: Sequence[str], below: str | None) -> tuple[Grid, int]:
    """The table with those rows, under the row named `below` or else the last, and the first one's index."""
    grid, rows = table.grid, named_rows(table.grid)
    _check_names(rows, names)
    above = _last_row(grid, rows) if below is None else find_row(rows, below).index
    _check_no_cell_spans(grid, above)
    edits = [grid.insert_row(above, _cells(grid, name)) for name in names]
    grids = table.find(apply(grid.source, edits))[table.index :]
    if not grids or (len(grids[0].rows), grids[0].header) != (len(grid.rows) + len(names), grid.header):
        raise CoherenceError(
            "with a new row there the table would be read differently; write the row by hand, then use --row"
        )
    return grids[0], above + 1


def _check_names(rows: Sequence[NamedRow], names: Sequence[str]) -> None:
    keys = list(map(normalised, names))
    for name, key in zip(names, keys, strict=True):
        if not name.strip():
            raise CoherenceError("a new row needs a name")
        if found := matches(rows, name):
            raise CoherenceError(
                f"the table already has the row {found[0].in_full()}; update it with --row, or give "
                "--add-row another name"
            )
        if keys.count(key) > 1:
            raise CoherenceError(f"two new rows read as {name!r}; for seeds, spell the name alike")


def _last_row(grid: Grid, rows: Sequence[NamedRow]) -> int:
    """The last row with figures, so that notes under a table stay under it."""
    if not rows:
        raise CoherenceError(
            "the table has no row for a new one to follow; leave TABLE out to make a new one"
        )
    with_figures = [row for row in rows if any(cell.is_figure for cell in grid.rows[row.index].cells[1:])]
    return (with_figures or rows)[-1].index


def _check_no_cell_spans(grid: Grid, above: int) -> None:
    for index, row in grid.body.items():
        for cell in row.cells:
            first, last = sorted((index, index + cell.height - (1 if cell.height > 0 else -1)))
            if first <= above < last:
                raise CoherenceError(
                    rf"a new row there would split the \multirow on line {row.line}; "
                    "name the last row of its group with --below"
                )


def _cells(grid: Grid, name: str) -> list[str]:
    """A name such as `Ours / large` is spread over as many columns of names, if the table has them."""
    columns, parts = word_columns(grid) or [0], name.split(" / ")
    if not 1 < len(parts) <= len(columns):
        columns = [column for column in columns if _NAMES_SYSTEMS.search(grid.heading(column))] or columns
        parts = [name]
    names = dict(zip(columns, map(grid.markup.escape, parts), strict=False))
    # A column with nothing in it, from a trailing comma or for spacing, stays empty.
    used = {cell.column for row in grid.rows for cell in row.cells if cell.text}
    return [names.get(column, dash_of(grid) if column in used else "") for column in range(grid.columns)]
