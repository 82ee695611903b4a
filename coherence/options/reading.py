"""How data is read, and which of its examples are taken."""

from collections.abc import Mapping, Sequence
from typing import Annotated, Any, Literal

from pydantic import AfterValidator, BeforeValidator

from coherence.options.base import Affects, Names, Options, Texts, option
from coherence.schemas.fields import Count
from coherence.schemas.labels import read_names, spell

_SIGNATURE = Affects.SIGNATURE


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


class ReadingOptions(Options):
    topic = "Reading the data"

    columns: str | None = option(
        None,
        "What a table's columns hold, such as premise=context,hypothesis=claim,label=gold.",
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
    units: Literal["sentences", "paragraphs"] | None = option(
        None, "The units of a multi-hop question.", _SIGNATURE, unset="those of its evidence"
    )


class SelectionOptions(Options):
    topic = "Choosing examples"

    where: Texts = option((), "Take only these rows.", value="COLUMN=VALUE", repeated=True)
    sample: Count | None = option(None, "Take N examples, drawn by the seed.", value="N")
    limit: Count | None = option(None, "Take the first N examples.", value="N")
