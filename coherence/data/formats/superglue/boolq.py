"""BoolQ (Clark et al. 2019) and DaNetQA: a passage and a yes-or-no question."""

from coherence.data.formats.base import Fields, Format, take, with_rest
from coherence.data.formats.superglue.common import splitting, take_text, take_truth, take_units
from coherence.options.settings import Settings


def _convert(fields: Fields, settings: Settings) -> Fields:
    example = {
        "task": "classification",
        "id": take(fields, "id"),
        **take_units(fields, "passage"),
        "query": take_text(fields, "question"),
        # BoolQ's own release calls the label `answer`.
        "label": take_truth(fields, "label" if "label" in fields else "answer"),
        "superglue_task": "BoolQ",
        "audit_fields": {"passage": "text", "question": "query"},
    }
    return with_rest(example, fields)


FORMAT = Format(
    "BoolQ or DaNetQA",
    [{"question", "passage", other} for other in ("idx", "label", "answer")],
    {"id", "idx", "question", "passage", "label", "answer"},
    _convert,
    splitting("passage"),
)
