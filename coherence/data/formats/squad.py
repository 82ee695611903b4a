"""SQuAD 1.1 and 2.0 (Rajpurkar et al. 2016, 2018): as released, or with a row for each question."""

from collections.abc import Iterable, Iterator, Sequence
from hashlib import sha256
from pathlib import Path
from typing import Any

from pydantic import BaseModel, ConfigDict, TypeAdapter

from coherence.data.cells import decoded, need, number_as_text, respell, text_or_units, validated
from coherence.data.evidence import distinct, is_blank, places_of_answer
from coherence.data.formats.base import (
    Conventions,
    Converted,
    Fields,
    Format,
    english_scorer,
    splitting,
    with_ids,
    with_rest,
)
from coherence.data.labels import means_no_answer
from coherence.data.units import Passage, unit_text
from coherence.io.records import Record
from coherence.options.reading import ReadingOptions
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


def shared_passage(fields: Fields, key: str, conventions: Conventions) -> tuple[Passage, Fields]:
    """A passage that several questions share, and its keys, with a hash in `passage` to group them by."""
    part = text_or_units(fields, key)
    text = part if isinstance(part, str) else " ".join(map(unit_text, part))
    name = sha256(" ".join(text.split()).encode(errors="replace")).hexdigest()[:12]
    passage = conventions.splitter.passage([part])
    return passage, {**passage.fields, "passage": f"p-{name}"}


def answers_and_evidence(key: str, value: Any, passage: Passage) -> Converted:
    """Each answer is an alternative, made of the units that its characters touch."""
    answers = validated(key, value, _ANSWERS)
    texts = dict.fromkeys(answer.text.strip() for answer in answers)
    real = [answer for answer in answers if not means_no_answer(answer.text, passage.units)]
    places = [places_of_answer(answer.text, answer.answer_start, passage) for answer in real]
    evidence = sorted(distinct(units for own in places for units in own if units))
    if real and not evidence:
        return Converted({"answers": list(texts)}, ["Label only: no answer can be placed in the text"])
    remarks = ["Left out of the evidence: an answer that cannot be placed in the text"] * (not all(places))
    return Converted({"answers": list(texts), "evidence": evidence}, remarks)


def has_plain_answers(rows: Iterable[Fields]) -> bool:
    """Whether a file with SQuAD's keys has texts for answers, and no offsets."""
    answers = [respell(fields, _KEYS).get("answers") for fields in rows]
    is_given = any(not is_blank(cell) and decoded(cell) != [] for cell in answers)
    return is_given and not any("answer_start" in str(cell) for cell in answers)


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


def _conventions(path: Path, records: list[Record], options: ReadingOptions) -> Conventions:
    texts = (f"{fields.get('question')} {fields.get('context')!s:.200}" for _, fields in records)
    return splitting("context")(path, records, options)._replace(
        matching=english_scorer("squad", texts, options)
    )


def _convert(fields: Fields, conventions: Conventions) -> Converted:
    passage, own = shared_passage(fields, "context", conventions)
    example = {
        "task": "qa",
        "id": need(fields, "id"),
        **own,
        "question": number_as_text(need(fields, "question")),
    }
    flag, answers = fields.get("is_impossible"), fields.get("answers")
    is_impossible = validated("is_impossible", None if is_blank(flag) else flag, _FLAG)
    remarks: Sequence[str] = ()
    if is_impossible or not is_blank(answers):
        gold, remarks = answers_and_evidence("answers", answers or [], passage)
        if is_impossible and gold.get("evidence") != []:
            raise ValueError("is_impossible is true, yet it has answers; remove one or the other")
        if gold["answers"] or is_impossible is not False:  # else its answers are withheld
            example |= gold
    return Converted(with_rest(example, fields, *_KEYS, "id", "is_impossible"), remarks)


_KEYS = {"context", "question", "answers"}
FORMAT = Format(
    "SQuAD",
    [_KEYS],
    {*_KEYS, "id", "is_impossible"},
    _convert,
    with_ids,
    _conventions,
    _questions,
    _is_release,
)
