"""How far a project has got, and each annotator in it."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from statistics import median
from typing import TYPE_CHECKING

from coherence.annotation.label_studio.client import Client
from coherence.annotation.label_studio.pages import task_of
from coherence.annotation.label_studio.pull import fetch
from coherence.data.formats.base import Fields
from coherence.errors import count, warn
from coherence.reporting.display import Block, Result, Table, frame

if TYPE_CHECKING:
    import pandas as pd


@dataclass(repr=False)
class Overview(Result):
    """The result of `status` with no project."""

    values: Fields

    def to_dict(self) -> Fields:
        return self.values

    def to_pandas(self) -> "pd.DataFrame":
        return frame(self.values["projects"])

    def blocks(self) -> Iterator[Block]:
        found = self.values
        yield f"{count(len(found['projects']), 'project')} at {found['url']}"
        if found["projects"]:
            rows = [
                [project["title"], str(project["project"]), project["task"], f"{project['tasks']:,}"]
                for project in found["projects"]
            ]
            yield Table(["Title", "Project", "Task", "Tasks"], rows, ruled=True)
            yield "For progress by annotator, add --project ID"


@dataclass(repr=False)
class Progress(Result):
    """The result of `status` for a project."""

    values: Fields

    def to_dict(self) -> Fields:
        return self.values

    def to_pandas(self) -> "pd.DataFrame":
        return frame({"annotator": name, **counts} for name, counts in self.values["annotators"].items())

    def blocks(self) -> Iterator[Block]:
        found = self.values
        yield f"Project {found['project']}, {found['title']}: {found['url']}"
        yield (
            f"{found['finished']:,} of {count(found['examples'], 'example')} finished "
            f"({count(found['needed'], 'annotator')} each); {count(found['drafts'], 'draft')}"
        )
        if found["annotators"]:
            yield ""
            yield Table(
                ["Annotator", "Annotated", "Skipped", "Invalid", "Left", "Median time"],
                [
                    [
                        name,
                        *(str(counts[key]) for key in ("annotated", "skipped", "invalid", "left")),
                        _time(counts["median_seconds"]),
                    ]
                    for name, counts in found["annotators"].items()
                ],
                ruled=True,
            )


def overview(client: Client) -> Overview:
    ours = [(project, task) for project in client.projects() if (task := task_of(project.config))]
    return Overview(
        {
            "url": client.url,
            "projects": [
                {"project": p.id, "title": p.title, "task": task, "tasks": p.tasks} for p, task in ours
            ],
        }
    )


def progress(client: Client, id: int) -> Progress:
    project, found = client.project(id), fetch(client, id)
    for warning in found.warnings(client.link(id)):
        warn(warning)
    invalid = Counter(entry.annotator for entry in found.invalid)
    by_example = Counter(name for name, _ in found.used)
    unfinished = {name for name in found.payloads if by_example[name] < project.annotators}
    done = {(name, submission.annotator) for name, submission in found.used} | found.skipped
    people = {}
    for name in sorted({entry.annotator for _, entry in found.used} | {*invalid, *found.skips}):
        submissions = [entry for _, entry in found.used if entry.annotator == name]
        seconds = [entry.seconds for entry in submissions if entry.seconds]
        people[name] = {
            "annotated": len(submissions),
            "skipped": found.skips[name],
            "invalid": invalid[name],
            "left": sum((example, name) not in done for example in unfinished),
            "median_seconds": median(seconds) if seconds else None,
        }
    return Progress(
        {
            "project": id,
            "title": project.title,
            "url": client.link(id),
            "examples": len(found.payloads),
            "derived": len(found.records) - len(found.payloads),
            "needed": project.annotators,
            "finished": sum(n >= project.annotators for n in by_example.values()),
            "drafts": found.drafts,
            "annotators": people,
        }
    )


def _time(seconds: float | None) -> str:
    return "-" if seconds is None else f"{seconds:.0f} s"
