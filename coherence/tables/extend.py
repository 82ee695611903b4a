"""Add coherence columns and rows to a table that is already written, or bring them up to date."""

from collections import defaultdict
from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace
from typing import NamedTuple

from coherence.errors import CoherenceError, some, warn
from coherence.reporting.entries import Entry
from coherence.tables import columns, new_columns, new_rows, scores, updates
from coherence.tables.cells import CellStyle, CellWriter
from coherence.tables.columns import Placement
from coherence.tables.document import FoundTable
from coherence.tables.grid import Grid, apply
from coherence.tables.headings import (
    COHERENCE,
    COMPACT_TITLES,
    SCORES,
    TITLES,
    figure_columns,
    has_heading,
)
from coherence.tables.number_format import NumberFormat, dash_of
from coherence.tables.rows import NamedRow, find_row, named_rows


class Extended(NamedTuple):
    source: str
    done: str
    """What was changed, in a sentence."""
    style: CellStyle
    """With the figures that were written, and whether they were compact."""


def extend(
    table: FoundTable,
    entries: Sequence[Entry],
    added: Sequence[Entry],
    style: CellStyle,
    after: str | None,
    below: str | None,
) -> Extended:
    """`entries` have their rows in the table, and the `added` ones get new rows."""
    grid = table.grid
    grid.check()
    by_row, new = _assign(named_rows(grid), entries), dict[int, Entry]()
    if added:
        grid, first = new_rows.add_rows(table, [entry.name for entry in added], below)
        by_row = {index + len(added) * (index >= first): entry for index, entry in by_row.items()}
        new = dict(enumerate(added, start=first))
    return _Extension(grid, by_row, new, style, after).write()


def _assign(rows: Sequence[NamedRow], entries: Sequence[Entry]) -> dict[int, Entry]:
    by_row: dict[int, Entry] = {}
    for entry in entries:
        row = find_row(rows, entry.name)
        if (other := by_row.setdefault(row.index, entry)) is not entry:
            raise CoherenceError(
                f"{other.name!r} and {entry.name!r} are both the row {row}; for seeds, spell the name alike"
            )
    return by_row


class _Extension:
    """Works out which cells of a table get which figures. `old` and `new` are the runs by their rows."""

    def __init__(
        self,
        grid: Grid,
        old: Mapping[int, Entry],
        new: Mapping[int, Entry],
        style: CellStyle,
        after: str | None,
    ) -> None:
        self.grid, self.old, self.new, self.after = grid, old, new, after
        self.by_row = {**old, **new}
        questions = all(entry.estimate("f1") for entry in self.by_row.values())
        self.figures = figure_columns(grid, style.headings, questions=questions)
        self.wanted = style.figures or COHERENCE
        self._check_headings(style)
        agreeing = scores.agreeing_columns(grid, old, columns.main_score(self.figures))
        self.place = place = columns.locate(grid, self.figures, style, after, agreeing)
        self.updated = {figure: column for figure, column in place.existing.items() if figure in self.wanted}
        self.missing = [figure for figure in self.wanted if figure not in place.existing | place.scores]
        if style.compact is None and self._is_compact(style):
            style = replace(style, compact=True)
        number_format = _number_format(grid, place, self.by_row, [*agreeing, *place.scores.values()])
        self.writer = CellWriter(grid.markup, number_format, style, dash_of(grid))
        self.percent = (
            place.accuracy is not None and "%" in grid.heading(place.accuracy) and not number_format.fraction
        )

    def _check_headings(self, style: CellStyle) -> None:
        """A heading that no column has is for a new column, or renames one of coherence."""
        for figure, text in style.headings.items():
            same = [column for column in self.figures if self.figures[column] == figure]
            if any(has_heading(self.grid, column, text) for column in same):
                continue
            if figure not in self.wanted or (figure in SCORES and same):
                listed = columns.listed(self.grid, range(self.grid.columns))
                raise CoherenceError(
                    f"no column is headed {text!r}; there are {listed}. "
                    f"--figures adds a column of {TITLES[figure]} only to a table that has none"
                )

    def _is_compact(self, style: CellStyle) -> bool:
        existing, titles = self.place.existing, {**COMPACT_TITLES, **style.headings}
        are_short = all(has_heading(self.grid, column, titles[figure]) for figure, column in existing.items())
        return are_short and columns.lack_delta(self.grid, existing.values())

    def write(self) -> Extended:
        grid, writer, style = self.grid, self.writer, self.writer.style
        texts: dict[int, dict[int, str]] = defaultdict(dict)
        written = list(self.wanted)
        for figure, column in self.updated.items():
            cells = updates.new_cells(grid, column, figure, self.by_row, writer)
            if lost := list(updates.overwritten(grid, column, cells)):
                warn(f"took {grid.heading(column)!r} for {figure} coherence, and replaced {some(lost, 30)}")
            cells |= updates.new_headings(grid, column, figure, style, percent=self.percent)
            for index, text in cells.items():
                texts[index][column] = text
        for figure, column in self.place.scores.items():
            rows = self.by_row if figure in self.wanted else self.new
            for index, text in scores.fill(grid, self.place, figure, rows, writer).items():
                texts[index][column] = text
                written.append(figure)
        addition = None
        if self.missing:
            bests = {figure: writer.best(self.by_row.values(), figure) for figure in self.missing}
            added = {
                i: [writer.cell(entry, *pair) for pair in bests.items()] for i, entry in self.by_row.items()
            }
            headings = [style.heading(figure, grid.markup, percent=self.percent) for figure in self.missing]
            addition = new_columns.plan(grid, self.place, headings, added, writer.dash)
        source = apply(grid.source, grid.edits(texts, addition))
        self._warn()
        return Extended(source, self._summary(), replace(style, figures=tuple(dict.fromkeys(written))))

    def _warn(self) -> None:
        grid, place, compact = self.grid, self.place, self.writer.style.compact
        checked = dict(place.scores)
        if place.accuracy is not None and place.accuracy not in self.figures:
            checked["accuracy"] = place.accuracy
        for figure, column in checked.items():
            for message in scores.disagreements(grid, column, self.old, figure):
                warn(message + "; Δ is taken from the run's" * (figure == "accuracy" and not compact))
        if self.new and not place.scores and set(self.missing).isdisjoint(SCORES):
            warn("no heading says accuracy, so new rows got none; --heading accuracy=TEXT names its column")
        if self.missing and place.others and self.after is None:
            headings = [repr(grid.heading(column)) for column in place.others]
            warn(
                f"left {some(headings)} as they stood, since they seem to be of other data or another metric"
            )
        kept = [
            item
            for column in self.updated.values()
            for item in updates.kept(grid, column, self.by_row).items()
        ]
        if kept:
            delta = ", with its Δ" if compact and any("(" in cell.text for _, cell in kept) else ""
            warn(
                f"kept the coherence of {self._names(dict(kept))} as it stood{delta}; "
                "check that it has the same signature"
            )

    def _names(self, indices: Collection[int]) -> str:
        return some([str(row) for row in named_rows(self.grid) if row.index in indices])

    def _summary(self) -> str:
        grid, place = self.grid, self.place
        where = (
            f"Added columns after {grid.heading(place.after)!r}" if self.missing else "Updated the columns"
        )
        done = f"{where} in the table on line {grid.rows[0].line}: {self._names(self.by_row)}"
        if self.new:
            done += f". Added {self._names(self.new)} below {self._names([min(self.new) - 1])}"
        if place.accuracy is None and self.old and set(self.missing).isdisjoint(SCORES):
            done += (
                ". No heading says accuracy, so none was checked against the runs; --after names its column"
            )
        return done


def _number_format(
    grid: Grid, place: Placement, by_row: Mapping[int, Entry], agreeing: Sequence[int]
) -> NumberFormat:
    """The accuracy column's format, unless an existing coherence column is on another scale."""
    number_format = NumberFormat.for_coherence(grid, place.accuracy, agreeing)
    for column in place.existing.values():
        if updates.kept(grid, column, by_row):
            existing = NumberFormat.of(grid, column)
            return number_format if existing.fraction == number_format.fraction else existing
        if "%" in grid.heading(column) and number_format.fraction:
            return number_format.as_percent()
    return number_format
