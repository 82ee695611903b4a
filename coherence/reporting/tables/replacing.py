"""Whether a file is, whole, one that `coherence table` wrote. `-o` replaces no other unasked."""

import re

import yaml

from coherence.errors import CoherenceError
from coherence.reporting.card import METRIC_TYPES
from coherence.reporting.tables import formats, new_table
from coherence.reporting.tables.columns import figure_in
from coherence.reporting.tables.grid import DASH, Edit, Grid, apply
from coherence.reporting.tables.markup import Delimited, Markup

_NUMBER = r"[-+]?\d+\.\d"
_VALUE = rf"(?:[≤≈]?{_NUMBER}(?: ± {_NUMBER})?|-+|\u2013)"
_CELL = re.compile(rf"{_VALUE}(?: \({_VALUE}\))?(?: \[{_NUMBER}, {_NUMBER}\])?[†‡§¶]*")


def is_new_table(text: str) -> bool:
    """Our headings, our baselines and our cells, laid out as we lay them out, and nothing else."""
    return any(
        _is_new_table(grid, formats.FORMATS[name].markup)
        for name in formats.FORMATS
        for grid in _tables(text, name)[:1]
    )


def _is_new_table(grid: Grid, markup: Markup) -> bool:
    filled = [row for row in grid.rows if any(row.texts)]
    rows = [row.texts if isinstance(markup, Delimited) else list(map(grid.raw, row.cells)) for row in filled]
    if len(rows) < 3 or rows[0] != new_table.headings(markup) or rows[1][0] != new_table.MAJORITY:
        return False
    figures = (re.sub(r"[\^{}]", "", text) for row in filled[1:] for text in row.texts[1:])
    systems = 3 if rows[2][0] == new_table.TEXT_BLIND else 2
    return (
        all(len(row) == len(rows[0]) for row in rows)
        and all(map(_CELL.fullmatch, figures))
        and markup.table([rows[:1], rows[1:systems], rows[systems:]]) == grid.source
    )


def is_extension(text: str, extended: str, name: str | None) -> bool:
    """Whether it differs from the newly extended table in nothing but cells of coherence."""
    return _without_coherence(text, name) == _without_coherence(extended, name)


def _without_coherence(text: str, name: str | None) -> str:
    edits = [
        Edit(cell.start, cell.end, "")
        for grid in _tables(text, name)
        for column in range(grid.columns)
        if figure_in(grid, column)
        for cell in grid.column(column).values()
        if DASH.fullmatch(cell.text) or (cell.number and "(" in cell.text)
    ]
    return re.sub(r" +|(?<=-)-+", "", apply(text, edits))  # Markdown pads cells, and their rule, to one width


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
