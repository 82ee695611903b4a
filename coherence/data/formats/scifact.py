"""SciFact (Wadden et al. 2020): claims, with the abstracts that they cite in `corpus.jsonl` beside them."""

from collections.abc import Iterator
from pathlib import Path
from typing import Literal

from pydantic import BaseModel, TypeAdapter

from coherence.data.cells import decoded, need, validated
from coherence.data.formats.base import (
    Conventions,
    Fields,
    Format,
    document_fields,
    with_rest,
    without,
)
from coherence.errors import CoherenceError
from coherence.io.files import read_lines
from coherence.io.records import Record, all_records, json_lines
from coherence.options.reading import ReadingOptions
from coherence.schemas.fields import Name
from coherence.schemas.labels import CONTRADICTION, ENTAILMENT, NEUTRAL

_CORPUS = "corpus.jsonl"
_LABELS = {"SUPPORT": ENTAILMENT, "CONTRADICT": CONTRADICTION}


class _Rationale(BaseModel):
    sentences: list[int]
    label: Literal["SUPPORT", "CONTRADICT"]


_IDS, _RATIONALES = TypeAdapter(list[Name]), TypeAdapter(list[_Rationale])


def _pairs(fields: Fields) -> Iterator[Fields]:
    """One record for each distinct abstract that a claim cites, or has evidence in."""
    name, evidence = need(fields, "id"), decoded(fields.get("evidence"))
    if not isinstance(evidence, dict | None):
        raise ValueError(f"evidence: must be an object with a key for each abstract, not {evidence!r:.40}")
    cited = validated("cited_doc_ids", need(fields, "cited_doc_ids"), _IDS)
    for document in dict.fromkeys([*cited, *(evidence or ())]):
        rationales = None if evidence is None else evidence.get(document, [])
        pair = {"id": f"{name}/{document}", "claim_id": str(name), "doc_id": document}
        yield without(fields, "cited_doc_ids") | pair | {"evidence": rationales}


def _find_abstracts(path: Path, records: list[Record], options: ReadingOptions) -> Conventions:
    corpus = path.with_name(_CORPUS)
    if not corpus.is_file():
        raise CoherenceError(f"{path} has SciFact's claims; put its {_CORPUS} in the same folder")
    lines = all_records(corpus, json_lines(read_lines(corpus, options.encoding)))
    documents = {str(fields.get("doc_id")): fields for _, fields in lines}
    return Conventions(options, document=documents.get, units="sentences")


def _convert(fields: Fields, conventions: Conventions) -> Fields:
    if (document := conventions.document(fields["doc_id"])) is None:
        raise ValueError(f"its abstract {fields['doc_id']} is not in {_CORPUS}")
    label, evidence = None, None
    if (listed := fields["evidence"]) is not None:
        rationales = validated("evidence", listed, _RATIONALES)
        if len(labels := {_LABELS[rationale.label] for rationale in rationales}) > 1:
            raise ValueError("evidence: one abstract both supports and contradicts the claim")
        label, evidence = min(labels, default=NEUTRAL), [rationale.sentences for rationale in rationales]
    example = {
        "task": "entailment",
        "id": need(fields, "id"),
        **document_fields(document.get("abstract"), evidence),
        "hypothesis": need(fields, "claim"),
        "label": label,
    }
    return with_rest(example, {"title": document.get("title"), **fields}, "id", "claim", "evidence")


_KEYS = {"claim", "cited_doc_ids"}
FORMAT = Format(
    "SciFact",
    [_KEYS],
    {*_KEYS, "id", "evidence"},
    _convert,
    conventions=_find_abstracts,
    expand=_pairs,
    beside=_CORPUS,
)
