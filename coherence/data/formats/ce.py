"""Conversational Entailment (Zhang and Chai), as split and annotated by Storks and Chai."""

from typing import Any

from coherence.data.formats.base import Fields, Format, take, with_rest
from coherence.data.formats.native import respell_within
from coherence.options.settings import Settings
from coherence.schemas.labels import ENTAILMENT, NOT_ENTAILMENT, as_digits, is_unlabelled

_LABELS = {"0": NOT_ENTAILMENT, "1": ENTAILMENT}


def conflict_pair(value: Any) -> tuple[int, int]:
    if not (isinstance(value, list) and [type(end) for end in value] == [int, int] and value[0] <= value[1]):
        raise ValueError(f"conflict_pair: must be two indices, the smaller first, not {value!r:.40}")
    return value[0], value[1]


def _convert(fields: Fields, settings: Settings) -> Fields:
    label = fields.pop("label", None)
    if not is_unlabelled(label) and as_digits(label) not in _LABELS:
        raise ValueError(f"label: must be 1 (entailed) or 0, not {label!r:.40}")
    example = {
        "task": "entailment",
        "id": take(fields, "id"),
        "units": respell_within(take(fields, "turns"), frozenset({"speaker", "text"})),
        "hypothesis": take(fields, "hypothesis"),
        "label": _LABELS.get(as_digits(label)),
    }
    pair = fields.pop("conflict_pair", None)
    if pair == []:
        example["evidence"] = []
    elif pair is not None:
        first, last = conflict_pair(pair)
        # The pair is the evidence's first and last turn. An end out of range is left for the schema to name.
        inside = isinstance(example["units"], list) and first >= 0 and last < len(example["units"])
        example["evidence"] = [list(range(first, last + 1)) if inside else pair]
    return with_rest(example, fields)


_KEYS = {"id", "turns", "hypothesis", "label", "conflict_pair"}
FORMAT = Format("Conversational Entailment", [{"turns", "hypothesis"}], _KEYS, _convert)
