"""What each row of a table gets when columns are added."""

from collections.abc import Mapping, Sequence
from itertools import pairwise

from coherence.errors import CoherenceError
from coherence.tables.columns import Placement
from coherence.tables.grid import Addition, Grid, Row
from coherence.tables.headings import names_accuracy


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
