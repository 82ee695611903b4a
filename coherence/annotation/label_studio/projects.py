"""Find or create the project that a push is meant for, and carry out a plan on it without doubling a task."""

import json
import re
from bisect import bisect_right
from collections.abc import Callable, Collection, Sequence
from itertools import accumulate
from pathlib import Path
from typing import Any

from markdown_it import MarkdownIt

from coherence.annotation.judgements import text_digest
from coherence.annotation.label_studio.client import Client, NoAnswer, Project, TooLarge, retrying
from coherence.annotation.label_studio.pages import Page, layout, task_of
from coherence.annotation.label_studio.plan import (
    Listing,
    Plan,
    ServerTask,
    by_example,
    current,
    derived_in,
    earlier_texts,
    surplus,
)
from coherence.annotation.label_studio.server import wait_until
from coherence.data.catalog import bundled
from coherence.data.dataset import Dataset
from coherence.data.formats.base import Fields
from coherence.data.formats.label_studio.codec import KEY, Purpose, digest
from coherence.data.formats.label_studio.export import origin
from coherence.data.formats.label_studio.layout import has_controls
from coherence.errors import CoherenceError, count, note, warn
from coherence.options.annotation import PushOptions
from coherence.schemas.examples import as_record
from coherence.tasks import parse_example

SHORTEST_TITLE, LONGEST_TITLE = 3, 50
BATCH = 2500
BATCH_BYTES = 20_000_000
SETTLE = 15.0
"""Seconds to wait for an import that got no answer, before taking it for lost."""

_STAMP = re.compile(r"<!-- Config \w+, pushed with: (.*?)\. -->")
_PAGE_KEYS = ("question", "notice", "label", "evidence", "evidence_2", "evidence_3", "parcel")
_RARELY_USED = (
    *("inner_id", "annotations_results", "annotations_ids", "predictions_score", "predictions_results"),
    *("predictions_model_versions", "total_predictions", "file_upload", "storage_filename", "created_at"),
    *("updated_at", "updated_by", "avg_lead_time", "draft_exists"),
)


def find(client: Client, dataset: Dataset, options: PushOptions) -> tuple[Project | None, Listing, str]:
    """The project if it exists, what it holds, and its title."""
    if options.project is not None:
        project: Project | None = client.project(options.project)
    elif options.title is None:
        return _of_study(client, dataset, options)
    elif not SHORTEST_TITLE <= len(options.title) <= LONGEST_TITLE:
        raise CoherenceError(
            f"Label Studio takes titles of {SHORTEST_TITLE} to {LONGEST_TITLE} characters, and "
            f"{options.title!r:.80} has {len(options.title)}; give another with `title=`"
        )
    else:
        project = _by_title(client, options.title)
    if project and not _can_take(project, dataset):
        kind = task_of(project.config)
        holds = f"holds {kind} examples" if kind else "was not made by coherence, which only reads it"
        raise CoherenceError(
            f"project {project.id} {holds}; push this {dataset.task.kind} data to another with `title=`"
        )
    return project, listing_of(client, project), options.title or ""


def _can_take(project: Project, dataset: Dataset) -> bool:
    """A project with its users' own page is never written to, even before it has tasks."""
    if kind := task_of(project.config):
        return kind == dataset.task.kind or not project.tasks
    return not (project.tasks or has_controls(project.config))


def default_title(data: str, purpose: Purpose) -> str:
    """The data's name, cut or padded to a length that Label Studio takes."""
    suffix = "" if purpose == "annotation" else f" {purpose}"
    title = Path(data).stem.strip()[: LONGEST_TITLE - len(suffix)].strip() + suffix
    return title if len(title) >= SHORTEST_TITLE else f"{title} examples".strip()


def _of_study(client: Client, dataset: Dataset, options: PushOptions) -> tuple[Project | None, Listing, str]:
    """Among `NAME`, `NAME (2)` and so on, the project of these examples; or else the first unused title."""
    purpose, listed = options.purpose or "annotation", client.projects()
    title = default_title(dataset.name, purpose)
    titles = [title] + [f"{title[: LONGEST_TITLE - 6]} ({n})" for n in range(2, len(listed) + 2)]
    namesakes = [
        (project, listing_of(client, project))
        for project in listed
        if project.title in titles and _can_take(project, dataset)
    ]
    namesakes = [pair for pair in namesakes if purpose_of(pair[1]) in (None, purpose)]
    for project, on_server in namesakes:
        if not project.tasks or _shares_a_text(dataset, on_server, purpose):
            return project, on_server, project.title
    # Ids alone do not tell a study: another file of that name may have the same.
    is_an_edit = options.keep_annotations or options.reannotate
    alike = [pair for pair in namesakes if any(example.id in pair[1] for example in dataset)]
    if purpose == "annotation" and alike and (is_an_edit or not has_row_numbers(dataset)):
        project, on_server = alike[-1]
        if is_an_edit and len(alike) == 1:
            return project, on_server, project.title
        raise CoherenceError(
            f"project {project.id} has this data's name and ids, but none of its texts. To update it, pass "
            f"`project={project.id}`; for another study, give a `title=`"
        )
    used = {project.title: project.id for project in listed}
    if title in used:
        warn(
            f"project {used[title]} is called {title!r} too, but holds another study, so this gets a new "
            f"project. To add to that one, pass `project={used[title]}`"
        )
    return None, {}, next(title for title in titles if title not in used)


def has_row_numbers(dataset: Dataset) -> bool:
    """Whether the data has no ids of its own."""
    return bool(dataset.reading and dataset.reading.numbered_rows)


def _shares_a_text(dataset: Dataset, on_server: Listing, purpose: Purpose) -> bool:
    """To review or adjudicate, that text must have the same annotations too."""
    texts = earlier_texts(on_server)
    for example in dataset:
        if (name := texts.get(text_digest(dataset.task, example))) is None:
            continue
        if purpose == "annotation":
            return True
        there = _sources(on_server[name][-1].payload.example)
        if not there or there & _sources(as_record(example)):
            return True
    return False


def _sources(record: Fields) -> set[tuple[str, str]]:
    annotations = record.get("annotations") or ()
    return {(entry["annotator"], str(origin(entry).get("task"))) for entry in annotations}


def _by_title(client: Client, title: str) -> Project | None:
    same = [project for project in client.projects() if project.title == title]
    if len(same) > 1:
        ids = ", ".join(str(project.id) for project in same)
        raise CoherenceError(f"the projects {ids} are all called {title!r}; choose one with `project=`")
    return same[0] if same else None


def listing_of(client: Client, project: Project | None) -> Listing:
    return by_example(client.tasks(project.id)) if project and project.tasks else {}


def purpose_of(on_server: Listing) -> Purpose | None:
    return next((versions[-1].payload.purpose for versions in on_server.values()), None)


def remembered(project: Project | None, on_server: Listing) -> Collection[str]:
    """The switches that it was pushed with. Releases 0.1 and 0.2 did not store them, but their tasks tell."""
    if project and (stamp := _STAMP.search(project.config)):
        return stamp[1].split()
    shows_label = any("label" in current(versions).payload.saw for versions in on_server.values())
    return ["only_needed"] * bool(derived_in(on_server)) + ["show_label"] * shows_label


def with_todays_checkboxes(client: Client, project: Project, on_server: Listing, page: Page[Any]) -> Listing:
    """Tasks of releases 0.1 and 0.2 lack some of what today's guards test. Their answers are not affected."""
    if _STAMP.search(project.config):
        return on_server

    def renewed(task: ServerTask) -> ServerTask:
        boxes = page.checkboxes(parse_example(task.payload.example), task.page["coherence_label"])
        old, new = ([box["value"] for box in data["coherence_evidence"]] for data in (task.page, boxes))
        if old == new:
            return task
        client.update_task(task.id, data=task.page | boxes | {KEY: task.payload.pack()})
        return task._replace(page=task.page | boxes)

    return {name: list(map(renewed, versions)) for name, versions in on_server.items()}


def set_up(
    client: Client, project: Project | None, title: str, config: str, switches: Sequence[str], annotators: int
) -> Project:
    """The project, created if need be, with today's page and instructions."""
    guide = MarkdownIt("js-default").render(bundled("guide.md").read_text(encoding="utf-8"))
    style = layout("guide.css").read_text(encoding="utf-8")
    stamp = f"<!-- Config {digest(config)}, pushed with: {' '.join(switches)}. -->"
    settings = {
        "label_config": config.replace("\n", f"\n  {stamp}\n", 1),
        "expert_instruction": f'<style>{style}</style><div class="coherence-guide">{guide}</div>',
        "show_collab_predictions": True,
        "enable_empty_annotation": False,
    }
    overlap = {"maximum_annotations": annotators}
    if project is None:

        def create() -> Project:
            try:
                return client.create_project({"title": title} | settings | overlap)
            except NoAnswer:
                if made := _by_title(client, title):
                    return made
                raise

        return retrying()(create)
    if stamp not in project.config:
        client.update_project(project.id, settings)
    if annotators != project.annotators:
        client.update_project(project.id, overlap)
    return project


def upload(
    client: Client, project: Project, on_server: Listing, todo: Plan, plan_again: Callable[[Listing], Plan]
) -> None:
    """After a failure, the next plan is made from what has arrived."""
    try:
        for attempt in retrying():
            with attempt:
                if attempt.retry_state.attempt_number > 1:
                    note("Label Studio did not answer; checking what arrived")
                    project = client.project(project.id)
                    on_server = listing_of(client, project)
                    todo = plan_again(on_server)
                _apply(client, project, todo, on_server)
    except NoAnswer as error:
        raise CoherenceError(f"{error}. Run the same command again: it adds what is missing") from None


def _apply(client: Client, project: Project, todo: Plan, before: Listing) -> None:
    _import(client, project, [task.for_import() for task in todo.create])
    for task in todo.close:
        client.update_task(task, is_labeled=True)
    for task, data in todo.update.items():
        client.update_task(task, data=data)
    # An unexpected count means that an import which timed out, in this push or another, arrived late.
    expected = project.tasks + len(todo.create)
    project = _wait_for(client, project.id, expected)
    replaced = any(task.payload.id in before for task in todo.create)
    now = listing_of(client, project) if replaced or project.tasks != expected else before
    if project.tasks < expected and (missing := sum(task.payload.id not in now for task in todo.create)):
        raise NoAnswer(f"Label Studio accepted {count(missing, 'task')} that the project does not show")
    client.delete_untouched(project.id, [*surplus(now), *todo.delete])
    _tidy_table(client, project.id)


def _import(client: Client, project: Project, tasks: list[Fields]) -> None:
    """In batches, which shrink until a proxy with a limit of its own lets them through."""
    ends = list(accumulate((len(json.dumps(task)) for task in tasks), initial=0))
    sent, most_bytes = 0, BATCH_BYTES
    while sent < len(tasks):
        end = min(max(bisect_right(ends, ends[sent] + most_bytes) - 1, sent + 1), sent + BATCH)
        try:
            client.import_tasks(project.id, tasks[sent:end])
        except TooLarge as error:
            if end == sent + 1:
                name = tasks[sent]["data"]["coherence_id"]
                raise CoherenceError(f"cannot send example {name!r}: {error}") from None
            most_bytes = (ends[end] - ends[sent]) // 2
        except NoAnswer:
            _wait_for(client, project.id, project.tasks + end)
            raise
        else:
            if end - sent < len(tasks):
                note(f"Sent {end:,} of {count(len(tasks), 'task')}")
            sent = end


def _wait_for(client: Client, id: int, tasks: int) -> Project:
    wait_until(lambda: client.project(id).tasks >= tasks, SETTLE, SETTLE / 30)
    return client.project(id)


def _tidy_table(client: Client, project: int) -> None:
    """Hide the columns of the task table that only the page needs."""
    hidden = [f"tasks:data.coherence_{key}" for key in _PAGE_KEYS] + [f"tasks:{key}" for key in _RARELY_USED]
    narrow = [*hidden, "tasks:id", "tasks:completed_at", "tasks:cancelled_annotations", "tasks:annotators"]
    columns = {"explore": hidden, "labeling": narrow}
    client.ensure_view(
        project, {"title": "Examples", "type": "list", "target": "tasks", "hiddenColumns": columns}
    )
