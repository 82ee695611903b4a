"""`explain`."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Typer

import coherence
from coherence.cli.commands import add
from coherence.cli.options import Json
from coherence.cli.output import print_result


def register(app: Typer) -> None:
    add(app, "Score", explain)


def explain(
    run: Annotated[Path, Argument(metavar="RUN", help="A folder saved by `coherence score --out`.")],
    json: Json = False,
) -> None:
    """Say what a run's gap between accuracy and strict coherence is made of."""
    print_result(coherence.explain(run), json)
