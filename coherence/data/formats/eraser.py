"""ERASER (DeYoung et al. 2020): `val.jsonl`, with `docs/` or `docs.jsonl` beside it, a sentence a line."""

from bisect import bisect_right
from functools import cache
from itertools import accumulate
from pathlib import Path
from typing import Any

from pydantic import BaseModel, TypeAdapter

from coherence.data.cells import need
from coherence.data.formats.base import (
    Conventions,
    Fields,
    Format,
    document_fields,
    with_rest,
)
from coherence.errors import CoherenceError
from coherence.io.files import read_lines
from coherence.io.records import Record, all_records, json_lines
from coherence.options.reading import ReadingOptions
from coherence.schemas.fields import Index, Name
from coherence.schemas.labels import CONTRADICTION, ENTAILMENT, NEUTRAL

_FEVER = {"supports": ENTAILMENT, "refutes": CONTRADICTION, "not enough info": NEUTRAL}


class _Passage(BaseModel):
    docid: Name
    start_token: Index
    end_token: Index
    text: str | None = None


_GROUPS = TypeAdapter(list[list[_Passage]])


def _find_documents(path: Path, records: list[Record], options: ReadingOptions) -> Conventions:
    if options.units not in (None, "sentences", "words"):
        raise CoherenceError(f'`units="{options.units}"` cannot apply to {path}: it has sentences and words')
    folder, listing = path.parent / "docs", path.parent / "docs.jsonl"
    if folder.is_dir() and listing.exists():
        raise CoherenceError(f"both {folder} and {listing} could hold the documents; move one away")
    listed = _read_listing(listing, options.encoding) if listing.exists() else None

    @cache
    def sentences(name: str) -> list[str]:
        if listed is not None and name in listed:
            text = listed[name]
        elif listed is None and Path(name).name == name and (folder / name).is_file():
            text = "".join(read_lines(folder / name, options.encoding))
        else:
            raise ValueError(f"its document {name!r} is not in {folder if listed is None else listing}")
        return [line for line in map(str.strip, text.split("\n")) if line]

    return Conventions(options, document=sentences, units=options.units or "sentences")


def _read_listing(path: Path, encoding: str | None) -> dict[str, str]:
    documents = {}
    for place, fields in all_records(path, json_lines(read_lines(path, encoding))):
        if "docid" not in fields or not isinstance(fields.get("document"), str):
            raise CoherenceError(f"{path}, {place}: needs a docid and a document")
        documents[str(fields["docid"])] = fields["document"]
    return documents


def _tokens(text: str) -> list[str]:
    return list(filter(None, text.split(" ")))


def _units_of(passage: _Passage, tokens: list[list[str]]) -> range:
    """Found from the token offsets: `end_sentence` is inclusive in BoolQ and exclusive in the others."""
    covered = [token for words in tokens for token in words][passage.start_token : passage.end_token]
    in_range = 0 < len(covered) == passage.end_token - passage.start_token
    same_text = passage.text is None or "".join(passage.text.split()) == "".join("".join(covered).split())
    if not (in_range and same_text):
        raise ValueError(
            f"tokens {passage.start_token} to {passage.end_token} of {passage.docid!r} are not the text of "
            "its evidence; check that docs/ is from the same release"
        )
    ends = list(accumulate(map(len, tokens)))
    return range(bisect_right(ends, passage.start_token), bisect_right(ends, passage.end_token - 1) + 1)


def _convert(fields: Fields, conventions: Conventions) -> Fields:
    name = need(fields, "annotation_id")
    groups = _GROUPS.validate_python(need(fields, "evidences") or [])
    listed: Any = fields.get("docids")
    documents = {passage.docid for group in groups for passage in group}
    documents = documents or set(map(str, listed if isinstance(listed, list) and listed else [name]))
    if len(documents) > 1:
        raise ValueError(f"has {len(documents)} documents, and only ERASER sets with one are read")
    units = conventions.document(documents.pop())
    if conventions.units == "words":
        units = [token for sentence in units for token in _tokens(sentence)]
    tokens = list(map(_tokens, units))
    evidence = [[i for passage in group for i in _units_of(passage, tokens)] for group in groups]
    label, query = need(fields, "classification"), fields.get("query")
    example = {"task": "classification", "id": name, "query": query or None, "label": label}
    if verdict := _FEVER.get(str(label).strip().casefold()):
        example = {"task": "entailment", "id": name, "hypothesis": query, "label": verdict}
    unannotated = not any(evidence) and verdict != NEUTRAL
    example |= document_fields(units, None if unannotated else evidence)
    return with_rest(example, fields, *_KEYS, "query")


_KEYS = {"annotation_id", "classification", "evidences"}
FORMAT = Format(
    "ERASER", [_KEYS], {*_KEYS, "query", "docids"}, _convert, conventions=_find_documents, beside="docs/"
)
