"""WSC (Levesque et al. 2012) and RWSD: whether a pronoun, span 2, refers to span 1."""

from coherence.data.cells import whole_number
from coherence.data.formats.base import Fields, Format, take, with_rest
from coherence.data.formats.superglue import common
from coherence.options.settings import Settings

_SPANS = ("span1_text", "span2_text")
_INDICES = ("span1_index", "span2_index")


def _flattened(fields: Fields) -> list[Fields]:
    """The release nests the spans in `target`, and Hugging Face's copy does not."""
    fields = dict(fields)
    return [fields if _SPANS[0] in fields else common.take_object(fields, "target") | fields]


def _convert(fields: Fields, settings: Settings) -> Fields:
    span1, span2 = (common.take_text(fields, key) for key in _SPANS)
    first, second = (whole_number(fields.get(key)) for key in _INDICES)
    example = {
        "task": "classification",
        "id": take(fields, "id"),
        **common.take_units(fields, "text"),
        "query": f"{span2} = {span1}",
        "label": common.take_truth(fields),
        "span1": span1,
        "span2": span2,
        "distance": abs(int(first) - int(second)) if first and second else None,
        "superglue_task": "WSC",
        "audit_fields": {"text": "text", "span1": "span1", "span2": "span2"},
    }
    return with_rest(example, fields)


FORMAT = Format(
    "WSC or RWSD",
    [{"text", "target", "idx"}, {"text", *_SPANS}],
    {"id", "idx", "text", "target", "label", *_SPANS, *_INDICES},
    _convert,
    common.splitting("text"),
    _flattened,
)
