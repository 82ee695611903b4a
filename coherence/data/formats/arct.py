"""The Argument Reasoning Comprehension Task (Habernal et al. 2018): a choice between two warrants."""

from coherence.data.cells import need
from coherence.data.formats.base import Conventions, Fields, Format, renamed, with_ids, with_rest
from coherence.schemas.labels import as_digits, is_unlabelled

_TEXTS = ("reason", "warrant0", "warrant1", "claim")
_LABEL = "correctlabelw0orw1"


def _convert(fields: Fields, conventions: Conventions) -> Fields:
    reason, warrant0, warrant1, claim = (need(fields, key) for key in _TEXTS)
    label_key = _LABEL if _LABEL in fields else "label"
    label = fields.get(label_key)
    number = as_digits(label)
    if not is_unlabelled(label) and number not in ("0", "1"):
        raise ValueError(f"correctLabelW0orW1: must be 0 or 1, not {label!r:.40}")
    example = {
        "task": "choice",
        "id": need(fields, "id"),
        "stories": [[reason, warrant0, claim], [reason, warrant1, claim]],
        "unit_names": ["reason", "warrant", "claim"],
        "label": None if is_unlabelled(label) else int(number),
    }
    return with_rest(example, fields, *_TEXTS, label_key, "id")


FORMAT = Format(
    "ARCT",
    [set(_TEXTS)],
    {*_TEXTS, _LABEL, "label", "#id", "id"},
    _convert,
    with_ids,
    expand=lambda fields: [renamed(fields, id="#id")],
)
