"""Tables in LaTeX: `tabular` and its kin."""

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

from coherence.errors import CoherenceError
from coherence.tables import tex
from coherence.tables.grid import Addition, Cell, Edit, Grid, Row, line_end, line_start
from coherence.tables.markup import Latex
from coherence.tables.tex import Extent
from coherence.tables.tex_body import FULL_RULES, BodyParser, Rule
from coherence.tables.tex_columns import ColumnSpec
from coherence.tables.tex_floats import find_environments, float_labels

_TABULARS = {"tabular": 1, "longtable": 1, "tabular*": 2, "tabularx": 2, "tabulary": 2, "xltabular": 2}
"""By environment, its number of arguments. The last holds the columns."""
_RANGE = re.compile(r"\s*(\d+)\s*-\s*(\d+)\s*")


@dataclass
class LatexGrid(Grid):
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
) -> list[Grid]:
    """Every table of two or more columns. A one-column tabular is only a way to stack lines in a cell.

    The macros and labels from outside are those of the paper that this file is a part of.
    """
    code = tex.without_comments(source)
    (environments, unclosed), macros = find_environments(code), {**outer_macros, **tex.definitions(code)}
    labels = float_labels(code, environments, outer_labels)
    grids: list[Grid] = []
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
            grids.append(
                LatexGrid(*shape, parser.counts, parser.ends, parser.faults, labels=labels.get(table, []))
            )
    for name in _TABULARS:
        if not grids and (starts := unclosed.get(name)):
            raise CoherenceError(f"the {name} on line {tex.line_of(code, starts[0])} has no \\end{{{name}}}")
    return grids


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
