"""`report` and `show`."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option, Typer

from coherence.cli import output
from coherence.cli.publishing import PANEL, AllowMixed, Runs, one_by_one, write_bytes
from coherence.errors import CoherenceError


def register(app: Typer) -> None:
    for command in (report, show):
        app.command(rich_help_panel=PANEL)(command)


def report(
    runs: Runs,
    page: Annotated[Path | None, Option("--output", "-o", metavar="FILE.html", help="The report.")] = None,
    chart: Annotated[
        Path | None, Option(metavar="FILE", help="Save the main chart, as .pdf or .svg, for a paper.")
    ] = None,
    allow_mixed: AllowMixed = False,
) -> None:
    """Write one HTML file with the figures, charts and every example's span map."""
    from coherence.reporting import charts
    from coherence.reporting import page as html
    from coherence.reporting.entries import partners, signature_marks

    if page is None and chart is None:
        raise CoherenceError("say where to write: -o report.html, --chart chart.pdf, or both")
    if page and page.suffix.casefold() not in (".html", ".htm"):
        raise CoherenceError(f"-o {page} must end in .html; --chart saves the chart as .pdf or .svg")
    kind = chart.suffix.casefold().lstrip(".") if chart else ""
    if chart and kind not in charts.FORMATS:
        raise CoherenceError(f"--chart {chart} must end in .pdf or .svg")
    entries = one_by_one(runs)
    marks = signature_marks(entries, allow_mixed)
    if page or kind == "pdf":
        charts.warn_of_missing_letters([entry.name for entry in entries])
    if chart:
        partners(entries)
        write_bytes(chart, charts.render(charts.overview(entries, marks), [kind])[kind])
    if page:
        write_bytes(page, html.report(entries, marks).encode())
    output.note(f"Wrote {' and '.join(str(path) for path in (page, chart) if path)}")


def show(
    run: Annotated[Path, Argument(metavar="RUN", help="A folder saved by `coherence score --out`.")],
    id: Annotated[str, Argument(metavar="ID", help="The id of an annotated example.")],
    every: Annotated[
        bool, Option("--all", help="List every span's answer, not only the wrong ones.")
    ] = False,
) -> None:
    """Draw one example's span map."""
    from coherence.reporting.entries import Entry
    from coherence.reporting.span_map import span_map
    from coherence.scoring import load_run

    output.show(span_map(Entry(str(run), [load_run(run)]), id, every_span=every))
