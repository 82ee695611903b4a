"""What must change for a project to hold a file's examples, each once. Pure, no I/O."""

import json
from bisect import bisect_left
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from itertools import takewhile
from typing import NamedTuple

from coherence.data.formats.base import Fields
from coherence.data.formats.label_studio.export import origin
from coherence.data.formats.label_studio.payload import KEY, Payload
from coherence.studio.tasks import NewTask


class ServerTask(NamedTuple):
    """A task on the server that `push` created."""

    id: int
    page: Fields
    payload: Payload
    touched: bool
    """Whether anyone has annotated or skipped it, or begun to."""


@dataclass
class Plan:
    create: list[NewTask] = field(default_factory=list)
    update: dict[int, Fields] = field(default_factory=dict)
    """By task, its new data. The page stays as it is."""
    close: list[int] = field(default_factory=list)
    """Annotated tasks that a new text replaces."""
    created: list[str] = field(default_factory=list)
    updated: list[str] = field(default_factory=list)
    unchanged: list[str] = field(default_factory=list)
    changed: list[str] = field(default_factory=list)
    """The examples whose text changed after they were annotated."""
    frozen: list[str] = field(default_factory=list)
    """The annotated examples whose page would have been another."""


def by_example(tasks: Iterable[Fields]) -> dict[str, list[ServerTask]]:
    """By example, oldest first."""
    found: dict[str, list[ServerTask]] = {}
    for task in sorted(tasks, key=lambda task: task["id"]):
        if payload := Payload.unpack(task["data"]):
            page = {key: value for key, value in task["data"].items() if key != KEY}
            found.setdefault(payload.id, []).append(ServerTask(task["id"], page, payload, task["touched"]))
    return found


def current(tasks: Sequence[ServerTask]) -> ServerTask:
    """The task that stands for an example. Of duplicates, one that has been worked on is preferred."""
    copies = list(takewhile(lambda task: task.payload.text == tasks[-1].payload.text, reversed(tasks)))
    return next((task for task in copies if task.touched), copies[0])


def surplus(on_server: dict[str, list[ServerTask]]) -> list[int]:
    """Replaced tasks and second copies. Only those that nobody has worked on."""
    return [
        task.id
        for versions in on_server.values()
        for task in versions
        if not task.touched and task is not current(versions)
    ]


def plan(wanted: Sequence[NewTask], on_server: dict[str, list[ServerTask]], *, reannotate: bool) -> Plan:
    """A page is never edited, only replaced: someone may have it open, and would answer for the old one."""
    now = {name: current(versions) for name, versions in on_server.items()}
    places = positions([task.payload.id for task in wanted], {k: v.payload.position for k, v in now.items()})
    todo = Plan()
    for (page, payload), position in zip(wanted, places, strict=True):
        name = payload.id
        payload = payload.model_copy(update={"position": position})
        if (old := now.get(name)) is None:
            todo.create.append(NewTask(page, payload))
            todo.created.append(name)
            continue
        payload.example = _without_pulled_annotations(payload.example, {task.id for task in on_server[name]})
        kept = old.payload.model_copy(update={"example": payload.example})
        same_page = page == old.page and payload.pack() == kept.pack()
        if old.touched and payload.text != old.payload.text:
            todo.changed.append(name)
            if reannotate:
                todo.create.append(NewTask(page, payload))
                todo.close.append(old.id)
                todo.created.append(name)
        elif not old.touched and not same_page:
            todo.create.append(NewTask(page, payload))
            todo.updated.append(name)
        else:
            if not same_page:
                todo.frozen.append(name)
            if _content(kept.example) == _content(old.payload.example):
                todo.unchanged.append(name)
            else:
                todo.update[old.id] = old.page | {KEY: kept.pack()}
                todo.updated.append(name)
    return todo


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


def _content(record: Fields) -> str:
    return json.dumps(record, sort_keys=True)  # as text, because NaN is not equal to itself


def _without_pulled_annotations(record: Fields, tasks: set[int]) -> Fields:
    """A pulled file may be pushed back. The tasks already have the annotations that came from them."""
    if not record.get("annotations"):
        return record
    others = []
    for annotation in record["annotations"]:
        if origin(annotation).get("task") not in tasks:
            others.append(annotation)
        elif "earlier" in annotation:
            others.append(annotation["earlier"])
    rest = {key: value for key, value in record.items() if key != "annotations"}
    return rest | ({"annotations": others} if others else {})
