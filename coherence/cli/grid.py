"""`grid`."""

import sys
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option, Typer

import coherence
from coherence.cli.arguments import Json, output_flag
from coherence.cli.commands import Command
from coherence.cli.flags import keywords, takes, with_flags
from coherence.cli.output import print_result
from coherence.cli.score import Yes, asking
from coherence.errors import CoherenceError, note, some
from coherence.options.keywords import GridKeywords


class _WithLists(Command):
    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        """`--data A B` is `--data A --data B`. The parser takes only a fixed number of values for a flag."""
        spelt_out: list[str] = []
        for argument in args:
            if not argument.startswith("-") and spelt_out[-2:-1] in (["--data"], ["--model"]):
                spelt_out.append(spelt_out[-2])
            spelt_out.append(argument)
        return super().parse_args(ctx, spelt_out)


def register(app: Typer) -> None:
    app.command(cls=_WithLists, rich_help_panel="Score")(grid)


@takes(GridKeywords)
def grid(
    file: Annotated[
        Path | None,
        Argument(
            metavar="[FILE.toml]", help="The datasets and models, each with its name and its own options."
        ),
    ] = None,
    data: Annotated[
        list[str] | None, Option(metavar="DATA...", help="Files or datasets, each as DATA or NAME=DATA.")
    ] = None,
    model: Annotated[
        list[str] | None,
        Option(metavar="MODEL...", help="Each as MODEL or NAME=MODEL. Those with one name are its seeds."),
    ] = None,
    out: Annotated[
        Path | None, output_flag("FOLDER", "Keep the runs, the table and the report here, and up to date.")
    ] = None,
    overwrite: Annotated[
        bool,
        Option("--overwrite", help="Also replace files that are not the grid's, or were changed by hand."),
    ] = False,
    json: Json = False,
    yes: Yes = False,
    **flags: Any,
) -> None:
    """Score several models on several datasets, for one table with marks of significance, and one report."""
    if not (file is None) == bool(data) == bool(model):
        raise CoherenceError("give either FILE.toml, or both --data and --model")
    with asking(yes):
        result = coherence.grid(
            file, data=data or None, models=model or None, output=out, overwrite=overwrite, **keywords(flags)
        )
    if result.options.format and result.text and not (json or out):
        sys.stdout.buffer.write(result.text.encode())  # as text, Windows would rewrite the line ends
        note(f"Caption: {result.caption}")
    else:
        print_result(result, json)
    if result.files:
        note(f"Wrote {', '.join(result.files)}")
    for step in result.next_steps():
        note(with_flags(step))
    if result.failed:
        names = (f"{one['model']} on {one['data']}" if one["model"] else "its files" for one in result.failed)
        raise CoherenceError(
            f"the grid is not complete; see the warnings on {some(list(dict.fromkeys(names)))}"
        )
