"""`start`, `stop`, `push`, `pull` and `status`, which need Label Studio."""

import os
from collections.abc import Iterator, Sequence
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any, Unpack

from coherence.api.annotation import check_json_lines_name
from coherence.api.files import read
from coherence.api.options import ReadingOptions
from coherence.data.dataset import Data
from coherence.data.formats.label_studio.payload import Purpose
from coherence.errors import CoherenceError, warn
from coherence.reporting.display import Result
from coherence.schemas.settings import Settings
from coherence.scoring.run import Run, load_run
from coherence.studio import server

if TYPE_CHECKING:
    from coherence.studio.pull import Pulled
    from coherence.studio.push import Pushed
    from coherence.studio.status import Overview, Progress


def start(port: int | None = None) -> "Started":
    """Start Label Studio on this machine, installing it first if need be. One that runs is left as it is.

    >>> coherence.start().to_dict()["url"].startswith("http://127.0.0.1:")
    True
    """
    running = server.start(port)
    if os.environ.get("LABEL_STUDIO_URL"):
        warn(
            "LABEL_STUDIO_URL is set, so push, pull and status will use that server; unset it to use this one"
        )
    return Started(running.url, running.email, running.password, str(server.home()))


@dataclass(repr=False)
class Started(Result):
    """The result of `start`."""

    url: str
    email: str
    password: str
    folder: str

    def to_dict(self) -> dict[str, Any]:
        return asdict(self)

    def blocks(self) -> Iterator[str]:
        yield f"Label Studio is running at {self.url}"
        yield f"  Email:    {self.email}"
        yield f"  Password: {self.password}"
        yield f"Invite colleagues at {self.url}/organization"
        yield f"Its data is in {self.folder}. Stop it with `coherence studio stop`."


def stop() -> bool:
    """Stop the Label Studio that `start` started, and say whether there was one. Its projects are kept.

    >>> coherence.stop()
    False
    """
    return server.stop()


def push(
    data: Data,
    *,
    project: int | None = None,
    title: str | None = None,
    annotators: int | None = None,
    reannotate: bool = False,
    show_label: bool = False,
    suggest: Run | str | Path | None = None,
    review: bool = False,
    adjudicate: bool = False,
    three_way: bool = False,
    keep_annotations: bool = False,
    only_needed: bool = False,
    labels: str | Sequence[str] | None = None,
    match: str | None = None,
    **options: Unpack[ReadingOptions],
) -> "Pushed":
    """Put examples in a project. It is always safe to call again.

    Where a text changed after it was annotated, `keep_annotations` takes that for a typo fix, and
    `reannotate` asks again. `only_needed` leaves out the examples whose label settles their evidence.
    `labels` adds classes to classification data. `match` says which answers to questions are in dispute.

    >>> len(coherence.push("starter-dialogues", title="Pilot").to_dict()["text_changed"])
    0
    """
    if project is not None and title is not None:
        raise CoherenceError("give either --project or --title, and not both")
    if review + adjudicate + (suggest is not None) > 1:
        raise CoherenceError("give at most one of --review, --adjudicate and --suggest")
    if only_needed and (review or adjudicate):
        raise CoherenceError("--only-needed applies to annotation, and not to --review or --adjudicate")
    from coherence.studio.client import Client  # the SDK takes seconds to import
    from coherence.studio.projects import default_title
    from coherence.studio.push import PushOptions, push_examples

    dataset = read(data, **options)
    purpose: Purpose = "review" if review else "adjudication" if adjudicate else "annotation"
    chosen = PushOptions(
        project=project,
        title=default_title(dataset.name, purpose) if title is None else title.strip(),
        is_default_title=title is None,
        annotators=annotators,
        purpose=purpose,
        three_way=three_way,
        show_label=show_label,
        suggest=suggest if isinstance(suggest, Run | None) else load_run(suggest),
        reannotate=reannotate,
        keep_annotations=keep_annotations,
        only_needed=only_needed,
        labels=Settings.of(labels=labels).labels or (),
        match=match,
    )
    return push_examples(Client.find(), dataset.examples, chosen)


def pull(project: int, output: str | Path) -> "Pulled":
    """Write a project's examples with each annotator's judgement. What `output` already holds is kept.

    >>> project = coherence.push("starter-dialogues", title="Pilot").project
    >>> coherence.pull(project, "pilot.jsonl").to_dict()["examples"]
    40
    """
    check_json_lines_name(output)
    from coherence.studio.client import Client
    from coherence.studio.pull import pull_project

    return pull_project(Client.find(), project, Path(output))


def status(project: int | None = None) -> "Overview | Progress":
    """Give a project's progress by annotator, or else list the projects.

    >>> coherence.status(coherence.push("starter-dialogues", title="Pilot").project).to_dict()["finished"]
    0
    """
    from coherence.studio.client import Client
    from coherence.studio.status import overview, progress

    return overview(Client.find()) if project is None else progress(Client.find(), project)
