"""Carry out a plan, and retry after a server or network failure without doubling a task."""

import time
from collections.abc import Callable, Iterator, Sequence

from coherence.annotation.label_studio import projects
from coherence.annotation.label_studio.client import Client, NoAnswer, Project
from coherence.annotation.label_studio.listing import Listing, by_example, surplus
from coherence.annotation.label_studio.plan import Plan
from coherence.annotation.label_studio.tasks import NewTask
from coherence.data.formats.base import Fields
from coherence.errors import CoherenceError, count, note, warn

BATCH = 2500
BATCH_BYTES = 20_000_000
ATTEMPTS = 4
SETTLE = 15.0
"""Seconds to wait for an import that got no answer, before taking it for lost."""


def upload(
    client: Client, project: Project, on_server: Listing, make_plan: Callable[[Listing], Plan]
) -> Plan:
    """Gives the first plan. After a failure, the next is made from what has arrived."""
    first = todo = make_plan(on_server)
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
            on_server = listing_of(client, project)
            todo = make_plan(on_server)
    return first


def listing_of(client: Client, project: Project | None) -> Listing:
    return by_example(client.tasks(project.id)) if project and project.tasks else {}


def _apply(client: Client, project: Project, todo: Plan, before: Listing) -> None:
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
    now = listing_of(client, project) if replaced or project.tasks != expected else before
    if project.tasks < expected and (missing := sum(task.payload.id not in now for task in todo.create)):
        raise NoAnswer(f"Label Studio accepted {count(missing, 'task')} that the project does not show")
    client.delete_untouched(project.id, [*surplus(now), *todo.delete])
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
