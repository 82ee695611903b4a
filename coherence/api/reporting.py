"""`compare`, `report`, `show` and `explain`."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from html import escape
from pathlib import Path
from typing import Any, Unpack

from coherence.api.keywords import public
from coherence.api.runs import Runs, one_by_one
from coherence.errors import CoherenceError, count
from coherence.io.output import PAGE, Output
from coherence.options.keywords import CompareKeywords, ReportKeywords
from coherence.options.settings import Settings
from coherence.options.tables import MixingOptions
from coherence.reporting.comparison import compare_pairs
from coherence.reporting.comparison_text import Comparison
from coherence.reporting.display import Block, Result
from coherence.reporting.entries import Entry, partners, signature_marks
from coherence.reporting.explanation.result import Explanation
from coherence.reporting.span_map import SpanMap
from coherence.scoring.run import Run, load_run


@public
def compare(*runs: "Runs", **options: Unpack[CompareKeywords]) -> Comparison:
    """Test whether two or more runs differ, and find the examples that changed.

    A run is a `Run` or its folder. A dictionary gives runs their names.

    >>> coherence.compare("runs/never", "runs/always").to_dict()["accuracy"]["p"]
    1.0
    """
    entries = one_by_one(runs)
    signature_marks(entries, MixingOptions.among(options).allow_mixed)
    settings = Settings.among(options)
    return Comparison(compare_pairs(entries, settings.seed, settings.cluster))


@dataclass(repr=False)
class Report(Result):
    """The result of `report`. In a notebook it shows as the page itself."""

    entries: Sequence[Entry]
    marks: Mapping[str, str]
    files: list[str]

    @cached_property
    def html(self) -> str:
        from coherence.reporting.page import render_report

        return render_report(self.entries, self.marks)

    def to_dict(self) -> dict[str, Any]:
        return {
            "runs": [{"name": entry.name, "signature": entry.signature} for entry in self.entries],
            "files": self.files,
        }

    def blocks(self) -> list[Block]:
        return [
            f"Wrote {' and '.join(self.files)}"
            if self.files
            else f"A report of {count(len(self.entries), 'run')}"
        ]

    def _repr_html_(self) -> str:
        size = "width: 100%; height: 40em"
        return f'<iframe sandbox="allow-scripts" style="{size}" srcdoc="{escape(self.html)}"></iframe>'


@public
def report(
    *runs: "Runs",
    output: str | Path | None = None,
    chart: str | Path | None = None,
    overwrite: bool = False,
    **options: Unpack[ReportKeywords],
) -> Report:
    """Make one HTML page with the figures, charts and every example's span map. `chart` saves the main chart.

    >>> coherence.report("runs/never", "runs/always", output="report.html")
    Wrote report.html
    """
    from coherence.reporting import charts  # matplotlib takes a while to import

    page = Output.named_for(output, PAGE, overwrite=overwrite) if output else None
    plot = Output.named_for(chart, (".pdf", ".svg"), overwrite=overwrite) if chart else None
    kind = plot.suffix[1:] if plot else ""
    entries = one_by_one(runs)
    result = Report(
        entries,
        signature_marks(entries, MixingOptions.among(options).allow_mixed),
        [str(path) for path in (output, chart) if path],
    )
    if plot:
        partners(entries)  # refuses runs of different examples
        plot.write(charts.render(charts.overview(entries, result.marks), [kind])[kind])
    if page:
        page.write(result.html)
    return result


def show(run: Run | str | Path, id: str | int, *, every_span: bool = False) -> SpanMap:
    """Draw one example's span map.

    >>> coherence.show("runs/never", "dialogue-01").to_dict()["kind"]
    'coherent'
    """
    entry = Entry(run.record.model.name, [run]) if isinstance(run, Run) else Entry(str(run), [load_run(run)])
    return SpanMap(entry, str(id), every_span)


def explain(run: "Runs") -> Explanation:
    """Say what a run's gap between accuracy and strict coherence is made of. It needs no model.

    >>> explanation = coherence.explain("runs/always")
    >>> explanation.causes, explanation.to_dict()["with_evidence"]
    (['same_answer'], 1.0)
    """
    entry, *others = one_by_one(run)
    if others:
        raise CoherenceError(f"explain takes one run at a time, and these are {1 + len(others)}")
    return Explanation(entry.run)
