"""Figures as the cells of a table, `50.6 (-27.9)`, in the number format that the table has."""

import re
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from statistics import mode
from typing import NamedTuple, Self

from coherence.options.tables import TableOptions
from coherence.reporting.entries import Entry, Estimate, direction, has_larger_set, qualifier
from coherence.tables.headings import COHERENCE, QUESTION_SCORES, heading_for, names_accuracy
from coherence.tables.layout import Cell, Layout
from coherence.tables.markup import Markup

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
    def of(cls, layout: Layout, column: int) -> Self:
        cells = _numbers(layout, column)
        numbers = [cell.number for cell in cells if cell.number]
        if not numbers:
            return cls()
        signed = any(number.percent for number in numbers)
        in_percent = signed or "%" in layout.heading(column)
        number_format = cls(
            # A spreadsheet drops the zeros at the end, so the longest shows what was meant.
            decimals=min(max(number.decimals for number in numbers), 6),
            fraction=not in_percent and all(abs(number.value) <= 1 for number in numbers),
            comma=any(number.comma for number in numbers),
            percent_sign=signed,
            bare=any(number.bare for number in numbers),
            math=mode(layout.raw(cell).startswith("$") for cell in cells),
        )
        # One decimal of a fraction would hide every difference.
        return (
            replace(number_format, decimals=max(number_format.decimals, 2))
            if number_format.fraction
            else number_format
        )

    @classmethod
    def for_coherence(cls, layout: Layout, accuracy: int | None, agreeing: Sequence[int]) -> Self:
        """The format of accuracy or another score. An unknown column sets no scale: it may be a loss."""
        scores = [column for column in range(1, layout.columns) if could_be_scores(layout, column)]
        known = [column for column in scores if _SCORE.search(layout.heading(column))]
        known += [column for column in scores if column in agreeing]
        if accuracy is not None and (accuracy in agreeing or names_accuracy(layout.heading(accuracy))):
            known += [accuracy] if _numbers(layout, accuracy) else []
        if not known:
            return cls.of(layout, scores[-1]).as_percent() if scores else cls()
        number_format = cls.of(layout, known[-1])
        if number_format.decimals == 0:
            return replace(number_format, comma=any(cls.of(layout, column).comma for column in scores))
        return number_format

    def as_percent(self) -> Self:
        return type(self)(comma=self.comma, math=self.math)

    @property
    def scale(self) -> int:
        return 1 if self.fraction else 100

    def rounded(self, value: float) -> float:
        return round(self.scale * value, self.decimals)

    def shows(self, cell: Cell, value: float) -> bool:
        """Whether the cell has this value, to the precision at which it is written."""
        number = cell.number
        return (
            number is not None and abs(self.scale * value - number.value) < 0.5 / 10**number.decimals + 1e-9
        )

    def digits(self, value: float, *, signed: bool = False) -> str:
        sign = "" if self.rounded(value) == 0 else "-" if value < 0 else "+" if signed else ""
        text = f"{self.scale * abs(value):.{self.decimals}f}"
        text = text.removeprefix("0") if self.bare and "." in text else text
        return sign + (text.replace(".", ",") if self.comma else text)


def _numbers(layout: Layout, column: int) -> list[Cell]:
    return [cell for cell in layout.column(column).values() if cell.number]


def could_be_scores(layout: Layout, column: int) -> bool:
    """Whether the numbers look like scores, and not like counts such as 355 or 1,119."""
    numbers = [cell.number for cell in layout.column(column).values() if cell.number]
    odd = any(not 0 <= n.value <= 100 or (n.comma and n.decimals == 3 and n.value > 1) for n in numbers)
    return not odd and any(number.decimals or number.percent for number in numbers)


class CellParts(NamedTuple):
    """A cell in its table's markup. A part that it lacks is empty, and a run with no figure has none."""

    qualifier: str = ""
    value: str = ""
    upper: str = ""
    """Where the value is only a lower bound."""
    deviation: str = ""
    in_parentheses: str = ""
    """Δ, or the accuracy on all labelled examples."""
    interval: str = ""
    mark: str = ""

    def __str__(self) -> str:
        parts = self.qualifier + self.value, self.upper, self.deviation, self.in_parentheses, self.interval
        return " ".join(filter(None, parts)) + self.mark


@dataclass(frozen=True)
class CellWriter:
    markup: Markup
    options: TableOptions
    marks: Mapping[str, str]
    """The mark, such as †, that the cells of each signature get."""
    number_format: NumberFormat = field(default_factory=NumberFormat)
    own_dash: str = ""

    @property
    def dash(self) -> str:
        return self.own_dash or self.markup.dash

    def mark(self, entry: Entry) -> str:
        return self.marks.get(entry.signature, "")

    def unmarked(self, entries: Iterable[Entry]) -> list[Entry]:
        """Those with the commonest signature."""
        return [entry for entry in entries if not self.mark(entry)]

    def heading(self, figure: str, *, delta: bool, percent: bool) -> str:
        return heading_for(figure, self.markup, self.options, delta=delta, percent=percent)

    def _number(self, value: float, *, signed: bool = False) -> str:
        digits = self.number_format.digits(value, signed=signed)
        return self.markup.number(digits, math=self.number_format.math)

    def _estimate(self, estimate: Estimate, prefix: str) -> CellParts:
        symbols = self.markup.symbols
        value = self._number(estimate.value) + symbols("%" * self.number_format.percent_sign)
        deviation = "" if estimate.deviation is None else f"{symbols('±')} {self._number(estimate.deviation)}"
        return CellParts(symbols(prefix), value, deviation)

    def estimate(self, estimate: Estimate | None, prefix: str = "") -> str:
        return self.dash if estimate is None else str(self._estimate(estimate, prefix))

    def parts(self, entry: Entry, figure: str, *, delta: bool = False) -> CellParts:
        """`delta` is for a row that shows the accuracy which Δ is from."""
        estimate, accuracy = entry.estimate(figure), entry.estimate("accuracy")
        parts = self._estimate(estimate, qualifier(entry.signature, figure)) if estimate else CellParts()
        if both := entry.bounds(figure):
            low, high = (self._estimate(Estimate(bound), "").value for bound in both)
            parts = CellParts(value=low, upper=f"to {high}" * (both[0] < both[1]))
        elif figure == "accuracy" and has_larger_set(entry.run.record):
            on_all = self.estimate(entry.estimate("accuracy_all"))
            parts = parts._replace(value=parts.value or self.dash, in_parentheses=f"({on_all})")
        elif figure in COHERENCE and estimate and accuracy and delta and not self.options.compact:
            difference = self._number(estimate.value - accuracy.value, signed=True)
            parts = parts._replace(in_parentheses=f"({difference})")
        if self.options.intervals and figure not in QUESTION_SCORES and (bounds := entry.interval(figure)):
            separator = "; " if self.number_format.comma else ", "
            parts = parts._replace(interval=f"[{separator.join(map(self._number, bounds))}]")
        return parts._replace(mark=self.markup.symbols(self.mark(entry))) if parts.value else parts

    def merit(self, entry: Entry, figure: str) -> float | None:
        """The figure as it is printed, with the sign under which higher is better."""
        estimate = entry.estimate(figure)
        return direction(figure) * self.number_format.rounded(estimate.value) if estimate else None

    def may_beat(self, entries: Iterable[Entry], figure: str, merit: float) -> bool:
        """Whether a figure that has only bounds could be better."""
        bounds = filter(None, (entry.bounds(figure) for entry in self.unmarked(entries)))
        return any(self.number_format.rounded(high) > merit for _, high in bounds)

    def best(self, entries: Collection[Entry], figure: str) -> float | None:
        """The merit to bold, so that all that tie as printed are bold."""
        merits = (self.merit(entry, figure) for entry in self.unmarked(entries) if self.options.bold)
        best = max((merit for merit in merits if merit is not None), default=None)
        return None if best is None or self.may_beat(entries, figure, best) else best

    def cell(self, entry: Entry, figure: str, best: float | None = None, *, delta: bool = False) -> str:
        parts = self.parts(entry, figure, delta=delta)
        if best is not None and self.best([entry], figure) == best:
            parts = parts._replace(qualifier="", value=self.markup.bold(parts.qualifier + parts.value))
        return str(parts) or self.dash
