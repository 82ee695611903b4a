"""DROP (Dua et al. 2019): one JSON object, with each passage and its questions under the passage's id."""

from collections.abc import Iterator

from pydantic import BaseModel, ConfigDict, TypeAdapter

from coherence.data.cells import need, validated
from coherence.data.formats.base import (
    Conventions,
    Fields,
    Format,
    splitting,
    with_rest,
)
from coherence.data.formats.squad import shared_passage
from coherence.schemas.predictions import PART_SEPARATOR


class _Answer(BaseModel):
    model_config = ConfigDict(coerce_numbers_to_str=True, str_strip_whitespace=True)

    number: str = ""
    spans: list[str] = []
    date: dict[str, str] = {}

    def text_and_type(self) -> tuple[str, str] | None:
        """The first kind that is filled in, in the order of DROP's own evaluation."""
        spans = list(filter(None, self.spans))
        date = " ".join(filter(None, map(self.date.get, ("day", "month", "year"))))
        kinds = [
            (self.number, "number"),
            (PART_SEPARATOR.join(spans), "span" if len(spans) == 1 else "spans"),
            (date, "date"),
        ]
        return next(((text, kind) for text, kind in kinds if text), None)


class _Section(BaseModel):
    model_config = ConfigDict(extra="allow")

    qa_pairs: list[Fields]


_ANSWER, _ANSWERS, _SECTION = TypeAdapter(_Answer), TypeAdapter(list[_Answer]), TypeAdapter(_Section)


def _is_release(fields: Fields) -> bool:
    return any(isinstance(section, dict) and "qa_pairs" in section for section in fields.values())


def _questions(fields: Fields) -> Iterator[Fields]:
    for name, value in fields.items():
        section = validated(name, value, _SECTION)
        shared = {"section_id": name, **(section.model_extra or {})}
        yield from ({**shared, **question, "id": question.get("query_id")} for question in section.qa_pairs)


def _convert(fields: Fields, conventions: Conventions) -> Fields:
    example = {
        "task": "qa",
        "id": need(fields, "query_id"),
        **shared_passage(fields, "passage", conventions)[1],
        "question": need(fields, "question"),
        "matching": "drop",
    }
    first = validated("answer", fields.get("answer") or {}, _ANSWER)
    others = validated("validated_answers", fields.get("validated_answers") or [], _ANSWERS)
    if answers := list(filter(None, map(_Answer.text_and_type, [first, *others]))):
        example |= {"answer_type": answers[0][1], "answers": list(dict(answers))}
    return with_rest(example, fields, "id", "query_id", "passage", "question", "answer", "validated_answers")


FORMAT = Format(
    "DROP", [], (), _convert, conventions=splitting("passage"), expand=_questions, recognises=_is_release
)
