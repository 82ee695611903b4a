"""Tables in LaTeX: `tabular` and its kin."""

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from coherence.errors import CoherenceError
from coherence.reporting.tables import tex
from coherence.reporting.tables.grid import Addition, Cell, Edit, Grid, Row
from coherence.reporting.tables.markup import Latex
from coherence.reporting.tables.tex import Extent
from coherence.reporting.tables.tex_columns import ColumnSpec

_TABULARS = {"tabular": 1, "longtable": 1, "tabular*": 2, "tabularx": 2, "tabulary": 2, "xltabular": 2}
"""By environment, its number of arguments. The last holds the columns."""
_FULL_RULES = {"hline": 0, "midrule": 0, "hdashline": 0, "specialrule": 3, "Xhline": 1}
_BETWEEN_ROWS = (
    _FULL_RULES
    | dict.fromkeys(("toprule", "bottomrule", "addlinespace", "morecmidrules", "pagebreak"), 0)
    | dict.fromkeys(("endhead", "endfirsthead", "endfoot", "endlastfoot"), 0)
    | dict.fromkeys(("cmidrule", "cline", "cdashline", "hhline", "noalign", "rowcolor", "arrayrulecolor"), 1)
    | {"Xcline": 2}
)
_ENVIRONMENT = re.compile(r"\\(begin|end)\s*\{([^{}]*)\}|\\.", re.DOTALL)
_TOKEN = re.compile(r"\\(?:[a-zA-Z]+|.)|[&{}]", re.DOTALL)
_RANGE = re.compile(r"\s*(\d+)\s*-\s*(\d+)\s*")
_FLOAT = re.compile(r"(?<!threepart)table|minipage|figure|xltabular")
_LABEL = re.compile(r"\\label\s*\{([^{}]*)\}")
_COUNT = re.compile(r"\s*[1-9]\d{0,2}\s*")
_MULTIROW = re.compile(r"\\multirow\s*(?:\[.\])?\{\s*(-?[1-9]\d{0,2})[.\d]*\s*\}")


class _Rule(NamedTuple):
    """A command between two rows."""

    name: str
    arguments: list[Extent]
    below: int
    """The row that it precedes."""


@dataclass
class LatexGrid(Grid):
    markup = Latex()

    code: str
    """The source without its comments."""
    spec: Extent
    rules: list[_Rule]
    counts: dict[Cell, Extent]
    r"""Where each `\multicolumn` has its number of columns."""
    faults: list[str]

    def replace(self, cell: Cell, text: str) -> Edit:
        return Edit(cell.start, cell.end, text if cell.start < cell.end else " " + text)

    def append(self, cell: Cell, texts: Sequence[str]) -> Edit:
        return Edit(cell.after, cell.after, "".join(f" & {text}".rstrip() for text in texts))

    def heading_like(self, model: Cell, heading: str) -> str:
        heading = super().heading_like(model, heading)
        return heading if model.height == 1 else rf"\multirow{{{model.height}}}{{*}}{{{heading}}}"

    def check(self) -> None:
        if self.faults:
            raise CoherenceError(self.faults[0])
        if self.columns > (declared := len(ColumnSpec(self.code, self.spec).letters)):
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

    def _widen_rule(self, rule: _Rule, addition: Addition) -> Iterator[Edit]:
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


class _Environment(NamedTuple):
    name: str
    start: int
    end: int


def find(source: str) -> list[Grid]:
    """Every table of two or more columns. A one-column tabular is only a way to stack lines in a cell."""
    code = tex.without_comments(source)
    (environments, unclosed), macros = _environments(code), tex.definitions(code)
    labels = _labels(code, environments)
    grids: list[Grid] = []
    for table in environments:
        if table.name not in _TABULARS:
            continue
        arguments, start = tex.arguments(code, table.start, _TABULARS[table.name])
        parser = _BodyParser(code, macros)
        parser.read(start, table.end)
        rows, rules = parser.rows, parser.rules
        if any(len(row.cells) > 1 for row in rows):
            columns = max(row.cells[-1].last for row in rows) + 1  # those in use; people often declare more
            shape = source, rows, _header(rows, rules), columns, code, arguments[-1], rules
            grids.append(LatexGrid(*shape, parser.counts, parser.faults, labels=labels[table]))
    for name in _TABULARS:
        if not grids and (starts := unclosed.get(name)):
            raise CoherenceError(f"the {name} on line {tex.line_of(code, starts[0])} has no \\end{{{name}}}")
    return grids


def _environments(code: str) -> tuple[list[_Environment], dict[str, list[int]]]:
    """The closed environments in order, and the offsets of the unclosed ones by name."""
    closed, opened = [], dict[str, list[int]]()
    for found in _ENVIRONMENT.finditer(code):
        if found[1] == "begin":
            opened.setdefault(found[2], []).append(found.end())
        elif found[1] and opened.get(found[2]):
            closed.append(_Environment(found[2], opened[found[2]].pop(), found.start()))
    return sorted(closed, key=lambda environment: environment.start), opened


def _labels(code: str, environments: Sequence[_Environment]) -> dict[_Environment, list[str]]:
    """By environment, the labels of the floats around it, but not those of another subtable beside it."""
    labels: dict[_Environment, list[str]] = {outer: [] for outer in environments if _FLOAT.search(outer.name)}
    commands = [_Environment(found[1].strip(), *found.span()) for found in _LABEL.finditer(code)]
    floats_around: dict[_Environment, list[_Environment]] = {}
    around: list[_Environment] = []
    for item, is_label in sorted(
        [*((environment, False) for environment in environments), *((label, True) for label in commands)],
        key=lambda pair: (pair[0].start, pair[1]),
    ):
        around = [outer for outer in around if item.start <= outer.end]
        if not is_label:
            floats_around[item] = around = around + [item] * (item in labels)
        elif around:
            labels[around[-1]].append(item.name)
    return {
        environment: [label for outer in floats[::-1] for label in labels[outer]]
        for environment, floats in floats_around.items()
    }


def _header(rows: Sequence[Row], rules: Sequence[_Rule]) -> int:
    """How many rows are headings."""
    ruled = {rule.below for rule in rules if rule.name in _FULL_RULES}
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


class _BodyParser:
    """Splits a table's body into rows and cells, ignoring separators inside nested groups."""

    def __init__(self, code: str, macros: Mapping[str, tex.Macro]) -> None:
        self.code, self.macros = code, macros
        self.rows: list[Row] = []
        self.rules: list[_Rule] = []
        self.counts: dict[Cell, Extent] = {}
        self.faults: list[str] = []

    def read(self, at: int, end: int) -> None:
        while (at := self._read_rules(at)) < end:
            line = tex.line_of(self.code, at)
            cells, at = self._read_row(at, end)
            self.rows.append(Row(cells, line))

    def _read_rules(self, at: int) -> int:
        while found := _TOKEN.match(self.code, at := tex.skip_space(self.code, at)):
            if (name := found[0][1:]) not in _BETWEEN_ROWS:
                break
            arguments, at = tex.arguments(self.code, found.end(), _BETWEEN_ROWS[name])
            while name != "hline" and (optional := tex.group(self.code, at, "[")):
                at = optional.end + 1
            self.rules.append(_Rule(name, arguments, len(self.rows)))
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
                    return cells, gap.end + 1 if gap and is_length else start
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
