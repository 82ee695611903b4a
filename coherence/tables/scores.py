"""A table's columns of accuracy, EM and F1. Their figures are checked against the runs, and never changed."""

import re
from collections.abc import Collection, Mapping, Sequence

from coherence.errors import CoherenceError
from coherence.reporting.entries import Entry
from coherence.tables.cells import NumberFormat, could_be_scores
from coherence.tables.columns import Placement, computed_from, listed
from coherence.tables.headings import TITLES
from coherence.tables.layout import Layout
from coherence.tables.updates import is_vacant

_ANOTHER_MEASURE = re.compile(
    r"(?<![a-z])(?:f-?1|em|p|r|auc|auroc|mcc|prec|precision|recall|bleu|rouge|loss|ppl|perplexity|kappa|size"
    r"|params|parameters|time|latency|speed|cost)(?![a-z])",
    re.IGNORECASE,
)


def showing(layout: Layout, column: int, by_row: Mapping[int, Entry], *figures: str) -> set[int]:
    """The rows that have one of these figures of their run in this column."""
    number_format, cells = NumberFormat.of(layout, column), layout.column(column)
    return {
        index
        for index, entry in by_row.items()
        for estimate in map(entry.estimate, figures)
        if estimate and index in cells and number_format.shows(cells[index], estimate.value)
    }


def _either(figure: str) -> tuple[str, ...]:
    """A paper may give accuracy on all labelled examples, and not on the annotated ones alone."""
    return (figure, "accuracy_all") if figure == "accuracy" else (figure,)


def agreeing_columns(layout: Layout, by_row: Mapping[int, Entry], figure: str) -> list[int]:
    """The columns in which each of these rows has its run's accuracy, or its `figure`."""
    return [
        column
        for column in range(1, layout.columns if by_row else 0)
        if any(
            showing(layout, column, by_row, *_either(one)) == by_row.keys() for one in {"accuracy", figure}
        )
    ]


def unheaded_accuracy(
    layout: Layout,
    place: Placement,
    figures: Collection[int],
    by_row: Mapping[int, Entry],
    agreeing: Sequence[int],
) -> dict[str, int]:
    """The column of accuracy, if there is one, where headings name only a dataset or a split."""
    unheaded = [column for column in range(1, layout.columns) if column not in figures]
    possible = [
        column
        for column in unheaded
        if could_be_scores(layout, column) and not _ANOTHER_MEASURE.search(layout.heading(column))
    ]
    sources = computed_from(layout, list(place.existing.values()))
    found = (
        [column for column in unheaded if column in agreeing]
        or [column for column in unheaded if column in sources]
        or [column for column in possible if column == place.accuracy]
        or [column for column in possible if showing(layout, column, by_row, *_either("accuracy"))]
    )
    return {"accuracy": found[0]} if found else {}


def mismatches(
    layout: Layout, columns: Mapping[str, int], by_row: Mapping[int, Entry], *, allowed: bool
) -> list[tuple[str, str]]:
    """Each figure and row's name where the table has another value than the run."""
    found = []
    for figure, column in columns.items():
        cells, agreeing = layout.column(column), showing(layout, column, by_row, *_either(figure))
        for index, entry in by_row.items():
            estimate = entry.estimate(figure) or entry.estimate(_either(figure)[-1])
            if index in agreeing or not (estimate and index in cells and re.search(r"\d", cells[index].text)):
                continue
            if not allowed:
                raise CoherenceError(
                    f"{entry.name!r} has {cells[index].text!r} under {layout.heading(column)!r}, and its "
                    f"run's {_name_of(figure)} is {NumberFormat.of(layout, column).digits(estimate.value)}. "
                    "If that is the right run, correct the cell, or pass `allow_mismatch=True`"
                )
            found.append((_name_of(figure), entry.name))
    return found


def _name_of(figure: str) -> str:
    return figure if figure == "accuracy" else TITLES[figure]


def vacant_rows(layout: Layout, place: Placement, figure: str, rows: Collection[int]) -> list[int]:
    """Those of these rows whose cell in a score's column is empty or has a dash."""
    cells = {index: layout.rows[index].at(place.scores[figure]) for index in rows}
    vacant = [
        index for index, cell in cells.items() if is_vacant(layout, cell) and not (cell and cell.width > 1)
    ]
    if vacant and place.candidates:
        raise CoherenceError(
            f"the runs' {_name_of(figure)} may or may not belong under {listed(layout, place.candidates)}; "
            'name its column with `after=`, or with `headings="accuracy=HEADING"`'
        )
    return vacant
