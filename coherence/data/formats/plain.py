"""Plain premise, hypothesis and label, in JSON or a table. The premise is split into sentences.

SuperGLUE's CB and RTE, TERRa, the CommitmentBank features, HANS, SNLI and GLUE's MNLI and RTE are all this.
"""

from pathlib import Path
from typing import Any
from unicodedata import east_asian_width

import sentencex
from pydantic_core import from_json

from coherence.data.formats.base import Fields, Format, take, with_rest
from coherence.data.records import Record
from coherence.schemas.settings import Settings

_ALIASES = {"premise": "sentence1", "hypothesis": "sentence2", "label": "gold_label"}
ID_COLUMNS = ("idx", "index", "pairid", "uid")
"""Those of SuperGLUE, GLUE, HANS and CommitmentBank."""


def name_rows(records: list[Record]) -> None:
    """With no ids, take a dataset's own column if it tells the rows apart, or else number them from 1."""
    if not records or any("id" in record.fields for record in records):
        return
    spelling = {key.casefold(): key for key in records[0].fields}
    own = ([fields.get(spelling[key]) for _, fields in records] for key in ID_COLUMNS if key in spelling)
    usable = (ids for ids in own if len(set(map(str, ids)) - {"", "None"}) == len(ids))
    for (_, fields), name in zip(records, next(usable, range(1, len(records) + 1)), strict=True):
        fields["id"] = name


def _name_columns(path: Path, records: list[Record]) -> None:
    """Take SNLI's column names for ours."""
    for _, fields in records:
        for key, alias in _ALIASES.items():
            if key not in fields and alias in fields:
                fields[key] = fields.pop(alias)
    name_rows(records)


def sentences(text: Any, language: str, column: str = "premise") -> list[Any]:
    """Units are joined by a space, so a text is cut only where it has one, or its script uses none."""
    if isinstance(text, list):
        return text
    if not isinstance(text, str) or not text.strip():
        raise ValueError(f"{column}: must be some text, not {text!r:.40}")
    units: list[str] = []
    end = 0
    for piece in filter(None, map(str.strip, sentencex.segment(language, text))):
        if units and text.startswith(piece, end) and east_asian_width(piece[0]) not in "WF":
            units[-1] += piece
        else:
            units.append(piece)
        end = text.find(piece, end) + len(piece)
    return units


def whole_number(value: Any) -> str | None:
    """A spreadsheet may have saved 1 as 1.0."""
    number = str(value).strip().removesuffix(".0")
    return number if number.isdecimal() else None


def named_label(value: Any, names: tuple[str, ...] | None) -> Any:
    if names is None or (number := whole_number(value)) is None:
        return value
    if int(number) >= len(names):
        raise ValueError(f"label: is {number}, but --data-labels names only 0 to {len(names) - 1}")
    return names[int(number)]


def read_evidence(value: Any) -> Any:
    if not isinstance(value, str):
        return value
    try:
        return from_json(value) if value.strip() else None
    except ValueError:
        raise ValueError(
            f"evidence: must be sentence indices such as [[0, 2]], not {value!r:.40}; "
            "if the column holds something else, rename it"
        ) from None


def _convert(fields: Fields, settings: Settings) -> Fields:
    example = {
        "task": "entailment",
        "id": take(fields, "id"),
        "units": sentences(take(fields, "premise"), settings.language),
        "hypothesis": take(fields, "hypothesis"),
        "label": named_label(fields.pop("label", None), settings.data_labels),
    }
    if "evidence" in fields:
        example["evidence"] = read_evidence(fields.pop("evidence"))
    return with_rest(example, fields)


FORMAT = Format(
    "premise and hypothesis",
    [{"premise", "hypothesis"}, {"sentence1", "sentence2"}],
    {*_ALIASES, *_ALIASES.values(), "id", "idx", "evidence"},
    _convert,
    _name_columns,
)
