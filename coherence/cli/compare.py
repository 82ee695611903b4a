"""`compare`."""

from typing import Annotated

from typer import Option, Typer

from coherence.cli.options import Json
from coherence.cli.output import print_json, show
from coherence.cli.publishing import PANEL, AllowMixed, Runs, one_by_one

LISTED = 10


def register(app: Typer) -> None:
    app.command(rich_help_panel=PANEL)(compare)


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
    from coherence.reporting import comparison
    from coherence.reporting.comparison_text import on_terminal
    from coherence.reporting.entries import signature_marks

    entries = one_by_one(runs)
    signature_marks(entries, allow_mixed)
    pairs = comparison.compare(entries, seed)
    if json:
        print_json(pairs[0].to_dict() if len(pairs) == 1 else {"pairs": [pair.to_dict() for pair in pairs]})
    else:
        show(on_terminal(pairs, None if every else LISTED))
