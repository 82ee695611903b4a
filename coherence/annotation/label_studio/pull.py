"""Fetch a project's examples and annotations: into a file, or to see how far it has got."""

from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from statistics import median
from typing import TYPE_CHECKING

from coherence.annotation.label_studio.client import Client, Project
from coherence.annotation.label_studio.pages import task_of
from coherence.annotation.label_studio.pulled_file import OtherFile, update
from coherence.data.formats import native
from coherence.data.formats.base import Fields
from coherence.data.formats.label_studio import each_task, was_pushed
from coherence.data.formats.label_studio.custom import read_project, submitted
from coherence.data.formats.label_studio.export import (
    Collected,
    Overwritten,
    Submission,
    collect,
    from_task,
    link,
    origin,
)
from coherence.data.formats.label_studio.layout import CustomTask, Layout
from coherence.data.reader import inspect, unsplit_ids
from coherence.errors import CoherenceError, count, note, warn
from coherence.io.output import Output, locked, write_records, writing
from coherence.io.records import Place, Record, refuse
from coherence.options.reading import ReadingOptions
from coherence.reporting.display import Block, Result, Table, frame
from coherence.schemas.examples import Example
from coherence.schemas.reading import Remark
from coherence.tasks import parse_example

if TYPE_CHECKING:
    import pandas as pd


@dataclass(repr=False)
class Pulled(Result):
    """The result of `pull`."""

    project: int
    url: str
    path: Path
    collected: Collected
    records: list[Fields]
    """All that the file now holds."""

    @property
    def recovered(self) -> list[Overwritten]:
        """The overwritten annotations that the file has from an earlier pull."""
        sources = [origin(entry) for record in self.records for entry in record.get("annotations") or ()]
        kept = {
            (source.get("task"), source.get("annotation")) for source in sources if "overwrote" not in source
        }
        return [lost for lost in self.collected.overwritten if (lost.task, lost.annotation) in kept]

    def to_dict(self) -> Fields:
        found, recovered = self.collected, self.recovered
        return {
            "project": self.project,
            "examples": len(self.records),
            "annotations": len(found.used),
            "skips": found.skips.total(),
            "drafts": found.drafts,
            "invalid": [invalid._asdict() | {"url": link(self.url, invalid)} for invalid in found.invalid],
            "text_changed": found.stale,
            "overwritten": [
                {"id": lost.id, "annotator": lost.annotator, "by": lost.by, "url": link(self.url, lost)}
                | {"recovered": lost in recovered}
                for lost in found.overwritten
            ],
            "derived": len(found.records) - len(found.payloads),
        }

    def blocks(self) -> Iterator[str]:
        found = self.collected
        used, examples = count(len(found.used), "annotation"), count(len(found.records), "example")
        skips, drafts = count(found.skips.total(), "skip"), count(found.drafts, "draft")
        yield f"Pulled {used} of {examples} into {self.path}"
        yield f"Not used: {skips}, {drafts}, {len(found.invalid):,} invalid"
        if derived := len(found.records) - len(found.payloads):
            yield f"Evidence derived from the label, with no annotator: {derived:,}"
        if found.overwritten:
            yield f"Overwritten: {len(found.overwritten):,}, of which {len(self.recovered):,} recovered"


def _fetch(client: Client, project: Project) -> Collected | list[CustomTask]:
    """What `push` put there with its answers, or else the tasks of a project that its users made."""
    is_ours = task_of(project.config) is not None
    tasks, names = client.export(project.id) if is_ours else client.annotated_tasks(project), client.names()
    if is_ours or any(map(was_pushed, tasks)):
        return collect((from_task(task, names) for task in tasks), project.created)
    records = (Record(Place(task["id"], "task"), task) for task in tasks)
    return each_task(f"project {project.id}", records, partial(CustomTask.of, names=names))


def _read(client: Client, project: Project, options: ReadingOptions) -> Collected:
    found, source = _fetch(client, project), f"project {project.id}"
    if isinstance(found, Collected):
        if given := options.model_dump(exclude_defaults=True):
            raise CoherenceError(
                f"`{min(given)}=` is for a project of your own making, and `push` made {source}"
            )
        return found
    if not found:
        raise CoherenceError(f"{source} has no tasks")
    read = read_project(
        source, found, Layout.of_config(project.config, found), options, created=project.created
    )
    how = read.conventions
    unsplit = unsplit_ids(Path(source), how, list(map(parse_example, read.collected.records)))
    remarks = [
        *how.remarks,
        *[Remark(text="One unit, though long", examples=len(unsplit), ids=unsplit)] * bool(unsplit),
    ]
    units = how.splitter.units or "as the project gives them"
    note("\n  ".join([f"{source}: Columns: {how.columns}", f"Units: {units}", *map(str, remarks)]))
    return read.collected


def pull_project(client: Client, project: int, output: Output, options: ReadingOptions) -> Pulled:
    """A file of this project's examples is brought up to date. Any other is an output like all others."""
    found, path = _read(client, client.project(project), options), output.path
    if not found.records:
        raise CoherenceError(f"project {project} has no tasks that `coherence studio push` made")
    # Read after the download, which takes a while, so that an edit saved meanwhile is kept.
    with locked(path):
        try:
            records, warnings = update(_already_in(path), found, path, project)
        except OtherFile as error:
            if not output.overwrite:
                raise CoherenceError(
                    f"{error}\nNothing was written. Pull into another file, or replace this one with "
                    "`overwrite=True`"
                ) from None
            records, warnings = update([], found, path, project)
        with writing(path) as file:
            write_records(file, records, path.suffix)
    pulled = Pulled(project, client.link(project), path, found, records)
    for warning in (*found.warnings(pulled.url, pulled.recovered), *warnings):
        warn(warning)
    return pulled


def _already_in(path: Path) -> list[Example]:
    path = path.resolve()  # as it is written
    if not path.is_file() or not path.stat().st_size:
        return []
    try:
        found = inspect(path, ReadingOptions(), as_stored=True)
        refuse(path, found.problems)
    except CoherenceError as error:
        raise OtherFile(str(error)) from None
    if found.format != native.FORMAT.name:
        raise OtherFile(f"{path} is in the {found.format} format, and not one that a pull wrote")
    return found.examples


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
        projects = [*found["projects"], *found["other_projects"]]
        yield f"{count(len(projects), 'project')} at {found['url']}"
        if projects:
            rows = [
                [one["title"], str(one["project"]), one["task"] or "its own page", f"{one['tasks']:,}"]
                for one in projects
            ]
            yield Table(["Title", "Project", "Task", "Tasks"], rows, ruled=True)
            yield "For progress by annotator, add `project=`"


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
                        *(_number(counts[key]) for key in ("annotated", "skipped", "invalid", "left")),
                        _time(counts["median_seconds"]),
                    ]
                    for name, counts in found["annotators"].items()
                ],
                ruled=True,
            )


def overview(client: Client) -> Overview:
    listed = [
        {"project": one.id, "title": one.title, "task": task_of(one.config), "tasks": one.tasks}
        for one in client.projects()
    ]
    ours, others = [one for one in listed if one["task"]], [one for one in listed if not one["task"]]
    return Overview({"url": client.url, "projects": ours, "other_projects": others})


def progress(client: Client, id: int) -> Progress:
    project = client.project(id)
    fetched = _fetch(client, project)
    found = fetched if isinstance(fetched, Collected) else submitted(fetched)
    for warning in found.warnings(client.link(id)):
        warn(warning)
    invalid = Counter(entry.annotator for entry in found.invalid)
    by_example = Counter(name for name, _ in found.used)
    unfinished = {name for name in found.payloads if by_example[name] < project.annotators}
    done = {(name, submission.annotator) for name, submission in found.used} | found.skipped
    people = {}
    by_annotator: defaultdict[str, list[Submission]] = defaultdict(list)
    for _, submission in found.used:
        by_annotator[submission.annotator].append(submission)
    for name in sorted({*by_annotator, *invalid, *found.skips}):
        submissions = by_annotator[name]
        seconds = [entry.seconds for entry in submissions if entry.seconds]
        people[name] = {
            "annotated": len(submissions),
            "skipped": found.skips[name],
            "invalid": invalid[name] if found is fetched else None,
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


def _number(value: int | None) -> str:
    return "-" if value is None else str(value)


def _time(seconds: float | None) -> str:
    return "-" if seconds is None else f"{seconds:.0f} s"
