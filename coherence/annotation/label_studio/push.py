"""Put a file's examples in a project: choose the project, the page and the tasks."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from functools import partial
from typing import Any

from coherence.annotation.judgements import text_digest
from coherence.annotation.label_studio import projects
from coherence.annotation.label_studio.client import Client, Project
from coherence.annotation.label_studio.pages import Page, page_for
from coherence.annotation.label_studio.plan import (
    Listing,
    Plan,
    ServerTask,
    current,
    earlier_texts,
    examples_in,
    plan,
)
from coherence.annotation.label_studio.rows import typo_fixes, with_project_ids
from coherence.annotation.label_studio.tasks import Presentation, new_task, suggest, with_derived_evidence
from coherence.annotation.merge import disputed
from coherence.annotation.open_examples import Opening, marked
from coherence.data.dataset import Dataset, read
from coherence.data.formats.base import Fields
from coherence.data.formats.label_studio.codec import Correction, Payload, Purpose
from coherence.errors import CoherenceError, count, note, some, warn
from coherence.options.annotation import PushOptions
from coherence.options.settings import Settings
from coherence.reporting.display import Result
from coherence.schemas.examples import Example
from coherence.schemas.labels import label_key
from coherence.scoring.run import Run
from coherence.tasks import parse_example, task_for
from coherence.tasks.base import Task

_REMEMBERED = ("only_needed", "show_label")


@dataclass(repr=False)
class Pushed(Result):
    """The result of `push`."""

    project: int | None = None
    """None if no example is open, so that nothing was pushed."""
    title: str = ""
    url: str | None = None
    plan: Plan = field(default_factory=Plan)
    not_open: int = 0
    """How many of the data's examples stay out of a project of open ones."""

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
            "not_open": self.not_open,
        }

    def blocks(self) -> Iterator[str]:
        if self.project is None:
            yield "No example is open, so strict coherence is exact already. Nothing was pushed."
            return
        counts = ", ".join(f"{number:,} {name}" for name, number in self.counts.items())
        yield f"Project {self.project}, {self.title}: {counts}"
        if self.plan.corrected:
            yield f"New text, with the annotations kept: {some([repr(name) for name in self.plan.corrected])}"
        if self.plan.derived:
            yield f"Not sent, since the label leaves one possible evidence: {len(self.plan.derived):,}"
        if self.not_open:
            yield (
                f"Not sent, since the project is for open examples: {self.not_open:,}; "
                "`all_examples=True` adds them"
            )
        yield f"Annotate at {self.url}?labeling=1"


def push_examples(
    client: Client, dataset: Dataset, options: PushOptions, run: Run | None, opening: Opening | None
) -> Pushed:
    """`run` is a model's, to suggest answers from. With an `opening`, only its examples are added."""
    page_for(dataset.task)  # refuses a task that has none
    project, on_server, title = projects.find(client, dataset, options)
    purpose = _purpose(project, on_server, "annotation" if run or opening else options.purpose)
    before = projects.remembered(project, on_server)
    given = options.model_dump(include={*_REMEMBERED}, exclude_none=True)
    if opening and not on_server:  # evidence for any other label than the data's narrows no bound
        given.setdefault("show_label", True)
    switches = [name for name in _REMEMBERED if given.get(name, name in before)]
    if (dataset.options.ways or (2 if "two_way" in before else None)) == 2:
        dataset, switches = read(dataset, Settings(ways=2)), [*switches, "two_way"]
    page = _page(dataset, project, on_server, options)

    chosen, not_open = _choose(dataset, purpose, options), 0
    suggested: dict[str, Fields] = {}
    if purpose == "annotation":
        by_row = _to_annotate(dataset, project, on_server, options, opening)
        chosen, not_open = list(by_row.values()), len(dataset) - len(by_row)
        if run:
            found = suggest(run, _may_be_suggested(dataset, by_row), page, "show_label" in switches)
            suggested = {by_row[row].id: answer for row, answer in found.items()}
    pushed = {name: current(versions).payload for name, versions in on_server.items()}
    for example in chosen:
        if (old := pushed.get(example.id)) is None or old.text != text_digest(page.task, example):
            page.check(example)
        elif not run and old.prefill and "suggestion" in old.saw:
            suggested[example.id] = old.prefill
    how = Presentation(page, purpose, "show_label" in switches, suggested)
    tasks = [new_task(example, how) for example in chosen]
    derived = _derived(chosen, on_server) if "only_needed" in switches else {}

    if project:
        on_server = projects.with_todays_checkboxes(client, project, on_server, page)
    old_pages = (task.page for versions in on_server.values() for task in versions)
    config = page.config([*old_pages, *(task.page for task in tasks)])
    usual = project.annotators if project and project.tasks else 2 if purpose == "annotation" else 1
    project = projects.set_up(client, project, title, config, switches, options.annotators or usual)
    make_plan = partial(
        plan,
        tasks,
        reannotate=options.reannotate,
        correct=partial(_correction, client, page.task) if options.keep_annotations else None,
        derived=derived,
        project_created=project.created,
    )
    todo = make_plan(on_server)
    projects.upload(client, project, on_server, todo, make_plan)
    for warning in _warnings(todo, options):
        warn(warning)
    return Pushed(project.id, project.title, client.link(project.id), todo, not_open)


def _purpose(project: Project | None, on_server: Listing, asked: Purpose | None) -> Purpose:
    """A project keeps the purpose of its first push."""
    if project and (purpose := projects.purpose_of(on_server)):
        if asked in (None, purpose):
            return purpose
        raise CoherenceError(
            f"project {project.id} is for {purpose}; push for {asked} to another with `title=`"
        )
    return asked or "annotation"


def _choose(dataset: Dataset, purpose: Purpose, options: PushOptions) -> Sequence[Example]:
    chosen = dataset.examples
    if purpose == "adjudication" and not (chosen := disputed(chosen, dataset.task)):
        raise CoherenceError("no annotators disagree, so there is nothing to adjudicate")
    if purpose == "review" and not (chosen := [e for e in chosen if e.annotated or e.annotations]):
        raise CoherenceError("no example is annotated, so there is nothing to review")
    if options.show_label and all(example.label is None for example in chosen):
        raise CoherenceError("no example has a label for `show_label=True` to show")
    return chosen


def _to_annotate(
    dataset: Dataset,
    project: Project | None,
    on_server: Listing,
    options: PushOptions,
    opening: Opening | None,
) -> dict[str, Example]:
    """By their ids in the data, the examples that belong in the project, with its ids and its marks.

    A project that has only open examples takes no others unless it is told to.
    """
    rows, known = dataset.examples, examples_in(on_server)
    marks = {example.id: example.chosen_among for example in known}
    renamed = rows
    if project:
        if opening and not all(marks.values()):
            raise CoherenceError(
                f"project {project.id} asks about other examples than open ones, so `open_for=` would spare "
                "nobody any work there; give the open ones a project of their own with `title=`. To leave "
                "out what is annotated already, first merge it and run `coherence rescore RUN --evidence "
                "MERGED --out RUN2`"
            )
        texts, numbered = earlier_texts(on_server), projects.has_row_numbers(dataset)
        renamed = with_project_ids(dataset.task, rows, known, texts, numbered=numbered, project=project.id)
    is_for_open = opening or (marks and all(marks.values()) and not options.all_examples)
    opened = dict.fromkeys(opening.ids, opening.among(known)) if opening else {}
    chosen = {
        row.id: marked(example, marks.get(example.id) or opened.get(row.id, 0))
        for row, example in zip(rows, renamed, strict=True)
        if not is_for_open or example.id in marks or row.id in opened
    }
    if moved := sum(row != example.id for row, example in chosen.items()):
        note(f"The ids are row numbers, so rows were matched by text; {moved:,} have another id there")
    return chosen


def _may_be_suggested(dataset: Dataset, by_row: dict[str, Example]) -> list[Example]:
    if rows := [row for row in dataset if row.id in by_row and not by_row[row.id].chosen_among]:
        return rows
    raise CoherenceError(
        "these examples are annotated for being open, and a suggestion would sway their evidence towards a "
        "model's answers; leave out `suggest=`"
    )


def _page(dataset: Dataset, project: Project | None, on_server: Listing, options: PushOptions) -> Page[Any]:
    """Data that leaves its labels open, such as data with none yet, follows the project."""
    task, examples = dataset.task, dataset.examples
    newest = max((versions[-1] for versions in on_server.values()), key=lambda task: task.id, default=None)
    offered = [str(label) for label in newest.payload.labels.values()] if newest else []
    if options.labels and not task.output.is_open:
        raise CoherenceError(f"`labels=` names the classes of classification data, and this is {task.kind}")
    follows = task.output.ways and offered and not any(example.label_sets() for example in examples)
    ways = dataset.options.ways or (len(offered) if follows else None)
    given = [a.label for example in examples for a in example.annotations or () if a.label is not None]
    classes = {label_key(name): name for name in (*given, *offered, *(options.labels or ()))}.values()
    labels = [*classes] or None if task.output.is_open else None
    if ways or labels:
        task = task_for(examples, Settings(ways=ways).updated(labels=labels))
    if task.output.is_open and len(task.output.names) < 2:
        raise CoherenceError("the data has fewer than two classes; name them with `labels=`")
    if project and task.output.ways and offered and task.output.ways != len(offered):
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
        f"{reason}, so push to another with `title=`"
    )


def _derived(examples: Sequence[Example], on_server: Listing) -> dict[str, Fields]:
    if not on_server and all(example.label is None for example in examples):
        raise CoherenceError("`only_needed=True` goes by the gold labels, and no example has one")
    derived = {example.id: record for example in examples if (record := with_derived_evidence(example))}
    touched = {name for name, versions in on_server.items() if any(task.touched for task in versions)}
    if not touched and {*on_server, *(example.id for example in examples)} <= derived.keys():
        raise CoherenceError(
            "no example needs an annotator: each has the default label, whose evidence is [], or one unit, "
            "whose evidence is [[0]]"
        )
    return derived


def _correction(client: Client, task: Task[Any], old: ServerTask, new: Payload) -> Correction | None:
    changes = typo_fixes(task, parse_example(old.payload.example), parse_example(new.example))
    return Correction(old.payload.text, changes, client.annotation_ids(old.id)) if changes else None


def _warnings(done: Plan, options: PushOptions) -> Iterator[str]:
    if done.changed:
        if options.reannotate:
            then = "The new text is a new task, and the old annotations do not apply to it"
        elif options.keep_annotations:
            then = "That is more than a typo, so the project keeps the old text; pass `reannotate=True`"
        else:
            then = (
                "The project keeps the old text; pass `keep_annotations=True` if you only fixed typos, or "
                "`reannotate=True` to have the new text annotated afresh"
            )
        yield f"the text changed after it was annotated: {some([repr(n) for n in done.changed], 20)}. {then}"
    if done.frozen:
        yield f"{count(len(done.frozen), 'task')} that people have worked on kept the page that they saw"
