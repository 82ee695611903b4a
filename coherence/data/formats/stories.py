"""Stories from columns: one `story=` for each, or a single one with a list of endings."""

import re
import string
from pathlib import Path
from typing import Any

from coherence.data import cells
from coherence.data.formats.base import Fields
from coherence.data.formats.columns import Columns
from coherence.data.labels import named_label
from coherence.errors import CoherenceError
from coherence.io.frames import ClassName
from coherence.io.records import Record
from coherence.options.reading import ReadingOptions
from coherence.schemas.labels import as_digits, is_unlabelled

_ENDING = re.compile(r"[ _-]?\d+$|[ _-][a-z]$")
_LETTERS = list(string.ascii_lowercase)


def check_labels(columns: Columns, path: Path, records: list[Record], options: ReadingOptions) -> None:
    """Where letters and numbers are mixed, as in ARC, the numbers may well count from 1."""
    labels = {str(_named(fields.get(columns.label), options)).strip().casefold() for _, fields in records}
    numbers = set(filter(None, map(cells.whole_number, labels)))
    if "label" in columns.roles and numbers and "0" not in numbers and not labels.isdisjoint(_LETTERS):
        raise CoherenceError(
            f"the labels of {path} mix letters with numbers that could count from 0 or from 1; write "
            f"label_from_1={columns.label} in `columns=`, or name them, as in "
            f'`data_labels="{min(numbers)}=B"`'
        )


def choice(columns: Columns, fields: Fields, options: ReadingOptions) -> Fields:
    parts = [[_part(fields, name) for name in story] for story in columns.stories]
    if len(parts) == 1:
        parts = _one_for_each_ending(columns.stories[0], parts[0])
    stories = [
        [unit for part in story for unit in (part if isinstance(part, list) else [part])] for story in parts
    ]
    example: Fields = {"stories": stories}
    if all(len(names) == len(stories[0]) for names in columns.stories):
        example["unit_names"] = _unit_names(columns.stories)
    first = int("label_from_1" in columns.roles)
    label = _named(cells.one_label(columns.label, fields.get(columns.label)), options)
    return example | {"label": _index(label, first, len(stories))}


def _part(fields: Fields, column: str) -> Any:
    """One unit, or a list of them."""
    cell = cells.need(fields, column)
    if isinstance(cell, str) and re.match(r"""\s*\[\s*\[\s*['"]""", cell):
        cell = cells.decoded(cell)
    elif isinstance(cell, str):
        cell = cells.as_list(column, cell) or cell
    return list(map(cells.number_as_text, cell)) if isinstance(cell, list) else cells.number_as_text(cell)


def _one_for_each_ending(names: list[str], parts: list[Any]) -> list[list[Any]]:
    lists = [index for index, part in enumerate(parts) if isinstance(part, list)]
    if len(lists) != 1 or len(parts[lists[0]]) < 2:
        raise ValueError(
            f"exactly one of {', '.join(names)} must be a list, with an item for each story; "
            "otherwise give a story= for each story in `columns=`"
        )
    return [[*parts[: lists[0]], ending, *parts[lists[0] + 1 :]] for ending in parts[lists[0]]]


def _named(label: Any, options: ReadingOptions) -> Any:
    names = options.data_labels
    return named_label(label, names if names and "=" in names[0] else None)


def _index(label: Any, first: int, stories: int) -> int | None:
    if is_unlabelled(label):
        return None
    if (letter := as_digits(label).casefold()) in _LETTERS[:stories]:
        return _LETTERS.index(letter)
    number = cells.whole_number(label)
    if number is None and isinstance(label, ClassName):
        return label.number
    if number is None or not 0 <= int(number) - first < stories:
        fix = "" if first else "; if they are counted from 1, write label_from_1= in `columns=`"
        fix = fix if number else '; say which is which with `data_labels="YOURS=A,..."`'
        raise ValueError(
            f"label: must be a story's letter, or its number from {first} to {stories - 1 + first}, not "
            f"{label!r:.40}{fix}"
        )
    return int(number) - first


def _unit_names(stories: list[list[str]]) -> list[str]:
    """`warrant0` and `warrant1` make `warrant`."""
    names = []
    for index, columns in enumerate(map(set, zip(*stories, strict=True))):
        stems = columns if len(columns) == 1 else {_ENDING.sub("", name) for name in columns}
        is_named = len(stems) == 1 and min(stems).strip(string.digits)
        names.append(min(stems) if is_named else f"unit{index}")
    return names if len(set(names)) == len(names) else [f"unit{i}" for i in range(len(names))]
