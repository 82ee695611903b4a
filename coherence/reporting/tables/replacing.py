"""Whether a file is, whole, one that `coherence table` wrote. `-o` replaces no other unasked."""

import re
from collections.abc import Iterator

import yaml

from coherence.errors import CoherenceError
from coherence.reporting.card import METRIC_TYPES
from coherence.reporting.tables import formats, new_table
from coherence.reporting.tables.cells import CellStyle
from coherence.reporting.tables.grid import DASH, Cell, Edit, Grid, apply
from coherence.reporting.tables.headings import (
    COHERENCE,
    COMPACT_TITLES,
    TITLES,
    figure_columns,
    has_heading,
    heading_key,
)
from coherence.reporting.tables.markup import Delimited, Markup

_BASELINES = (new_table.MAJORITY, new_table.TEXT_BLIND)
_NUMBER = r"[-+]?\d+\.\d"
_VALUE = rf"(?:[≤≈]?{_NUMBER}(?: ± {_NUMBER})?|-+|\u2013)"
_CELL = re.compile(rf"{_VALUE}(?: \({_VALUE}\))?(?: \[{_NUMBER}, {_NUMBER}\])?[†‡§¶]*")


def is_new_table(text: str, style: CellStyle) -> bool:
    """Our headings or those of `style`, our baselines and our cells, in our layout, and nothing else."""
    return any(
        _is_new_table(grid, formats.FORMATS[name].markup, style)
        for name in formats.FORMATS
        for grid in _tables(text, name)[:1]
    )


def _is_new_table(grid: Grid, markup: Markup, style: CellStyle) -> bool:
    filled = [row for row in grid.rows if any(row.texts)]
    rows = [row.texts if isinstance(markup, Delimited) else list(map(grid.raw, row.cells)) for row in filled]
    if len(rows) < 3 or rows[0][0] != new_table.MODEL or rows[1][0] not in _BASELINES:
        return False
    figures = (re.sub(r"[\^{}]", "", text) for row in filled[1:] for text in row.texts[1:])
    systems = 3 if rows[2][0] == new_table.TEXT_BLIND else 2
    return (
        _our_headings(markup, style).issuperset(rows[0][1:])
        and all(len(row) == len(rows[0]) for row in rows)
        and all(map(_CELL.fullmatch, figures))
        and markup.table([rows[:1], rows[1:systems], rows[systems:]]) == grid.source
    )


def dropped_rows(old: str, new: str, name: str | None) -> list[str]:
    """The rows of a table that its replacement lacks. One may have been added in our own layout."""
    before, after = (
        [row.texts for grid in _tables(text, name)[:1] for row in grid.body.values() if any(row.texts)]
        for text in (old, new)
    )
    kept = {*_BASELINES, *(texts[0] for texts in after)}
    return [" | ".join(texts) for texts in before if texts[0] not in kept]


def _our_headings(markup: Markup, style: CellStyle) -> set[str]:
    styles = (style, CellStyle(), CellStyle(compact=True))
    return {other.heading(figure, markup, percent=True) for other in styles for figure in TITLES}


def is_extension(text: str, extended: str, name: str | None, style: CellStyle) -> bool:
    """Whether it differs from the newly extended table only in coherence cells and headings that we wrote."""
    return _without_coherence(text, name, style) == _without_coherence(extended, name, style)


def _without_coherence(text: str, name: str | None, style: CellStyle) -> str:
    edits = [
        Edit(cell.start, cell.end, "")
        for grid in _tables(text, name)
        for column, figure in figure_columns(grid, style.headings).items()
        if figure in COHERENCE
        for cell in _our_cells(grid, column, figure, style)
    ]
    return re.sub(r" +|(?<=-)-+", "", apply(text, edits))  # Markdown pads cells, and their rule, to one width


def _our_cells(grid: Grid, column: int, figure: str, style: CellStyle) -> Iterator[Cell]:
    """A figure with no Δ counts as ours only under a heading that has none either."""
    short = [COMPACT_TITLES[figure], *filter(None, [style.headings.get(figure)])]
    is_compact = any(has_heading(grid, column, title) for title in short)
    for cell in grid.column(column).values():
        if DASH.fullmatch(cell.text) or (cell.number and (is_compact or "(" in cell.text)):
            yield cell
    titles = set(map(heading_key, [*short, TITLES[figure], f"{TITLES[figure]} Δ"]))
    yield from (
        cell for cell in grid.above(column).values() if cell.width == 1 and heading_key(cell.text) in titles
    )


def is_model_index(text: str) -> bool:
    try:
        block = yaml.safe_load(text)
        ((model,),) = block.values()
        (result,) = model["results"]
        ours = all(
            metric["type"] in METRIC_TYPES and metric["args"]["signature"] for metric in result["metrics"]
        )
    except (yaml.YAMLError, AttributeError, KeyError, TypeError, ValueError):
        return False
    return ours and yaml.safe_dump(block, sort_keys=False, allow_unicode=True, width=1000) == text


def _tables(text: str, name: str | None) -> list[Grid]:
    try:
        return formats.find_tables(text, name)
    except CoherenceError:
        return []
