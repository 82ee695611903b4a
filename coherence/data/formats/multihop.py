"""HotpotQA (Yang et al. 2018), 2WikiMultihopQA (Ho et al. 2020) and MuSiQue (Trivedi et al. 2022).

Their texts are paragraphs with titles. Hugging Face's layouts are read too.
"""

from collections.abc import Collection, Sequence
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple
from unicodedata import normalize

from pydantic import BaseModel, TypeAdapter

from coherence.data.cells import as_rows, need, validated
from coherence.data.evidence import combined, is_blank
from coherence.data.formats.base import (
    Conventions,
    Converted,
    Fields,
    Format,
    english_scorer,
    renamed,
    with_ids,
    with_rest,
)
from coherence.errors import CoherenceError
from coherence.io.records import Record
from coherence.options.reading import ReadingOptions
from coherence.schemas.fields import Index, Name


class _Paragraph(NamedTuple):
    title: str
    sentences: list[str]


class _Sentence(NamedTuple):
    """A sentence's place: the number of its paragraph, and its own within that."""

    paragraph: int
    number: int


class _MusiqueParagraph(BaseModel):
    title: str = ""
    paragraph_text: str
    is_supporting: bool = False


_PARAGRAPHS, _FACTS = TypeAdapter(list[_Paragraph]), TypeAdapter(list[tuple[str, Index]])
_MUSIQUE_PARAGRAPHS, _TEXTS, _FLAG = (
    TypeAdapter(list[_MusiqueParagraph]),
    TypeAdapter(list[Name]),
    TypeAdapter(bool),
)


def _conventions(
    scorer: str, kinds: Sequence[str], path: Path, records: list[Record], options: ReadingOptions
) -> Conventions:
    """`kinds` are the units that the evidence allows, the usual one first."""
    if options.units not in (None, *kinds):
        raise CoherenceError(f'`units="{options.units}"` cannot apply to {path}: its evidence is {kinds[0]}')
    remarks = ["Left out: the paragraphs that do not support the answer"] * (options.context == "supporting")
    matching = english_scorer(scorer, (fields.get("question") for _, fields in records), options)
    return Conventions(options, matching=matching, units=options.units or kinds[0], remarks=remarks)


def _lay_out(
    paragraphs: Sequence[_Paragraph], supporting: Collection[int], conventions: Conventions
) -> tuple[list[str], dict[_Sentence, int]]:
    """The units, and for each sentence that is kept the index of its unit. Blank sentences are dropped."""
    only_supporting = conventions.options.context == "supporting"
    if only_supporting and not supporting:
        raise ValueError('has no supporting paragraph, so `context="supporting"` would leave no text')
    units: list[str] = []
    unit_of: dict[_Sentence, int] = {}
    for index, (title, sentences) in enumerate(paragraphs):
        filled = {_Sentence(index, n): text.strip() for n, text in enumerate(sentences) if text.strip()}
        if not filled or (only_supporting and index not in supporting):
            continue
        if conventions.units == "paragraphs":
            unit_of |= dict.fromkeys(filled, len(units))
            units.append(": ".join(filter(None, [title.strip(), " ".join(filled.values())])))
        else:
            unit_of |= {place: unit for unit, place in enumerate(filled, start=len(units))}
            units += filled.values()
    return units, unit_of


def _as_pairs(value: Any, *second_keys: str) -> Any:
    """Objects with a title become the release's pairs."""
    rows = as_rows(value)
    if not (isinstance(rows, list) and all(isinstance(row, dict) for row in rows)):
        return rows
    return [(row.get("title"), next((row[key] for key in second_keys if key in row), None)) for row in rows]


def _title_key(title: str) -> str:
    return " ".join(normalize("NFC", title).split())


def _copies(paragraphs: Sequence[_Paragraph], title: str, numbers: Collection[int]) -> list[int]:
    """A paragraph may come twice, and either copy will do. Empty if a fact has no place, or two readings."""
    copies = {
        index: tuple(paragraph.sentences[number].strip() for number in sorted(numbers))
        for index, paragraph in enumerate(paragraphs)
        if _title_key(paragraph.title) == title and max(numbers) < len(paragraph.sentences)
    }
    return list(copies) if len(set(copies.values())) == 1 and any(min(copies.values())) else []


def _hotpotqa(fields: Fields, conventions: Conventions) -> Converted:
    facts: dict[str, set[int]] = {}
    pairs = _as_pairs(fields.get("supporting_facts") or [], "sent_id")
    for title, number in validated("supporting_facts", pairs, _FACTS):
        facts.setdefault(_title_key(title), set()).add(number)
    paragraphs = validated("context", _as_pairs(need(fields, "context"), "sentences", "content"), _PARAGRAPHS)
    supporting = {index for index, paragraph in enumerate(paragraphs) if _title_key(paragraph.title) in facts}
    units, unit_of = _lay_out(paragraphs, supporting, conventions)
    example = {"task": "qa", "id": need(fields, "id"), "units": units, "question": need(fields, "question")}
    places = [
        [
            [unit_of[sentence] for n in numbers if (sentence := _Sentence(index, n)) in unit_of]
            for index in _copies(paragraphs, title, numbers)
        ]
        for title, numbers in facts.items()
    ]
    if not is_blank(answer := fields.get("answer")):
        example |= {"answers": [answer]} | ({"evidence": combined(places)} if places and all(places) else {})
    remark = "Label only: a supporting fact is not in the context, or could be either of two sentences"
    return Converted(with_rest(example, fields, *_HOTPOTQA_KEYS), [] if all(places) else [remark])


def _musique(fields: Fields, conventions: Conventions) -> Fields:
    listed = validated("paragraphs", need(fields, "paragraphs"), _MUSIQUE_PARAGRAPHS)
    supporting = {index for index, paragraph in enumerate(listed) if paragraph.is_supporting}
    paragraphs = [_Paragraph(paragraph.title, [paragraph.paragraph_text]) for paragraph in listed]
    units, unit_of = _lay_out(paragraphs, supporting, conventions)
    example = {"task": "qa", "id": need(fields, "id"), "units": units, "question": need(fields, "question")}
    if not validated("answerable", fields.get("answerable", True), _FLAG):
        # In MuSiQue-Full it has the id and the answer of its answerable twin.
        example |= {"id": f"{example['id']}/unanswerable", "answers": [], "evidence": []}
        return with_rest(example, fields, "paragraphs", "question", "id", "answerable")
    if not is_blank(answer := fields.get("answer")):
        aliases = validated("answer_aliases", fields.get("answer_aliases") or [], _TEXTS)
        example["answers"] = [answer, *(alias for alias in dict.fromkeys(aliases) if alias != answer)]
        if evidence := [unit for sentence, unit in unit_of.items() if sentence.paragraph in supporting]:
            example["evidence"] = [evidence]
    return with_rest(example, fields, *_MUSIQUE_KEYS)


_HOTPOTQA_KEYS = {"question", "context", "supporting_facts", "answer", "id"}
_MUSIQUE_KEYS = {"paragraphs", "question", "id", "answer", "answer_aliases", "answerable"}
FORMATS = (
    Format(
        "HotpotQA",
        [{"question", "context", "supporting_facts"}, {"question", "context", "_id"}],
        {*_HOTPOTQA_KEYS, "_id"},
        _hotpotqa,
        with_ids,
        partial(_conventions, "hotpotqa", ["sentences", "paragraphs"]),
        lambda fields: [renamed(fields, id="_id")],
        has_paragraphs=True,
    ),
    Format(
        "MuSiQue",
        [{"paragraphs", "question"}],
        _MUSIQUE_KEYS,
        _musique,
        with_ids,
        partial(_conventions, "musique", ["paragraphs"]),
        has_paragraphs=True,
    ),
)
