"""`start`, `stop`, `push`, `pull` and `status`, which need Label Studio."""

import os
from collections.abc import Iterator
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any, Unpack

from coherence.annotation.label_studio import server
from coherence.annotation.open_examples import Opening
from coherence.api.keywords import public
from coherence.api.runs import Runs, one_by_one
from coherence.data.dataset import Data, read
from coherence.errors import CoherenceError, warn
from coherence.io.output import RECORDS, Output
from coherence.options.annotation import PushOptions
from coherence.options.keywords import PullKeywords, PushKeywords
from coherence.options.reading import ReadingOptions
from coherence.options.settings import Settings
from coherence.reporting.display import Result
from coherence.scoring.run import Run, load_run

if TYPE_CHECKING:
    from coherence.annotation.label_studio.pull import Overview, Progress, Pulled
    from coherence.annotation.label_studio.push import Pushed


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
def push(
    data: Data,
    *,
    open_for: "Runs | None" = None,
    suggest: Run | str | Path | None = None,
    **options: Unpack[PushKeywords],
) -> "Pushed":
    """Put examples in a project. It is always safe to call again.

    A project remembers how it was pushed, so those options need not be repeated. Where a text changed after
    it was annotated, `keep_annotations=True` takes that for a typo fix, and `reannotate=True` asks again.
    `open_for=` takes one or more runs, and sends only the examples that can change their strict coherence.
    `suggest=` takes a run, whose answers are filled in.

    >>> len(coherence.push("starter-dialogues", title="Pilot").to_dict()["text_changed"])
    0
    """
    given = PushOptions.among(options)
    if given.project is not None and given.title is not None:
        raise CoherenceError("give either `project=` or `title=`, and not both")
    if given.review + given.adjudicate + (suggest is not None) + (open_for is not None) > 1:
        raise CoherenceError(
            "give at most one of `review=True`, `adjudicate=True`, `suggest=` and `open_for=`"
        )
    if given.all_examples and open_for is not None:
        raise CoherenceError("give either `open_for=` or `all_examples=True`, and not both")
    if given.only_needed and (given.review or given.adjudicate):
        raise CoherenceError(
            "`only_needed=True` applies to annotation, and not to `review=True` or `adjudicate=True`"
        )
    from coherence.annotation.label_studio.client import Client  # the SDK takes seconds to import
    from coherence.annotation.label_studio.push import Pushed, push_examples

    # Here `labels=` names the classes to offer, and not a model's.
    dataset = read(data, Settings.among({k: v for k, v in options.items() if k != "labels"}))
    run = suggest if isinstance(suggest, Run | None) else load_run(suggest)
    opening = None
    if open_for is not None:
        opening = Opening.of(dataset, {entry.name: entry.runs[0] for entry in one_by_one(open_for)})
        if not opening.ids:
            return Pushed(not_open=len(dataset))
    return push_examples(Client.find(), dataset, given, run, opening)


@public
def pull(
    project: int, output: str | Path, *, overwrite: bool = False, **options: Unpack[PullKeywords]
) -> "Pulled":
    """Write a project's examples with each annotator's judgement.

    If `output` holds this project's examples, it is updated and loses nothing. Any other file is replaced
    only with `overwrite=True`. The options of reading are for a project that `push` did not make, which is
    only read.

    >>> project = coherence.push("starter-dialogues", title="Pilot").project
    >>> coherence.pull(project, "pilot.jsonl").to_dict()["examples"]
    40
    """
    destination, reading = Output.of(output, RECORDS, overwrite=overwrite), ReadingOptions.among(options)
    from coherence.annotation.label_studio.client import Client
    from coherence.annotation.label_studio.pull import pull_project

    return pull_project(Client.find(), project, destination, reading)


def status(project: int | None = None) -> "Overview | Progress":
    """Give a project's progress by annotator, or else list the projects.

    >>> coherence.status(coherence.push("starter-dialogues", title="Pilot").project).to_dict()["finished"]
    0
    """
    from coherence.annotation.label_studio.client import Client
    from coherence.annotation.label_studio.pull import overview, progress

    return overview(Client.find()) if project is None else progress(Client.find(), project)
