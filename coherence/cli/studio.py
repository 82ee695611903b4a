"""`studio start`, `stop`, `push`, `pull` and `status`."""

from pathlib import Path
from typing import Annotated, Any, NamedTuple

from typer import Option, Typer

import coherence
from coherence.cli import options
from coherence.cli.commands import CommandGroup, add
from coherence.cli.options import keywords, takes
from coherence.cli.output import print_result

_PAGE = "What annotators see"


def register(app: Typer) -> None:
    studio = Typer(cls=CommandGroup, no_args_is_help=True, help="Annotate evidence in Label Studio.")
    add(studio, None, start, stop, push, pull, status)
    app.add_typer(studio, name="studio", rich_help_panel="Annotate")


def start(
    port: Annotated[
        int | None, Option(min=1, max=65535, help="The port.", show_default="8080, or any that is free")
    ] = None,
) -> None:
    """Start Label Studio on this machine, installing it first if need be."""
    print_result(coherence.start(port), as_json=False)


def stop() -> None:
    """Stop the Label Studio that `start` started. Its projects are kept."""
    print("Stopped Label Studio" if coherence.stop() else "Label Studio is not running")


class _PushFlags(NamedTuple):
    project: Annotated[int | None, Option(metavar="ID", help="Update this project.")] = None
    title: Annotated[
        str | None,
        Option(metavar="T", help="Create or update the project with this title.", show_default="DATA's name"),
    ] = None
    annotators: Annotated[
        int | None,
        Option(min=1, help="How many people see each example.", show_default="2; 1 to review or adjudicate"),
    ] = None
    reannotate: Annotated[
        bool, Option("--reannotate", help="Where a text changed after it was annotated, ask again.")
    ] = False
    keep_annotations: Annotated[
        bool, Option("--keep-annotations", help="Where only typos were fixed since, keep the annotations.")
    ] = False
    only_needed: Annotated[
        bool, Option("--only-needed", help="Leave out examples whose gold label settles their evidence.")
    ] = False
    match: options.Match = None
    labels: Annotated[
        str | None,
        Option(metavar="A,B,...", help="Classes to offer besides the data's own.", rich_help_panel=_PAGE),
    ] = None
    show_label: Annotated[
        bool, Option("--show-label", help="The gold label, already chosen.", rich_help_panel=_PAGE)
    ] = False
    suggest: Annotated[
        Path | None, Option(metavar="RUN", help="This run's shortest supporting span.", rich_help_panel=_PAGE)
    ] = None
    review: Annotated[
        bool,
        Option("--review", help="The existing annotations, to confirm or correct.", rich_help_panel=_PAGE),
    ] = False
    adjudicate: Annotated[
        bool,
        Option("--adjudicate", help="Only disputed examples, with every answer.", rich_help_panel=_PAGE),
    ] = False
    three_way: Annotated[
        bool,
        Option(
            "--three-way",
            help="Entailed, neutral and contradicted, for unlabelled data.",
            rich_help_panel=_PAGE,
        ),
    ] = False


@takes(_PushFlags, options.FileFlags)
def push(data: options.Data, json: options.Json = False, **flags: Any) -> None:
    """Put examples in a project. It is always safe to run again."""
    print_result(coherence.push(data, **keywords(flags)), json)


def pull(
    project: Annotated[int, Option(metavar="ID", help="The project.")],
    output: Annotated[
        Path, Option("--output", "-o", metavar="FILE", help="Write here. What it already holds is kept.")
    ],
    json: options.Json = False,
) -> None:
    """Write a project's examples with each annotator's judgement."""
    print_result(coherence.pull(project, output), json)


def status(
    project: Annotated[
        int | None, Option(metavar="ID", help="The project. Without it, list the projects.")
    ] = None,
    json: options.Json = False,
) -> None:
    """Show a project's progress by annotator."""
    print_result(coherence.status(project), json)
