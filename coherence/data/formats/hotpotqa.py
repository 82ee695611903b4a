"""HotpotQA (Yang et al. 2018) and 2WikiMultihopQA (Ho et al. 2020), also in Hugging Face's layout."""

from contextlib import suppress
from itertools import product
from math import prod
from pathlib import Path
from typing import Any
from unicodedata import normalize

from pydantic import TypeAdapter

from coherence.data.evidence import distinct
from coherence.data.formats.base import Fields, Format, take, with_rest
from coherence.data.formats.paragraphs import OPTIONS, Paragraph, Sentence, lay_out
from coherence.data.formats.plain import name_rows
from coherence.data.nested import as_rows, validated
from coherence.data.records import Record
from coherence.errors import count, some, warn
from coherence.options.settings import Settings
from coherence.schemas.fields import Index

_PARAGRAPHS, _FACTS = TypeAdapter(list[Paragraph]), TypeAdapter(list[tuple[str, Index]])
_MAX_ALTERNATIVES = 1000


def _as_pairs(value: Any, *second_keys: str) -> Any:
    """Objects with a title become the release's pairs."""
    rows = as_rows(value)
    if not (isinstance(rows, list) and all(isinstance(row, dict) for row in rows)):
        return rows
    return [(row.get("title"), next((row[key] for key in second_keys if key in row), None)) for row in rows]


def _title_key(title: str) -> str:
    return " ".join(normalize("NFC", title).split())


def _read(fields: Fields) -> tuple[list[Paragraph], dict[str, set[int]]]:
    """The paragraphs, and by title the numbers of the supporting sentences. Takes both out of the record."""
    context = _as_pairs(take(fields, "context"), "sentences", "content")
    pairs = _as_pairs(fields.pop("supporting_facts", None) or [], "sent_id")
    facts: dict[str, set[int]] = {}
    for title, number in validated("supporting_facts", pairs, _FACTS):
        facts.setdefault(_title_key(title), set()).add(number)
    return validated("context", context, _PARAGRAPHS), facts


def _alternatives(paragraphs: list[Paragraph], facts: dict[str, set[int]]) -> list[list[Sentence]] | None:
    """A paragraph may come twice, and either copy will do. None if a fact has no place, or two readings."""
    places = []
    for title, numbers in facts.items():
        copies = {
            index: [paragraph.sentences[number].strip() for number in sorted(numbers)]
            for index, paragraph in enumerate(paragraphs)
            if _title_key(paragraph.title) == title and max(numbers) < len(paragraph.sentences)
        }
        if len(set(map(tuple, copies.values()))) != 1 or not any(min(copies.values())):
            return None
        places.append([[Sentence(index, number) for number in numbers] for index in copies])
    if prod(map(len, places)) > _MAX_ALTERNATIVES:
        raise ValueError(f"its repeated paragraphs make over {_MAX_ALTERNATIVES:,} alternatives; remove them")
    return [[sentence for copy in chosen for sentence in copy] for chosen in product(*places)]


def _prepare(path: Path, records: list[Record], settings: Settings) -> None:
    for _, fields in records:
        if "_id" in fields and "id" not in fields:
            fields["id"] = fields.pop("_id")
    name_rows(records)
    unplaced = []
    for _, fields in records:
        with suppress(ValueError):  # reported when the record is converted
            if _alternatives(*_read(dict(fields))) is None:
                unplaced.append(repr(str(fields.get("id"))))
    if unplaced:
        warn(
            f"{path} has {count(len(unplaced), 'question')} with a supporting fact that is not in the "
            f"context, or could be either of two sentences. They count as not annotated: {some(unplaced, 3)}"
        )


def _convert(fields: Fields, settings: Settings) -> Fields:
    paragraphs, facts = _read(fields)
    supporting = {index for index, paragraph in enumerate(paragraphs) if _title_key(paragraph.title) in facts}
    units, unit_of = lay_out(paragraphs, supporting, settings, "sentences")
    example = {"task": "qa", "id": take(fields, "id"), "units": units, "question": take(fields, "question")}
    if (answer := fields.pop("answer", None)) not in (None, ""):
        example["answers"] = [answer]
        if facts and (alternatives := _alternatives(paragraphs, facts)):
            example["evidence"] = distinct(
                [unit_of[sentence] for sentence in sentences if sentence in unit_of]
                for sentences in alternatives
            )
    return with_rest(example, fields)


FORMAT = Format(
    "HotpotQA",
    [{"question", "context", "supporting_facts"}, {"question", "context", "_id"}],
    {"question", "context", "supporting_facts", "answer", "id", "_id"},
    _convert,
    _prepare,
    options=OPTIONS,
)
