"""What a project holds: each example's tasks, and which of them counts. Pure, no I/O."""

from collections.abc import Iterable, Sequence
from itertools import takewhile
from typing import NamedTuple, TypeAlias

from coherence.data.formats.base import Fields
from coherence.data.formats.label_studio.payload import KEY, Derived, Payload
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
