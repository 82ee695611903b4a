"""The one way to show a result: lines and tables, on a terminal or in a notebook."""

import io
from abc import ABC, abstractmethod
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from html import escape
from typing import IO, TYPE_CHECKING, Any, TypeAlias

import rich.table
from rich.box import Box
from rich.console import Console
from rich.text import Text

from coherence.reporting.numbers import NONE, statistic_parts
from coherence.stats.intervals import Statistic

if TYPE_CHECKING:
    import pandas as pd

Cell: TypeAlias = str | Statistic | None
_BARS = Box("    \n  | \n -+ \n  | \n -+ \n -+ \n  | \n    \n", ascii=True)


def printable(text: str) -> str:
    """Users' text on one line, with nothing in it that a terminal or a file format would act on."""
    line = " ".join(text.split())
    # Persian and emoji need the two joiners, which `isprintable` rejects.
    return "".join(c if c.isprintable() or c in "\u200c\u200d" else repr(c)[1:-1] for c in line)


def cell_text(cell: Cell) -> str:
    if not isinstance(cell, Statistic):
        return NONE if cell is None else printable(cell)
    value, counted, bounds = statistic_parts(cell)
    return " ".join(filter(None, (value, counted and f"({counted})", bounds)))


@dataclass(frozen=True)
class Table:
    """A table of plain text: markup and control characters in its cells are escaped."""

    headings: Sequence[str] = ()
    rows: Sequence[Sequence[Cell]] = ()
    title: str = ""
    note: str = ""
    figures: bool = True
    """Whether to right-align every column but the first."""
    ruled: bool = False
    bold_first_row: bool = False

    def __rich__(self) -> rich.table.Table:
        table = rich.table.Table(box=_BARS if self.ruled else None, show_edge=False, pad_edge=False)
        for index, heading in enumerate(self.headings):
            justify: Any = "right" if self.figures and index else "left"
            table.add_column(Text(printable(heading)), justify=justify, overflow="fold")
        for index, row in enumerate(self.rows):
            style = "bold" if self.bold_first_row and index == 0 else None
            table.add_row(*(Text(cell_text(cell)) for cell in row), style=style)
        return table

    def to_html(self) -> str:
        rows = [("th", self.headings), *(("td", row) for row in self.rows)]
        cells = ("".join(f"<{tag}>{escape(cell_text(cell))}</{tag}>" for cell in row) for tag, row in rows)
        return f"<table><tr>{'</tr><tr>'.join(cells)}</tr></table>"


Block: TypeAlias = str | Text | Table


def show(blocks: Iterable[Block], file: IO[str]) -> None:
    """Print the blocks. Lines are neither read as markup nor wrapped, so that they can be copied."""
    width = None if file.isatty() else 10_000
    console = Console(file=file, markup=False, emoji=False, highlight=False, width=width, force_jupyter=False)
    for block in blocks:
        console.print(block, soft_wrap=isinstance(block, str))


def as_html(blocks: Iterable[Block]) -> str:
    """The blocks as HTML for a notebook, with MathJax turned off so that `$` stays text."""
    line = '<div style="white-space: pre-wrap; font-family: monospace; min-height: 1em">{}</div>'
    parts = (
        block.to_html() if isinstance(block, Table) else line.format(escape(str(block))) for block in blocks
    )
    return f'<div class="tex2jax_ignore mathjax_ignore">{"".join(parts)}</div>'


def frame(rows: Iterable[dict[str, Any]]) -> "pd.DataFrame":
    import pandas as pd

    return pd.DataFrame(list(rows))


class Result(ABC):
    """What a public function returns. Printed, it reads as the command's output does."""

    @abstractmethod
    def to_dict(self) -> dict[str, Any]:
        """What the command prints with `--json`."""

    @abstractmethod
    def blocks(self) -> Iterable[Block]:
        """What the command prints without `--json`."""

    def __repr__(self) -> str:
        show(self.blocks(), text := io.StringIO())
        return text.getvalue().removesuffix("\n")

    def _repr_html_(self) -> str:
        return as_html(self.blocks())
