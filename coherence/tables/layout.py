"""A table inside a text: where its cells are, and the edits that change them and nothing else."""

import re
from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import ClassVar, NamedTuple

from coherence.tables.markup import Markup

LINE_END = re.compile(r"\r\n|\r|\n")
DASH = re.compile(r"[-\u2010-\u2015\u2212]{1,3}")
_MISSING = ("n/a", "na", "nan", "tbd", "?")
_NUMBER = re.compile(
    r"[≤≈<>~]?\s*(?P<minus>[-\u2212])?(?=[.,]?\d)(?P<whole>\d*)(?:(?P<point>[.,])(?P<decimals>\d+))?"
    r"\s*(?P<percent>%)?(?:\s*(?:[(\[±*†‡§¶^_/↑↓⇑⇓+]|\s[-\u2212]|\sto\s).*)?"
)


class Edit(NamedTuple):
    start: int
    end: int
    text: str


def apply(source: str, edits: Iterable[Edit]) -> str:
    parts, done = [], 0
    for start, end, text in sorted(edits, key=lambda edit: edit[:2]):
        parts += [source[done:start], text]
        done = end
    return "".join([*parts, source[done:]])


def line_start(source: str, at: int) -> int:
    return max(source.rfind("\n", 0, at), source.rfind("\r", 0, at)) + 1


def line_end(source: str, at: int) -> int:
    return found.start() if (found := LINE_END.search(source, at)) else len(source)


class Number(NamedTuple):
    """The figure that a cell starts with, as it is written there."""

    value: float
    decimals: int
    comma: bool
    percent: bool
    bare: bool
    """Written as .785, with no zero."""


def read_number(text: str) -> Number | None:
    if not (found := _NUMBER.fullmatch(text)):
        return None
    whole, decimals = found["whole"], found["decimals"] or ""
    value = float(f"0{whole}.{decimals}") * (-1 if found["minus"] else 1)
    return Number(value, len(decimals), found["point"] == ",", bool(found["percent"]), not whole)


def is_placeholder(text: str) -> bool:
    """Such as a dash or `n/a`."""
    return bool(DASH.fullmatch(text)) or text.casefold() in _MISSING


@dataclass(frozen=True)
class Cell:
    start: int
    end: int
    """With `start`, what is replaced when the cell gets a new text."""
    after: int
    """Where a cell that follows it is inserted."""
    text: str
    """The text without its markup."""
    column: int
    width: int = 1
    height: int = 1
    """The rows that it spans; negative if upwards."""

    @property
    def last(self) -> int:
        return self.column + self.width - 1

    @cached_property
    def number(self) -> Number | None:
        return read_number(self.text)

    @property
    def is_figure(self) -> bool:
        return bool(self.number) or is_placeholder(self.text)


@dataclass(frozen=True)
class Row:
    cells: list[Cell]
    line: int

    def at(self, column: int) -> Cell | None:
        if column < len(self.cells) and self.cells[column].column == column:
            return self.cells[column]
        return next((cell for cell in self.cells if cell.column <= column <= cell.last), None)

    @cached_property
    def texts(self) -> list[str]:
        return [cell.text for cell in self.cells]

    @cached_property
    def is_caption(self) -> bool:
        """A spacer, a section's title or a note: nothing stands beyond its first cell."""
        return not any(self.texts[1:])


@dataclass(frozen=True)
class Addition:
    """New columns."""

    after: int
    count: int
    cells: dict[int, list[str]]
    """The new cells of each row."""
    grown: set[int]
    """The rows in which a cell that spans columns takes in the new ones."""


@dataclass
class Layout(ABC):
    markup: ClassVar[Markup]

    source: str
    rows: list[Row]
    header: int
    """How many of the rows are headings."""
    columns: int
    labels: list[str] = field(default_factory=list, kw_only=True)

    @cached_property
    def heading_rows(self) -> dict[int, int]:
        """Maps each row of headings to its level in the header. A long table may repeat them."""
        known = {tuple(row.texts): i for i, row in enumerate(self.rows[: self.header])}
        repeats = {i: known[key] for i, row in enumerate(self.rows) if (key := tuple(row.texts)) in known}
        return repeats | {i: i for i in range(self.header)}

    @cached_property
    def body(self) -> dict[int, Row]:
        return {i: row for i, row in enumerate(self.rows) if i not in self.heading_rows}

    def column(self, column: int) -> dict[int, Cell]:
        """By row, the cells below the header that lie in this column alone."""
        cells = ((i, row.at(column)) for i, row in self.body.items())
        return {i: cell for i, cell in cells if cell and cell.width == 1}

    def above(self, column: int) -> dict[int, Cell]:
        """By row, the headings of a column, without a title that spans the table."""
        cells = enumerate(row.at(column) for row in self.rows[: self.header])
        return {i: cell for i, cell in cells if cell and cell.text and cell.width < self.columns}

    def heading(self, column: int) -> str:
        return " ".join(cell.text for cell in self.above(column).values())

    def raw(self, cell: Cell) -> str:
        return self.source[cell.start : cell.end].strip()

    def content(self, cell: Cell) -> str:
        """What `replace` would have to be given to leave the cell as it is."""
        return self.raw(cell)

    @cached_property
    def dash(self) -> str:
        """The dash that the table already uses for a missing figure."""
        written = (self.raw(cell) for row in self.body.values() for cell in row.cells[1:])
        return next(filter(DASH.fullmatch, written), self.markup.dash)

    def check(self) -> None:
        """Raise if the table was not understood. That matters only for the one that is to be changed."""
        return

    def edits(self, updates: Mapping[int, Mapping[int, str]], addition: Addition | None) -> Iterator[Edit]:
        """Set cells, given by row and column, and add columns. A row that stops short is made longer."""
        for index, row in enumerate(self.rows):
            texts, last = updates.get(index, {}), row.cells[-1]
            for cell in row.cells:
                if cell.column in texts and texts[cell.column] != self.content(cell):
                    yield self.replace(cell, texts[cell.column])
            tail = [texts.get(column, "") for column in range(last.last + 1, max(texts, default=0) + 1)]
            if addition and (new := addition.cells.get(index)):
                if (gap := addition.after - last.last) >= 0:
                    tail = [*tail[:gap], *[""] * (gap - len(tail)), *new, *tail[gap:]]
                else:
                    yield self.append(row.at(addition.after) or last, new)
            if tail:
                yield self.append(last, tail)

    def heading_like(self, model: Cell, heading: str) -> str:
        """A new heading in the style of its neighbour, `model`."""
        return self.markup.bold(heading) if self.markup.is_bold(self.raw(model)) else heading

    def insert_row(self, below: int, texts: Sequence[str]) -> Edit:
        """A row under the row `below`: a copy of that row's line, with these texts in its cells."""
        cells = self.rows[below].cells
        start, end = line_start(self.source, cells[0].start), line_end(self.source, cells[-1].end)
        updates = dict.fromkeys(range(len(cells)), "") | dict(enumerate(texts))
        changed = apply(self.source[:end], self.edits({below: updates}, None))
        return Edit(end, end, self.newline + changed[start:])

    @cached_property
    def newline(self) -> str:
        return found[0] if (found := LINE_END.search(self.source)) else "\n"

    @abstractmethod
    def replace(self, cell: Cell, text: str) -> Edit:
        """Give a cell a new text, which is already in the table's markup."""

    @abstractmethod
    def append(self, cell: Cell, texts: Sequence[str]) -> Edit:
        """Put new cells after one."""
