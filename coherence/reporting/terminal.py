"""Rows of users' text as a table on the terminal."""

from collections.abc import Iterable, Sequence

from rich.table import Table
from rich.text import Text

from coherence.reporting.entries import printable


def listing(headings: Sequence[str], rows: Iterable[Sequence[str]], *, figures: bool = False) -> Table:
    """With `figures`, every column but the first is set to the right."""
    table = Table(box=None, pad_edge=False)
    for index, heading in enumerate(headings):
        table.add_column(heading, justify="right" if figures and index else "left", overflow="fold")
    for row in rows:
        table.add_row(*(Text(printable(cell)) for cell in row))
    return table
