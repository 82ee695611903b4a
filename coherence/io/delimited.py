"""CSV and TSV as spreadsheets and datasets save them."""

import csv
import re
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import islice
from pathlib import Path
from typing import Literal, NamedTuple, TypeAlias

from coherence.errors import CoherenceError
from coherence.io.files import lines_of
from coherence.io.records import Place, Problem, Record

SEPARATORS = "\t,;|"
HEADER_WITHIN = 50
_QUOTED = re.compile(r'"(?:[^"]|"")*"')

NumberedRow: TypeAlias = tuple[int, Sequence[str]]


class Header(NamedTuple):
    line: int
    """Where a table has no header, the line before its first row."""
    separator: str
    names: list[str]

    @property
    def width(self) -> int:
        """The number of cells up to the last column that has a name."""
        return max(i for i, name in enumerate(self.names) if name) + 1


class TidiedCell(str):
    """A cell without the white space around it, and with LF for its line breaks."""

    written: str
    """The cell as the file has it, in which offsets may have been counted."""


def tidied(cell: str) -> str:
    text = cell.strip().replace("\r\n", "\n").replace("\r", "\n")
    if text == cell:
        return text
    tidy = TidiedCell(text)
    tidy.written = cell
    return tidy


def first_lines(text: str) -> list[str]:
    return [line[:10_000].rstrip("\r\n") for line in islice(lines_of(text), HEADER_WITHIN)]


def find_header(lines: Sequence[str], recognises: Callable[[list[str]], bool]) -> Header | None:
    """The first line that names the wanted columns. Whatever stands above it is a title."""
    for number, line in enumerate(lines, start=1):
        for separator in SEPARATORS:
            cells = next(csv.reader([line], delimiter=separator, skipinitialspace=True), [])
            if recognises(names := [cell.strip() for cell in cells]):
                return Header(number, separator, names)
    return None


def numbered_header(lines: Sequence[str], width: int) -> Header | None:
    """Columns named 1, 2, ... for a table with no header and at least `width` columns."""
    for separator in SEPARATORS:
        quoting: Literal[0, 3] = csv.QUOTE_NONE if separator == "\t" else csv.QUOTE_MINIMAL
        rows = csv.reader(lines, delimiter=separator, skipinitialspace=True, quoting=quoting)
        sizes = Counter(len(cells) for cells in rows if any(cells))
        if sizes and (size := sizes.most_common(1)[0][0]) >= max(width, 2):
            above = int(lines[0].startswith("sep="))  # which tells Excel the separator
            return Header(above, separator, [str(number) for number in range(1, size + 1)])
    return None


def table_rows(path: Path, text: str, header: Header, quoting: str | None) -> Iterator[Record | Problem]:
    """Every cell stays text, so `007`, `NA` and `None` mean what they say."""
    head, *body = ["", *lines_of(text)][header.line :]
    if quoting is None and header.separator == "\t":
        quoting = "csv" if _is_quoted(path, head, body, header) else "none"
    rows = _plain_rows(body, header) if quoting == "none" else _quoted_rows(body, header)
    return under_header(rows, header, "line")


def under_header(
    rows: Iterable[NumberedRow | Problem], header: Header, kind: str
) -> Iterator[Record | Problem]:
    names, width = header.names, header.width
    if twice := [name for name, n in Counter(filter(None, map(str.casefold, names))).items() if n > 1]:
        yield Problem(Place(header.line, kind), f"the column {twice[0]!r} appears twice; rename one")
        return
    for row in rows:
        if isinstance(row, Problem):
            yield row
            continue
        place, cells = Place(row[0], kind), list(map(tidied, row[1]))
        if not any(cells) or cells == names:  # joining files leaves their headers among the rows
            continue
        if len(cells) < width or any(cells[len(names) :]):
            fix = f"put quotes around a cell that holds {header.separator!r} or a line break"
            yield Problem(place, f"has {len(cells)} cells, and the header has {width}; {fix}")
            continue
        pairs = enumerate(zip(names, cells, strict=False), start=1)
        yield Record(place, {name or f"column_{i}": cell for i, (name, cell) in pairs if name or cell})


def _plain_rows(body: list[str], header: Header) -> Iterator[NumberedRow]:
    numbered = enumerate(body, start=header.line + 1)
    return ((n, line.rstrip("\r\n").split(header.separator)) for n, line in numbered if line.strip())


def _is_quoted(path: Path, head: str, body: list[str], header: Header) -> bool:
    """Whether a TSV quotes its cells. GLUE's do not, and read as CSV a lone `"` would swallow rows."""
    rows = [cells for _, cells in _plain_rows(body, header)]
    with_quotes = [cell for cells in rows for cell in cells if '"' in cell]
    filled = (cell.strip() for cells in rows for cell in cells if cell.strip())
    if head.startswith('"') or all(map(_QUOTED.fullmatch, filled)):
        return True
    if not {header.width, len(header.names)}.issuperset(map(len, rows)):
        # Either quoted cells hold tabs or line breaks, or the file is faulty.
        return not any(isinstance(row, Problem) for row in _quoted_rows(body, header))
    if not with_quotes or not all(map(_QUOTED.fullmatch, with_quotes)):
        return False
    # A writer of CSV quotes a cell that holds a quote, and doubles it. Excel also quotes for a comma.
    plain = (cell for cells in rows for cell in cells if '"' not in cell)
    as_excel = all("," in cell for cell in with_quotes) and not any("," in cell for cell in plain)
    if as_excel or any('""' in cell[1:-1] for cell in with_quotes):
        return True
    raise CoherenceError(
        f"{path}: the quotes around {with_quotes[0]!r:.40} could be the text's or the table's; pass "
        '`quoting="none"` to keep them, or `quoting="csv"` to drop them'
    )


def _quoted_rows(body: list[str], header: Header) -> Iterator[NumberedRow | Problem]:
    csv.field_size_limit(max(csv.field_size_limit(), min(sum(map(len, body)), 2**31 - 1)))
    padded_quote = re.compile(rf'(?:^|{re.escape(header.separator)}) +"(?!")')
    is_padded = any(map(padded_quote.search, body))
    reader = csv.reader(body, delimiter=header.separator, skipinitialspace=is_padded, strict=True)
    while True:
        number = header.line + reader.line_num + 1
        try:
            yield number, next(reader)
        except StopIteration:
            return
        except csv.Error:
            fix = 'put the cell in quotes, and write "" for a quote in it'
            yield Problem(Place(number), f"has a stray or unclosed quote; {fix}")
