"""Which column holds accuracy, where the coherence columns are, and where new ones go."""

import re
from collections.abc import Callable, Mapping, Sequence
from typing import NamedTuple

from coherence.errors import CoherenceError, some
from coherence.reporting.tables.grid import Addition, Grid, Row
from coherence.reporting.tables.rows import loosely

TITLES = {"strict": "Strict Coherence", "lenient": "Lenient Coherence"}
END = "end"


def names_accuracy(heading: str) -> bool:
    return bool(re.search(r"(?<![a-z])(?:acc(?![a-z])|accurac)", heading, re.IGNORECASE))


def _figure_in(heading: str) -> str | None:
    """`Strict` alone may be another metric, whose figures must not be overwritten."""
    words = heading.casefold()
    return next((figure for figure in TITLES if figure in words and re.search(r"\bcoh|_coh", words)), None)


class Place(NamedTuple):
    accuracy: int | None
    after: int
    """The column that new ones follow."""
    existing: dict[str, int]
    """By figure, the columns that the table already has."""


def locate(grid: Grid, after: str | None, agrees: Callable[[int], bool]) -> Place:
    """`agrees` says whether a column holds the runs' accuracies, which settles a choice among several."""
    ours = {c: figure for c in range(grid.columns) if (figure := _figure_in(grid.heading(c)))}
    others = [column for column in range(grid.columns) if column not in ours]
    accuracies = [column for column in others[1:] if names_accuracy(grid.heading(column))]
    accuracy: int | None
    if after is not None and after.casefold() != END:
        anchor = _named(grid, after, others)
        accuracy = max((c for c in accuracies if c <= anchor), default=min(accuracies, default=anchor))
    else:
        accuracy = _choose(grid, accuracies, agrees, must=after is None)
        anchor = others[-1] if after or accuracy is None else accuracy
        # Under a heading such as Accuracy over Dev and Test, the new columns would read as accuracies.
        anchor = max([anchor, *(c.last for c in grid.above(anchor).values() if names_accuracy(c.text))])

    if len(accuracies) > 1 or (after and after.casefold() != END and not accuracies):
        # The table may have a pair for each dataset, and only the pair in this place is ours.
        stop = next((c for c in accuracies or others if c > anchor), grid.columns)
        ours = {column: figure for column, figure in ours.items() if anchor < column < stop}
    existing = {figure: column for column, figure in ours.items()}
    if len(existing) < len(ours):
        raise CoherenceError(
            f"the table has several sets of coherence columns; say with --after which column the right set "
            f"follows: {_listed(grid, others)}"
        )
    if existing:
        anchor = existing["strict"] if "strict" in existing else existing["lenient"] - 1
    return Place(accuracy, anchor, existing)


def _choose(grid: Grid, accuracies: list[int], agrees: Callable[[int], bool], *, must: bool) -> int | None:
    if len(accuracies) < 2:
        return next(iter(accuracies), None)
    if len(agreeing := list(filter(agrees, accuracies))) == 1:
        return agreeing[0]
    shared = set.intersection(*(set(grid.above(column).values()) for column in accuracies))
    if must and not any(names_accuracy(cell.text) for cell in shared):
        raise CoherenceError(
            f"the table has several accuracy columns: {_listed(grid, accuracies)}. "
            f"Choose one with --after, by heading or number, or pass --after {END}"
        )
    return (agreeing or accuracies)[-1]


def _named(grid: Grid, name: str, columns: Sequence[int]) -> int:
    key = loosely(name)
    found = [column for column in columns if key == loosely(grid.heading(column))]
    found = found or [c for c in columns if key in [loosely(cell.text) for cell in grid.above(c).values()]]
    if name.isdecimal():
        found = [column for column in columns if column == int(name) - 1] or found
    if len(found) != 1:
        problem = "fits several columns:" if found else "is no column; there are"
        raise CoherenceError(f"--after {name!r} {problem} {_listed(grid, found or columns)}")
    return found[0]


def _listed(grid: Grid, columns: Sequence[int]) -> str:
    return some([f"{column + 1} {grid.heading(column)!r}" for column in columns], 30)


def plan(
    grid: Grid, place: Place, headings: Sequence[str], cells: Mapping[int, list[str]], dash: str
) -> Addition:
    """What each row gets: headings, figures, dashes, empty cells, or a wider spanning cell."""
    after, count = place.after, len(headings)
    own = {index: cell for index, cell in grid.above(after).items() if cell.width == 1}
    named = [index for index, cell in own.items() if names_accuracy(cell.text)]
    level = max(named or own, default=grid.header - 1)
    levels = grid.heading_rows()
    addition = Addition(after, count, {}, set())
    for index, row in enumerate(grid.rows):
        cell = row.at(after)
        if cell and cell.last > after:
            if index in cells or levels.get(index) == level:
                raise spanned(row)
            addition.grown.add(index)
        elif index in cells:
            addition.cells[index] = cells[index]
        elif levels.get(index) == level:
            addition.cells[index] = [grid.heading_like(cell or row.cells[-1], text) for text in headings]
        elif cell is None:
            continue
        elif cell.width > 1 and (
            cell.width == grid.columns
            or (
                index in levels and cell.text and not names_accuracy(cell.text) and _heads(cell.column, place)
            )
        ):
            addition.grown.add(index)
        else:
            addition.cells[index] = ["" if index in levels or row.is_caption else dash] * count
    return addition


def _heads(first: int, place: Place) -> bool:
    """Whether a heading that spans from `first` to the new columns names the dataset that they belong to."""
    return place.accuracy is not None and first <= place.accuracy <= place.after


def spanned(row: Row) -> CoherenceError:
    return CoherenceError(
        f"the row on line {row.line} has a cell that spans the place of the coherence columns; "
        "split that cell, or choose another place with --after"
    )
