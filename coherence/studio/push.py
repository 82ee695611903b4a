"""Send a file's examples to a project, and retry after a server or network failure."""

import time
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from coherence.data.formats.base import Fields
from coherence.data.formats.label_studio.payload import Payload, Purpose
from coherence.errors import CoherenceError, count, note, some, warn
from coherence.reporting.display import Result
from coherence.schemas.examples import Example
from coherence.schemas.settings import Settings
from coherence.scoring.run import Run
from coherence.studio import merge, projects
from coherence.studio.client import Client, NoAnswer, Project
from coherence.studio.pages import page_for
from coherence.studio.plan import Plan, ServerTask, by_example, plan, surplus
from coherence.studio.suggestions import suggest
from coherence.studio.tasks import NewTask, Presentation, new_task
from coherence.tasks import task_for

BATCH = 2500
BATCH_BYTES = 20_000_000
ATTEMPTS = 4
SETTLE = 15.0
"""Seconds to wait for an import that got no answer, before taking it for lost."""


@dataclass(frozen=True)
class PushOptions:
    project: int | None = None
    title: str = ""
    annotators: int | None = None
    purpose: Purpose = "annotation"
    three_way: bool = False
    show_label: bool = False
    suggest: Run | None = None
    reannotate: bool = False


@dataclass(repr=False)
class Pushed(Result):
    """The result of `push`."""

    project: int
    title: str
    url: str
    plan: Plan

    @property
    def counts(self) -> dict[str, int]:
        return {name: len(getattr(self.plan, name)) for name in ("created", "updated", "unchanged")}

    def to_dict(self) -> Fields:
        return {"project": self.project, "url": self.url, **self.counts, "text_changed": self.plan.changed}

    def blocks(self) -> Iterator[str]:
        counts = ", ".join(f"{number:,} {name}" for name, number in self.counts.items())
        yield f"Project {self.project}, {self.title}: {counts}"
        yield f"Annotate at {self.url}?labeling=1"


def push_examples(client: Client, examples: Sequence[Example], options: PushOptions) -> Pushed:
    page_for(task_for(examples))  # refuses a task that has none
    chosen = _choose(examples, options)
    if options.project is None:
        projects.check_title(options.title)
        project = projects.by_title(client, options.title)
    else:
        project = client.project(options.project)
    if project:
        projects.check_page(project, examples[0].task)
    on_server = _list(client, project)
    sample = next((versions[-1].payload for versions in on_server.values()), None)

    ways = 3 if options.three_way else _ways_of(sample, examples)
    page = page_for(task_for(examples, Settings.of(ways=ways)))
    if project and sample:
        _check_fits(project, sample, options.purpose, page.task.output.names)
    suggestions = suggest(options.suggest, chosen, page.task, options.show_label) if options.suggest else {}
    how = Presentation(page, options.purpose, options.show_label, suggestions)
    tasks = [new_task(example, how) for example in chosen]

    settings = projects.settings(
        page.config(), options.annotators or (2 if how.purpose == "annotation" else 1)
    )
    if project is None:
        project = projects.create(client, options.title, settings)
    elif not project.tasks and project.config.strip() != settings["label_config"].strip():
        client.update_project(project.id, settings)
    elif options.annotators not in (None, project.annotators):
        client.update_project(project.id, {"maximum_annotations": options.annotators})

    first = todo = plan(tasks, on_server, reannotate=options.reannotate)
    for attempt in range(1, ATTEMPTS + 1):
        try:
            _apply(client, project, todo, on_server)
            break
        except NoAnswer as error:
            if attempt == ATTEMPTS:
                raise CoherenceError(
                    f"{error}. Run the same command again: it adds what is missing"
                ) from None
            warn(f"{error}; checking what arrived")
            project = client.project(project.id)
            on_server = _list(client, project)
            todo = plan(tasks, on_server, reannotate=options.reannotate)
    for warning in _warnings(first, options):
        warn(warning)
    return Pushed(project.id, project.title, client.link(project.id), first)


def _choose(examples: Sequence[Example], options: PushOptions) -> Sequence[Example]:
    if options.purpose == "adjudication":
        chosen, lack = merge.disputed(examples), "no annotators disagree, so there is nothing to adjudicate"
    elif options.purpose == "review":
        chosen = [example for example in examples if example.annotated or example.annotations]
        lack = "no example is annotated, so there is nothing to review"
    else:
        chosen, lack = list(examples), "there are no examples"
    if not chosen:
        raise CoherenceError(lack)
    if options.show_label and all(example.label is None for example in chosen):
        raise CoherenceError("no example has a label for --show-label to show")
    return chosen


def _list(client: Client, project: Project | None) -> dict[str, list[ServerTask]]:
    return by_example(client.tasks(project.id)) if project and project.tasks else {}


def _ways_of(sample: Payload | None, examples: Sequence[Example]) -> int | None:
    """Data that could be either, such as data with no labels yet, follows the project."""
    if sample is None or task_for(examples).ways is None:
        return None
    return None if any(example.label_sets() for example in examples) else len(sample.labels)


def _check_fits(project: Project, sample: Payload, purpose: Purpose, classes: Sequence[str]) -> None:
    if sample.purpose != purpose:
        raise CoherenceError(
            f"project {project.id} is for {sample.purpose}; push for {purpose} to another with --title"
        )
    if classes and set(classes) != set(sample.labels):
        raise CoherenceError(
            f"project {project.id} offers the labels {', '.join(sample.labels)}, and this data has "
            f"{', '.join(classes)}; push it to another with --title"
        )


def _apply(client: Client, project: Project, todo: Plan, before: dict[str, list[ServerTask]]) -> None:
    expected = project.tasks
    for batch in _batches(todo.create):
        expected += len(batch)
        try:
            client.import_tasks(project.id, batch)
        except NoAnswer:
            _wait_for(client, project.id, expected)
            raise
        if len(batch) < len(todo.create):
            note(f"Sent {expected - project.tasks:,} of {count(len(todo.create), 'task')}")
    for task in todo.close:
        client.update_task(task, is_labeled=True)
    for task, data in todo.update.items():
        client.update_task(task, data=data)
    # An unexpected count means that an import which timed out, in this push or another, arrived late.
    project = _wait_for(client, project.id, expected)
    replaced = any(task.payload.id in before for task in todo.create)
    now = _list(client, project) if replaced or project.tasks != expected else before
    client.delete_untouched(project.id, surplus(now))
    projects.tidy_table(client, project.id)


def _wait_for(client: Client, id: int, tasks: int) -> Project:
    deadline = time.monotonic() + SETTLE
    while (project := client.project(id)).tasks < tasks and time.monotonic() < deadline:
        time.sleep(SETTLE / 30)
    return project


def _batches(tasks: Sequence[NewTask]) -> Iterator[list[Fields]]:
    batch: list[Fields] = []
    size = 0
    for task in tasks:
        batch.append(task.for_import())
        size += len(str(batch[-1]))
        if len(batch) == BATCH or size > BATCH_BYTES:
            yield batch
            batch, size = [], 0
    if batch:
        yield batch


def _warnings(done: Plan, options: PushOptions) -> Iterator[str]:
    if done.changed:
        then = (
            "The new text is a new task, and the old annotations do not apply to it"
            if options.reannotate
            else "The project keeps the old text; pass --reannotate to have the new text annotated afresh"
        )
        yield f"the text changed after it was annotated: {some([repr(n) for n in done.changed], 20)}. {then}"
    if done.frozen:
        yield f"{count(len(done.frozen), 'task')} that people have worked on kept the page that they saw"
