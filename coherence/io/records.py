"""A file's raw records, the problems found in them, and JSON as a container of records."""

import re
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any, NamedTuple, TypeAlias

import jsonlines
from pydantic import ValidationError
from pydantic_core import from_json

from coherence.errors import CoherenceError, count
from coherence.io.files import lines_of
from coherence.schemas.fields import explain

MAX_RECORDS = 5_000_000
_SHOWN = 5


class Place(NamedTuple):
    number: int
    kind: str = "line"

    def __str__(self) -> str:
        return f"{self.kind} {self.number}"


class Record(NamedTuple):
    """Its fields are never changed: each step of reading makes new records."""

    place: Place
    fields: dict[str, Any]


class Problem(NamedTuple):
    place: Place
    message: str
    id: str | None = None

    def __str__(self) -> str:
        return f"{self.place}{'' if self.id is None else f', id {self.id!r}'}: {self.message}"


Rows: TypeAlias = Iterable[Record | Problem]
"""What a container holds. A faulty row is a problem, and the reading goes on after it."""


def sort_out(path: Path, rows: Rows) -> tuple[list[Record], list[Problem]]:
    records, problems = [], []
    for number, row in enumerate(rows, start=1):
        check_size(path, number)
        if isinstance(row, Record):
            records.append(row)
        else:
            problems.append(row)
    return records, problems


def check_size(path: Path, records: int) -> None:
    if records > MAX_RECORDS:
        raise CoherenceError(f"{path} has over {MAX_RECORDS:,} rows, the limit; give a part of it")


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


def all_records(path: Path, rows: Rows) -> list[Record]:
    records, problems = sort_out(path, rows)
    refuse(path, problems)
    return records


def json_lines(lines: Iterable[str]) -> Iterator[Record | Problem]:
    for number, line in enumerate(lines, start=1):
        # Joining files with `cat` leaves their byte-order marks at the start of inner lines.
        if line := line.removeprefix("\ufeff").strip():
            try:
                yield _as_record(
                    Place(number), jsonlines.Reader([line], loads=from_json).read(allow_none=True)
                )
            except jsonlines.InvalidLineError as error:
                reason = str(error.__cause__).replace("line 1 column", "column")
                yield Problem(Place(number), f"is not JSON ({reason}); write one object a line")


def json_rows(path: Path, text: str) -> tuple[str, Rows]:
    """The name of the container, and its rows: those of an array, one object, or an object on each line."""
    try:
        value = from_json(text)
    except ValueError as error:
        if re.match(r"\s*\[", text):
            return "JSON", [Problem(Place(1), f"the array that starts here is not JSON ({error})")]
        if re.match(r"\s*\{\s[^}\n]*\n|\s*\{\n", text):
            raise CoherenceError(f"{path} is not JSON ({error})") from None
        return "JSON Lines", json_lines(lines_of(text))
    if isinstance(value, list):
        return "JSON", items_of(value)
    return "JSON", [_as_record(Place(1), value)]


def items_of(values: Iterable[Any]) -> Iterator[Record | Problem]:
    """An array often stands on a single line, so its records are placed by their number."""
    return (_as_record(Place(number, "item"), value) for number, value in enumerate(values, start=1))


def _as_record(place: Place, value: Any) -> Record | Problem:
    if isinstance(value, dict):
        return Record(place, value)
    return Problem(place, f"must be a JSON object, not {value!r:.40}")
