"""ContractNLI (Koreeda and Manning 2021): one JSON object, with every hypothesis judged on every contract."""

from pathlib import Path

from pydantic import BaseModel, ConfigDict, Field, ValidationError

from coherence.data.formats.base import (
    Conventions,
    Fields,
    Format,
    document_fields,
)
from coherence.errors import CoherenceError, some
from coherence.io.records import Place, Record
from coherence.options.reading import ReadingOptions
from coherence.schemas.fields import Index, Name, explain
from coherence.schemas.labels import NEUTRAL


class _Judgement(BaseModel):
    choice: str
    spans: list[int]


class _Judgements(BaseModel):
    annotations: dict[str, _Judgement]


class _Document(BaseModel):
    model_config = ConfigDict(extra="allow")

    id: Name
    text: str
    spans: list[tuple[Index, Index]]
    annotation_sets: list[_Judgements] = Field(min_length=1, max_length=1)


class _Hypothesis(BaseModel):
    hypothesis: str
    short_description: str | None = None


class _Release(BaseModel):
    documents: list[_Document]
    labels: dict[str, _Hypothesis]


def _one_record_per_pair(path: Path, records: list[Record], options: ReadingOptions) -> list[Record]:
    try:
        releases = [_Release.model_validate(record.fields) for record in records]
    except ValidationError as error:
        raise CoherenceError(f"{path} is not ContractNLI as released: {some(explain(error), 3)}") from None
    pairs: list[Record] = []
    for release in releases:
        for document in release.documents:
            units = [document.text[start:end] for start, end in document.spans]
            for key, judgement in document.annotation_sets[0].annotations.items():
                hypothesis = release.labels.get(key)
                is_neutral = judgement.choice.strip().casefold() == "notmentioned"
                fields = {
                    **(document.model_extra or {}),
                    "id": f"{document.id}/{key}",
                    "document": document.id,
                    "hypothesis_id": key,
                    **(hypothesis.model_dump(exclude_unset=True) if hypothesis else {}),
                    "units": units,
                    "label": NEUTRAL if is_neutral else judgement.choice,
                    "evidence": [judgement.spans],
                }
                pairs.append(Record(Place(len(pairs) + 1, "pair"), fields))
    return pairs


def _convert(fields: Fields, conventions: Conventions) -> Fields:
    return {"task": "entailment", **fields, **document_fields(fields["units"], fields["evidence"])}


_KEYS = {"documents", "labels"}
FORMAT = Format("ContractNLI", [_KEYS], _KEYS, _convert, _one_record_per_pair)
