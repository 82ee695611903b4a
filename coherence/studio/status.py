"""How far a project has got, and each annotator in it."""

from collections import Counter
from collections.abc import Iterator
from statistics import median

from rich.console import RenderableType

from coherence.data.formats.base import Fields
from coherence.errors import count, warn
from coherence.studio.client import Client
from coherence.studio.pages import task_of
from coherence.studio.pull import fetch
from coherence.studio.terminal import table


def overview(client: Client) -> Fields:
    ours = [(project, task) for project in client.projects() if (task := task_of(project.config))]
    return {
        "url": client.url,
        "projects": [{"project": p.id, "title": p.title, "task": task, "tasks": p.tasks} for p, task in ours],
    }


def progress(client: Client, id: int) -> Fields:
    project, found = client.project(id), fetch(client, id)
    for caution in found.cautions(client.link(id)):
        warn(caution)
    invalid = Counter(one.annotator for one in found.invalid)
    people = {}
    for name in sorted({one.annotator for _, one in found.used} | {*invalid, *found.skips}):
        own = [one for _, one in found.used if one.annotator == name]
        seconds = [one.seconds for one in own if one.seconds]
        people[name] = {
            "annotated": len(own),
            "skipped": found.skips[name],
            "invalid": invalid[name],
            "median_seconds": median(seconds) if seconds else None,
        }
    by_example = Counter(name for name, _ in found.used)
    return {
        "project": id,
        "title": project.title,
        "url": client.link(id),
        "examples": len(found.records),
        "needed": project.annotators,
        "finished": sum(n >= project.annotators for n in by_example.values()),
        "drafts": found.drafts,
        "annotators": people,
    }


def describe_overview(found: Fields) -> Iterator[RenderableType]:
    yield f"{count(len(found['projects']), 'project')} at {found['url']}"
    if found["projects"]:
        rows = [[one["title"], one["project"], one["task"], f"{one['tasks']:,}"] for one in found["projects"]]
        yield table(["Title", "Project", "Task", "Tasks"], rows)
        yield "For progress by annotator, add --project ID"


def describe_progress(found: Fields) -> Iterator[RenderableType]:
    yield f"Project {found['project']}, {found['title']}: {found['url']}"
    yield (
        f"{found['finished']:,} of {count(found['examples'], 'example')} finished "
        f"({count(found['needed'], 'annotator')} each); {count(found['drafts'], 'draft')}"
    )
    if found["annotators"]:
        yield ""
        yield table(
            ["Annotator", "Annotated", "Skipped", "Invalid", "Median time"],
            [
                [name, own["annotated"], own["skipped"], own["invalid"], _time(own["median_seconds"])]
                for name, own in found["annotators"].items()
            ],
        )


def _time(seconds: float | None) -> str:
    return "-" if seconds is None else f"{seconds:.0f} s"
