"""`compare`, `report` and `show`."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option, Typer

import coherence
from coherence.cli.commands import add
from coherence.cli.options import Json
from coherence.cli.output import print_blocks, print_json, print_result
from coherence.errors import CoherenceError, note

LISTED = 10
Runs = Annotated[
    list[str],
    Argument(metavar="RUN...", help="Folders saved by `coherence score --out`, each as RUN or NAME=RUN."),
]
AllowMixed = Annotated[
    bool, Option("--allow-mixed", help="Take runs whose signatures differ, and mark their figures.")
]


def register(app: Typer) -> None:
    add(app, "Publish and inspect", compare, report, show)


def compare(
    runs: Runs,
    json: Json = False,
    every: Annotated[
        bool, Option("--all", help=f"List every changed example, not the first {LISTED}.")
    ] = False,
    seed: Annotated[int, Option(min=0, help="Seeds the bootstrap and the permutation test.")] = 0,
    allow_mixed: AllowMixed = False,
) -> None:
    """Test whether two or more runs differ, and list the examples that changed."""
    comparison = coherence.compare(runs, seed=seed, allow_mixed=allow_mixed)
    if json:
        print_json(comparison.to_dict())
    else:
        print_blocks(comparison.blocks(None if every else LISTED))


def report(
    runs: Runs,
    page: Annotated[Path | None, Option("--output", "-o", metavar="FILE.html", help="The report.")] = None,
    chart: Annotated[
        Path | None, Option(metavar="FILE", help="Save the main chart, as .pdf or .svg, for a paper.")
    ] = None,
    allow_mixed: AllowMixed = False,
) -> None:
    """Write one HTML file with the figures, charts and every example's span map."""
    if page is None and chart is None:
        raise CoherenceError("say where to write: -o report.html, --chart chart.pdf, or both")
    note(str(coherence.report(runs, output=page, chart=chart, allow_mixed=allow_mixed)))


def show(
    run: Annotated[Path, Argument(metavar="RUN", help="A folder saved by `coherence score --out`.")],
    id: Annotated[str, Argument(metavar="ID", help="The id of an annotated example.")],
    every: Annotated[
        bool, Option("--all", help="List every span's answer, not only the wrong ones.")
    ] = False,
) -> None:
    """Draw one example's span map."""
    print_result(coherence.show(run, id, every_span=every), as_json=False)
