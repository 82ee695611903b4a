"""Figures as the cells of a table: `50.6 (-27.9)`, with seeds, intervals, bold and marks."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field

from coherence.errors import warn
from coherence.reporting.entries import Entry, Estimate, has_larger_set, qualifier
from coherence.reporting.tables.markup import Markup
from coherence.reporting.tables.number_format import NumberFormat


@dataclass(frozen=True)
class CellStyle:
    bold: bool = False
    intervals: bool = False
    marks: Mapping[str, str] = field(default_factory=dict)
    """The mark, such as †, that the cells of each signature get."""


@dataclass(frozen=True)
class CellWriter:
    markup: Markup
    number_format: NumberFormat
    style: CellStyle
    dash: str

    def _number(self, value: float, *, signed: bool = False) -> str:
        return self.markup.number(
            self.number_format.digits(value, signed=signed), math=self.number_format.math
        )

    def estimate(self, estimate: Estimate | None, prefix: str = "", *, bold: bool = False) -> str:
        if estimate is None:
            return self.dash
        symbols = self.markup.symbols
        text = symbols(prefix) + self._number(estimate.value) + symbols("%" * self.number_format.percent_sign)
        text = self.markup.bold(text) if bold else text
        spread = estimate.deviation
        return text if spread is None else f"{text} {symbols('±')} {self._number(spread)}"

    def best(self, entries: Iterable[Entry], figure: str, others: Iterable[float] = ()) -> float | None:
        """The highest value after rounding, so that ties are all bold. Runs with a mark are left out."""
        if not self.style.bold:
            return None
        estimates = (entry.estimate(figure) for entry in entries if not self._mark(entry))
        return max(
            [*(self.number_format.rounded(estimate.value) for estimate in estimates if estimate), *others],
            default=None,
        )

    def _mark(self, entry: Entry) -> str:
        return self.style.marks.get(entry.signature, "")

    def cell(self, entry: Entry, figure: str, best: float | None) -> str:
        estimate, accuracy = entry.estimate(figure), entry.estimate("accuracy")
        bold = (
            estimate is not None
            and not self._mark(entry)
            and self.number_format.rounded(estimate.value) == best
        )
        parts = [self.estimate(estimate, qualifier(entry.signature, figure), bold=bold)]
        if figure == "accuracy":
            if has_larger_set(entry.run.record):
                parts.append(f"({self.estimate(entry.estimate('accuracy_all'))})")
        elif estimate and accuracy:
            parts.append(f"({self._number(estimate.value - accuracy.value, signed=True)})")
        if self.style.intervals and (bounds := entry.interval(figure)):
            parts.append(f"[{('; ' if self.number_format.comma else ', ').join(map(self._number, bounds))}]")
        return " ".join(parts) + self.markup.symbols(self._mark(entry))


def warn_of_gaps(entries: Sequence[Entry], markup: Markup, style: CellStyle) -> None:
    """Warn of figures, intervals or bold that were asked for and cannot be written."""
    if style.bold and not markup.has_bold:
        warn("--bold has no effect, since this format has no bold")
    for entry in entries:
        figures = entry.run.record.figures
        if figures.strict is None:
            warn(f"{entry.name!r} has no example with annotated evidence, so it has no coherence")
        elif style.intervals and figures.intervals.strict is None:
            warn(f"{entry.name!r} has no interval for coherence: it is not an average of several examples")
