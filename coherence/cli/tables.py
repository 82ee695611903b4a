"""`table`."""

import sys
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option, Typer

import coherence
from coherence.cli.arguments import Output, Overwrite
from coherence.cli.commands import add
from coherence.cli.flags import keywords, takes, with_flags
from coherence.errors import CoherenceError, note
from coherence.options.keywords import TableKeywords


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
    caption: Annotated[
        bool, Option("--caption", help="Print the caption alone, and change nothing.")
    ] = False,
    overwrite: Overwrite = False,
    **flags: Any,
) -> None:
    """Add coherence columns and rows to a LaTeX, Markdown, CSV or TSV table, or make a new one."""
    writes_a_file = output or flags["in_place"]
    if caption and writes_a_file:
        raise CoherenceError("give only one of -o, --in-place and --caption")
    result = coherence.table(
        file, rows=rows or (), add_rows=add_rows or (), output=output, overwrite=overwrite, **keywords(flags)
    )
    if caption and result.caption:
        print(result.caption)
        return
    if not writes_a_file:
        sys.stdout.buffer.write(result.text.encode())  # as text, Windows would rewrite the line ends
        sys.stdout.buffer.flush()
    for line in filter(None, (with_flags(result.change), result.caption and f"Caption: {result.caption}")):
        note(line)
