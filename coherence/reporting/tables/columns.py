"""Which column holds accuracy, where the coherence columns are, and where new ones go."""

import math
import re
from collections.abc import Collection, Mapping, Sequence
from itertools import pairwise, takewhile
from typing import NamedTuple

from coherence.errors import CoherenceError, some
from coherence.reporting.tables.grid import Addition, Grid, Row, read_number
from coherence.reporting.tables.rows import normalised

TITLES = {"strict": "Strict Coherence", "lenient": "Lenient Coherence"}
END = "end"
_COHERENCE = {"coherence", "coh", "coher"}
_OUR_WORDS = {*TITLES, *_COHERENCE, "δ", "delta", "percent", "pct", "score", "in"}
_DELTA = re.compile(r"\(([-+\u2212]?)([\d.,]+)\)")


def names_accuracy(heading: str) -> bool:
    return bool(re.search(r"(?<![a-z])(?:acc(?![a-z])|accurac)", heading, re.IGNORECASE))


def _words(text: str) -> set[str]:
    return set(re.findall(r"[^\W_]+", text.casefold()))


def figure_in(grid: Grid, column: int) -> str | None:
    """The coherence that a heading names. `Strict` alone, or `Cohen's kappa (strict)`, is another metric."""
    words = _words(grid.heading(column))
    named = [figure for figure in TITLES if figure in words]
    return named[0] if len(named) == 1 and not words.isdisjoint(_COHERENCE) else None


def _other_words(grid: Grid, column: int) -> set[str]:
    """The other words of a coherence heading, such as a dataset's name, `human` or `topic`."""
    cells = (_words(cell.text) for cell in grid.above(column).values())
    return set().union(*(words for words in cells if words & {*TITLES, *_COHERENCE})) - _OUR_WORDS


class Placement(NamedTuple):
    accuracy: int | None
    after: int
    """The column that new ones follow."""
    existing: dict[str, int]
    """By figure, the columns that the table already has for these runs."""
    others: list[int]
    """The coherence columns that are not for these runs."""


def locate(grid: Grid, after: str | None, agreeing: Sequence[int]) -> Placement:
    """Place the coherence columns. `agreeing` are the columns whose figures equal the runs' accuracies."""
    coherence = {column: figure for column in range(grid.columns) if (figure := figure_in(grid, column))}
    others = [column for column in range(grid.columns) if column not in coherence]
    accuracies = [column for column in others[1:] if names_accuracy(grid.heading(column))]
    agreeing = [column for column in agreeing if column not in coherence]
    accuracy: int | None
    if after is not None and after.casefold() != END:
        anchor = _named(grid, after, others)
        accuracy = _accuracy_for(anchor, accuracies, agreeing, coherence)
        ours, agreeing = _following(grid, anchor, accuracies, coherence), [*agreeing, accuracy]
    else:
        accuracy = _choose(grid, accuracies, agreeing, must=after is None)
        anchor = others[-1] if after or accuracy is None else accuracy
        # Under a heading such as Accuracy over Dev and Test, the new columns would read as accuracies.
        anchor = max([anchor, *(c.last for c in grid.above(anchor).values() if names_accuracy(c.text))])
        ours = list(coherence)
        if len(accuracies) > 1:  # the table may have a pair for each dataset
            ours = _up_to_the_next(anchor, accuracies, coherence)
    dataset = _words(grid.heading(anchor if accuracy is None else accuracy)) | _words(grid.heading(anchor))
    ours = [column for column in ours if _other_words(grid, column) <= dataset]
    existing = {coherence[column]: column for column in ours}
    if len(existing) < len(ours):
        raise CoherenceError(
            f"the table has several sets of coherence columns; say with --after which column the right set "
            f"follows: {_listed(grid, others)}"
        )
    if (sources := _computed_from(grid, ours)) and agreeing and set(sources).isdisjoint(agreeing):
        raise CoherenceError(
            f"the Δ in the coherence columns is from the accuracy in {_listed(grid, sources)}, and these "
            f"runs belong to {_listed(grid, sorted(set(agreeing)))}. Give each dataset its own columns, "
            "directly after its accuracy, with --after; or clear these columns"
        )
    if existing:
        anchor = existing["strict"] if "strict" in existing else existing["lenient"] - 1
    return Placement(accuracy, anchor, existing, [column for column in coherence if column not in ours])


def _accuracy_for(
    anchor: int, accuracies: Sequence[int], agreeing: Sequence[int], coherence: Collection[int]
) -> int:
    """The accuracy column for `--after`. Coherence columns in between mean that it is another dataset's."""
    start = max((column for column in coherence if column < anchor), default=0)
    before = [column for column in accuracies if start < column <= anchor]
    if anchor in agreeing and not set(before) & set(agreeing):
        return anchor
    if before:
        return before[-1]
    return min(accuracies if accuracies and not start else agreeing, default=anchor)


def _up_to_the_next(anchor: int, accuracies: Sequence[int], coherence: Collection[int]) -> list[int]:
    stop = next((column for column in accuracies if column > anchor), math.inf)
    return [column for column in coherence if anchor < column < stop]


def _following(grid: Grid, anchor: int, accuracies: Sequence[int], coherence: Collection[int]) -> list[int]:
    """The coherence columns next to `--after`; or further on, if a shared heading or their Δ says so."""
    if adjacent := list(takewhile(coherence.__contains__, range(anchor + 1, grid.columns))):
        return adjacent
    further = _up_to_the_next(anchor, accuracies, coherence)
    if sources := _computed_from(grid, further):
        return further if anchor in sources else []
    groups = {cell for cell in grid.above(anchor).values() if not names_accuracy(cell.text)}
    return [column for column in further if groups & set(grid.above(column).values())]


def _computed_from(grid: Grid, coherence: Sequence[int]) -> list[int]:
    """The columns whose figures are the coherence minus its Δ, in every row that has both."""
    implied = []
    for column in coherence:
        for index, cell in grid.column(column).items():
            if cell.number and (found := _DELTA.search(cell.text)) and (size := read_number(found[2])):
                delta = size.value if found[1] in ("", "+") else -size.value
                implied.append((index, cell.number.value - delta, 10**-cell.number.decimals))

    def holds(column: int) -> bool:
        cells = grid.column(column)
        both = [(n, value, error) for i, value, error in implied if i in cells and (n := cells[i].number)]
        return bool(both) and all(
            abs(n.value - value) <= error + 0.5 / 10**n.decimals for n, value, error in both
        )

    return [column for column in range(1, grid.columns) if column not in coherence and holds(column)]


def _choose(grid: Grid, accuracies: list[int], agreeing: Sequence[int], *, must: bool) -> int | None:
    if len(accuracies) < 2:
        return next(iter(accuracies), None)
    if len(agreeing := [column for column in accuracies if column in agreeing]) == 1:
        return agreeing[0]
    shared = set.intersection(*(set(grid.above(column).values()) for column in accuracies))
    if must and not any(names_accuracy(cell.text) for cell in shared):
        raise CoherenceError(
            f"the table has several accuracy columns: {_listed(grid, accuracies)}. "
            f"Choose one with --after, by heading or number, or pass --after {END}"
        )
    return (agreeing or accuracies)[-1]


def _named(grid: Grid, name: str, columns: Sequence[int]) -> int:
    def key(heading: str) -> str:
        return normalised(re.sub("[%↑↓]", "", heading))

    found = [column for column in columns if key(name) == key(grid.heading(column))]
    found = found or [c for c in columns if key(name) in [key(cell.text) for cell in grid.above(c).values()]]
    if name.isdecimal():
        found = [column for column in columns if column == int(name) - 1] or found
    if len(found) != 1:
        problem = "fits several columns:" if found else "is no column; there are"
        raise CoherenceError(f"--after {name!r} {problem} {_listed(grid, found or columns)}")
    return found[0]


def _listed(grid: Grid, columns: Sequence[int]) -> str:
    return some([f"{column + 1} {grid.heading(column)!r}" for column in columns], 30)


def plan(
    grid: Grid, place: Placement, headings: Sequence[str], cells: Mapping[int, list[str]], dash: str
) -> Addition:
    """What each row gets: headings, figures, dashes, empty cells, or a wider spanning cell."""
    after, count = place.after, len(headings)
    single = {index: cell for index, cell in grid.above(after).items() if cell.width == 1}
    named = [index for index, cell in single.items() if names_accuracy(cell.text)]
    level = max(named or single, default=grid.header - 1)
    levels = grid.heading_rows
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
        elif index in levels and levels[index] < level and cell.width == 1 and _repeats_groups(row):
            addition.cells[index] = [grid.raw(cell).removeprefix('"').removesuffix('"')] * count
        else:
            addition.cells[index] = ["" if index in levels or row.is_caption else dash] * count
    return addition


def _repeats_groups(row: Row) -> bool:
    """Whether a row of headings names each group above every one of its columns: `dev,dev,test,test`."""
    texts = [cell.text for cell in row.cells[1:] if cell.width == 1]
    return any(left == right != "" for left, right in pairwise(texts))


def _heads(first: int, place: Placement) -> bool:
    """Whether a heading that spans from `first` to the new columns names the dataset that they belong to."""
    return place.accuracy is not None and first <= place.accuracy <= place.after


def spanned(row: Row) -> CoherenceError:
    return CoherenceError(
        f"the row on line {row.line} has a cell that spans the place of the coherence columns; "
        "split that cell, or choose another place with --after"
    )
