"""Put a file's examples in a project: choose the project, the page and the tasks."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

from coherence.annotation import merge
from coherence.annotation.label_studio import projects
from coherence.annotation.label_studio.client import Client, Project
from coherence.annotation.label_studio.edits import corrections, with_project_ids
from coherence.annotation.label_studio.listing import Listing, ServerTask, earlier_texts, examples_in
from coherence.annotation.label_studio.pages import Page, page_for
from coherence.annotation.label_studio.plan import Plan, plan
from coherence.annotation.label_studio.suggestions import suggest
from coherence.annotation.label_studio.tasks import Presentation, new_task, with_derived_evidence
from coherence.annotation.label_studio.upload import listing_of, upload
from coherence.data.formats.base import Fields
from coherence.data.formats.label_studio.payload import Correction, Payload, Purpose
from coherence.errors import CoherenceError, count, note, some, warn
from coherence.options.settings import Settings
from coherence.reporting.display import Result
from coherence.schemas.examples import Example
from coherence.schemas.labels import label_key
from coherence.scoring.run import Run
from coherence.tasks import parse_example, task_for
from coherence.tasks.base import Task


@dataclass(frozen=True)
class PushOptions:
    project: int | None = None
    title: str = ""
    is_default_title: bool = False
    annotators: int | None = None
    purpose: Purpose = "annotation"
    three_way: bool = False
    show_label: bool = False
    suggest: Run | None = None
    reannotate: bool = False
    keep_annotations: bool = False
    only_needed: bool = False
    labels: Sequence[str] = ()
    match: str | None = None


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
        return {
            "project": self.project,
            "url": self.url,
            **self.counts,
            "text_changed": self.plan.changed,
            "corrected": self.plan.corrected,
            "derived": len(self.plan.derived),
        }

    def blocks(self) -> Iterator[str]:
        counts = ", ".join(f"{number:,} {name}" for name, number in self.counts.items())
        yield f"Project {self.project}, {self.title}: {counts}"
        if self.plan.corrected:
            yield f"New text, with the annotations kept: {some([repr(name) for name in self.plan.corrected])}"
        if self.plan.derived:
            yield f"Not sent, since the label leaves one possible evidence: {len(self.plan.derived):,}"
        yield f"Annotate at {self.url}?labeling=1"


def push_examples(client: Client, examples: Sequence[Example], options: PushOptions) -> Pushed:
    page_for(task_for(examples))  # refuses a task that has none
    chosen = _choose(examples, options)
    project, on_server, title = _find_project(client, examples, options)
    page = _page(examples, project, on_server, options)
    suggestions = suggest(options.suggest, chosen, page.task, options.show_label) if options.suggest else {}
    if options.purpose == "annotation" and on_server:
        renamed = with_project_ids(page.task, chosen, examples_in(on_server), earlier_texts(on_server))
        ids = {old.id: new.id for old, new in zip(chosen, renamed, strict=True)}
        chosen, suggestions = renamed, {ids[name]: answer for name, answer in suggestions.items()}
        if moved := sum(old != new for old, new in ids.items()):
            note(f"The ids are row numbers, so rows were matched by text; {moved:,} have another id there")
    how = Presentation(page, options.purpose, options.show_label, suggestions)
    tasks = [new_task(example, how) for example in chosen]
    derived = _derived(chosen, on_server) if options.only_needed else {}

    annotators = options.annotators or (2 if how.purpose == "annotation" else 1)
    if project is None:
        project = projects.create(client, title, projects.settings(page.config(), annotators))
    else:
        projects.update(client, project, page, annotators, options.annotators)
    correct = partial(_correction, client, page.task) if options.keep_annotations else None
    make_plan = partial(plan, tasks, reannotate=options.reannotate, correct=correct, derived=derived)
    done = upload(client, project, on_server, make_plan)
    for warning in _warnings(done, options):
        warn(warning)
    return Pushed(project.id, project.title, client.link(project.id), done)


def _find_project(
    client: Client, examples: Sequence[Example], options: PushOptions
) -> tuple[Project | None, Listing, str]:
    """The project if it exists, what it holds, and its title."""
    if options.project is not None:
        project: Project | None = client.project(options.project)
    elif options.is_default_title:
        return projects.of_study(client, options.title, examples, options.purpose)
    else:
        projects.check_title(options.title)
        project = projects.by_title(client, options.title)
    if project:
        projects.check_page(project, examples[0].task)
    return project, listing_of(client, project), options.title


def _choose(examples: Sequence[Example], options: PushOptions) -> Sequence[Example]:
    if options.purpose == "adjudication":
        chosen, lack = (
            merge.disputed(examples, options.match),
            "no annotators disagree, so there is nothing to adjudicate",
        )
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


def _page(
    examples: Sequence[Example], project: Project | None, on_server: Listing, options: PushOptions
) -> Page[Any]:
    """Data that leaves its labels open, such as data with none yet, follows the project."""
    task = task_for(examples)
    newest = max((versions[-1] for versions in on_server.values()), key=lambda task: task.id, default=None)
    offered = [str(label) for label in newest.payload.labels.values()] if newest else []
    if project and newest and newest.payload.purpose != options.purpose:
        raise CoherenceError(
            f"project {project.id} is for {newest.payload.purpose}; push for {options.purpose} to another "
            "with --title"
        )
    if options.labels and not task.has_open_classes:
        raise CoherenceError(f"--labels names the classes of classification data, and this is {task.kind}")
    follows = task.ways and offered and not any(example.label_sets() for example in examples)
    ways = 3 if options.three_way else len(offered) if follows else None
    given = [a.label for example in examples for a in example.annotations or () if a.label is not None]
    classes = {label_key(name): name for name in (*given, *offered, *options.labels)}.values()
    task = task_for(
        examples, Settings.of(ways=ways, labels=[*classes] or None if task.has_open_classes else None)
    )
    if task.has_open_classes and len(task.output.names) < 2:
        raise CoherenceError("the data has fewer than two classes; name them with --labels NAME,NAME,...")
    if project and task.ways and offered and task.ways != len(offered):
        _check_replaceable(project, on_server, examples, offered, task.output.names)
    return page_for(task)


def _check_replaceable(
    project: Project, on_server: Listing, examples: Sequence[Example], old: Sequence[str], new: Sequence[str]
) -> None:
    """A project may change its set of labels only if every one of its tasks can be replaced."""
    if any(task.touched for versions in on_server.values() for task in versions):
        reason = "People have worked on it"
    elif lacking := {example.id for example in examples_in(on_server)} - {example.id for example in examples}:
        reason = f"It also holds examples that this file lacks ({some(sorted(map(repr, lacking)))})"
    else:
        return
    raise CoherenceError(
        f"project {project.id} offers the labels {', '.join(old)}, and this data has {', '.join(new)}. "
        f"{reason}, so push to another with --title"
    )


def _derived(examples: Sequence[Example], on_server: Listing) -> dict[str, Fields]:
    if not on_server and all(example.label is None for example in examples):
        raise CoherenceError("--only-needed goes by the gold labels, and no example has one")
    derived = {example.id: record for example in examples if (record := with_derived_evidence(example))}
    touched = {name for name, versions in on_server.items() if any(task.touched for task in versions)}
    if not touched and {*on_server, *(example.id for example in examples)} <= derived.keys():
        raise CoherenceError(
            "no example needs an annotator: each has the default label, whose evidence is [], or one unit, "
            "whose evidence is [[0]]"
        )
    return derived


def _correction(client: Client, task: Task[Any], old: ServerTask, new: Payload) -> Correction | None:
    changes = corrections(task, parse_example(old.payload.example), parse_example(new.example))
    return Correction(old.payload.text, changes, client.annotation_ids(old.id)) if changes else None


def _warnings(done: Plan, options: PushOptions) -> Iterator[str]:
    if done.changed:
        if options.reannotate:
            then = "The new text is a new task, and the old annotations do not apply to it"
        elif options.keep_annotations:
            then = "Its units no longer correspond, so the project keeps the old text; pass --reannotate"
        else:
            then = (
                "The project keeps the old text; pass --keep-annotations if you only fixed typos, or "
                "--reannotate to have the new text annotated afresh"
            )
        yield f"the text changed after it was annotated: {some([repr(n) for n in done.changed], 20)}. {then}"
    if done.frozen:
        yield f"{count(len(done.frozen), 'task')} that people have worked on kept the page that they saw"
