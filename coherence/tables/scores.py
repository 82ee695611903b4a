"""A table's columns of accuracy, EM and F1. Their figures are checked against the runs, and never changed."""

import re
from collections.abc import Iterator, Mapping
from dataclasses import replace

from coherence.errors import CoherenceError
from coherence.reporting.entries import Entry, Estimate
from coherence.tables.cells import CellWriter
from coherence.tables.columns import Placement, listed
from coherence.tables.grid import Grid
from coherence.tables.headings import TITLES
from coherence.tables.number_format import NumberFormat


def agreeing_columns(grid: Grid, by_row: Mapping[int, Entry], figure: str) -> list[int]:
    """The columns in which each of these rows has its run's accuracy, or its `figure`."""
    return [
        column
        for column in range(1, grid.columns if by_row else 0)
        if not all(any(disagreements(grid, column, by_row, f, or_empty=True)) for f in {"accuracy", figure})
    ]


def disagreements(
    grid: Grid, column: int, by_row: Mapping[int, Entry], figure: str, *, or_empty: bool = False
) -> Iterator[str]:
    """The rows whose figure is not their run's, to the precision at which the table gives it."""
    number_format, cells = NumberFormat.of(grid, column), grid.column(column)
    title = figure if figure == "accuracy" else TITLES[figure]
    for index, entry in by_row.items():
        number, estimate = cells[index].number if index in cells else None, entry.estimate(figure)
        if number is None or estimate is None:
            if or_empty or (estimate and index in cells and re.search(r"\d", cells[index].text)):
                yield f"cannot read the {title} of {entry.name!r}, to check it against its run's"
            continue

        def fits(other: Estimate | None, value: float = number.value, at: int = number.decimals) -> bool:
            return other is not None and abs(number_format.scale * other.value - value) < 0.5 / 10**at + 1e-9

        if not fits(estimate):
            is_of_all = figure == "accuracy" and fits(entry.estimate("accuracy_all"))
            yield (
                f"{entry.name!r} has {cells[index].text!r} under {grid.heading(column)!r}, and its run's "
                f"{title}{' on the annotated examples' * is_of_all} is {number_format.digits(estimate.value)}"
            )


def fill(
    grid: Grid, place: Placement, figure: str, by_row: Mapping[int, Entry], writer: CellWriter
) -> dict[int, str]:
    """By row, the texts for the cells of a score's column that are empty or have a dash."""
    column = place.scores[figure]
    cells = {index: grid.rows[index].at(column) for index in by_row}
    empty = [
        index
        for index, cell in cells.items()
        if cell is None or (cell.width == 1 and not cell.number and (cell.is_figure or not grid.raw(cell)))
    ]
    if empty and place.rivals:
        raise CoherenceError(
            f"the runs' {TITLES[figure]} may or may not belong under {listed(grid, place.rivals)}; "
            "name its column with --after, or with --heading as in accuracy=HEADING"
        )
    if any(cell.number for cell in grid.column(column).values()):
        writer = replace(writer, number_format=NumberFormat.of(grid, column))
    elif "%" in grid.heading(column) and writer.number_format.fraction:
        writer = replace(writer, number_format=writer.number_format.as_percent())
    return {index: writer.cell(by_row[index], figure) for index in empty}
