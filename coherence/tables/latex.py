"""Tables in LaTeX, `tabular` and its kin: their rows, their column specification, and edits to both."""

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

from coherence.errors import CoherenceError
from coherence.tables import tex
from coherence.tables.layout import Addition, Cell, Edit, Layout, Row, line_end, line_start
from coherence.tables.markup import Latex
from coherence.tables.tex import Extent

FULL_RULES = {"hline": 0, "midrule": 0, "hdashline": 0, "specialrule": 3, "Xhline": 1}
_BETWEEN_ROWS = (
    FULL_RULES
    | dict.fromkeys(("toprule", "bottomrule", "addlinespace", "morecmidrules", "pagebreak"), 0)
    | dict.fromkeys(("endhead", "endfirsthead", "endfoot", "endlastfoot"), 0)
    | dict.fromkeys(("cmidrule", "cline", "cdashline", "hhline", "noalign", "rowcolor", "arrayrulecolor"), 1)
    | {"Xcline": 2}
)
_TOKEN = re.compile(r"\\(?:[a-zA-Z]+|.)|[&{}]", re.DOTALL)
_COUNT = re.compile(r"\s*[1-9]\d{0,2}\s*")
_MULTIROW = re.compile(r"\\multirow\s*(?:\[.\])?\{\s*(-?[1-9]\d{0,2})[.\d]*\s*\}")


class Rule(NamedTuple):
    """A command between two rows."""

    name: str
    arguments: list[Extent]
    below: int
    """The row that it precedes."""


class BodyParser:
    """Splits a table's body into rows and cells, ignoring separators inside nested groups."""

    def __init__(self, code: str, macros: Mapping[str, tex.Macro]) -> None:
        self.code, self.macros = code, macros
        self.rows: list[Row] = []
        self.rules: list[Rule] = []
        self.counts: dict[Cell, Extent] = {}
        self.ends: dict[int, Extent] = {}
        self.faults: list[str] = []

    def read(self, at: int, end: int) -> None:
        while (at := self._read_rules(at)) < end:
            line = tex.line_of(self.code, at)
            taken_in = tex.INPUT.match(self.code, at)
            cells, at = self._read_row(at, end)
            if taken_in and not (cells[1:] and cells[0].end == taken_in.end()):
                self.faults.append(
                    f"line {line} takes in rows with {taken_in[0]}; put the whole table in one file"
                )
            self.rows.append(Row(cells, line))

    def _read_rules(self, at: int) -> int:
        while found := _TOKEN.match(self.code, at := tex.skip_space(self.code, at)):
            if (name := found[0][1:]) not in _BETWEEN_ROWS:
                break
            arguments, at = tex.arguments(self.code, found.end(), _BETWEEN_ROWS[name])
            while name != "hline" and (optional := tex.group(self.code, at, "[")):
                at = optional.end + 1
            self.rules.append(Rule(name, arguments, len(self.rows)))
        return at

    def _read_row(self, start: int, end: int) -> tuple[list[Cell], int]:
        cells: list[Cell] = []
        depth, spanning = 0, None
        for found in _TOKEN.finditer(self.code, start, end):
            token = found[0]
            depth += (token in ("{", r"\begin")) - (token in ("}", r"\end"))
            if depth == 0 and token == r"\multicolumn":
                spanning = found.end()
            elif depth == 0 and token in ("&", "\\\\", r"\tabularnewline", r"\cr"):
                cells.append(self._cell(Extent(start, found.start()), spanning, cells))
                start, spanning = found.end(), None
                if token != "&":
                    start += self.code.startswith("*", start)
                    gap = tex.group(self.code, start, "[")
                    is_length = gap and re.search(r"[\d.] ?[a-z]{2}|\\", self.code[slice(*gap)])
                    start = gap.end + 1 if gap and is_length else start
                    self.ends[len(self.rows)] = Extent(found.start(), start)
                    return cells, start
        if depth:
            self.faults.append(f"the braces of the cell on line {tex.line_of(self.code, start)} do not match")
        return [*cells, self._cell(Extent(start, end), spanning, cells)], end

    def _cell(self, place: Extent, spanning: int | None, before: Sequence[Cell]) -> Cell:
        content = place = self._trimmed(place)
        column, width, number = before[-1].last + 1 if before else 0, 1, None
        if spanning is not None:
            arguments = tex.arguments(self.code, spanning, 3)[0]
            if len(arguments) < 3 or not _COUNT.fullmatch(self.code, *arguments[0]):
                line = tex.line_of(self.code, spanning)
                self.faults.append(rf"the \multicolumn on line {line} needs its columns as a plain number")
            else:
                number, content = arguments[0], self._trimmed(arguments[2])
                width = int(self.code[slice(*number)])
        code = self.code[slice(*content)]
        height = int(found[1]) if (found := _MULTIROW.search(code)) else 1
        cell = Cell(*content, place.end, tex.plain(code, self.macros), column, width, height)
        if number:
            self.counts[cell] = number
        return cell

    def _trimmed(self, place: Extent) -> Extent:
        text = self.code[slice(*place)].rstrip()
        backslashes = len(text) - len(text.rstrip("\\"))
        end = place.start + len(text) + backslashes % 2  # a space after a backslash is a command
        return Extent(min(tex.skip_space(self.code, place.start), end), end)


MAX_COLUMNS = 1000


class _Item(NamedTuple):
    """A column, a repetition, or something that stands between columns."""

    kind: str
    start: int
    end: int
    shape: str
    """Its columns' letters and its rules, with repetitions written out."""
    groups: list[Extent]

    @property
    def columns(self) -> int:
        return len(self.shape.replace("|", ""))


class ColumnSpec:
    def __init__(self, code: str, place: Extent) -> None:
        self.code, self.place = code, place
        self.shape = "".join(item.shape for item in self._items(place))
        self.letters = self.shape.replace("|", "")

    def _items(self, place: Extent) -> list[_Item]:
        code, items = self.code, list[_Item]()
        at = tex.skip_space(code, place.start)
        while at < place.end:
            kind, end, groups = code[at], at + 1, list[Extent]()
            if kind == "*":
                groups, end = tex.arguments(code, end, 2)
                times = code[slice(*groups[0])].strip()
                inner = "".join(item.shape for item in self._items(groups[1]))
                if not times.isdecimal() or int(times) * len(inner) > MAX_COLUMNS:
                    raise self._unreadable()
                shape = inner * int(times)
            elif kind == "\\":
                raise self._unreadable()
            else:
                while argument := tex.group(code, end) or tex.group(code, end, "["):
                    end = argument.end + 1
                shape = kind if kind.isalpha() or kind == "|" else ""
            if kind == "<" and items:  # belongs to the column before it
                items[-1] = items[-1]._replace(end=end)
            else:
                items.append(_Item(kind, at, end, shape, groups))
            at = tex.skip_space(code, end)
        return items

    def _unreadable(self) -> CoherenceError:
        return CoherenceError(
            f"cannot count the columns in {self.code[slice(*self.place)]!r} on line "
            f"{tex.line_of(self.code, self.place.start)}; write them out, without commands"
        )

    def widen(self, after: int, count: int) -> list[Edit]:
        """New columns take their neighbour's alignment, or `c` if it has a width or a type of its own."""
        letter = self.letters[after] if self.letters[after] in "lcr" else "c"
        _, *between, right = re.split(r"[^|]", self.shape)
        ruled = all(between) and (len(between) > 1 or bool(right))
        spaced = bool(re.search(r"[\w}|] +[\w|]", self.code[slice(*self.place)]))
        gap = " " * spaced
        return self._insert(self.place, after, count, f"{gap}|{gap}{letter}" if ruled else gap + letter)

    def _insert(self, place: Extent, after: int, count: int, column: str) -> list[Edit]:
        for item in self._items(place):
            if after >= item.columns:
                after -= item.columns
            elif item.kind == "*":
                return self._insert_in_repetition(item, after, count, column)
            else:
                return [Edit(item.end, item.end, column * count)]
        raise self._unreadable()

    def _insert_in_repetition(self, item: _Item, after: int, count: int, column: str) -> list[Edit]:
        number, body = item.groups
        times, inner = int(self.code[slice(*number)]), self._items(body)
        each = item.columns // times
        if each == 1 and item.shape.strip("|")[0] in "lcr":
            return [Edit(*number, str(times + count))]
        if after == item.columns - 1 and inner[-1].columns:
            return [Edit(item.end, item.end, column * count)]
        # The repetition is split in two, with the one that takes the new columns written out between them.
        before, text = after // each, self.code[slice(*body)]
        edits = self._insert(body, after % each, count, column)
        rest = f"*{{{times - before - 1}}}{{{text}}}" if times - before > 1 else ""
        start = f"*{{{before}}}{{{text}}}" if before else ""
        return [Edit(item.start, body.start, start), *edits, Edit(body.end, item.end, rest)]


_TABULARS = {"tabular": 1, "longtable": 1, "tabular*": 2, "tabularx": 2, "tabulary": 2, "xltabular": 2}
"""By environment, its number of arguments. The last holds the columns."""
_RANGE = re.compile(r"\s*(\d+)\s*-\s*(\d+)\s*")


@dataclass
class LatexLayout(Layout):
    markup = Latex()

    code: str
    """The source without its comments."""
    spec: Extent
    rules: list[Rule]
    counts: dict[Cell, Extent]
    r"""Where each `\multicolumn` has its number of columns."""
    ends: dict[int, Extent]
    r"""Where each row has its `\\`. The last may have none."""
    faults: list[str]

    @cached_property
    def _letters(self) -> str:
        return ColumnSpec(self.code, self.spec).letters

    def _for_column(self, text: str, column: int) -> str:
        """siunitx's `S` column takes a plain number, and anything else only in braces."""
        is_bare = self._letters[column] != "S" or re.fullmatch(r"[\d.,]*|\{[^{}]*\}", text)
        return text if is_bare else f"{{{text}}}"

    def replace(self, cell: Cell, text: str) -> Edit:
        text = self._for_column(text, cell.column)
        return Edit(cell.start, cell.end, text if cell.start < cell.end else " " + text)

    def append(self, cell: Cell, texts: Sequence[str]) -> Edit:
        return Edit(cell.after, cell.after, "".join(f" & {text}".rstrip() for text in texts))

    def heading_like(self, model: Cell, heading: str) -> str:
        heading = super().heading_like(model, heading)
        return heading if model.height == 1 else rf"\multirow{{{model.height}}}{{*}}{{{heading}}}"

    def insert_row(self, below: int, texts: Sequence[str]) -> Edit:
        cells, end = self.rows[below].cells, self.ends.get(below)
        line = self.source[line_start(self.source, cells[0].start) : cells[0].start]
        new_line = self.newline + line[: len(line) - len(line.lstrip())]
        row = " & ".join(self._for_column(text, column) for column, text in enumerate(texts))
        ruled = {rule.below for rule in self.rules if rule.name == "hline"}
        rule = r" \hline" if len(self.body) > 1 and ruled.issuperset(self.body) else ""
        if end is None:
            return Edit(cells[-1].after, cells[-1].after, rf" \\{rule}{new_line}{row}")
        ending = r"\tabularnewline" if self.code.startswith(r"\tabularnewline", end.start) else "\\\\"
        at = line_end(self.code, end.end)
        rest = self.code[end.end : at].strip()
        if rest == rule.strip():  # the line has the row, its rule and at most a comment
            return Edit(at, at, f"{new_line}{row} {ending}{rule}")
        at = end.end if rest else at
        return Edit(at, at, f"{rule if rest else new_line + rule.strip()}{new_line}{row} {ending}")

    def check(self) -> None:
        if self.faults:
            raise CoherenceError(self.faults[0])
        if self.columns > (declared := len(self._letters)):
            line = next(row.line for row in self.rows if row.at(self.columns - 1))
            raise CoherenceError(
                f"the row on line {line} has {self.columns} cells, and its table declares {declared} "
                r"columns; check for a missing \\ or an & that should be \&"
            )

    def edits(self, updates: Mapping[int, Mapping[int, str]], addition: Addition | None) -> Iterator[Edit]:
        yield from super().edits(updates, addition)
        if addition is None:
            return
        yield from ColumnSpec(self.code, self.spec).widen(addition.after, addition.count)
        for index in addition.grown:
            if cell := self.rows[index].at(addition.after):
                yield Edit(*self.counts[cell], str(cell.width + addition.count))
        for rule in self.rules:
            yield from self._widen_rule(rule, addition)

    def _widen_rule(self, rule: Rule, addition: Addition) -> Iterator[Edit]:
        if rule.name == "hhline":
            columns = list(re.compile(r"[-=~]").finditer(self.code, *rule.arguments[0]))
            if len(columns) > addition.after and "*" not in self.code[slice(*rule.arguments[0])]:
                model = columns[addition.after]
                yield Edit(model.end(), model.end(), model[0] * addition.count)
        elif rule.arguments and (found := _RANGE.fullmatch(self.code, *rule.arguments[0])):
            first, last, after = int(found[1]) - 1, int(found[2]) - 1, addition.after
            # A rule within the header underlines the heading above it, and grows only if that does.
            underlines = 0 < rule.below < self.header and (first, last) != (0, self.columns - 1)
            grows = not underlines or rule.below - 1 in addition.grown
            if first > after:
                yield Edit(*found.span(1), str(first + 1 + addition.count))
            if last > after or (last == after and grows):
                yield Edit(*found.span(2), str(last + 1 + addition.count))


def find(
    source: str, outer_macros: Mapping[str, tex.Macro] = {}, outer_labels: list[str] | None = None
) -> list[Layout]:
    """Every table of two or more columns. A one-column tabular is only a way to stack lines in a cell.

    The macros and labels from outside are those of the paper that this file is a part of.
    """
    code = tex.without_comments(source)
    (environments, unclosed), macros = tex.find_environments(code), {**outer_macros, **tex.definitions(code)}
    labels = tex.float_labels(code, environments, outer_labels)
    layouts: list[Layout] = []
    for table in environments:
        if table.name not in _TABULARS:
            continue
        arguments, start = tex.arguments(code, table.start, _TABULARS[table.name])
        parser = BodyParser(code, macros)
        parser.read(start, table.end)
        rows, rules = parser.rows, parser.rules
        if any(len(row.cells) > 1 for row in rows):
            columns = max(row.cells[-1].last for row in rows) + 1  # those in use; people often declare more
            shape = source, rows, _header(rows, rules), columns, code, arguments[-1], rules
            layouts.append(
                LatexLayout(*shape, parser.counts, parser.ends, parser.faults, labels=labels.get(table, []))
            )
    for name in _TABULARS:
        if not layouts and (starts := unclosed.get(name)):
            raise CoherenceError(f"the {name} on line {tex.line_of(code, starts[0])} has no \\end{{{name}}}")
    return layouts


def _header(rows: Sequence[Row], rules: Sequence[Rule]) -> int:
    """How many rows are headings."""
    ruled = {rule.below for rule in rules if rule.name in FULL_RULES}
    count = 1
    while count < len(rows) - 1 and not (row := rows[count]).is_caption:
        above = rows[count - 1]
        grouped = above.is_caption or not row.texts[0] or any(cell.width > 1 for cell in above.cells)
        figures = [cell for cell in row.cells[1:] if cell.is_figure]
        if figures:  # headings may be whole numbers, such as the number of shots
            whole = all(cell.number and not cell.number.decimals for cell in figures)
            if not (whole and grouped and count not in ruled):
                break
        elif count in ruled and not grouped:
            break
        count += 1
    return count
