"""The body of a LaTeX table, as rows, cells and the rules between rows."""

import re
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from coherence.tables import tex
from coherence.tables.grid import Cell, Row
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
