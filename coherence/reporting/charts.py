"""The report's charts, which are also fit for a paper. The colours are Okabe and Ito's."""

import io
import warnings
from collections import Counter
from collections.abc import Callable, Collection, Mapping, Sequence
from functools import partial
from itertools import cycle
from textwrap import fill
from typing import Any, TypeAlias

import matplotlib.style
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.font_manager import findfont, get_font
from matplotlib.lines import Line2D
from matplotlib.text import Text

from coherence.errors import CoherenceError
from coherence.metrics.lengths import Bin
from coherence.reporting.display import printable
from coherence.reporting.entries import FIGURES, Entry, qualifier
from coherence.reporting.numbers import percent
from coherence.reporting.outcomes import Verdict
from coherence.reporting.wording import shortened

FORMATS = ("svg", "pdf")
Drawing: TypeAlias = Callable[[Figure], None]

_STYLE: dict[str, Any] = {
    "font.size": 9,
    "font.sans-serif": ["DejaVu Sans", "Helvetica", "Arial"],
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.axisbelow": True,
    "axes.titlesize": 10,
    "grid.color": "#e4e4e4",
    "legend.frameon": False,
    "text.parse_math": False,  # a name may hold $
    "pdf.fonttype": 42,  # publishers refuse Type 3 fonts
    "savefig.dpi": 200,
    "svg.fonttype": "none",
    "svg.hashsalt": "coherence",
}
WIDE, NARROW = 7.2, 3.7
"""In inches: for a page, and for a phone."""
_COLOURS = ("#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#000000")
_MARKERS = "osD^vPXh"
_FIGURE_STYLES = {"accuracy": ("#4d4d4d", "o"), "strict": ("#d55e00", "s"), "lenient": ("#0072b2", "D")}
_VERDICT_STYLES = {
    Verdict.COHERENT: ("#0072b2", "white", ""),
    Verdict.UNJUDGED: ("#cfe6f5", "black", ""),
    Verdict.UNSUPPORTED: ("#7b3294", "white", ""),
    Verdict.UNSUPPORTED_AND_MISSED: ("#cdb5dc", "black", "xxx"),
    Verdict.PARTIAL: ("#cc79a7", "black", ""),
    Verdict.PARTIAL_AND_MISSED: ("#e3aecb", "black", "..."),
    Verdict.UNRETRIEVED: ("#f0e442", "black", ""),
    Verdict.UNFOUNDED: ("#e69f00", "black", ""),
    Verdict.MISSED: ("#8f2d0a", "white", ""),
    Verdict.BOTH: ("#f2cf80", "black", "///"),
    Verdict.WRONG: ("#d0d0d0", "black", ""),
}


class MissingLetters(CoherenceError):
    """The font that a PDF or PNG embeds would show them as boxes."""


def render(drawing: Drawing, formats: Sequence[str] = FORMATS, width: float = WIDE) -> dict[str, bytes]:
    """The chart in each format. The same chart gives the same bytes."""
    files = {}
    with matplotlib.style.context(["default", _STYLE]), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing from")
        figure = Figure((width, 4), layout="constrained")
        drawing(figure)
        if set(formats) - {"svg"}:  # which uses its viewer's fonts
            _check_letters(figure)
        for name in formats:
            file = io.BytesIO()
            figure.savefig(file, format=name, metadata={"Date" if name == "svg" else "CreationDate": None})
            files[name] = file.getvalue()
    return files


def _check_letters(figure: Figure) -> None:
    letters = get_font(findfont("DejaVu Sans")).get_charmap()
    for text in (one.get_text().replace("\n", " ") for one in figure.findobj(Text)):
        if any(ord(char) not in letters for char in text):
            raise MissingLetters(
                f"the chart's font lacks letters of {text!r}; save the chart as .svg, or use another name"
            )


def _is_narrow(figure: Figure) -> bool:
    return figure.get_figwidth() <= NARROW


def _labels(names: Collection[str], width: int) -> list[str]:
    return [fill(printable(name), width) for name in shortened(names, 2 * width).values()]


def _rows_of_runs(figure: Figure, axes: Axes, names: Sequence[str]) -> None:
    axes.set_yticks(range(len(names)), _labels(names, 14 if _is_narrow(figure) else 26))
    axes.set_ylim(len(names) - 0.5, -0.5)
    axes.tick_params(axis="y", length=0, pad=6)


def overview(entries: Sequence[Entry], marks: Mapping[str, str]) -> Drawing:
    """Accuracy against strict and lenient coherence, with intervals and the text-blind baseline."""
    return partial(_overview, entries, marks)


def _overview(entries: Sequence[Entry], marks: Mapping[str, str], figure: Figure) -> None:
    figure.set_figheight(1.0 + 0.35 * _is_narrow(figure) + 0.72 * len(entries))
    axes = figure.subplots()
    legend: dict[str, Any] = dict.fromkeys(("Accuracy", "Strict coherence", "Lenient coherence"))
    margin = 68 if any(entry.bounds("strict") for entry in entries) else 42
    for row, entry in enumerate(entries):
        figures = entry.run.record.figures
        for offset, name, title in zip((-0.27, 0, 0.27), FIGURES, list(legend), strict=False):
            (colour, marker), y, value = _FIGURE_STYLES[name], row + offset, getattr(figures, name)
            limits = entry.bounds(name)
            if value is None and not limits:
                continue
            if bounds := entry.interval(name):
                axes.plot([100 * end for end in bounds], [y, y], c=colour, lw=1.4)
                legend["95% interval"] = Line2D([], [], c="black", lw=1.4)
            if figures.baseline:
                blind = 100 * getattr(figures.baseline, name)
                legend["Text-blind"] = axes.plot(blind, y, "x", c="black", ms=5, zorder=4, clip_on=False)[0]
            if limits:
                ends, text = [100 * end for end in limits], " to ".join(map(percent, limits))
                band = axes.plot(ends, [y, y], c=colour, lw=6, alpha=0.5, solid_capstyle="butt")
                legend["Bounds on strict"] = band[0]
            else:
                legend[title] = axes.plot(100 * value, y, marker, c=colour, ms=6, clip_on=False)[0]
                text = qualifier(entry.signature, name) + percent(value)
            axes.annotate(
                text, (100, y), (margin, 0), textcoords="offset points", ha="right", va="center", c=colour
            )
        if row:
            axes.axhline(row - 0.5, c="#bbbbbb", lw=0.6)
    _rows_of_runs(figure, axes, [entry.name + marks[entry.signature] for entry in entries])
    axes.set(xlim=(0, 100), xlabel="%")
    axes.grid(axis="x")
    legend = {title: handle for title, handle in legend.items() if handle}
    handles, columns = list(legend.values()), 2 if _is_narrow(figure) else 5
    figure.legend(
        handles, legend, loc="outside upper center", ncols=columns, columnspacing=1.2, handletextpad=0.4
    )


def failures(counts: Mapping[str, Counter[Verdict]], names: Mapping[Verdict, str]) -> Drawing:
    """Each run's examples, by verdict."""
    return partial(_failures, counts, names)


def _failures(counts: Mapping[str, Counter[Verdict]], names: Mapping[Verdict, str], figure: Figure) -> None:
    narrow = _is_narrow(figure)
    legend = {verdict: fill(name, 44 if narrow else 100) for verdict, name in names.items()}
    lines = sum(1 + label.count("\n") for label in legend.values())
    figure.set_figheight(0.65 + 0.19 * lines + (0.55 if narrow else 0.42) * len(counts))
    axes = figure.subplots()
    starts, total = [0] * len(counts), max(counted.total() for counted in counts.values())
    for verdict, (colour, ink, hatch) in _VERDICT_STYLES.items():
        if any(sizes := [counted[verdict] for counted in counts.values()]):
            style = {"color": colour, "edgecolor": "white", "hatch": hatch, "label": legend[verdict]}
            bars = axes.barh(range(len(counts)), sizes, 0.72, starts, **style)  # type: ignore[arg-type]
            labels = [
                f"{size:,}" if size > (0.02 if narrow else 0.008) * total * (len(str(size)) + 1) else ""
                for size in sizes
            ]
            axes.bar_label(bars, labels, label_type="center", color=ink)
            starts = [start + size for start, size in zip(starts, sizes, strict=True)]
    _rows_of_runs(figure, axes, list(counts))
    axes.set(xlim=(0, total), xlabel="Examples")
    axes.locator_params(axis="x", integer=True)
    figure.legend(loc="outside upper center")


Curves: TypeAlias = Mapping[str, Mapping[float, Mapping[str, float]]]
"""Values by run, then by x, then by figure."""


def _panels(figure: Figure, curves: Curves, titles: Mapping[str, str], label: str) -> list[Axes]:
    """A panel for each figure, with a line for each run."""
    rows, columns = (len(titles), 1) if _is_narrow(figure) else (1, len(titles))
    per_line = 1 if _is_narrow(figure) else 3
    figure.set_figheight(0.8 + 1.9 * rows + 0.25 * -(-len(curves) // per_line))
    panels: list[Axes] = list(figure.subplots(rows, columns, sharey=True, squeeze=False).flat)
    legend = {}
    for axes, (name, title) in zip(panels, titles.items(), strict=True):
        for (run, curve), colour, marker in zip(curves.items(), cycle(_COLOURS), cycle(_MARKERS)):
            points = {x: 100 * values[name] for x, values in curve.items() if name in values}
            line = axes.plot([*points], [*points.values()], c=colour, marker=marker, ms=4, clip_on=False)
            legend[run] = line[0]
        axes.set(title=title, ylim=(0, 100), xlabel=label)
        axes.grid(axis="y")
    panels[0].set_ylabel("%")
    figure.legend(list(legend.values()), _labels(legend, 26), loc="outside upper center", ncols=per_line)
    return panels


def lengths(bins: Mapping[str, Sequence[Bin]], titles: Mapping[str, str], label: str) -> Drawing:
    """The figures by a number of units."""
    ticks = sorted(
        {at.units for groups in bins.values() for at in groups},
        key=lambda units: [*map(int, units.split("-"))],
    )
    curves = {
        run: {
            float(ticks.index(at.units)): {
                name: x.value for name, x in at.figures.items() if x.value is not None
            }
            for at in groups
        }
        for run, groups in bins.items()
    }

    def draw(figure: Figure) -> None:
        for axes in _panels(figure, curves, titles, label):
            axes.set_xticks(range(len(ticks)), ticks, rotation=60 * (len(" ".join(ticks)) > 20))

    return draw


def thresholds(curves: Curves, titles: Mapping[str, str], label: str) -> Drawing:
    """The figures at each fixed threshold."""

    def draw(figure: Figure) -> None:
        for axes in _panels(figure, curves, titles, label):
            axes.set_xlim(0, 1)

    return draw
