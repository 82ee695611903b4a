"""How data is read, and which of its examples are taken."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Annotated, Any, Literal, Self, TypeAlias

from pydantic import AfterValidator, BeforeValidator, model_validator

from coherence.options.base import Affects, Names, Options, Texts, option
from coherence.schemas.fields import Count
from coherence.schemas.labels import read_names, spell

_SIGNATURE = Affects.SIGNATURE

UnitKind: TypeAlias = Literal["turns", "lines", "sentences", "paragraphs", "words", "whole", "sentences-0.1"]
_WAYS_OF_COUNTING = (("characters", "utf-16", "bytes"), ("lf", "crlf"), ("trimmed",))


def _as_pairs(value: Any) -> Any:
    return [f"{label}={name}" for label, name in value.items()] if isinstance(value, Mapping) else value


def _read_data_labels(entries: tuple[str, ...]) -> tuple[str, ...]:
    """Whether the names suit the task is checked once the data is read."""
    if not all(entries):
        raise ValueError("has an empty name")
    if not any("=" in entry for entry in entries):
        return read_names(entries)
    pairs = [[side.strip() for side in entry.rsplit("=", 1)] for entry in entries]
    if not all(len(pair) == 2 and all(pair) for pair in pairs):
        raise ValueError("takes either names in order, or pairs such as SUPPORTS=entailment, and not both")
    read_names(tuple(label for label, _ in pairs))
    return tuple(f"{label}={spell(name)}" for label, name in pairs)


_DataLabels = Annotated[
    Names,
    AfterValidator(_read_data_labels),
    BeforeValidator(_as_pairs, json_schema_input_type=str | Sequence[str] | Mapping[Any, str]),
]


def _check_counting(words: tuple[str, ...]) -> tuple[str, ...]:
    if sum(not set(words).isdisjoint(rivals) for rivals in _WAYS_OF_COUNTING) < len(words):
        raise ValueError("takes one of characters, utf-16 and bytes; one of lf and crlf; and trimmed")
    return words


_Counting = Annotated[Names, AfterValidator(_check_counting)]


class ReadingOptions(Options):
    topic = "Reading the data"

    columns: str | None = option(
        None,
        "What a table's columns hold, such as text=body,label=gold.",
        _SIGNATURE,
        value="ROLES",
    )
    data_labels: _DataLabels | None = option(
        None,
        "The names of the file's labels 0, 1, ... in its own order; or pairs: SUPPORTS=entailment.",
        _SIGNATURE,
        value="NAMES",
    )
    ways: Literal[2, 3] | None = option(
        None,
        "Read entailment data as two-way or three-way, whatever its labels.",
        _SIGNATURE | Affects.FIGURES,
    )
    language: str = option(
        "en",
        "For splitting sentences, and for an audit's lemmas and function words.",
        _SIGNATURE,
        value="CODE",
    )
    encoding: str | None = option(
        None,
        "The encoding of a text file, such as cp1252 or utf-16.",
        _SIGNATURE,
        value="NAME",
        unset="utf-8",
    )
    context: Literal["all", "supporting"] | None = option(
        None, "The paragraphs of a multi-hop question to keep.", _SIGNATURE, unset="all"
    )
    units: UnitKind | None = option(
        None,
        "What texts are split into: turns, lines, sentences, paragraphs, words, whole, or sentences-0.1 for "
        "evidence indices that count the sentences of release 0.1.",
        _SIGNATURE,
        value="KIND",
        unset="told from all the texts",
    )
    offsets: _Counting | None = option(
        None,
        "What offsets count: characters, utf-16 or bytes; with lf or crlf for a line break, and trimmed to "
        "start at the first visible character.",
        _SIGNATURE,
        value="WORDS",
        unset="told from all the offsets",
    )
    header: bool | None = option(
        None,
        "Whether a table whose columns are given by number starts with a header.",
        _SIGNATURE,
        unset="told from its first row",
    )
    quoting: Literal["csv", "none"] | None = option(
        None,
        "Whether a table's cells are quoted as in CSV, or a quote is an ordinary character.",
        _SIGNATURE,
        unset="told from the file",
    )


class EvidenceOptions(Options):
    topic = "Reading the data"

    evidence: Path | None = option(
        None, "Take the evidence of the examples that this file has too, as `merge` wrote it.", value="FILE"
    )


class SelectionOptions(Options):
    topic = "Choosing examples"

    where: Texts = option((), "Take only these rows.", value="COLUMN=VALUE", repeated=True)
    sample: Count | None = option(None, "Take N examples, drawn by the seed.", value="N")
    limit: Count | None = option(None, "Take the first N examples.", value="N")

    @model_validator(mode="after")
    def _check(self) -> Self:
        if self.sample and self.limit:
            raise ValueError("`sample=` draws examples at random and `limit=` takes the first; give one")
        return self
