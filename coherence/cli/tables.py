"""`table`."""

import sys
from enum import StrEnum
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option, Typer

import coherence
from coherence.cli.arguments import Output, Overwrite
from coherence.cli.commands import add
from coherence.cli.flags import keywords, takes
from coherence.errors import CoherenceError, note
from coherence.options.keywords import TableKeywords


class FormatName(StrEnum):
    LATEX = "latex"
    MARKDOWN = "markdown"
    CSV = "csv"
    TSV = "tsv"
    MODEL_INDEX = "model-index"


def register(app: Typer) -> None:
    add(app, "Publish and inspect", table)


@takes(TableKeywords)
def table(
    file: Annotated[
        Path | None,
        Argument(metavar="[TABLE]", help="A table, paper or README. Without it, a new table is made."),
    ] = None,
    rows: Annotated[
        list[str] | None,
        Option("--row", metavar="NAME=RUN", help="A row and its run. Repeat a name to average its seeds."),
    ] = None,
    add_rows: Annotated[
        list[str] | None, Option("--add-row", metavar="NAME=RUN", help="A row that TABLE lacks, and its run.")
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
    below: Annotated[
        str | None, Option(metavar="ROW", help="The row that new rows follow.", show_default="the last")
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
    compact: Annotated[
        bool | None,
        Option(
            "--compact/--no-compact", help="Short headings and no Δ.", show_default="as in TABLE, else no"
        ),
    ] = None,
    headings: Annotated[
        list[str] | None,
        Option("--heading", metavar="FIGURE=TEXT", help="A column's heading, as in strict=Consistency."),
    ] = None,
    figures: Annotated[
        str | None,
        Option(
            metavar="LIST",
            help="The columns to write, from accuracy, em, f1, strict and lenient.",
            show_default="strict,lenient; a new table also has accuracy",
        ),
    ] = None,
    bold: Annotated[bool, Option("--bold", help="Bold the best figure of each column.")] = False,
    intervals: Annotated[bool, Option("--intervals", help="Add 95% intervals.")] = False,
    caption: Annotated[
        bool, Option("--caption", help="Print the caption alone, and change nothing.")
    ] = False,
    overwrite: Overwrite = False,
    **flags: Any,
) -> None:
    """Add coherence columns and rows to a LaTeX, Markdown, CSV or TSV table, or make a new one."""
    if caption and (in_place or output):
        raise CoherenceError("give only one of -o, --in-place and --caption")
    runs: dict[str, Any] = {"rows": rows or (), "add_rows": add_rows or ()} | keywords(flags)
    place: dict[str, Any] = {"label": which, "after": after, "below": below}
    where: dict[str, Any] = {"output": output, "in_place": in_place, "overwrite": overwrite}
    columns: dict[str, Any] = {"figures": figures, "headings": headings, "compact": compact}
    style: dict[str, Any] = {"format": format, "bold": bold, "intervals": intervals}
    result = coherence.table(file, **runs, **place, **where, **columns, **style)
    if caption and result.caption:
        print(result.caption)
        return
    if not (output or in_place):
        sys.stdout.buffer.write(result.text.encode())  # as text, Windows would rewrite the line ends
        sys.stdout.buffer.flush()
    for line in filter(None, (result.change, result.caption and f"Caption: {result.caption}")):
        note(line)
