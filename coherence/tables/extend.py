"""Add coherence columns and rows to a table that is already written, or bring them up to date."""

from collections import defaultdict
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import replace
from typing import NamedTuple

from coherence.errors import CoherenceError, some
from coherence.reporting.entries import Entry, direction
from coherence.tables import columns, scores, updates
from coherence.tables.caption import Contents, caption
from coherence.tables.cells import CellWriter, NumberFormat
from coherence.tables.document import FoundTable
from coherence.tables.headings import (
    COHERENCE,
    COMPACT_TITLES,
    SCORES,
    TITLES,
    coherence_in,
    erasure_in,
    figure_columns,
    has_heading,
    lack_delta,
    new_headings,
)
from coherence.tables.layout import Addition, Cell, Layout, apply
from coherence.tables.new_table import BASELINES, TEXT_BLIND, possible
from coherence.tables.rows import NamedRow, add_rows, find_row, matches, named_rows
from coherence.tables.significance import Significance, significance_of


class Extended(NamedTuple):
    source: str
    change: str
    caption: str


def extend(
    table: FoundTable, old: Sequence[Entry], added: Sequence[Entry], writer: CellWriter, *, overwrite: bool
) -> Extended:
    """The `old` entries have their rows in the table, and the `added` ones get new rows."""
    layout = table.layout
    layout.check()
    by_row, new = _assign(named_rows(layout), old), dict[int, Entry]()
    if added:
        layout, first = add_rows(layout, [entry.name for entry in added], writer.options.below, table.reread)
        by_row = {index + len(added) * (index >= first): entry for index, entry in by_row.items()}
        new = dict(enumerate(added, start=first))
    return _Extension(layout, by_row, new, writer, overwrite=overwrite).write()


def _assign(rows: Sequence[NamedRow], entries: Sequence[Entry]) -> dict[int, Entry]:
    by_row: dict[int, Entry] = {}
    for entry in entries:
        row = find_row(rows, entry.name)
        if (other := by_row.setdefault(row.index, entry)) is not entry:
            raise CoherenceError(
                f"{other.name!r} and {entry.name!r} are both the row {row}; for seeds, spell the name alike"
            )
    return by_row


class _Column(NamedTuple):
    """What becomes of a column that the table has."""

    texts: dict[int, str]
    """By row, the cells that are written."""
    highest: float
    """Its best figure, as a fraction."""
    changes: Mapping[int, updates.Update] = {}


class _Extension:
    """Works out which cells of a table get which figures. `old` and `new` are the runs by their rows."""

    def __init__(
        self,
        layout: Layout,
        old: Mapping[int, Entry],
        new: Mapping[int, Entry],
        writer: CellWriter,
        *,
        overwrite: bool,
    ) -> None:
        self.layout, self.old, self.new, self.by_row = layout, old, new, {**old, **new}
        self.rows, self.overwrite = named_rows(layout), overwrite
        self.options = options = writer.options
        known = [figure for figure in TITLES if all(one.estimate(figure) for one in self.by_row.values())]
        self.figures = figure_columns(layout, options.headings, known)
        self.wanted = options.figures or COHERENCE
        self._check_headings()

        agreeing = scores.agreeing_columns(layout, old, columns.main_score(self.figures))
        self.place = place = columns.locate(layout, self.figures, options, agreeing)
        self.updated = {figure: column for figure, column in place.existing.items() if figure in self.wanted}
        to_add = options.figures or possible(COHERENCE, self.by_row.values())
        self.missing = [figure for figure in to_add if figure not in place.existing | place.scores]
        self.baselines = {row.index: name for name in BASELINES for row in matches(self.rows, name)}
        self.writer = replace(writer, number_format=self._number_format(agreeing), own_dash=layout.dash)
        if options.compact is None and self._is_compact():
            self.writer = replace(self.writer, options=options.updated(compact=True))

        self.vacant = {
            figure: scores.vacant_rows(layout, place, figure, self.by_row if figure in self.wanted else new)
            for figure in place.scores
        }
        checked = dict(place.scores)
        if "accuracy" not in (*self.missing, *checked):
            checked |= scores.unheaded_accuracy(layout, place, self.figures, old, agreeing)
        self.mismatches = scores.mismatches(layout, checked, old, allowed=options.allow_mismatch)
        self.showing_accuracy = {
            *(self.by_row if "accuracy" in self.missing else self.vacant.get("accuracy", ())),
            *(scores.showing(layout, checked["accuracy"], old, "accuracy") if "accuracy" in checked else ()),
        }
        self.has_delta = bool(self.showing_accuracy) and not self.writer.options.compact
        self.known = checked | place.existing
        """By figure, the columns that the table has for these runs."""
        self.significance = self._tests()

    def _tests(self) -> Significance | None:
        """Accuracy has a test only where every row shows the one that is tested."""
        if not self.options.asks_for_tests:
            return None
        comparable = {index: one for index, one in self.by_row.items() if not self.writer.mark(one)}
        figures = {*self.missing, *self.updated} - {"accuracy"}
        figures |= {"accuracy"} if comparable.keys() <= self.showing_accuracy else set()
        return significance_of(list(comparable.values()), sorted(figures), self.options.baseline)

    def _check_headings(self) -> None:
        """A heading that no column has is for a new column, or renames one of coherence."""
        for figure, text in self.options.headings.items():
            same = [column for column in self.figures if self.figures[column] == figure]
            if any(has_heading(self.layout, column, text) for column in same):
                continue
            if figure not in self.wanted or (figure in SCORES and same):
                listed = columns.listed(self.layout, range(self.layout.columns))
                raise CoherenceError(
                    f"no column is headed {text!r}; there are {listed}. "
                    f"`figures=` adds a column of {TITLES[figure]} only to a table that has none"
                )

    def _is_compact(self) -> bool:
        existing, titles = self.place.existing, {**COMPACT_TITLES, **self.options.headings}
        are_short = all(
            has_heading(self.layout, column, titles[figure]) for figure, column in existing.items()
        )
        return are_short and lack_delta(self.layout, existing.values())

    def _number_format(self, agreeing: Sequence[int]) -> NumberFormat:
        """The accuracy column's format, unless an existing coherence column is on another scale."""
        layout, place = self.layout, self.place
        number_format = NumberFormat.for_coherence(
            layout, place.accuracy, [*agreeing, *place.scores.values()]
        )
        for column in place.existing.values():
            if self._without_a_run(column):
                existing = NumberFormat.of(layout, column)
                return number_format if existing.fraction == number_format.fraction else existing
            if "%" in layout.heading(column) and number_format.fraction:
                return number_format.as_percent()
        return number_format

    def _without_a_run(self, column: int) -> dict[int, Cell]:
        cells = self.layout.column(column).items()
        return {
            index: cell for index, cell in cells if index not in self.by_row and updates.first_number(cell)
        }

    def write(self) -> Extended:
        layout, place, unknown = self.layout, self.place, self._of_unknown_signature()
        written = {figure: self._coherence(figure, column) for figure, column in self.updated.items()}
        written |= {
            figure: self._score(figure, column)
            for figure, column in place.scores.items()
            if figure in self.wanted or self.vacant[figure]
        }
        texts: dict[int, dict[int, str]] = defaultdict(dict)
        for figure, column in (place.existing | place.scores).items():
            for index, text in written[figure].texts.items() if figure in written else ():
                texts[index][column] = text
        unmarked = self._renew_arrows(texts)
        source = apply(layout.source, layout.edits(texts, self._addition()))

        notes = [f"The {figure} shown for {name} is not its run's." for figure, name in self.mismatches]
        if unknown:
            names = ", ".join(row.name for row in self.rows if row.index in unknown)
            notes.append(f"The coherence of {names} is from elsewhere, and may not be comparable.")
        if self.significance:
            shown = [figure for figure in TITLES if figure in (*self.missing, *self.known)]
            are_all = all(row.index in self.by_row or row.index in self.baselines for row in self.rows)
            notes += self.significance.sentences(list(self.by_row.values()), shown, are_all=are_all)
        contents = Contents(
            [*self.missing, *written],
            self.has_delta,
            highest={figure: column.highest for figure, column in written.items()},
            notes=notes,
        )
        change = ". ".join(self._changes(written, unmarked))
        return Extended(source, change, caption(list(self.by_row.values()), self.writer, contents))

    def _with_arrow(self, text: str, index: int, figure: str) -> str:
        entry = self.by_row.get(index)
        arrow = self.significance.mark(entry, figure) if self.significance and entry else ""
        return updates.with_arrow(text, arrow, self.layout.markup)

    def _renew_arrows(self, texts: dict[int, dict[int, str]]) -> set[int]:
        """Give `texts` the marks of today's tests and no others, since an earlier one had other rows or runs.

        Returns the rows that lose a mark.
        """
        layout, markup, unmarked = self.layout, self.layout.markup, set[int]()
        for figure, column in self.known.items():
            cells = layout.column(column)
            for index in layout.body:
                old = layout.content(cells[index]) if index in cells else ""
                if self.significance and index in cells:
                    updates.check_no_other_arrow(layout, cells[index])
                text = self._with_arrow(texts[index].get(column, old), index, figure)
                if text != old or column in texts[index]:
                    texts[index][column] = text
                if markup.without_arrows(old) != old and markup.without_arrows(text) == text:
                    unmarked.add(index)
        return unmarked

    def _of_unknown_signature(self) -> set[int]:
        """The rows that have coherence and no run. The text-blind row of a table that we made is known."""
        baseline = self.writer.unmarked(list(self.by_row.values()))[0].run.record.figures.baseline
        unknown = set[int]()
        for figure, column in self.updated.items():
            number_format = NumberFormat.of(self.layout, column)
            for index, cell in self._without_a_run(column).items():
                blind = getattr(baseline, figure, None) if self.baselines.get(index) == TEXT_BLIND else None
                if blind is None or not number_format.shows(cell, blind):
                    unknown.add(index)
        if unknown and not self.options.allow_mixed:
            raise CoherenceError(
                f"the coherence of {self._names(unknown)} has no run here, so its signature is unknown; "
                "give every such row its run with `rows=`, or pass `allow_mixed=True`"
            )
        return unknown

    def _coherence(self, figure: str, column: int) -> _Column:
        layout, writer, cells = self.layout, self.writer, self.layout.column(column)
        apart = {
            i for i, cell in self._without_a_run(column).items() if updates.has_signature_mark(layout, cell)
        }
        before, after = self._competing(column, figure, self.by_row, writer, apart)
        bold_is_a_mark = not (self.options.bold or self._bold_marks_the_best(column, before))
        texts, changes = dict[int, str](), dict[int, updates.Update]()
        for index, row in layout.body.items():
            cell = cells.get(index)
            if index in self.by_row:
                columns.check_cell(layout, row, column)
                new = writer.parts(self.by_row[index], figure, delta=index in self.showing_accuracy)
                if cell and not updates.is_vacant(layout, cell):
                    self._check_is_coherence(cell, row.line, figure, new.value)
                    changes[index] = updates.updated(layout, cell, new, writer, bold_is_a_mark=bold_is_a_mark)
                texts[index] = (changes[index].text if index in changes else str(new)) or writer.dash
            elif cell and not layout.raw(cell) and not row.is_caption:
                texts[index] = writer.dash
        has_delta = self.has_delta or any("(" in cell.text for cell in self._without_a_run(column).values())
        has_delta &= figure in COHERENCE
        texts |= self._bolded(column, figure, texts, before, after)
        texts |= new_headings(layout, column, figure, self.options, delta=has_delta, percent=self._in_percent)
        return _Column(texts, max(after.values(), default=0) / writer.number_format.scale, changes)

    def _check_is_coherence(self, cell: Cell, line: int, figure: str, value: str) -> None:
        """A column that only `headings=` calls coherence may be another, unless its Δ shows what it is."""
        layout, heading = self.layout, self.layout.heading(cell.column)
        if coherence_in(heading) or erasure_in(heading) or (self.overwrite and cell.number):
            return
        is_ours = cell.number and (
            updates.has_value(cell, value) or columns.computed_from(layout, [cell.column])
        )
        if not is_ours:
            replacing = ", or pass `overwrite=True` to replace its figures" * bool(cell.number)
            raise CoherenceError(
                f"the column {heading!r} has {cell.text!r} on line {line}, which may not be "
                f"{TITLES[figure].lower()}; choose another heading with `headings=`{replacing}"
            )

    def _score(self, figure: str, column: int) -> _Column:
        """Accuracy, EM and F1 go only into vacant cells."""
        layout, writer = self.layout, self.writer
        if any(cell.number for cell in layout.column(column).values()):
            writer = replace(writer, number_format=NumberFormat.of(layout, column))
        elif "%" in layout.heading(column) and writer.number_format.fraction:
            writer = replace(writer, number_format=writer.number_format.as_percent())
        texts = {index: writer.cell(self.by_row[index], figure) for index in self.vacant[figure]}
        before, after = self._competing(column, figure, texts, writer)
        texts |= self._bolded(column, figure, texts, before, after)
        return _Column(texts, max(after.values(), default=0) / writer.number_format.scale)

    def _competing(
        self,
        column: int,
        figure: str,
        written: Collection[int],
        writer: CellWriter,
        apart: Collection[int] = (),
    ) -> tuple[dict[int, float], dict[int, float]]:
        """By row, the merits of the figures that may be the best, before and after these rows are written."""
        marked = {index for index, entry in self.by_row.items() if writer.mark(entry)}
        left_out = {*apart, *marked, *(self.baselines.keys() - self.by_row.keys())}
        cells = self.layout.column(column).items()
        before = {
            i: direction(figure) * number.value
            for i, cell in cells
            if (number := updates.first_number(cell)) and i not in left_out
        }
        after = {index: value for index, value in before.items() if index not in written}
        for index in set(written) - left_out:
            if (merit := writer.merit(self.by_row[index], figure)) is not None:
                after[index] = merit
        return before, after

    def _bold_marks_the_best(self, column: int, before: Mapping[int, float]) -> bool:
        return updates.bold_rows(self.layout, column, before) <= updates.best_rows(before)

    def _bolded(
        self,
        column: int,
        figure: str,
        texts: Mapping[int, str],
        before: Mapping[int, float],
        after: Mapping[int, float],
    ) -> dict[int, str]:
        """The cells with the best in bold, if that is asked for. Bold is never left on a former best."""
        layout, best = self.layout, updates.best_rows(after)
        if best and self.writer.may_beat(self.by_row.values(), figure, max(after.values())):
            best = set()
        if not self.options.bold:
            if self._bold_marks_the_best(column, before) and (
                beaten := updates.bold_rows(layout, column, before) - best
            ):
                raise CoherenceError(
                    f"{self._names(beaten)} is bold under {layout.heading(column)!r}, and would no longer "
                    "be the best there; pass `bold=True` to move the bold, or take it out"
                )
            return {}
        cells, markup = layout.column(column), layout.markup
        contents = {index: layout.content(cells[index]) for index in after if index in cells} | dict(texts)
        return {
            index: updates.with_bold(text, markup) if index in best else markup.without_bold(text)
            for index, text in contents.items()
        }

    @property
    def _in_percent(self) -> bool:
        """Whether new headings say so, as the accuracy's does."""
        accuracy = self.place.accuracy
        return (
            accuracy is not None
            and "%" in self.layout.heading(accuracy)
            and not self.writer.number_format.fraction
        )

    def _addition(self) -> Addition | None:
        if not self.missing:
            return None
        writer = self.writer
        bests = {figure: writer.best(self.by_row.values(), figure) for figure in self.missing}
        cells = {
            index: [
                self._with_arrow(
                    writer.cell(entry, figure, best, delta=index in self.showing_accuracy), index, figure
                )
                for figure, best in bests.items()
            ]
            for index, entry in self.by_row.items()
        }
        headings = [
            writer.heading(figure, delta=self.has_delta, percent=self._in_percent) for figure in self.missing
        ]
        return columns.plan(self.layout, self.place, headings, cells, writer.dash)

    def _names(self, indices: Collection[int]) -> str:
        return some([str(row) for row in self.rows if row.index in indices])

    def _changes(self, written: Mapping[str, _Column], unmarked: Collection[int]) -> Iterator[str]:
        layout, place = self.layout, self.place
        done = (
            f"Added columns after {layout.heading(place.after)!r}" if self.missing else "Updated the columns"
        )
        yield f"{done} in the table on line {layout.rows[0].line}: {self._names(self.by_row)}"
        if self.new:
            yield f"Added {self._names(self.new)} below {self._names([min(self.new) - 1])}"
        replaced, marked = [], set[int]()
        for figure, column in self.updated.items():
            cells, changes = layout.column(column), written[figure].changes.items()
            replaced += [
                f"{cells[i].text!r} on line {layout.rows[i].line}" for i, one in changes if one.loses_figures
            ]
            marked |= {index for index, one in changes if one.keeps_marks}
        if replaced:
            yield f"Replaced {some(replaced, 30)}"
        if marked:
            yield f"Kept what was added by hand to {self._names(marked)}"
        if unmarked:
            hint = "" if self.significance else "; `significance=True` or `baseline=` tests again"
            yield f"Removed marks of significance from {self._names(unmarked)}{hint}"
        if self.missing and place.unrelated and self.options.after is None:
            headings = some([repr(layout.heading(column)) for column in place.unrelated])
            yield f"Left {headings} alone, as being of other data or another metric"
        lacking = self.by_row.keys() - self.showing_accuracy
        if lacking and set(self.wanted).intersection(COHERENCE) and not self.writer.options.compact:
            yield f"No Δ for {self._names(lacking)}, as no cell shows the accuracy that it is from"
        if lacking and not place.scores and set(self.missing).isdisjoint(SCORES):
            yield 'No heading says accuracy; `headings="accuracy=TEXT"` names its column'
