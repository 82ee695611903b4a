"""Any other table or JSON Lines, with `--columns` saying what each column holds."""

import re
import string
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from coherence.data import cells
from coherence.data.formats import plain
from coherence.data.formats.base import Fields, Format, with_rest
from coherence.data.records import Record
from coherence.errors import CoherenceError, some, warn
from coherence.schemas.labels import is_unlabelled
from coherence.schemas.settings import Settings

_TEXTS = {"entailment": {"premise", "hypothesis"}, "classification": {"text"}, "choice": {"story"}}
_OPTIONAL = {"entailment": set(), "classification": {"query"}, "choice": {"label_from_1"}}
_COMMON = {"id", "label", "evidence"}
_JOINED = {"premise", "text", "story"}
_ENDING = re.compile(r"[ _-]?\d+$|[ _-][a-z]$")
_USAGE = (
    "write premise=A,hypothesis=B,label=C; or text=A,label=B; or story=A+B,story=A+C,label=D, "
    "where the capitals are the file's columns"
)


def _key(name: str) -> str:
    return name.strip().casefold()


class Columns:
    """The value of `--columns`, such as `premise=context,hypothesis=claim,label=gold`."""

    def __init__(self, option: str) -> None:
        self.roles: dict[str, list[str]] = {}
        self.stories: list[list[str]] = []
        for pair in filter(str.strip, option.split(",")):
            role, _, value = map(_key, pair.partition("="))
            names = [_key(name) for name in value.split("+")] if role in _JOINED else [value]
            if not all(names) or role in self.roles:
                raise CoherenceError(f"--columns: {pair!r} lacks a column or repeats a role; {_USAGE}")
            if role == "story":
                self.stories.append(names)
            else:
                self.roles[role] = names
        roles = {*self.roles, *(["story"] if self.stories else [])}
        fitting = [t for t, texts in _TEXTS.items() if texts <= roles <= texts | _OPTIONAL[t] | _COMMON]
        if not fitting or {"label", "label_from_1"} <= roles:
            raise CoherenceError(f"--columns: no task takes just {some(sorted(roles), 9)}; {_USAGE}")
        if len(self.stories) == 1 or len(set(map(len, self.stories))) > 1:
            raise CoherenceError("--columns needs two or more stories, with as many columns in each")
        self.option, self.task = option, fitting[0]
        (self._label,) = self.roles.get("label") or self.roles.get("label_from_1") or ["label"]
        self.used = {name for names in (*self.roles.values(), *self.stories) for name in names}

    @property
    def numbered(self) -> int:
        """The highest column number, if all columns are given by number (so there is no header). Else 0."""
        return max(map(int, self.used)) if all(map(str.isdecimal, self.used)) else 0

    def missing(self, names: Iterable[str]) -> list[str]:
        return sorted(self.used.difference(map(_key, names)))

    def format(self) -> Format:
        return Format("--columns", [], self.used | _COMMON, self._convert, self._prepare)

    def _prepare(self, path: Path, records: list[Record], settings: Settings) -> None:
        if "id" in self.roles:
            (column,) = self.roles["id"]
            for _, fields in records:
                if column != "id" and "id" in fields:
                    fields["source_id"] = fields["id"]
                fields["id"] = fields.get(column)
        plain.name_rows(records)
        evidence = next(iter(self.roles.get("evidence", ())), None)
        if evidence and self.task == "entailment":
            names = settings.data_labels
            labels = [cells.named_label(fields.get(self._label), names) for _, fields in records]
            cells.fill_blank_evidence(records, evidence, labels)
        if texts := self.roles.get("premise") or self.roles.get("text"):
            cells.split_texts(path, records, texts, evidence, settings.language)
        if not {"label", "label_from_1"} & self.roles.keys():
            plain.warn_of_unread_labels(path, records, self._label, self.option)
        if self.numbered and "label" in self.roles and len(records) > 1:
            first, *others = (fields.get(self.roles["label"][0]) for _, fields in records)
            if first not in others:
                warn(
                    f"only the first row of {path} has the label {first!r}; if it is a header, use its names"
                )

    def _convert(self, fields: Fields, settings: Settings) -> Fields:
        def cell(column: str) -> Any:
            if column not in fields:
                raise ValueError(f"{column}: is missing")
            return cells.one_text(column, fields[column])

        label, example = fields.get(self._label), {"task": self.task, "id": fields.get("id")}
        if self.task == "choice":
            example["stories"] = [list(map(cell, story)) for story in self.stories]
            example["unit_names"] = self._unit_names()
            label = self._story(label)
        elif self.task == "entailment":
            example |= {**cells.take_units(fields), "hypothesis": cell(self.roles["hypothesis"][0])}
            label = cells.checked_label(label, settings.data_labels)
        else:
            example |= cells.take_units(fields)
            if "query" in self.roles:
                example["query"] = cell(self.roles["query"][0]) or None
            label = cells.whole_number(label) or label
        if "evidence" in self.roles:
            example["evidence"] = cells.read_evidence(fields.get(self.roles["evidence"][0]))
        rest = {key: value for key, value in fields.items() if key not in self.used | {"id", self._label}}
        return with_rest(example | {"label": label}, rest)

    def _story(self, label: Any) -> int | None:
        if is_unlabelled(label):
            return None
        first, letters = int("label_from_1" in self.roles), list(string.ascii_lowercase[: len(self.stories)])
        if _key(str(label)) in letters:
            return letters.index(_key(str(label)))
        number = cells.whole_number(label)
        if number is None or not 0 <= int(number) - first < len(self.stories):
            fix = "" if first else "; if they are counted from 1, write label_from_1= in --columns"
            raise ValueError(
                f"label: must be a story's letter, or its number from {first} to "
                f"{len(self.stories) - 1 + first}, not {label!r:.40}{fix}"
            )
        return int(number) - first

    def _unit_names(self) -> list[str]:
        """`warrant0` and `warrant1` make `warrant`."""
        names = []
        for index, columns in enumerate(map(set, zip(*self.stories, strict=True))):
            stems = columns if len(columns) == 1 else {_ENDING.sub("", name) for name in columns}
            is_named = len(stems) == 1 and min(stems).strip(string.digits)
            names.append(min(stems) if is_named else f"unit{index}")
        return names if len(set(names)) == len(names) else [f"unit{i}" for i in range(len(names))]
