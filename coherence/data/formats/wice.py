"""WiCE (Kamoi et al. 2023): a claim from Wikipedia, and the web page that it cites."""

from coherence.data.cells import need
from coherence.data.formats.base import Conventions, Fields, Format, document_fields, with_rest
from coherence.schemas.labels import ENTAILMENT, NOT_ENTAILMENT, is_unlabelled

_LABELS = {"supported": ENTAILMENT, "partially_supported": NOT_ENTAILMENT, "not_supported": NOT_ENTAILMENT}


def _convert(fields: Fields, conventions: Conventions) -> Fields:
    source_label = fields.get("label")  # it stays in the example, as source_label
    label = _LABELS.get(str(source_label).strip().casefold())
    if label is None and not is_unlabelled(source_label):
        raise ValueError(f"label: must be one of {', '.join(_LABELS)}, not {source_label!r:.40}")
    # Sentences that support only part of a claim are no evidence, and are kept as plain data.
    evidence = fields.get("supporting_sentences") if label == ENTAILMENT else [] if label else None
    meta = fields.get("meta")
    has_id_in_meta = isinstance(meta, dict) and "id" in meta
    example = {
        "task": "entailment",
        "id": need(fields["meta"] if has_id_in_meta else fields, "id"),
        **document_fields(need(fields, "evidence"), evidence),
        "hypothesis": need(fields, "claim"),
        "label": label,
    }
    if label == ENTAILMENT and not example.get("evidence"):
        example["evidence"] = None
    return with_rest(example, fields, "evidence", "claim", *["id"] * (not has_id_in_meta))


_KEYS = {"claim", "evidence", "supporting_sentences"}
FORMAT = Format("WiCE", [_KEYS], {*_KEYS, "label", "meta", "id"}, _convert)
