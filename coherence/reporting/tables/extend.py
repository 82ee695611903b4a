"""Add the coherence columns to a table that is already written, or bring them up to date."""

import re
from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

from coherence.errors import CoherenceError, some, warn
from coherence.reporting.entries import Entry, Estimate
from coherence.reporting.tables import columns
from coherence.reporting.tables.cells import CellStyle, CellWriter
from coherence.reporting.tables.columns import TITLES, Placement
from coherence.reporting.tables.grid import Cell, Grid, apply
from coherence.reporting.tables.number_format import NumberFormat, dash_of
from coherence.reporting.tables.rows import NamedRow, find_row, matches, named_rows, normalised


class Extended(NamedTuple):
    source: str
    done: str
    """What was changed, in a sentence."""


def choose_table(grids: Sequence[Grid], wanted: str | None, names: Sequence[str]) -> Grid:
    """The table with that label or number; or the only one that has all the rows."""
    found = list(grids)
    if wanted is not None:
        found = [grid for number, grid in enumerate(grids, start=1) if wanted == str(number)]
        found = found or [grid for grid in grids if wanted in grid.labels]
        found = found or [grid for grid in grids if normalised(wanted) in map(normalised, grid.labels)]
        if not found:
            raise CoherenceError(f"no table has the label or number {wanted!r}: {_listed(grids, grids)}")
    if len(found) > 1:
        fitting = [grid for grid in found if all(matches(named_rows(grid), name) for name in names)]
        if len(fitting) != 1:
            raise CoherenceError(
                f"{f'{len(fitting)} tables have' if fitting else 'no table has'} all those rows; "
                "choose one with --table, by label or number: "
                f"{_listed(fitting or found, grids)}"
            )
        return fitting[0]
    return found[0]


def _listed(shown: Sequence[Grid], grids: Sequence[Grid]) -> str:
    numbers = {id(grid): str(number) for number, grid in enumerate(grids, start=1)}
    return some(
        [" ".join([numbers[id(g)], *map(repr, g.labels), f"(line {g.rows[0].line})"]) for g in shown], 30
    )


def extend(grid: Grid, entries: Sequence[Entry], style: CellStyle, after: str | None = None) -> Extended:
    grid.check()
    rows = named_rows(grid)
    by_row = _assign(rows, entries)

    agreeing = [c for c in range(1, grid.columns) if not any(_disagreements(grid, c, by_row, or_empty=True))]
    place = columns.locate(grid, after, agreeing)
    number_format = _number_format(grid, place, by_row, agreeing)
    writer = CellWriter(grid.markup, number_format, style, dash_of(grid))
    addition = None
    if missing := [figure for figure in TITLES if figure not in place.existing]:
        bests = {figure: writer.best(entries, figure) for figure in missing}
        cells = {i: [writer.cell(entry, f, bests[f]) for f in missing] for i, entry in by_row.items()}
        percent = (
            place.accuracy is not None and "%" in grid.heading(place.accuracy) and not number_format.fraction
        )
        headings = [grid.markup.heading(TITLES[figure], percent=percent) for figure in missing]
        addition = columns.plan(grid, place, headings, cells, writer.dash)
    source = apply(grid.source, grid.edits(_updates(grid, place, by_row, writer), addition))

    if place.accuracy is not None:
        for message in _disagreements(grid, place.accuracy, by_row):
            warn(f"{message}; Δ is taken from the run's")
    if missing and place.others and after is None:
        headings = [repr(grid.heading(column)) for column in place.others]
        warn(f"left {some(headings)} as they stood, since they seem to be of other data or another metric")
    kept = {index for column in place.existing.values() for index in _kept(grid, column, by_row)}
    if names := [str(row) for row in rows if row.index in kept]:
        warn(f"kept the coherence of {some(names)} as it stood; check that it has the same signature")
    where = f"Added columns after {grid.heading(place.after)!r}" if missing else "Updated the columns"
    filled = some([str(row) for row in rows if row.index in by_row])
    done = f"{where} in the table on line {grid.rows[0].line}: {filled}"
    if place.accuracy is None:
        done += ". No heading says accuracy, so none was checked against the runs; --after names its column"
    return Extended(source, done)


def _number_format(
    grid: Grid, place: Placement, by_row: Mapping[int, Entry], agreeing: Sequence[int]
) -> NumberFormat:
    """The accuracy column's format, unless an existing coherence column is on another scale."""
    number_format = NumberFormat.for_coherence(grid, place.accuracy, agreeing)
    for column in place.existing.values():
        if _kept(grid, column, by_row):
            existing = NumberFormat.of(grid, column)
            return number_format if existing.fraction == number_format.fraction else existing
        if "%" in grid.heading(column) and number_format.fraction:
            return number_format.as_percent()
    return number_format


def _assign(rows: Sequence[NamedRow], entries: Sequence[Entry]) -> dict[int, Entry]:
    by_row: dict[int, Entry] = {}
    for entry in entries:
        row = find_row(rows, entry.name)
        if (other := by_row.setdefault(row.index, entry)) is not entry:
            raise CoherenceError(
                f"{other.name!r} and {entry.name!r} are both the row {row}; for seeds, spell the name alike"
            )
    return by_row


def _disagreements(
    grid: Grid, column: int, by_row: Mapping[int, Entry], *, or_empty: bool = False
) -> Iterator[str]:
    """The rows whose accuracy is not their run's, to the precision at which the table gives it."""
    number_format, cells = NumberFormat.of(grid, column), grid.column(column)
    for index, entry in by_row.items():
        number, accuracy = cells[index].number if index in cells else None, entry.estimate("accuracy")
        if number is None or accuracy is None:
            if or_empty or (accuracy and index in cells and re.search(r"\d", cells[index].text)):
                yield f"cannot read the accuracy of {entry.name!r}, to check it against its run's"
            continue

        def fits(estimate: Estimate | None, value: float = number.value, at: int = number.decimals) -> bool:
            return (
                estimate is not None
                and abs(number_format.scale * estimate.value - value) < 0.5 / 10**at + 1e-9
            )

        if not fits(accuracy):
            reason = " on the annotated examples" if fits(entry.estimate("accuracy_all")) else ""
            yield (
                f"{entry.name!r} has {cells[index].text!r} under {grid.heading(column)!r}, and its run's "
                f"accuracy{reason} is {number_format.digits(accuracy.value)}"
            )


def _kept(grid: Grid, column: int, by_row: Mapping[int, Entry]) -> dict[int, Cell]:
    """The figures of rows that were given no run. They may come from elsewhere, so they stay."""
    return {i: cell for i, cell in grid.column(column).items() if i not in by_row and cell.number}


def _updates(
    grid: Grid, place: Placement, by_row: Mapping[int, Entry], writer: CellWriter
) -> dict[int, dict[int, str]]:
    """By row and column, the new texts in the coherence columns that the table already has."""
    texts: dict[int, dict[int, str]] = {}
    for figure, column in place.existing.items():
        rivals = {i: c for i, c in _kept(grid, column, by_row).items() if not _is_marked(grid, c)}
        best = writer.best(by_row.values(), figure, (c.number.value for c in rivals.values() if c.number))
        for index, row in grid.body.items():
            cell = row.at(column)
            if index in by_row:
                if cell and cell.width > 1:
                    raise columns.spanned(row)
                if cell and cell.number and "(" not in cell.text and not row.at(grid.columns - 1):
                    raise CoherenceError(
                        f"the row on line {row.line} is short of cells, so {cell.text!r} may belong to "
                        "another column; give it an empty cell under each coherence heading"
                    )
                text = writer.cell(by_row[index], figure, best)
            elif index in rivals and best is not None:
                text = _rebold(grid, rivals[index], best)
            elif cell and cell.width == 1 and not grid.raw(cell) and not row.is_caption:
                text = writer.dash
            else:
                continue
            texts.setdefault(index, {})[column] = text
    return texts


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
