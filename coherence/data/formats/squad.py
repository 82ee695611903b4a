"""SQuAD 1.1 and 2.0 (Rajpurkar et al. 2016, 2018): as released, or with a row for each question."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

from pydantic import BaseModel, ConfigDict, TypeAdapter

from coherence.data.evidence import distinct, units_of_answer
from coherence.data.formats.base import Fields, Format, take, with_rest
from coherence.data.formats.plain import name_rows
from coherence.data.nested import validated
from coherence.data.passages import Passage, split_passage
from coherence.data.records import Record
from coherence.options.settings import Settings
from coherence.schemas.fields import Name


class _Answer(BaseModel):
    text: Name
    answer_start: int


class _Paragraph(BaseModel):
    model_config = ConfigDict(extra="allow")

    context: str
    qas: list[Fields]


class _Article(BaseModel):
    model_config = ConfigDict(extra="allow")

    paragraphs: list[_Paragraph]


_ANSWERS, _ARTICLES = TypeAdapter(list[_Answer]), TypeAdapter(list[_Article])
_FLAG: TypeAdapter[bool | None] = TypeAdapter(bool | None)


def answers_and_evidence(key: str, value: Any, passage: Passage) -> Fields:
    """Each answer is an alternative, made of the units that its characters touch."""
    answers = validated(key, value, _ANSWERS)
    places = [units_of_answer(answer.text, answer.answer_start, passage) for answer in answers]
    texts = dict.fromkeys(answer.text.strip() for answer in answers)
    return {"answers": list(texts), "evidence": sorted(distinct(places))}


def _is_release(fields: Fields) -> bool:
    articles = fields.get("data")
    return isinstance(articles, list) and any(isinstance(a, dict) and "paragraphs" in a for a in articles)


def _questions(fields: Fields) -> Iterator[Fields]:
    if not _is_release(fields):
        yield fields
        return
    for article in validated("data", fields["data"], _ARTICLES):
        for paragraph in article.paragraphs:
            shared = {**(article.model_extra or {}), **(paragraph.model_extra or {})}
            yield from ({**shared, "context": paragraph.context, **question} for question in paragraph.qas)


def _name_rows(path: Path, records: list[Record], settings: Settings) -> None:
    name_rows(records)


def _convert(fields: Fields, settings: Settings) -> Fields:
    text, answers = take(fields, "context"), fields.pop("answers", None)
    example = {
        "task": "qa",
        "id": take(fields, "id"),
        **split_passage("context", text, settings.language),
        "question": take(fields, "question"),
    }
    is_impossible = validated("is_impossible", fields.pop("is_impossible", None), _FLAG)
    if is_impossible and not answers:
        answers = []
    if answers not in (None, ""):
        try:
            gold = answers_and_evidence("answers", answers, Passage(text, example["units"]))
        except ValueError as error:
            if "answer_start" in str(answers):
                raise
            raise ValueError(f"{error}; if this is not SQuAD, pass --columns {_ROLES}") from None
        if is_impossible and gold["answers"]:
            raise ValueError("is_impossible is true, yet it has answers; remove one or the other")
        if gold["answers"] or is_impossible is not False:  # else its answers are withheld
            example |= gold
    return with_rest(example, fields)


_ROLES = "context=context,question=question,answers=answers"
_KEYS = {"context", "question", "answers"}
FORMAT = Format(
    "SQuAD",
    [_KEYS],
    {*_KEYS, "id", "is_impossible"},
    _convert,
    _name_rows,
    expand=_questions,
    recognises=_is_release,
)
