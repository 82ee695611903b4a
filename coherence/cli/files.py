"""`validate`, `convert` and `spans`."""

from typing import Annotated, Any

import typer

import coherence
from coherence.cli.arguments import Data, FullSet, Json, Output, Overwrite
from coherence.cli.commands import add
from coherence.cli.flags import keywords, takes
from coherence.cli.output import deliver, print_result
from coherence.options.keywords import ReadKeywords, SpanKeywords, ValidateKeywords

Gold = Annotated[bool, typer.Option("--gold", help="Add each span's right answer, where it is known.")]


def register(app: typer.Typer) -> None:
    add(app, "Files", validate, convert, spans)


@takes(ValidateKeywords)
def validate(data: Data, json: Json = False, **flags: Any) -> None:
    """Show how a file of examples is read, or list every problem in it."""
    validation = coherence.validate(data, **keywords(flags))
    print_result(validation, json)
    raise typer.Exit(0 if validation else 1)


@takes(ReadKeywords)
def convert(data: Data, output: Output = None, overwrite: Overwrite = False, **flags: Any) -> None:
    """Write any file that coherence reads as its own JSON Lines."""
    deliver(coherence.convert(data, output, overwrite=overwrite, **keywords(flags)), output)


@takes(SpanKeywords)
def spans(
    data: Data,
    output: Output = None,
    overwrite: Overwrite = False,
    gold: Gold = False,
    full_set: FullSet = None,
    **flags: Any,
) -> None:
    """Write the spans to predict, one JSON line each, for a system that runs elsewhere."""
    deliver(
        coherence.spans(data, output, overwrite=overwrite, gold=gold, full_set=full_set, **keywords(flags)),
        output,
    )
