"""The Argument Reasoning Comprehension Task (Habernal et al. 2018): a choice between two warrants."""

from pathlib import Path

from coherence.data.formats.base import Fields, Format, take, with_rest
from coherence.data.formats.plain import name_rows
from coherence.data.records import Record
from coherence.options.settings import Settings
from coherence.schemas.labels import as_digits, is_unlabelled

_TEXTS = ("reason", "warrant0", "warrant1", "claim")
_LABEL = "correctlabelw0orw1"


def _name_rows(path: Path, records: list[Record], settings: Settings) -> None:
    for _, fields in records:
        if "#id" in fields and "id" not in fields:
            fields["id"] = fields.pop("#id")
    name_rows(records)


def _convert(fields: Fields, settings: Settings) -> Fields:
    reason, warrant0, warrant1, claim = (take(fields, key) for key in _TEXTS)
    label = fields.pop(_LABEL if _LABEL in fields else "label", None)
    number = as_digits(label)
    if not is_unlabelled(label) and number not in ("0", "1"):
        raise ValueError(f"correctLabelW0orW1: must be 0 or 1, not {label!r:.40}")
    example = {
        "task": "choice",
        "id": take(fields, "id"),
        "stories": [[reason, warrant0, claim], [reason, warrant1, claim]],
        "unit_names": ["reason", "warrant", "claim"],
        "label": None if is_unlabelled(label) else int(number),
    }
    return with_rest(example, fields)


FORMAT = Format("ARCT", [set(_TEXTS)], {*_TEXTS, _LABEL, "label", "#id", "id"}, _convert, _name_rows)
