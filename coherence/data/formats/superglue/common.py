"""What SuperGLUE's readers share."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

from coherence.data import cells
from coherence.data.formats.base import Fields, take
from coherence.data.formats.plain import name_rows
from coherence.data.records import Record
from coherence.options.settings import Settings
from coherence.schemas.labels import as_digits, is_unlabelled

_TRUTH = {"true": "true", "1": "true", "false": "false", "0": "false"}


def splitting(column: str) -> Callable[[Path, list[Record], Settings], None]:
    """A `prepare` that gives each record an id, and splits this column into sentences."""

    def prepare(path: Path, records: list[Record], settings: Settings) -> None:
        name_rows(records)
        cells.split_texts(path, records, [column], None, settings.language)

    return prepare


def take_units(fields: Fields, column: str) -> Fields:
    units = cells.take_units(fields)
    del fields[column]
    return units


def take_text(fields: Fields, key: str) -> str:
    text = take(fields, key)
    if type(text) in (int, float):  # a spreadsheet has made a number of it
        return as_digits(text)
    if not isinstance(text, str) or not text.strip():
        raise ValueError(f"{key}: must be some text, not {text!r:.40}")
    return text.strip()


def take_truth(fields: Fields, key: str = "label") -> str | None:
    """The label `true` or `false`. A test file has none."""
    if is_unlabelled(value := fields.pop(key, None)):
        return None
    if (label := _TRUTH.get(as_digits(value).casefold())) is None:
        raise ValueError(
            f"{key}: must be true or false, or 1 or 0, not {value!r:.40}; "
            "if the file is not from SuperGLUE, say what its columns hold with --columns"
        )
    return label


def take_objects(fields: Fields, key: str) -> list[Fields]:
    value = take(fields, key)
    if not isinstance(value, list) or not all(isinstance(item, dict) for item in value):
        raise ValueError(f"{key}: must be a list of objects, not {value!r:.40}")
    return [dict(item) for item in value]


def take_object(fields: Fields, key: str) -> Fields:
    if not isinstance(value := take(fields, key), dict):
        raise ValueError(
            f"{key}: must be an object, not {value!r:.40}; "
            "if the file is not from SuperGLUE, say what its columns hold with --columns"
        )
    return dict(value)


def joined_id(*indices: Any) -> str:
    """The id of an example that is nested in others, from the `idx` of each."""
    if faulty := [idx for idx in indices if cells.whole_number(idx) is None]:
        raise ValueError(f"idx: must be a whole number, not {faulty[0]!r:.40}")
    return "-".join(map(as_digits, indices))
