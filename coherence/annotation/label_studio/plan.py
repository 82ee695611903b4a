"""What a project holds, and what must change for it to hold a file's examples, each once. Pure."""

import json
from bisect import bisect_left
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import takewhile
from typing import NamedTuple, TypeAlias

from coherence.annotation.label_studio.tasks import NewTask
from coherence.data.formats.base import Fields
from coherence.data.formats.label_studio.codec import KEY, Correction, Derived, Payload
from coherence.data.formats.label_studio.export import was_made_on
from coherence.schemas.examples import Example
from coherence.tasks import parse_example


class ServerTask(NamedTuple):
    """A task on the server that `push` created."""

    id: int
    page: Fields
    payload: Payload
    touched: bool
    """Whether anyone has annotated or skipped it, or begun to."""


Listing: TypeAlias = dict[str, list[ServerTask]]
"""By example, its tasks, oldest first."""


def by_example(tasks: Iterable[Fields]) -> Listing:
    found: Listing = {}
    for task in sorted(tasks, key=lambda task: task["id"]):
        if payload := Payload.unpack(task["data"]):
            page = {key: value for key, value in task["data"].items() if key != KEY}
            found.setdefault(payload.id, []).append(ServerTask(task["id"], page, payload, task["touched"]))
    return found


def current(tasks: Sequence[ServerTask]) -> ServerTask:
    """The task that stands for an example. Of duplicates, one that has been worked on is preferred."""
    copies = list(takewhile(lambda task: task.payload.text == tasks[-1].payload.text, reversed(tasks)))
    return next((task for task in copies if task.touched), copies[0])


def surplus(on_server: Listing) -> list[int]:
    """Replaced tasks and second copies. Only those that nobody has worked on."""
    return [
        task.id
        for versions in on_server.values()
        for task in versions
        if not task.touched and task is not current(versions)
    ]


def derived_in(on_server: Listing) -> dict[str, Derived]:
    carried = (derived for versions in on_server.values() for derived in current(versions).payload.derived)
    return {derived.id: derived for derived in carried if derived.id not in on_server}


def examples_in(on_server: Listing) -> list[Example]:
    """The project's examples, in order."""
    payloads = [current(versions).payload for versions in on_server.values()]
    entries: list[Payload | Derived] = [*payloads, *derived_in(on_server).values()]
    return [parse_example(entry.example) for entry in sorted(entries, key=lambda entry: entry.position)]


def earlier_texts(on_server: Listing) -> dict[str, str]:
    """By the digest of any text that an example has had, its id."""
    payloads = [task.payload for versions in on_server.values() for task in versions]
    entries: list[Payload | Derived] = [*derived_in(on_server).values(), *payloads]
    return {text: entry.id for entry in entries for text in (*entry.earlier_texts, entry.text)}


@dataclass
class Plan:
    create: list[NewTask] = field(default_factory=list)
    update: dict[int, Fields] = field(default_factory=dict)
    """By task, its new data."""
    close: list[int] = field(default_factory=list)
    """Annotated tasks that a new text replaces."""
    delete: list[int] = field(default_factory=list)
    """Untouched tasks of examples that need no annotator after all."""
    created: list[str] = field(default_factory=list)
    updated: list[str] = field(default_factory=list)
    unchanged: list[str] = field(default_factory=list)
    changed: list[str] = field(default_factory=list)
    """The examples whose text changed after they were annotated."""
    frozen: list[str] = field(default_factory=list)
    """The annotated examples whose page would have been another."""
    corrected: list[str] = field(default_factory=list)
    """The examples whose text changed, and which keep their annotations."""
    derived: list[str] = field(default_factory=list)


Corrector = Callable[[ServerTask, Payload], Correction | None]
"""Gives the record of a typo fix, or None if the task's annotations cannot be kept for the new text."""


def plan(
    tasks: Sequence[NewTask],
    on_server: Listing,
    *,
    reannotate: bool,
    correct: Corrector | None = None,
    derived: Mapping[str, Fields] | None = None,
    project_created: str | None = None,
) -> Plan:
    """Only a typo fix edits a page. Otherwise it is replaced, since someone may have the old one open."""
    now = {name: current(versions) for name, versions in on_server.items()}
    carried = derived_in(on_server)
    known = {name: task.payload.position for name, task in now.items()}
    known |= {name: entry.position for name, entry in carried.items()}
    places = positions([task.payload.id for task in tasks], known)
    todo = Plan()
    edited: dict[int, NewTask] = {}
    for (page, payload), position in zip(tasks, places, strict=True):
        name, versions = payload.id, on_server.get(payload.id, [])
        was_derived = carried.pop(name, None)
        last = versions[-1].payload if versions else was_derived
        earlier = last.earlier_texts + [last.text] * (last.text != payload.text) if last else []
        if derived and name in derived and not any(task.touched for task in versions):
            carried[name] = Derived(derived[name], position, payload.text, earlier)
            todo.delete += [task.id for task in versions]
            todo.derived.append(name)
            continue
        payload = payload.model_copy(update={"position": position, "earlier_texts": earlier})
        if versions:
            payload.example = _without_pulled_annotations(payload.example, versions, project_created)
            _revise(NewTask(page, payload), versions, todo, edited, reannotate, correct)
        else:
            todo.create.append(NewTask(page, payload))
            todo.created.append(name)

    replaced = {task.payload.id for task in todo.create} | {*todo.derived}
    kept = {task.id: NewTask(task.page, task.payload) for name, task in now.items() if name not in replaced}
    kept = {id: edited.get(id, task) for id, task in kept.items()}
    by_carrier = _distribute(carried.values(), [task.payload for task in (*todo.create, *kept.values())])
    for task in todo.create:
        task.payload.derived = by_carrier.get(task.payload.id, [])
    for id, (page, payload) in kept.items():
        if _content(payload.derived) != _content(entries := by_carrier.get(payload.id, [])):
            edited[id] = NewTask(page, payload.model_copy(update={"derived": entries}))
    todo.update = {id: page | {KEY: payload.pack()} for id, (page, payload) in edited.items()}
    return todo


def _revise(
    new: NewTask,
    versions: list[ServerTask],
    todo: Plan,
    edited: dict[int, NewTask],
    reannotate: bool,
    correct: Corrector | None,
) -> None:
    """Plan for an example that already has a task."""
    (page, payload), old, name = new, current(versions), new.payload.id
    is_retyped = payload.text != old.payload.text
    shown = ("text", "labels", "purpose", "round", "saw", "prefill")
    same_page = page == old.page and all(getattr(payload, key) == getattr(old.payload, key) for key in shown)
    if not old.touched and not same_page:
        todo.create.append(new)
        todo.updated.append(name)
    elif not is_retyped:
        if _as_shown(page) != _as_shown(old.page):
            todo.frozen.append(name)
        if _content(payload.example) == _content(old.payload.example):
            todo.unchanged.append(name)
        else:
            edited[old.id] = NewTask(old.page, old.payload.model_copy(update={"example": payload.example}))
            todo.updated.append(name)
    elif correct and (fixes := _fixes(new, versions, correct)):
        edited |= fixes
        todo.corrected.append(name)
        todo.updated.append(name)
    else:
        todo.changed.append(name)
        if reannotate:
            todo.create.append(new)
            todo.close.append(old.id)
            todo.created.append(name)


def _fixes(new: NewTask, versions: list[ServerTask], correct: Corrector) -> dict[int, NewTask]:
    """Every task with the old text gets the new one, and keeps the labels and hints that people saw."""
    fixes = {}
    for task in versions:
        if task.payload.text == versions[-1].payload.text:
            if (correction := correct(task, new.payload)) is None:
                return {}
            update = {key: getattr(new.payload, key) for key in ("example", "text", "earlier_texts")}
            update["corrections"] = [*task.payload.corrections, correction]
            shown = {key: task.page[key] for key in ("coherence_notice", "coherence_label")}
            fixes[task.id] = NewTask(new.page | shown, task.payload.model_copy(update=update))
    return fixes


def _as_shown(page: Fields) -> list[object]:
    """What can differ between two pages of one text."""
    return [page["coherence_notice"], page["coherence_label"]]


def _distribute(derived: Iterable[Derived], carriers: Sequence[Payload]) -> dict[str, list[Derived]]:
    """By example, the derived ones that its task carries: those just before it, or any after the last."""
    carriers = sorted(carriers, key=lambda payload: payload.position)
    places = [payload.position for payload in carriers]
    by_carrier: dict[str, list[Derived]] = {}
    for entry in sorted(derived, key=lambda entry: entry.position):
        carrier = carriers[min(bisect_left(places, entry.position), len(carriers) - 1)]
        by_carrier.setdefault(carrier.id, []).append(entry)
    return by_carrier


def positions(ids: Sequence[str], known: dict[str, float]) -> list[float]:
    """A new example goes just before the next known one of its file, or else last. Known ones stay put."""
    taken = sorted(known.values())
    places: list[float] = []
    waiting = 0
    for name in ids:
        if name not in known:
            waiting += 1
            continue
        high = known[name]
        low = taken[index - 1] if (index := bisect_left(taken, high)) else high - 1
        places += [low + (high - low) * step / (waiting + 1) for step in range(1, waiting + 1)] + [high]
        waiting = 0
    return places + [max(taken, default=0) + step for step in range(1, waiting + 1)]


def _content(record: object) -> str:
    return json.dumps(record, sort_keys=True)  # as text, because NaN is not equal to itself


def _without_pulled_annotations(record: Fields, tasks: list[ServerTask], created: str | None) -> Fields:
    """A pulled file may be pushed back. The tasks already have the annotations that came from them."""
    if not record.get("annotations"):
        return record
    others = []
    for annotation in record["annotations"]:
        if not was_made_on(annotation, {task.id for task in tasks}, created):
            others.append(annotation)
        elif "earlier" in annotation:
            others.append(annotation["earlier"])
    rest = {key: value for key, value in record.items() if key != "annotations"}
    return rest | ({"annotations": others} if others else {})
