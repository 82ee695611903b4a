"""`compare`, `report` and `show`."""

from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option, Typer

import coherence
from coherence.cli.arguments import Json, Overwrite, Run, output_flag
from coherence.cli.commands import add
from coherence.cli.flags import keywords, takes
from coherence.cli.output import print_blocks, print_json, print_result
from coherence.errors import CoherenceError, note
from coherence.options.keywords import CompareKeywords, ReportKeywords

LISTED = 10
Runs = Annotated[
    list[str],
    Argument(metavar="RUN...", help="Folders saved by `coherence score --out`, each as RUN or NAME=RUN."),
]


def register(app: Typer) -> None:
    add(app, "Publish and inspect", compare, report, show)


@takes(CompareKeywords)
def compare(
    runs: Runs,
    json: Json = False,
    every: Annotated[
        bool, Option("--all", help=f"List every changed example, not the first {LISTED}.")
    ] = False,
    **flags: Any,
) -> None:
    """Test whether two or more runs differ, and list the examples that changed."""
    comparison = coherence.compare(runs, **keywords(flags))
    if json:
        print_json(comparison.to_dict())
    else:
        print_blocks(comparison.blocks(None if every else LISTED))


@takes(ReportKeywords)
def report(
    runs: Runs,
    page: Annotated[Path | None, output_flag("FILE.html", "The report.")] = None,
    chart: Annotated[
        Path | None, Option(metavar="FILE", help="Save the main chart, as .pdf or .svg, for a paper.")
    ] = None,
    overwrite: Overwrite = False,
    **flags: Any,
) -> None:
    """Write one HTML file with the figures, charts and every example's span map."""
    if page is None and chart is None:
        raise CoherenceError("say where to write: -o report.html, --chart chart.pdf, or both")
    note(str(coherence.report(runs, output=page, chart=chart, overwrite=overwrite, **keywords(flags))))


def show(
    run: Run,
    id: Annotated[str, Argument(metavar="ID", help="The id of an annotated example.")],
    every: Annotated[
        bool, Option("--all", help="List every span's answer, not only the wrong ones.")
    ] = False,
) -> None:
    """Draw one example's span map."""
    print_result(coherence.show(run, id, every_span=every), as_json=False)
