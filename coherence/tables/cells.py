"""Figures as the cells of a table: `50.6 (-27.9)`, with seeds, intervals, bold and marks."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field

from coherence.errors import CoherenceError, warn
from coherence.reporting.entries import FIGURES, Entry, Estimate, has_larger_set, qualifier
from coherence.tables.headings import COHERENCE, QUESTION_SCORES, TITLES, default_heading
from coherence.tables.markup import Markup
from coherence.tables.number_format import NumberFormat


@dataclass(frozen=True)
class CellStyle:
    bold: bool = False
    intervals: bool = False
    marks: Mapping[str, str] = field(default_factory=dict)
    """The mark, such as †, that the cells of each signature get."""
    compact: bool | None = None
    """Short headings and no Δ. None: as in the table's coherence columns, if it has any."""
    figures: tuple[str, ...] = ()
    """The columns to write, if not the usual ones."""
    headings: Mapping[str, str] = field(default_factory=dict)
    """The user's own headings, by figure."""

    def heading(self, figure: str, markup: Markup, *, percent: bool) -> str:
        if figure in self.headings:
            return markup.escape(self.headings[figure])
        return default_heading(figure, markup, compact=bool(self.compact), percent=percent)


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

    def cell(self, entry: Entry, figure: str, best: float | None = None) -> str:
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
        elif figure in COHERENCE and estimate and accuracy and not self.style.compact:
            parts.append(f"({self._number(estimate.value - accuracy.value, signed=True)})")
        if self.style.intervals and figure not in QUESTION_SCORES and (bounds := entry.interval(figure)):
            parts.append(f"[{('; ' if self.number_format.comma else ', ').join(map(self._number, bounds))}]")
        return " ".join(parts) + self.markup.symbols(self._mark(entry))


def check_figures(entries: Sequence[Entry], style: CellStyle, *, is_new: bool) -> None:
    """Refuse a column that the runs cannot fill, and a heading for a column that a new table lacks."""
    for figure in QUESTION_SCORES:
        others = [entry.name for entry in entries if entry.estimate(figure) is None]
        if others and figure in (*style.figures, *style.headings):
            raise CoherenceError(f"{others[0]!r} has no {TITLES[figure]}, which only a run on questions has")
    if is_new and (
        unused := [figure for figure in style.headings if figure not in (style.figures or FIGURES)]
    ):
        raise CoherenceError(f"--heading names {unused[0]}, which is not among the table's --figures")


def warn_of_gaps(entries: Sequence[Entry], markup: Markup, style: CellStyle) -> None:
    """Warn of figures, intervals or bold that were asked for and cannot be written."""
    if style.bold and not markup.has_bold:
        warn("--bold has no effect, since this format has no bold")
    if style.intervals and set(style.figures).intersection(QUESTION_SCORES):
        warn("EM and F1 get no interval, since a run stores none for them")
    for entry in entries:
        figures = entry.run.record.figures
        if figures.strict is None:
            warn(f"{entry.name!r} has no example with annotated evidence, so it has no coherence")
        elif style.intervals and figures.intervals.strict is None:
            warn(f"{entry.name!r} has no interval for coherence: it is not an average of several examples")
