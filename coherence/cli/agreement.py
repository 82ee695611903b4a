"""`agreement` and `merge`."""

import shlex
from pathlib import Path
from typing import Annotated

from typer import Argument, Option, Typer

from coherence.cli.options import Json
from coherence.cli.output import destination, print_json, show

File = Annotated[
    str, Argument(metavar="FILE", help="Examples with annotations: from `studio pull`, or an export.")
]


def register(app: Typer) -> None:
    for command in (agreement, merge):
        app.command(rich_help_panel="Annotate")(command)


def agreement(
    file: File, json: Json = False, seed: Annotated[int, Option(min=0, help="Seeds the bootstrap.")] = 0
) -> None:
    """Measure how far annotators agree, and the coherence that they reach against each other."""
    from coherence.data.examples import read_examples
    from coherence.studio.agreement import agreement
    from coherence.studio.summaries import describe_agreement

    found = agreement(read_examples(file), seed)
    if json:
        print_json(found)
    else:
        show(describe_agreement(found))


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
    json: Json = False,
) -> None:
    """Turn the span labels that annotators agree on into each example's label and evidence."""
    from coherence.data.examples import read_examples
    from coherence.data.files import write_json_lines
    from coherence.studio.merge import merge
    from coherence.studio.summaries import describe_merge

    merged = merge(read_examples(file), majority=majority, min_annotators=min_annotators)
    with destination(output) as out:
        write_json_lines(out, merged.records)
    if json:
        print_json({**merged.ids, "relabelled": merged.relabelled})
    else:
        show(describe_merge(merged, shlex.quote(str(output))))
