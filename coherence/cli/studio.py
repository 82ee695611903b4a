"""`studio start`, `stop`, `push`, `pull` and `status`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Option, Typer

from coherence.cli import options
from coherence.cli.output import note, print_json, show
from coherence.errors import CoherenceError, count

if TYPE_CHECKING:
    from coherence.data.formats.label_studio.parcel import Purpose
    from coherence.studio.suggestions import ModelAnswers

_PAGE = "What annotators see"


def register(app: Typer) -> None:
    studio = Typer(no_args_is_help=True, help="Annotate evidence in Label Studio.")
    for command in (start, stop, push, pull, status):
        studio.command()(command)
    app.add_typer(studio, name="studio", rich_help_panel="Annotate")


def start(
    port: Annotated[
        int | None, Option(min=1, max=65535, help="The port.", show_default="8080, or any that is free")
    ] = None,
) -> None:
    """Start Label Studio on this machine, installing it first if need be."""
    import os

    from coherence.errors import warn
    from coherence.studio import server

    running = server.start(port, note)
    print(f"Label Studio is running at {running.url}")
    print(f"  Email:    {running.email}")
    print(f"  Password: {running.password}")
    print(f"Invite colleagues at {running.url}/organization")
    print(f"Its data is in {server.home()}. Stop it with `coherence studio stop`.")
    if os.environ.get("LABEL_STUDIO_URL"):
        warn(
            "LABEL_STUDIO_URL is set, so push, pull and status will use that server; unset it to use this one"
        )


def stop() -> None:
    """Stop the Label Studio that `start` started. Its projects are kept."""
    from coherence.studio import server

    print("Stopped Label Studio" if server.stop() else "Label Studio is not running")


def push(
    data: options.Data,
    project: Annotated[int | None, Option(metavar="ID", help="Update this project.")] = None,
    title: Annotated[
        str | None,
        Option(metavar="T", help="Create or update the project with this title.", show_default="DATA's name"),
    ] = None,
    annotators: Annotated[
        int | None,
        Option(min=1, help="How many people see each example.", show_default="2; 1 to review or adjudicate"),
    ] = None,
    reannotate: Annotated[
        bool, Option("--reannotate", help="Where a text changed after it was annotated, ask again.")
    ] = False,
    json: options.Json = False,
    show_label: Annotated[
        bool, Option("--show-label", help="The gold label, already chosen.", rich_help_panel=_PAGE)
    ] = False,
    suggest: Annotated[
        Path | None, Option(metavar="RUN", help="This run's shortest supporting span.", rich_help_panel=_PAGE)
    ] = None,
    review: Annotated[
        bool,
        Option("--review", help="The existing annotations, to confirm or correct.", rich_help_panel=_PAGE),
    ] = False,
    adjudicate: Annotated[
        bool,
        Option("--adjudicate", help="Only disputed examples, with every answer.", rich_help_panel=_PAGE),
    ] = False,
    three_way: Annotated[
        bool,
        Option(
            "--three-way",
            help="Entailed, neutral and contradicted, for unlabelled data.",
            rich_help_panel=_PAGE,
        ),
    ] = False,
    data_labels: options.DataLabels = None,
    language: options.Language = None,
) -> None:
    """Put examples in a project. It is always safe to run again."""
    if project is not None and title is not None:
        raise CoherenceError("give either --project or --title, and not both")
    if review + adjudicate + (suggest is not None) > 1:
        raise CoherenceError("give at most one of --review, --adjudicate and --suggest")

    from coherence.data.examples import read_examples
    from coherence.schemas.settings import Settings
    from coherence.studio.client import Client
    from coherence.studio.projects import default_title
    from coherence.studio.push import PushOptions, push

    examples = read_examples(data, Settings.of(**options.given(data_labels=data_labels, language=language)))
    purpose: Purpose = "review" if review else "adjudication" if adjudicate else "annotation"
    chosen = PushOptions(
        project=project,
        title=default_title(data, purpose) if title is None else title.strip(),
        annotators=annotators,
        purpose=purpose,
        three_way=three_way,
        show_label=show_label,
        suggest=_answers_of(suggest) if suggest else None,
        reannotate=reannotate,
    )
    done = push(Client.find(), examples, chosen, note)
    counts = {name: len(getattr(done.plan, name)) for name in ("created", "updated", "unchanged")}
    if json:
        print_json({"project": done.project, "url": done.url, **counts, "text_changed": done.plan.changed})
    else:
        print(f"Project {done.project}, {done.title}: " + ", ".join(f"{n:,} {k}" for k, n in counts.items()))
        print(f"Annotate at {done.url}?labeling=1")


def _answers_of(folder: Path) -> "ModelAnswers":
    from coherence.scoring import load_run
    from coherence.studio.suggestions import ModelAnswers

    run = load_run(folder)
    return ModelAnswers(
        run.record.model.name, run.dataset.examples, run.answers, run.record.figures.threshold
    )


def pull(
    project: Annotated[int, Option(metavar="ID", help="The project.")],
    output: Annotated[
        Path, Option("--output", "-o", metavar="FILE", help="Write here. What it already holds is kept.")
    ],
    json: options.Json = False,
) -> None:
    """Write a project's examples with each annotator's judgement."""
    from coherence.studio.client import Client
    from coherence.studio.pull import pull

    client = Client.find()
    found, records = pull(client, project, output)
    used, skips = len(found.used), found.skips.total()
    if json:
        invalid = [
            one._asdict() | {"url": f"{client.link(project)}?task={one.task}"} for one in found.invalid
        ]
        counts = {"examples": len(records), "annotations": used, "skips": skips, "drafts": found.drafts}
        print_json({"project": project, **counts, "invalid": invalid, "text_changed": found.stale})
    else:
        print(f"Pulled {count(used, 'annotation')} of {count(len(found.records), 'example')} into {output}")
        unused = (count(skips, "skip"), count(found.drafts, "draft"), f"{len(found.invalid):,} invalid")
        print(f"Not used: {', '.join(unused)}")


def status(
    project: Annotated[
        int | None, Option(metavar="ID", help="The project. Without it, list the projects.")
    ] = None,
    json: options.Json = False,
) -> None:
    """Show a project's progress by annotator."""
    from coherence.studio import status
    from coherence.studio.client import Client

    client = Client.find()
    found = status.overview(client) if project is None else status.progress(client, project)
    if json:
        print_json(found)
    else:
        show(status.describe_overview(found) if project is None else status.describe_progress(found))
