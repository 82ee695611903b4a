"""CSV and TSV as spreadsheets and datasets save them."""

import csv
import io
import re
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from typing import Literal, NamedTuple

from coherence.data.records import Place, Problem, Record
from coherence.errors import warn

SEPARATORS = "\t,;|"
HEADER_WITHIN = 50
_QUOTED = re.compile(r'"(?:[^"]|"")*"')

_NumberedRow = tuple[int, list[str]]


class Header(NamedTuple):
    line: int
    """Where a table has no header, the line before its first row."""
    separator: str
    names: list[str]


def find_header(text: str, recognises: Callable[[list[str]], bool]) -> Header | None:
    """The first line that names the columns of a known format. Whatever stands above it is a title."""
    for number, line in enumerate(text.split("\n", HEADER_WITHIN)[:HEADER_WITHIN], start=1):
        for separator in SEPARATORS:
            cells = next(csv.reader([line[:10_000]], delimiter=separator, skipinitialspace=True), [])
            if recognises(names := [cell.strip() for cell in cells]):
                return Header(number, separator, names)
    return None


def numbered_header(text: str, width: int) -> Header | None:
    """Columns named 1, 2, ... for a table with no header and at least `width` columns."""
    lines = [line[:10_000] for line in text.split("\n", HEADER_WITHIN)[:HEADER_WITHIN]]
    for separator in SEPARATORS:
        quoting: Literal[0, 3] = csv.QUOTE_NONE if separator == "\t" else csv.QUOTE_MINIMAL
        rows = csv.reader(lines, delimiter=separator, skipinitialspace=True, quoting=quoting)
        sizes = Counter(len(cells) for cells in rows if any(cells))
        if sizes and (size := sizes.most_common(1)[0][0]) >= max(width, 2):
            return Header(0, separator, [str(number) for number in range(1, size + 1)])
    return None


def table_records(text: str, header: Header, problems: list[Problem]) -> Iterator[Record]:
    """Every cell stays text, so `007`, `NA` and `None` mean what they say."""
    head, *body = ["", *text.split("\n")][header.line :]
    widths = {_needed(header), len(header.names)}
    rows = _tab_rows(head, body, widths) if header.separator == "\t" else None
    return row_records(_quoted_rows(body, header, problems) if rows is None else rows, header, problems)


def _needed(header: Header) -> int:
    """The number of cells up to the last column that has a name."""
    return max(i for i, name in enumerate(header.names) if name) + 1


def row_records(
    rows: Iterable[_NumberedRow], header: Header, problems: list[Problem], kind: str = "line"
) -> Iterator[Record]:
    """`rows` are numbered from 1, below the header."""
    names, needed = header.names, _needed(header)
    if twice := [name for name, n in Counter(filter(None, map(str.casefold, names))).items() if n > 1]:
        problems.append(
            Problem(Place(header.line, kind), f"the column {twice[0]!r} appears twice; rename one")
        )
        return
    for offset, cells in rows:
        place = Place(header.line + offset, kind)
        cells = [cell.strip() for cell in cells]
        if not any(cells):
            continue
        if len(cells) < needed or any(cells[len(names) :]):
            fix = f"put quotes around a cell that holds {header.separator!r} or a line break"
            problems.append(Problem(place, f"has {len(cells)} cells, and the header has {needed}; {fix}"))
            continue
        pairs = enumerate(zip(names, cells, strict=False), start=1)
        yield Record(place, {name or f"column_{i}": cell for i, (name, cell) in pairs if name or cell})


def _tab_rows(head: str, body: list[str], widths: set[int]) -> list[_NumberedRow] | None:
    """The rows of a TSV in which `"` is an ordinary character, or None if the file quotes its cells.

    GLUE's files do not quote, and read as CSV a lone `"` would swallow the rows after it.
    """
    rows = [(number, line.split("\t")) for number, line in enumerate(body, start=1) if line.strip()]
    with_quotes = [cell for _, cells in rows for cell in cells if '"' in cell]
    filled = (cell.strip() for _, cells in rows for cell in cells if cell.strip())
    if head.startswith('"') or all(map(_QUOTED.fullmatch, filled)):
        return None
    if all(len(cells) in widths for _, cells in rows):
        if not with_quotes or not all(map(_QUOTED.fullmatch, with_quotes)):
            return rows
        # A writer of CSV quotes a cell that holds a quote, and doubles it. Excel also quotes for a comma.
        plain = (cell for _, cells in rows for cell in cells if '"' not in cell)
        as_excel = all("," in cell for cell in with_quotes) and not any("," in cell for cell in plain)
        if as_excel or any('""' in cell[1:-1] for cell in with_quotes):
            return None
        warn(
            f"the quotes around {with_quotes[0]!r:.40} could be the text's or the table's, and are read as "
            "the text's; if they are the table's, save it as CSV"
        )
        return rows
    try:  # the rows are ragged: either quoted cells hold tabs or line breaks, or the file is faulty
        list(csv.reader(body, delimiter="\t", strict=True))
    except csv.Error:
        return rows
    return None


def _quoted_rows(body: list[str], header: Header, problems: list[Problem]) -> Iterator[_NumberedRow]:
    source = "\n".join(body)
    csv.field_size_limit(max(csv.field_size_limit(), len(source)))
    reader = csv.reader(io.StringIO(source), delimiter=header.separator, skipinitialspace=True, strict=True)
    while True:
        start = reader.line_num + 1
        try:
            yield start, next(reader)
        except StopIteration:
            return
        except csv.Error:
            message = 'has a stray or unclosed quote; put the cell in quotes, and write "" for a quote in it'
            problems.append(Problem(Place(header.line + start), message))
