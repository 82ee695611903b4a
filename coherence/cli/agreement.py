"""`agreement` and `merge`."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option, Typer

import coherence
from coherence.cli.commands import add
from coherence.cli.options import Json, Match
from coherence.cli.output import print_result

File = Annotated[
    str, Argument(metavar="FILE", help="Examples with annotations: from `studio pull`, or an export.")
]


def register(app: Typer) -> None:
    add(app, "Annotate", agreement, merge)


def agreement(
    file: File,
    json: Json = False,
    seed: Annotated[int, Option(min=0, help="Seeds the bootstrap.")] = 0,
    match: Match = None,
) -> None:
    """Measure how far annotators agree, and the coherence that they reach against each other."""
    print_result(coherence.agreement(file, seed=seed, match=match), json)


def merge(
    file: File,
    output: Annotated[Path, Option("--output", "-o", metavar="FILE", help="Write the examples here.")],
    majority: Annotated[
        bool, Option("--majority", help="Accept what more than half agree on, not only what all do.")
    ] = False,
    min_annotators: Annotated[
        int | None,
        Option(
            min=1, help="The fewest annotations to accept.", show_default="2; 1 if FILE has one annotator"
        ),
    ] = None,
    match: Match = None,
    json: Json = False,
) -> None:
    """Turn the span labels that annotators agree on into each example's label and evidence."""
    print_result(
        coherence.merge(file, output, majority=majority, min_annotators=min_annotators, match=match), json
    )
