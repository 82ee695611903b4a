"""COPA (Roemmele et al. 2011) and PARus: which of two choices is the premise's cause, or its effect."""

from coherence.data.formats.base import Fields, Format, take, with_rest
from coherence.data.formats.plain import name_rows
from coherence.data.formats.superglue.common import take_text
from coherence.options.settings import Settings
from coherence.schemas.labels import as_digits, is_unlabelled

_KEYS = {"premise", "choice1", "choice2", "question"}
_NAMED = {"choice1": 0, "choice2": 1}
"""The names of the classes in Hugging Face's copy."""
_ORDER = {"cause": ["choice", "premise"], "effect": ["premise", "choice"]}
"""A story tells the cause first, so a model needs no question."""


def _convert(fields: Fields, settings: Settings) -> Fields:
    question = take_text(fields, "question").casefold()
    if question not in _ORDER:
        raise ValueError(f"question: must be cause or effect, not {question!r:.40}")
    premise, label = take_text(fields, "premise"), fields.pop("label", None)
    choices = [{"premise": premise, "choice": take_text(fields, key)} for key in ("choice1", "choice2")]
    example = {
        "task": "choice",
        "id": take(fields, "id"),
        "stories": [[texts[name] for name in _ORDER[question]] for texts in choices],
        "label": None if is_unlabelled(label) else _NAMED.get(str(label), as_digits(label)),
        "unit_names": _ORDER[question],
        "question": question,
        "superglue_task": "COPA",
    }
    return with_rest(example, fields)


FORMAT = Format(
    "COPA or PARus",
    [_KEYS],
    {*_KEYS, "id", "idx", "label"},
    _convert,
    lambda path, records, settings: name_rows(records),
)
