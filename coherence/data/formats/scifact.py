"""SciFact (Wadden et al. 2020): claims, with the abstracts that they cite in `corpus.jsonl` beside them."""

from collections.abc import Iterator
from pathlib import Path
from typing import Literal

from pydantic import BaseModel, TypeAdapter

from coherence.data.formats.base import Fields, Format, take, with_rest
from coherence.data.formats.documents import units_and_evidence
from coherence.data.nested import decoded, validated
from coherence.data.records import Problem, Record, json_lines, refuse
from coherence.errors import CoherenceError
from coherence.io.files import reading
from coherence.options.settings import Settings
from coherence.schemas.fields import Name
from coherence.schemas.labels import CONTRADICTION, ENTAILMENT, NEUTRAL

_CORPUS = "corpus.jsonl"
_LABELS = {"SUPPORT": ENTAILMENT, "CONTRADICT": CONTRADICTION}
_DOCUMENT = "\0document"
"""A key that no file can have, under which a record holds its line of the corpus."""


class _Rationale(BaseModel):
    sentences: list[int]
    label: Literal["SUPPORT", "CONTRADICT"]


_IDS, _RATIONALES = TypeAdapter(list[Name]), TypeAdapter(list[_Rationale])


def _pairs(fields: Fields) -> Iterator[Fields]:
    """One record for each distinct abstract that a claim cites, or has evidence in."""
    rest = dict(fields)
    name, evidence = take(rest, "id"), decoded(rest.pop("evidence", None))
    if not isinstance(evidence, dict | None):
        raise ValueError(f"evidence: must be an object with a key for each abstract, not {evidence!r:.40}")
    cited = validated("cited_doc_ids", take(rest, "cited_doc_ids"), _IDS)
    for document in dict.fromkeys([*cited, *(evidence or ())]):
        rationales = None if evidence is None else evidence.get(document, [])
        pair = {"id": f"{name}/{document}", "claim_id": str(name), "doc_id": document}
        yield rest | pair | {"evidence": rationales}


def _add_abstracts(path: Path, records: list[Record], settings: Settings) -> None:
    corpus = path.with_name(_CORPUS)
    if not corpus.is_file():
        raise CoherenceError(f"{path} has SciFact's claims; put its {_CORPUS} in the same folder")
    problems: list[Problem] = []
    with reading(corpus, settings.encoding) as file:
        documents = {str(fields.get("doc_id")): fields for _, fields in json_lines(file, problems)}
    refuse(corpus, problems)
    for _, fields in records:
        fields[_DOCUMENT] = documents.get(fields["doc_id"])


def _convert(fields: Fields, settings: Settings) -> Fields:
    if (document := fields.pop(_DOCUMENT)) is None:
        raise ValueError(f"its abstract {fields['doc_id']} is not in {_CORPUS}")
    label, evidence = None, None
    if (listed := fields.pop("evidence")) is not None:
        rationales = validated("evidence", listed, _RATIONALES)
        if len(labels := {_LABELS[rationale.label] for rationale in rationales}) > 1:
            raise ValueError("evidence: one abstract both supports and contradicts the claim")
        label, evidence = min(labels, default=NEUTRAL), [rationale.sentences for rationale in rationales]
    example = {
        "task": "entailment",
        "id": take(fields, "id"),
        **units_and_evidence(document.get("abstract"), evidence),
        "hypothesis": take(fields, "claim"),
        "label": label,
    }
    return with_rest(example, {"title": document.get("title"), **fields})


_KEYS = {"claim", "cited_doc_ids"}
FORMAT = Format(
    "SciFact", [_KEYS], {*_KEYS, "id", "evidence"}, _convert, _add_abstracts, expand=_pairs, beside=_CORPUS
)
