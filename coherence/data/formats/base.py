"""What a format is, and what their converters share."""

from collections.abc import Callable, Collection, Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TypeAlias

from coherence.data.records import Record
from coherence.options.settings import Settings
from coherence.schemas.examples import Example
from coherence.tasks.base import TASKS

Fields: TypeAlias = dict[str, Any]

_COMMON_KEYS = frozenset(Example.model_fields) | {"units", "stories", "hypothesis", "query", "default_label"}


def our_keys(task: object) -> frozenset[str]:
    """The keys that mean something in an example of this task. Those of questions are free in the others."""
    if (task_type := TASKS.get(str(task).strip().casefold())) is None:
        return _COMMON_KEYS
    return _COMMON_KEYS | {field.alias or key for key, field in task_type.example_type.model_fields.items()}


@dataclass(frozen=True)
class Format:
    name: str
    identifying_keys: Sequence[set[str]]
    """A record with all the keys of one of these sets is in this format."""
    keys: Collection[str]
    """The keys that it gives a meaning to, in whatever letter case they come."""
    convert: Callable[[Fields, Settings], Fields]
    """A record as one of our examples. Raises ValueError."""
    prepare: Callable[[Path, list[Record], Settings], None] = lambda path, records, settings: None
    """Adds to the records anything that depends on the whole file, such as ids."""
    expand: Callable[[Fields], Iterable[Fields]] = lambda fields: [fields]
    """Runs first, and makes a record of each example in a nested one. Raises ValueError."""
    recognises: Callable[[Fields], bool] = lambda fields: False
    """For a file whose keys do not tell its format: whether a record is in it."""
    options: Collection[str] = ()
    """Which of `--context` and `--units` it takes."""
    beside: str | None = None
    """What it needs from the file's folder, without which it cannot be read from memory."""


def take(fields: Fields, key: str) -> Any:
    if key not in fields:
        raise ValueError(f"{key}: is missing")
    return fields.pop(key)


def with_rest(example: Fields, rest: Fields) -> Fields:
    """Keep a record's other keys. One that means something else to us gets the prefix `source_`."""
    ours = our_keys(example.get("task")) | example.keys()
    kept = {f"source_{key}" if key.strip().casefold() in ours else key: v for key, v in rest.items()}
    return example | kept
