"""ReCoRD (Zhang et al. 2018) and RuCoS: which of a passage's entities fills the query's @placeholder."""

import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from coherence.data import splitting
from coherence.data.cells import whole_number
from coherence.data.formats.base import Fields, Format, take, with_rest
from coherence.data.formats.superglue import common
from coherence.data.records import Record
from coherence.options.settings import Settings

_HIGHLIGHT = re.compile(r"\n(?=@highlight)")


def _queries(fields: Fields) -> Iterator[Fields]:
    """The release nests queries in passages. Hugging Face's copy has a row for each."""
    rest = dict(fields)
    if "qas" not in rest:
        idx = common.take_object(rest, "idx")
        yield rest | {"id": common.joined_id(take(idx, "passage"), take(idx, "query"))}
        return
    passage, passage_idx = common.take_object(rest, "passage"), take(rest, "idx")
    if not isinstance(text := take(passage, "text"), str):
        raise ValueError(f"passage.text: must be some text, not {text!r:.40}")
    entities = _entities(text, common.take_objects(passage, "entities"))
    for query in common.take_objects(rest, "qas"):
        answers = common.take_objects(query, "answers") if query.get("answers") else []
        name = common.joined_id(passage_idx, take(query, "idx"))
        texts = {"passage": text, "entities": entities, "answers": [take(a, "text") for a in answers]}
        yield {**rest, **query, **texts, "id": name}


def _entities(text: str, entities: list[Fields]) -> list[str]:
    """In the passage's order. ReCoRD's `end` is an entity's last character, and RuCoS's is the next one."""
    spans = [(whole_number(entity.get("start")), whole_number(entity.get("end"))) for entity in entities]
    offsets = [(int(start), int(end)) for start, end in spans if start and end]
    if len(offsets) < len(spans) or not all(0 <= start <= end <= len(text) for start, end in offsets):
        raise ValueError("passage.entities: each needs a start and an end, which are places in the text")
    # A name ends where a word does. Count how often that is so under each reading.
    inclusive, exclusive = (sum(_ends_word(text, end + shift) for _, end in offsets) for shift in (1, 0))
    if offsets and inclusive == exclusive:
        raise ValueError(
            "passage.entities: cannot tell whether `end` is an entity's last character or the next"
        )
    return [text[start : end + (inclusive > exclusive)] for start, end in sorted(offsets)]


def _ends_word(text: str, at: int) -> bool:
    return text[at - 1 : at].isalnum() and not text[at : at + 1].isalnum()


def _prepare(path: Path, records: list[Record], settings: Settings) -> None:
    """A highlight has no full stop, so each is split off before the sentences are."""
    for _, fields in records:
        if isinstance(text := fields.get("passage"), str) and text.strip():
            blocks = filter(None, map(str.strip, _HIGHLIGHT.split(text)))
            units = (unit for block in blocks for unit in splitting.split(block, settings.language))
            fields["passage"] = list(map(str.strip, units))
    common.splitting("passage")(path, records, settings)


def _distinct(key: str, texts: Any) -> list[str]:
    if not isinstance(texts, list) or not all(isinstance(text, str) for text in texts):
        raise ValueError(f"{key}: must be a list of texts, not {texts!r:.40}")
    return list(dict.fromkeys(filter(None, map(str.strip, texts))))


def _convert(fields: Fields, settings: Settings) -> Fields:
    example = {
        "task": "qa",
        "id": take(fields, "id"),
        **common.take_units(fields, "passage"),
        "question": common.take_text(fields, "query"),
        # Every query has an answer, so one without is from a test file.
        "answers": _distinct("answers", fields.pop("answers", None) or []) or None,
        "candidates": _distinct("entities", take(fields, "entities")),
        "superglue_task": "ReCoRD",
    }
    return with_rest(example, fields)


FORMAT = Format(
    "ReCoRD or RuCoS",
    [{"passage", "qas"}, {"passage", "query", "entities"}],
    {"idx", "passage", "qas", "query", "entities", "answers"},
    _convert,
    _prepare,
    _queries,
)
