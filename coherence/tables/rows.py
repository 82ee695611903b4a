"""Find rows by the names that a reader sees, and add new ones, each with a name and dashes."""

import re
import unicodedata
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from itertools import dropwhile, takewhile

from coherence.errors import CoherenceError, some
from coherence.tables.layout import DASH, Layout, apply

_YEAR = r"(?:19|20)\d\d[a-z]?"
_AUTHOR = r"[A-Z][\w'-]+(?: et al\.?,?| (?:and|&) [A-Z][\w'-]+,?|,)"
_CITATION = re.compile(rf"[(\[]{_AUTHOR} {_YEAR}(?:; {_AUTHOR} {_YEAR})*[)\]]|(?<=et al\.) ?\({_YEAR}\)")
_TOKEN = re.compile(
    r"""(?:(?<![\w.])\.)?\d+(?:[.,]\d+)*    # a number
    | (?<![^\s(\[])[-\u2212](?=\s*\w)       # a minus, as in "BERT - context"
    | [^\s\-\u2010-\u2015_.,:;/()\[\]{}"*†‡§¶]""",
    re.VERBOSE,
)


_BLANK = re.compile(
    r"(?:[\s~{}$]|&#?\w+;|<[^<>]*>|\\[ ,;:!]"
    r"|\\(?:q?quad|hfill|null|strut|empty|relax|mbox|text[a-z]{2})\b"
    r"|\\(?:[hv]?phantom|[hv]space\*?|cellcolor)\{[^{}]*+\})*+"
)


def normalised(name: str) -> str:
    """The name without letter case, spacing, punctuation between words, and footnote marks.

    `BERT-base` is `bert_base`, and `GPT-2` is `GPT2`. But `Gemma-2-7B` is not `Gemma-27B`, nor `k<5` `k>5`.
    """
    return " ".join(_TOKEN.findall(unicodedata.normalize("NFKC", name).casefold())).replace("\u2212", "-")


def _spaced(name: str) -> str:
    return " ".join(name.split())


def _uncited(name: str) -> str:
    """The name without author-year citations. `(2048 tokens)` and `[128]` stay: they tell systems apart."""
    return normalised(_CITATION.sub("", name))


@dataclass(frozen=True)
class NamedRow:
    index: int
    number: int
    """Its place among the rows that can take figures, from 1."""
    line: int
    path: list[str]
    """The cells that name it, those of its group included."""
    section: str
    written: list[str]
    """The same cells, with their markup."""

    @property
    def name(self) -> str:
        return " / ".join(self.path)

    def __str__(self) -> str:
        return repr(self.name)

    def names(self) -> Iterator[str]:
        path = [self.section, *self.path]
        for start in range(not self.section, len(path)):
            yield from (" / ".join(path[start:end]) for end in range(max(start, 1) + 1, len(path) + 1))

    def in_full(self) -> str:
        name = " / ".join([self.section, *self.path] if self.section else self.path)
        return f"#{self.number} {name!r} (line {self.line})"


def named_rows(layout: Layout) -> list[NamedRow]:
    columns = sorted({0, *word_columns(layout)})
    names = [_names_in(layout, column, is_group=column != columns[-1]) for column in columns]
    named: list[NamedRow] = []
    section = ""
    for index, row in layout.body.items():
        first = row.cells[0]
        path = [by_row[index] for by_row in names if by_row.get(index)]
        if row.is_caption and first.text:
            section = first.text
        # A row with a name and empty cells may be a section's title, or a system with no figures yet.
        if path and first.width < layout.columns:
            written = [layout.raw(cell).strip('"{}') for cell in row.cells if cell.column in columns]
            named.append(
                NamedRow(index, len(named) + 1, row.line, path, "" if row.is_caption else section, written)
            )
    return named


def word_columns(layout: Layout) -> list[int]:
    """The first run of columns that hold words, and not figures or dates."""

    def holds_words(column: int) -> bool:
        cells = [cell for cell in layout.column(column).values() if cell.text]
        words = [cell for cell in cells if not cell.is_figure and any(map(str.isalpha, cell.text))]
        return 2 * len(words) > len(cells)

    rest = dropwhile(lambda column: not holds_words(column), range(layout.columns))
    return list(takewhile(holds_words, rest))


def _names_in(layout: Layout, column: int, *, is_group: bool) -> dict[int, str]:
    """Each row's name in this column. A `\\multirow`, or a group's name above empty cells, names several."""
    names: dict[int, str] = {}
    above = ""
    for index, row in layout.body.items():
        cell = row.at(column)
        if cell is None or cell.column != column or DASH.fullmatch(cell.text):
            continue
        # A name that is a command whose definition was not found can only be given as it is written.
        if name := cell.text or ("" if _BLANK.fullmatch(raw := layout.raw(cell)) else raw.strip('"{}')):
            spanned = range(index, index + cell.height, 1 if cell.height > 0 else -1)
            names |= dict.fromkeys((index, *spanned), name)
            above = name if cell.height == 1 and not row.is_caption else ""
        elif is_group and not row.is_caption:
            names.setdefault(index, above)
    return names


def matches(rows: Sequence[NamedRow], name: str) -> list[NamedRow]:
    """The rows with exactly this name, or else the same normalised name. A substring never matches."""

    def having(key: str, read: Callable[[str], str]) -> list[NamedRow]:
        return [row for row in rows if key and key in map(read, row.names())]

    if found := having(_spaced(name), _spaced):
        return found
    if re.fullmatch(r"#\d+", name):
        return [row for row in rows if row.number == int(name[1:])]
    # A citation may be absent on either side, but two citations must be the same.
    return (
        having(normalised(name), normalised)
        or having(normalised(name), _uncited)
        or having(_uncited(name), normalised)
        or [row for row in rows if name.startswith("\\") and name in row.written]
    )


class UnknownRow(CoherenceError):
    """No row has the name."""


def find_row(rows: Sequence[NamedRow], name: str) -> NamedRow:
    found = matches(rows, name)
    if not found:
        listed = some(list(dict.fromkeys(map(str, rows))), 30) or "none"
        raise UnknownRow(f"no row is named {name!r}; the rows are {listed}")
    if len(found) > 1:
        raise CoherenceError(
            f"{name!r} could be {some([row.in_full() for row in found], 10)}; "
            f"give the name in full, or a number such as '#{found[0].number}' as the name"
        )
    return found[0]


_NAMES_SYSTEMS = re.compile(r"model|system|method|approach|name", re.IGNORECASE)


def add_rows(
    layout: Layout, names: Sequence[str], below: str | None, reread: Callable[[str], Layout | None]
) -> tuple[Layout, int]:
    """The table with those rows, under the row named `below` or else the last, and the first one's index.

    `reread` finds the table again in a changed source.
    """
    rows = named_rows(layout)
    _check_names(rows, names)
    above = _last_row(layout, rows) if below is None else find_row(rows, below).index
    _check_no_cell_spans(layout, above)
    edits = [layout.insert_row(above, _cells(layout, name)) for name in names]
    longer = reread(apply(layout.source, edits))
    if not longer or (len(longer.rows), longer.header) != (len(layout.rows) + len(names), layout.header):
        raise CoherenceError(
            "with a new row there the table would be read differently; "
            "write the row by hand, then give its run in `rows=`"
        )
    return longer, above + 1


def _check_names(rows: Sequence[NamedRow], names: Sequence[str]) -> None:
    keys = list(map(normalised, names))
    for name, key in zip(names, keys, strict=True):
        if not name.strip():
            raise CoherenceError("a new row needs a name")
        if found := matches(rows, name):
            raise CoherenceError(
                f"the table already has the row {found[0].in_full()}; update it with `rows=`, or give "
                "`add_rows=` another name"
            )
        if keys.count(key) > 1:
            raise CoherenceError(f"two new rows read as {name!r}; for seeds, spell the name alike")


def _last_row(layout: Layout, rows: Sequence[NamedRow]) -> int:
    """The last row with figures, so that notes under a table stay under it."""
    if not rows:
        raise CoherenceError(
            "the table has no row for a new one to follow; leave the file out to make a new one"
        )
    with_figures = [row for row in rows if any(cell.is_figure for cell in layout.rows[row.index].cells[1:])]
    return (with_figures or rows)[-1].index


def _check_no_cell_spans(layout: Layout, above: int) -> None:
    for index, row in layout.body.items():
        for cell in row.cells:
            first, last = sorted((index, index + cell.height - (1 if cell.height > 0 else -1)))
            if first <= above < last:
                raise CoherenceError(
                    rf"a new row there would split the \multirow on line {row.line}; "
                    "name the last row of its group with `below=`"
                )


def _cells(layout: Layout, name: str) -> list[str]:
    """A name such as `Ours / large` is spread over as many columns of names, if the table has them."""
    columns, parts = word_columns(layout) or [0], name.split(" / ")
    if not 1 < len(parts) <= len(columns):
        columns = [column for column in columns if _NAMES_SYSTEMS.search(layout.heading(column))] or columns
        parts = [name]
    names = dict(zip(columns, map(layout.markup.escape, parts), strict=False))
    # A column with nothing in it, from a trailing comma or for spacing, stays empty.
    used = {cell.column for row in layout.rows for cell in row.cells if cell.text}
    return [names.get(column, layout.dash if column in used else "") for column in range(layout.columns)]
