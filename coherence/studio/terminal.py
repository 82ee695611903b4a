"""Tables on the terminal, in the form that `coherence score` gives them."""

from collections.abc import Iterable, Sequence

from rich import box
from rich.table import Table
from rich.text import Text

_BARS = box.Box("    \n  | \n -+ \n  | \n -+ \n -+ \n  | \n    \n", ascii=True)


def table(headings: Sequence[str], rows: Iterable[Sequence[object]]) -> Table:
    """Names and titles stay text: neither markup nor control characters take effect."""
    made = Table(box=_BARS, show_edge=False, pad_edge=False)
    for index, heading in enumerate(headings):
        made.add_column(Text(heading), justify="right" if index else "left", overflow="fold")
    for row in rows:
        made.add_row(*(Text(cell if cell.isprintable() else repr(cell)) for cell in map(str, row)))
    return made
