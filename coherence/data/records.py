"""A file's raw records, and the problems found in them."""

from collections.abc import Collection, Iterable, Iterator
from pathlib import Path
from typing import Any, NamedTuple

import jsonlines
from pydantic import ValidationError
from pydantic_core import from_json

from coherence.errors import CoherenceError, count
from coherence.schemas.fields import explain

_SHOWN = 5


class Place(NamedTuple):
    number: int
    kind: str = "line"

    def __str__(self) -> str:
        return f"{self.kind} {self.number}"


class Record(NamedTuple):
    place: Place
    fields: dict[str, Any]


class Problem(NamedTuple):
    place: Place
    message: str
    id: str | None = None

    def __str__(self) -> str:
        return f"{self.place}{'' if self.id is None else f', id {self.id!r}'}: {self.message}"


def problems_of(record: Record, error: ValueError) -> list[Problem]:
    name = record.fields.get("id")
    messages = explain(error) if isinstance(error, ValidationError) else [str(error)]
    return [Problem(record.place, message, None if name is None else str(name)) for message in messages]


def refuse(path: Path | str, problems: list[Problem], more: str = "") -> None:
    """Raise if there are problems, naming the first few. `more` says how to see the rest."""
    if len(problems) == 1:
        raise CoherenceError(f"{path}, {problems[0]}")
    if problems:
        lines = [f"{path} has {count(len(problems), 'problem')}:", *(f"  {p}" for p in problems[:_SHOWN])]
        if len(problems) > _SHOWN:
            lines.append(f"  and {len(problems) - _SHOWN:,} more{more}")
        raise CoherenceError("\n".join(lines))


def json_lines(lines: Iterable[str], problems: list[Problem]) -> Iterator[Record]:
    """Each line's object. A faulty line is added to `problems`, and the reading goes on."""
    number = 0

    def filled() -> Iterator[str]:
        nonlocal number
        for number, line in enumerate(lines, start=1):  # noqa: B007
            # Joining files with `cat` leaves their byte-order marks at the start of inner lines.
            if line := line.removeprefix("\ufeff").strip():
                yield line

    reader = jsonlines.Reader(filled(), loads=from_json)
    while True:
        try:
            value = reader.read(allow_none=True)
        except EOFError:
            return
        except jsonlines.InvalidLineError as error:
            reason = str(error.__cause__).replace("line 1 column", "column")
            problems.append(Problem(Place(number), f"is not JSON ({reason}); write one object a line"))
        else:
            yield from _if_object(Place(number), value, problems)


def json_array(text: str, problems: list[Problem]) -> Iterator[Record]:
    """An array often stands on a single line, so its records are placed by their number."""
    try:
        values = from_json(text)
    except ValueError as error:
        problems.append(Problem(Place(1), f"the array that starts here is not JSON ({error})"))
        return
    for number, value in enumerate(values, start=1):
        yield from _if_object(Place(number, "item"), value, problems)


def json_object(path: Path, text: str) -> list[Record]:
    """The text as one object laid out over several lines, or nothing if it is not that."""
    if "\n" not in text.strip():
        return []
    try:
        value = from_json(text)
    except ValueError as error:
        if text.split(maxsplit=1)[0] == "{" and "}" not in text.strip().partition("\n")[0]:
            raise CoherenceError(f"{path} is not JSON ({error})") from None
        return []
    return [Record(Place(1), value)] if isinstance(value, dict) else []


def _if_object(place: Place, value: Any, problems: list[Problem]) -> Iterator[Record]:
    if isinstance(value, dict):
        yield Record(place, value)
    else:
        problems.append(Problem(place, f"must be a JSON object, not {value!r:.40}"))


def respell(fields: Any, known: Collection[str]) -> Any:
    """Read `Gold Label` as `gold_label`. Left as an unknown key, it would make the example unlabelled."""
    if not isinstance(fields, dict) or all(map(known.__contains__, fields)):
        return fields
    respelt = {}
    for key, value in fields.items():
        lower = key.strip().casefold()
        spellings = (lower, "_".join(lower.split()), "".join(lower.split()))
        name = next((spelling for spelling in spellings if spelling in known), lower)
        respelt[name if name in known and name not in fields and name not in respelt else key] = value
    return respelt
