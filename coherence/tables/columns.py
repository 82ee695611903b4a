"""Which columns of a table hold these runs' figures, where new ones go, and what each row gets there."""

import math
import re
from collections.abc import Collection, Mapping, Sequence
from itertools import pairwise, takewhile
from typing import NamedTuple

from coherence.errors import CoherenceError, some
from coherence.options.tables import TableOptions
from coherence.tables.headings import (
    COHERENCE,
    OF_EVIDENCE,
    QUESTION_SCORES,
    SCORES,
    coherence_qualifiers,
    has_heading,
    heading_key,
    lack_delta,
    names_accuracy,
    score_qualifiers,
    words,
)
from coherence.tables.layout import Addition, Layout, Row, read_number

END = "end"
_DELTA = re.compile(r"\(([-+\u2212]?)([\d.,]+)\)")


class Placement(NamedTuple):
    accuracy: int | None
    """The column that the coherence goes with: accuracy, or for questions EM or F1 if there is none."""
    after: int
    """The column that new ones follow."""
    existing: dict[str, int]
    """By figure, the coherence columns that the table already has for these runs."""
    unrelated: list[int]
    """The coherence columns that are not for these runs."""
    scores: dict[str, int]
    """By figure, the columns of accuracy, EM and F1 for these runs."""
    candidates: list[int]
    """Where `accuracy` was only a likely choice, the columns that it was chosen from."""


def main_score(figures: Mapping[int, str]) -> str:
    """The score by which a table's datasets are told apart."""
    return next((score for score in SCORES if score in figures.values()), "accuracy")


def locate(
    layout: Layout, figures: Mapping[int, str], options: TableOptions, agreeing: Sequence[int]
) -> Placement:
    """`figures` is what each column's heading names; the `agreeing` columns hold the runs' accuracies."""
    coherence = {column: figure for column, figure in figures.items() if figure in OF_EVIDENCE}
    others = [column for column in range(layout.columns) if column not in coherence]
    custom = [
        c for c, f in figures.items() if f in options.headings and has_heading(layout, c, options.headings[f])
    ]
    accuracies = [column for column, figure in figures.items() if figure == main_score(figures)]
    candidates = [column for column in accuracies if column in custom] or accuracies
    agreeing = [column for column in agreeing if column not in coherence]
    accuracy: int | None
    after = options.after
    if after is not None and after.casefold() != END:
        anchor = _named(layout, after, others)
        accuracy = _accuracy_for(anchor, candidates, agreeing, coherence)
        if added := _scores_added_after(layout, anchor, figures, options):
            accuracy = next((column for column in added if column in candidates), accuracy)
        ours = _following(layout, max([anchor, *added]), accuracies, coherence)
        likely = [
            c
            for c in candidates
            if c in custom or score_qualifiers(layout, c) <= words(layout.heading(anchor))
        ]
        is_certain = accuracy in (anchor, *agreeing) or likely == [accuracy]
        scores = _scores(layout, figures, accuracy, agreeing, custom)
        agreeing = [*agreeing, accuracy]
    else:
        accuracy = _choose(layout, candidates, agreeing, must=after is None)
        is_plain = all(column in custom or not score_qualifiers(layout, column) for column in candidates)
        is_certain = (len(candidates) < 2 and is_plain) or accuracy in agreeing
        scores = _scores(layout, figures, accuracy, agreeing, custom)
        anchor = others[-1] if after or accuracy is None else accuracy
        # Under a heading such as Accuracy over Dev and Test, the new columns would read as accuracies.
        anchor = max([anchor, *(c.last for c in layout.above(anchor).values() if names_accuracy(c.text))])
        ours = list(coherence)
        if len(accuracies) > 1:  # the table may have a pair for each dataset
            ours = _up_to_the_next(anchor, accuracies, coherence)
        while anchor + 1 in scores.values():  # EM and F1 stay together
            anchor += 1
    dataset = words(layout.heading(anchor if accuracy is None else accuracy)) | words(layout.heading(anchor))
    ours = [column for column in ours if column in custom or coherence_qualifiers(layout, column) <= dataset]
    existing = {coherence[column]: column for column in ours}
    if len(existing) < len(ours):
        raise CoherenceError(
            f"the table has several sets of coherence columns; say with `after=` which column the right set "
            f"follows: {listed(layout, others)}"
        )
    if after is None and not accuracies and agreeing and lack_delta(layout, ours) and ours[0] < min(agreeing):
        accuracies = [ours[0] - 1, *agreeing]  # headed by their datasets alone
    _check_dataset(layout, ours, accuracies, agreeing)
    if existing:
        new = set(options.figures or COHERENCE).intersection(OF_EVIDENCE).difference(existing)
        earlier = OF_EVIDENCE[: max(map(OF_EVIDENCE.index, new), default=0)]
        anchor = max((existing[figure] for figure in earlier if figure in existing), default=min(ours) - 1)
    unrelated = [column for column in coherence if column not in ours]
    return Placement(accuracy, anchor, existing, unrelated, scores, [] if is_certain else candidates)


def _check_dataset(
    layout: Layout, ours: Sequence[int], accuracies: Sequence[int], agreeing: Sequence[int]
) -> None:
    """Refuse to update coherence columns whose figures belong with another accuracy than the runs'."""
    sources, reason = computed_from(layout, ours), "the Δ in the coherence columns is from"
    if lack_delta(layout, ours) and len(accuracies) > 1 and not set(agreeing).isdisjoint(accuracies):
        sources, reason = [c for c in accuracies if c < ours[0]][-1:], "the coherence columns follow"
    if sources and agreeing and set(sources).isdisjoint(agreeing):
        raise CoherenceError(
            f"{reason} the accuracy in {listed(layout, sources)}, and these runs belong to "
            f"{listed(layout, sorted(set(agreeing)))}. Give each dataset its own columns, "
            "directly after its accuracy, with `after=`; or clear these columns"
        )


def _scores(
    layout: Layout,
    figures: Mapping[int, str],
    main: int | None,
    agreeing: Sequence[int],
    custom: Sequence[int],
) -> dict[str, int]:
    """The column `main`, and the EM and F1 of the same dataset."""
    if main is None or not (main in figures or main in agreeing):
        return {}
    scores = {figures.get(main, "accuracy"): main}
    stop = next((c for c in figures if c > main and figures[c] == figures.get(main)), layout.columns)
    for figure in QUESTION_SCORES:
        columns = [column for column in figures if figures[column] == figure]
        alike = [
            column for column in columns if score_qualifiers(layout, column) <= words(layout.heading(main))
        ]
        found = [column for column in columns if column in custom] or alike
        found = found if len(found) == 1 else [column for column in found if main < column < stop]
        if len(found) == 1:
            scores.setdefault(figure, found[0])
    return scores


def _scores_added_after(
    layout: Layout, anchor: int, figures: Mapping[int, str], options: TableOptions
) -> list[int]:
    """The columns of accuracy, EM and F1 that the same command, run before, put after `--after`."""
    asked = set(options.figures).intersection(SCORES).difference(map(figures.get, range(anchor + 1)))
    dataset = words(" ".join([layout.heading(anchor), *options.headings.values()]))
    added = []
    for column in range(anchor + 1, layout.columns):
        if figures.get(column) not in asked or not score_qualifiers(layout, column) <= dataset:
            break
        asked.remove(figures[column])
        added.append(column)
    return added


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


def _following(
    layout: Layout, anchor: int, accuracies: Sequence[int], coherence: Collection[int]
) -> list[int]:
    """The coherence columns next to `--after`; or further on, if a shared heading or their Δ says so."""
    if adjacent := list(takewhile(coherence.__contains__, range(anchor + 1, layout.columns))):
        return adjacent
    further = _up_to_the_next(anchor, accuracies, coherence)
    if sources := computed_from(layout, further):
        return further if anchor in sources else []
    groups = {cell for cell in layout.above(anchor).values() if not names_accuracy(cell.text)}
    return [column for column in further if groups & set(layout.above(column).values())]


def computed_from(layout: Layout, coherence: Sequence[int]) -> list[int]:
    """The columns whose figures are the coherence minus its Δ, in every row that has both."""
    implied = []
    for column in coherence:
        for index, cell in layout.column(column).items():
            if cell.number and (found := _DELTA.search(cell.text)) and (size := read_number(found[2])):
                delta = size.value if found[1] in ("", "+") else -size.value
                implied.append((index, cell.number.value - delta, 10**-cell.number.decimals))

    def holds(column: int) -> bool:
        cells = layout.column(column)
        both = [(n, value, error) for i, value, error in implied if i in cells and (n := cells[i].number)]
        return bool(both) and all(
            abs(n.value - value) <= error + 0.5 / 10**n.decimals for n, value, error in both
        )

    return [column for column in range(1, layout.columns) if column not in coherence and holds(column)]


def _choose(layout: Layout, accuracies: list[int], agreeing: Sequence[int], *, must: bool) -> int | None:
    if len(accuracies) < 2:
        return next(iter(accuracies), None)
    if len(agreeing := [column for column in accuracies if column in agreeing]) == 1:
        return agreeing[0]
    if must:
        raise CoherenceError(
            f"the table has several accuracy columns: {listed(layout, agreeing or accuracies)}. "
            "Choose one with `after=`, by heading or number"
        )
    return (agreeing or accuracies)[-1]


def _named(layout: Layout, name: str, columns: Sequence[int]) -> int:
    key = heading_key(name)
    found = [column for column in columns if key == heading_key(layout.heading(column))]
    found = found or [
        c for c in columns if key in (heading_key(cell.text) for cell in layout.above(c).values())
    ]
    if name.isdecimal():
        found = [column for column in columns if column == int(name) - 1] or found
    if len(found) != 1:
        problem = "fits several columns:" if found else "is no column; there are"
        raise CoherenceError(f"`after=`: {name!r} {problem} {listed(layout, found or columns)}")
    return found[0]


def listed(layout: Layout, columns: Sequence[int]) -> str:
    return some([f"{column + 1} {layout.heading(column)!r}" for column in columns], 30)


def plan(
    layout: Layout, place: Placement, headings: Sequence[str], cells: Mapping[int, list[str]], dash: str
) -> Addition:
    """What each row gets: headings, figures, dashes, empty cells, or a wider spanning cell."""
    after, count = place.after, len(headings)
    single = {index: cell for index, cell in layout.above(after).items() if cell.width == 1}
    named = [index for index, cell in single.items() if names_accuracy(cell.text)]
    level = max(named or single, default=layout.header - 1)
    levels = layout.heading_rows
    addition = Addition(after, count, {}, set())
    for index, row in enumerate(layout.rows):
        cell = row.at(after)
        if cell and cell.last > after:
            if index in cells or levels.get(index) == level:
                raise _spanned(row)
            addition.grown.add(index)
        elif index in cells:
            addition.cells[index] = cells[index]
        elif levels.get(index) == level:
            addition.cells[index] = [layout.heading_like(cell or row.cells[-1], text) for text in headings]
        elif cell is None:
            continue
        elif cell.width > 1 and (
            cell.width == layout.columns
            or (
                index in levels and cell.text and not names_accuracy(cell.text) and _heads(cell.column, place)
            )
        ):
            addition.grown.add(index)
        elif index in levels and levels[index] < level and cell.width == 1 and _repeats_groups(row):
            addition.cells[index] = [layout.raw(cell).removeprefix('"').removesuffix('"')] * count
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


def check_cell(layout: Layout, row: Row, column: int) -> None:
    """Refuse a row whose cell in a coherence column may belong to another column as well, or instead."""
    cell = row.at(column)
    if cell and cell.width > 1:
        raise _spanned(row)
    if cell and cell.number and "(" not in cell.text and not row.at(layout.columns - 1):
        raise CoherenceError(
            f"the row on line {row.line} is short of cells, so {cell.text!r} may belong to "
            "another column; give it an empty cell under each coherence heading"
        )


def _spanned(row: Row) -> CoherenceError:
    return CoherenceError(
        f"the row on line {row.line} has a cell that spans the place of the coherence columns; "
        "split that cell, or choose another place with `after=`"
    )
