"""What a format is, and what their converters share."""

from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TypeAlias

from coherence.data.records import Record
from coherence.schemas.settings import Settings
from coherence.tasks.base import TASKS

Fields: TypeAlias = dict[str, Any]

OUR_KEYS = frozenset(key for task in TASKS.values() for key in task.example_type.model_fields)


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


def take(fields: Fields, key: str) -> Any:
    if key not in fields:
        raise ValueError(f"{key}: is missing")
    return fields.pop(key)


def with_rest(example: Fields, rest: Fields) -> Fields:
    """Keep a record's other keys. One that means something else to us gets the prefix `source_`."""
    kept = {f"source_{key}" if key.strip().casefold() in OUR_KEYS else key: v for key, v in rest.items()}
    return example | kept
