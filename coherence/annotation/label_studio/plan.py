"""What must change for a project to hold a file's examples, each once. Pure, no I/O."""

import json
from bisect import bisect_left
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field

from coherence.annotation.label_studio.listing import Listing, ServerTask, current, derived_in
from coherence.annotation.label_studio.tasks import NewTask
from coherence.data.formats.base import Fields
from coherence.data.formats.label_studio.export import origin
from coherence.data.formats.label_studio.payload import KEY, Correction, Derived, Payload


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
            _revise(NewTask(page, payload), versions, todo, edited, reannotate, correct)
        else:
            todo.create.append(NewTask(page, payload))
            todo.created.append(name)

    replaced = {task.payload.id for task in todo.create} | {*todo.derived}
    kept = {task.id: NewTask(task.page, task.payload) for name, task in now.items() if name not in replaced}
    kept = {id: edited.get(id, task) for id, task in kept.items()}
    cargo = _distribute(carried.values(), [task.payload for task in (*todo.create, *kept.values())])
    for task in todo.create:
        task.payload.derived = cargo.get(task.payload.id, [])
    for id, (page, payload) in kept.items():
        if _content(payload.derived) != _content(entries := cargo.get(payload.id, [])):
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
    payload.example = _without_pulled_annotations(payload.example, {task.id for task in versions})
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
    cargo: dict[str, list[Derived]] = {}
    for entry in sorted(derived, key=lambda entry: entry.position):
        carrier = carriers[min(bisect_left(places, entry.position), len(carriers) - 1)]
        cargo.setdefault(carrier.id, []).append(entry)
    return cargo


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
