"""Conversational Entailment (Zhang and Chai), as split and annotated by Storks and Chai."""

from typing import Any

from coherence.data.cells import decoded, need, respell
from coherence.data.formats.base import (
    Conventions,
    Fields,
    Format,
    with_rest,
)
from coherence.schemas.labels import ENTAILMENT, NOT_ENTAILMENT, as_digits, is_unlabelled

_LABELS = {"0": NOT_ENTAILMENT, "1": ENTAILMENT}


def conflict_pair(value: Any) -> tuple[int, int]:
    if not (isinstance(value, list) and [type(end) for end in value] == [int, int] and value[0] <= value[1]):
        raise ValueError(f"conflict_pair: must be two indices, the smaller first, not {value!r:.40}")
    return value[0], value[1]


def _convert(fields: Fields, conventions: Conventions) -> Fields:
    label = fields.get("label")
    if not is_unlabelled(label) and as_digits(label) not in _LABELS:
        raise ValueError(f"label: must be 1 (entailed) or 0, not {label!r:.40}")
    example = {
        "task": "entailment",
        "id": need(fields, "id"),
        "units": respell(decoded(need(fields, "turns")), frozenset({"speaker", "text"})),
        "hypothesis": need(fields, "hypothesis"),
        "label": _LABELS.get(as_digits(label)),
    }
    pair = decoded(fields.get("conflict_pair"))
    if pair == []:
        example["evidence"] = []
    elif pair not in (None, ""):
        first, last = conflict_pair(pair)
        # The pair is the evidence's first and last turn. An end out of range is left for the schema to name.
        inside = isinstance(example["units"], list) and first >= 0 and last < len(example["units"])
        example["evidence"] = [list(range(first, last + 1)) if inside else pair]
    return with_rest(example, fields, *_KEYS)


_KEYS = {"id", "turns", "hypothesis", "label", "conflict_pair"}
FORMAT = Format("Conversational Entailment", [{"turns", "hypothesis"}], _KEYS, _convert)
