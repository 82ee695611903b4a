"""`studio` and its parts, `agreement` and `merge`."""

from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option, Typer

import coherence
from coherence.cli.arguments import Data, Json, Overwrite, output_flag
from coherence.cli.commands import CommandGroup, add
from coherence.cli.flags import keywords, takes
from coherence.cli.output import print_result
from coherence.options.keywords import AgreementKeywords, MergeKeywords, PullKeywords, PushKeywords

File = Annotated[
    str, Argument(metavar="FILE", help="Examples with annotations: from `studio pull`, or an export.")
]


def register(app: Typer) -> None:
    studio = Typer(cls=CommandGroup, no_args_is_help=True, help="Annotate evidence in Label Studio.")
    add(studio, None, start, stop, push, pull, status)
    app.add_typer(studio, name="studio", rich_help_panel="Annotate")
    add(app, "Annotate", agreement, merge)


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


@takes(PushKeywords)
def push(
    data: Data,
    json: Json = False,
    open_for: Annotated[
        list[Path] | None,
        Option(metavar="RUN", help="Send only the examples that are open for this run. Repeatable."),
    ] = None,
    suggest: Annotated[
        Path | None, Option(metavar="RUN", help="Show annotators this run's shortest supporting span.")
    ] = None,
    **flags: Any,
) -> None:
    """Put examples in a project. It is always safe to run again."""
    print_result(coherence.push(data, open_for=open_for or None, suggest=suggest, **keywords(flags)), json)


@takes(PullKeywords)
def pull(
    project: Annotated[int, Option(metavar="ID", help="The project.")],
    output: Annotated[Path, output_flag("FILE", "Write here. An earlier pull of the project is updated.")],
    overwrite: Overwrite = False,
    json: Json = False,
    **flags: Any,
) -> None:
    """Write a project's examples with each annotator's judgement."""
    print_result(coherence.pull(project, output, overwrite=overwrite, **keywords(flags)), json)


def status(
    project: Annotated[
        int | None, Option(metavar="ID", help="The project. Without it, list the projects.")
    ] = None,
    json: Json = False,
) -> None:
    """Show a project's progress by annotator."""
    print_result(coherence.status(project), json)


@takes(AgreementKeywords)
def agreement(file: File, json: Json = False, **flags: Any) -> None:
    """Measure how far annotators agree, and the coherence that they reach against each other."""
    print_result(coherence.agreement(file, **keywords(flags)), json)


@takes(MergeKeywords)
def merge(
    file: File,
    output: Annotated[Path, output_flag("FILE", "Write the examples here.")],
    overwrite: Overwrite = False,
    json: Json = False,
    **flags: Any,
) -> None:
    """Turn the span labels that annotators agree on into each example's label and evidence."""
    print_result(coherence.merge(file, output, overwrite=overwrite, **keywords(flags)), json)
