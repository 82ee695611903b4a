"""WiCE (Kamoi et al. 2023): a claim from Wikipedia, and the web page that it cites."""

from coherence.data.formats.base import Fields, Format, take, with_rest
from coherence.data.formats.documents import units_and_evidence
from coherence.options.settings import Settings
from coherence.schemas.labels import ENTAILMENT, NOT_ENTAILMENT, is_unlabelled

_LABELS = {"supported": ENTAILMENT, "partially_supported": NOT_ENTAILMENT, "not_supported": NOT_ENTAILMENT}


def _convert(fields: Fields, settings: Settings) -> Fields:
    source_label = fields.get("label")  # it stays in the example, as source_label
    label = _LABELS.get(str(source_label).strip().casefold())
    if label is None and not is_unlabelled(source_label):
        raise ValueError(f"label: must be one of {', '.join(_LABELS)}, not {source_label!r:.40}")
    # Sentences that support only part of a claim are no evidence, and are kept as plain data.
    evidence = fields.get("supporting_sentences") if label == ENTAILMENT else [] if label else None
    meta = fields.get("meta")
    example = {
        "task": "entailment",
        "id": take(meta.copy() if isinstance(meta, dict) and "id" in meta else fields, "id"),
        **units_and_evidence(take(fields, "evidence"), evidence),
        "hypothesis": take(fields, "claim"),
        "label": label,
    }
    if label == ENTAILMENT and not example.get("evidence"):
        example["evidence"] = None
    return with_rest(example, fields)


_KEYS = {"claim", "evidence", "supporting_sentences"}
FORMAT = Format("WiCE", [_KEYS], {*_KEYS, "label", "meta", "id"}, _convert)
