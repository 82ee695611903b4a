"""Plain premise, hypothesis and label, in JSON or a table. The premise is split into sentences."""

from pathlib import Path
from typing import Any

import sentencex
from pydantic_core import from_json

from coherence.data.formats.base import Fields, Format, take, with_rest
from coherence.data.records import Record
from coherence.schemas.settings import Settings

_ALIASES = {"premise": "sentence1", "hypothesis": "sentence2", "label": "gold_label"}


def _name_columns(path: Path, records: list[Record]) -> None:
    """Take SNLI's column names for ours. With no ids, take `idx`, or else number the rows from 1."""
    has_ids = any("id" in record.fields for record in records)
    for number, (_, fields) in enumerate(records, start=1):
        for key, alias in _ALIASES.items():
            if key not in fields and alias in fields:
                fields[key] = fields.pop(alias)
        if not has_ids:
            fields["id"] = fields.get("idx", number)


def _sentences(premise: Any, language: str) -> list[Any]:
    if isinstance(premise, list):
        return premise
    if not isinstance(premise, str) or not premise.strip():
        raise ValueError(f"premise: must be some text, not {premise!r:.40}")
    return [sentence.strip() for sentence in sentencex.segment(language, premise) if sentence.strip()]


def _label(value: Any, names: tuple[str, ...] | None) -> Any:
    number = str(value).strip().removesuffix(".0")
    if names is None or not number.isdecimal():
        return value
    if int(number) >= len(names):
        raise ValueError(f"label: is {number}, but --data-labels names only 0 to {len(names) - 1}")
    return names[int(number)]


def _evidence(value: Any) -> Any:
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
        "units": _sentences(take(fields, "premise"), settings.language),
        "hypothesis": take(fields, "hypothesis"),
        "label": _label(fields.pop("label", None), settings.data_labels),
    }
    if "evidence" in fields:
        example["evidence"] = _evidence(fields.pop("evidence"))
    return with_rest(example, fields)


FORMAT = Format(
    "premise and hypothesis",
    [{"premise", "hypothesis"}, {"sentence1", "sentence2"}],
    {*_ALIASES, *_ALIASES.values(), "id", "idx", "evidence"},
    _convert,
    _name_columns,
)
