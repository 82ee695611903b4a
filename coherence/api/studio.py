"""`start`, `stop`, `push`, `pull` and `status`, which need Label Studio."""

import os
from collections.abc import Iterator
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any, Unpack

from coherence.annotation.label_studio import server
from coherence.api.files import read
from coherence.api.keywords import public
from coherence.data.dataset import Data
from coherence.data.formats.label_studio.payload import Purpose
from coherence.errors import CoherenceError, warn
from coherence.io.output import RECORDS, Output
from coherence.options.annotation import PushOptions
from coherence.options.keywords import PushKeywords
from coherence.options.reading import ReadingOptions
from coherence.reporting.display import Result
from coherence.scoring.run import Run, load_run

if TYPE_CHECKING:
    from coherence.annotation.label_studio.pull import Pulled
    from coherence.annotation.label_studio.push import Pushed
    from coherence.annotation.label_studio.status import Overview, Progress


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


@public
def push(data: Data, *, suggest: Run | str | Path | None = None, **options: Unpack[PushKeywords]) -> "Pushed":
    """Put examples in a project. It is always safe to call again.

    Where a text changed after it was annotated, `keep_annotations` takes that for a typo fix, and
    `reannotate` asks again. `only_needed` leaves out the examples whose label settles their evidence.
    `labels` adds classes to classification data. `match` says which answers to questions are in dispute.

    >>> len(coherence.push("starter-dialogues", title="Pilot").to_dict()["text_changed"])
    0
    """
    given = PushOptions.among(options)
    if given.project is not None and given.title is not None:
        raise CoherenceError("give either `project=` or `title=`, and not both")
    if given.review + given.adjudicate + (suggest is not None) > 1:
        raise CoherenceError("give at most one of `review=True`, `adjudicate=True` and `suggest=`")
    if given.only_needed and (given.review or given.adjudicate):
        raise CoherenceError(
            "`only_needed=True` applies to annotation, and not to `review=True` or `adjudicate=True`"
        )
    from coherence.annotation.label_studio import push as pushing  # the SDK takes seconds to import
    from coherence.annotation.label_studio.client import Client
    from coherence.annotation.label_studio.projects import default_title

    dataset = read(data, **ReadingOptions.among(options).model_dump(exclude_unset=True))
    purpose: Purpose = "review" if given.review else "adjudication" if given.adjudicate else "annotation"
    chosen = pushing.PushOptions(
        project=given.project,
        title=default_title(dataset.name, purpose) if given.title is None else given.title.strip(),
        is_default_title=given.title is None,
        annotators=given.annotators,
        purpose=purpose,
        three_way=dataset.settings.ways == 3,
        show_label=given.show_label,
        suggest=suggest if isinstance(suggest, Run | None) else load_run(suggest),
        reannotate=given.reannotate,
        keep_annotations=given.keep_annotations,
        only_needed=given.only_needed,
        labels=given.labels or (),
        match=options.get("match"),
    )
    return pushing.push_examples(Client.find(), dataset.examples, chosen)


def pull(project: int, output: str | Path) -> "Pulled":
    """Write a project's examples with each annotator's judgement. What `output` already holds is kept.

    >>> project = coherence.push("starter-dialogues", title="Pilot").project
    >>> coherence.pull(project, "pilot.jsonl").to_dict()["examples"]
    40
    """
    Output.of(output, RECORDS, overwrite=False)
    from coherence.annotation.label_studio.client import Client
    from coherence.annotation.label_studio.pull import pull_project

    return pull_project(Client.find(), project, Path(output))


def status(project: int | None = None) -> "Overview | Progress":
    """Give a project's progress by annotator, or else list the projects.

    >>> coherence.status(coherence.push("starter-dialogues", title="Pilot").project).to_dict()["finished"]
    0
    """
    from coherence.annotation.label_studio.client import Client
    from coherence.annotation.label_studio.status import overview, progress

    return overview(Client.find()) if project is None else progress(Client.find(), project)
