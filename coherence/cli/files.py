"""`validate`, `convert` and `spans`."""

from typing import Annotated, Any

import typer

import coherence
from coherence.cli import options
from coherence.cli.commands import add
from coherence.cli.options import Data, Json, Output, keywords, takes
from coherence.cli.output import print_result, write_records

Gold = Annotated[bool, typer.Option("--gold", help="Add each span's right answer, where it is known.")]


def register(app: typer.Typer) -> None:
    add(app, "Files", validate, convert, spans)


@takes(options.FileFlags)
def validate(data: Data, json: Json = False, max_spans: options.MaxSpans = None, **flags: Any) -> None:
    """List every problem in a file of examples."""
    validation = coherence.validate(data, max_spans=max_spans, **keywords(flags))
    print_result(validation, json)
    raise typer.Exit(0 if validation else 1)


@takes(options.FileFlags, options.SubsetFlags)
def convert(data: Data, output: Output = None, seed: options.Seed = None, **flags: Any) -> None:
    """Write any file that coherence reads as its own JSON Lines."""
    write_records(coherence.convert(data, seed=seed or 0, **keywords(flags)), output)


@takes(options.SpanFlags, options.FileFlags, options.SubsetFlags)
def spans(data: Data, output: Output = None, gold: Gold = False, **flags: Any) -> None:
    """Write the spans to predict, one JSON line each, for a system that runs elsewhere."""
    write_records(coherence.spans(data, gold=gold, **keywords(flags)), output)
