"""How a table writes its figures."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from statistics import mode
from typing import Self

from coherence.tables.grid import DASH, Cell, Grid
from coherence.tables.headings import names_accuracy

_SCORE = re.compile(r"\b(?:f-?1|em|auc|precision|recall)\b", re.IGNORECASE)


@dataclass(frozen=True)
class NumberFormat:
    decimals: int = 1
    fraction: bool = False
    comma: bool = False
    percent_sign: bool = False
    bare: bool = False
    """.785, with no zero."""
    math: bool = False
    """$78.5$, in LaTeX."""

    @classmethod
    def of(cls, grid: Grid, column: int) -> Self:
        cells = _numbers(grid, column)
        numbers = [cell.number for cell in cells if cell.number]
        if not numbers:
            return cls()
        signed = any(number.percent for number in numbers)
        in_percent = signed or "%" in grid.heading(column)
        number_format = cls(
            # A spreadsheet drops the zeros at the end, so the longest shows what was meant.
            decimals=min(max(number.decimals for number in numbers), 6),
            fraction=not in_percent and all(number.value <= 1 for number in numbers),
            comma=any(number.comma for number in numbers),
            percent_sign=signed,
            bare=any(number.bare for number in numbers),
            math=mode(grid.raw(cell).startswith("$") for cell in cells),
        )
        # One decimal of a fraction would hide every difference.
        return (
            replace(number_format, decimals=max(number_format.decimals, 2))
            if number_format.fraction
            else number_format
        )

    @classmethod
    def for_coherence(cls, grid: Grid, accuracy: int | None, agreeing: Sequence[int]) -> Self:
        """The format of accuracy or another score. An unknown column sets no scale: it may be a loss."""
        scores = [column for column in range(1, grid.columns) if _could_be_scores(_numbers(grid, column))]
        known = [column for column in scores if _SCORE.search(grid.heading(column))]
        known += [column for column in scores if column in agreeing]
        if accuracy is not None and (accuracy in agreeing or names_accuracy(grid.heading(accuracy))):
            known += [accuracy] if _numbers(grid, accuracy) else []
        if not known:
            return cls.of(grid, scores[-1]).as_percent() if scores else cls()
        number_format = cls.of(grid, known[-1])
        if number_format.decimals == 0:
            return replace(number_format, comma=any(cls.of(grid, column).comma for column in scores))
        return number_format

    def as_percent(self) -> Self:
        return type(self)(comma=self.comma, math=self.math)

    @property
    def scale(self) -> int:
        return 1 if self.fraction else 100

    def rounded(self, value: float) -> float:
        return round(self.scale * value, self.decimals)

    def digits(self, value: float, *, signed: bool = False) -> str:
        sign = "" if self.rounded(value) == 0 else "-" if value < 0 else "+" if signed else ""
        text = f"{self.scale * abs(value):.{self.decimals}f}"
        text = text.removeprefix("0") if self.bare and "." in text else text
        return sign + (text.replace(".", ",") if self.comma else text)


def _numbers(grid: Grid, column: int) -> list[Cell]:
    return [cell for cell in grid.column(column).values() if cell.number]


def _could_be_scores(cells: Sequence[Cell]) -> bool:
    """Whether the numbers look like scores, and not like counts such as 355 or 1,119."""
    numbers = [cell.number for cell in cells if cell.number]
    odd = any(n.value > 100 or (n.comma and n.decimals == 3 and n.value > 1) for n in numbers)
    return not odd and any(number.decimals or number.percent for number in numbers)


def dash_of(grid: Grid) -> str:
    """The dash that the table already uses for a missing figure."""
    written = (grid.raw(cell) for row in grid.body.values() for cell in row.cells[1:])
    return next(filter(DASH.fullmatch, written), grid.markup.dash)
