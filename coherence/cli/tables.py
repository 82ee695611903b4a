"""`table`."""

import sys
from enum import StrEnum
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option, Typer

import coherence
from coherence.cli.commands import add
from coherence.cli.options import Output
from coherence.cli.publishing import AllowMixed
from coherence.errors import CoherenceError, note


class FormatName(StrEnum):
    LATEX = "latex"
    MARKDOWN = "markdown"
    CSV = "csv"
    TSV = "tsv"
    MODEL_INDEX = "model-index"


def register(app: Typer) -> None:
    add(app, "Publish and inspect", table)


def table(
    rows: Annotated[
        list[str],
        Option("--row", metavar="NAME=RUN", help="A row and its run. Repeat a name to average its seeds."),
    ],
    file: Annotated[
        Path | None,
        Argument(metavar="[TABLE]", help="A table, paper or README. Without it, a new table is made."),
    ] = None,
    output: Output = None,
    in_place: Annotated[bool, Option("--in-place", help="Change TABLE itself.")] = False,
    which: Annotated[
        str | None,
        Option(
            "--table", metavar="LABEL", help="Which table: its \\label, the heading above it, or its number."
        ),
    ] = None,
    after: Annotated[
        str | None,
        Option(metavar="COLUMN", help="A heading, a number or `end`.", show_default="the accuracy column"),
    ] = None,
    format: Annotated[
        FormatName | None,
        Option(
            metavar="NAME",
            case_sensitive=False,
            help="latex, markdown, csv, tsv, or model-index for a Hugging Face model card.",
            show_default="by the file's name, else markdown",
        ),
    ] = None,
    bold: Annotated[bool, Option("--bold", help="Bold the best figure of each column.")] = False,
    intervals: Annotated[bool, Option("--intervals", help="Add 95% intervals.")] = False,
    caption: Annotated[
        bool, Option("--caption", help="Print the caption alone, and change nothing.")
    ] = False,
    allow_mixed: AllowMixed = False,
    overwrite: Annotated[
        bool, Option("--overwrite", help="Let -o replace a file that this command did not make.")
    ] = False,
) -> None:
    """Add coherence columns to a LaTeX, Markdown, CSV or TSV table, or make a new one."""
    if caption and (in_place or output):
        raise CoherenceError("give only one of -o, --in-place and --caption")
    where: dict[str, Any] = {"output": output, "in_place": in_place, "overwrite": overwrite}
    style: dict[str, Any] = {"format": format, "bold": bold, "intervals": intervals}
    result = coherence.table(
        file, rows=rows, label=which, after=after, allow_mixed=allow_mixed, **where, **style
    )
    if caption and result.caption:
        print(result.caption)
        return
    if not (output or in_place):
        sys.stdout.buffer.write(result.text.encode())  # as text, Windows would rewrite the line ends
        sys.stdout.buffer.flush()
    for line in filter(None, (result.change, result.caption and f"Caption: {result.caption}")):
        note(line)
