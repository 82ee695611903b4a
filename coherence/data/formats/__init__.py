"""The formats that examples are read from. Each is recognised by its keys."""

from collections.abc import Iterable

from coherence.data.formats import (
    anli,
    arct,
    art,
    ce,
    contractnli,
    drop,
    eraser,
    hotpotqa,
    label_studio,
    musique,
    native,
    plain,
    scifact,
    sentences,
    squad,
    superglue,
    trip,
    wice,
)
from coherence.data.formats.base import Fields, Format

FORMATS = (
    trip.FORMAT,
    *(module.FORMAT for module in (native, label_studio, ce, art, anli, contractnli, wice, eraser, arct)),
    *superglue.FORMATS,
    *(module.FORMAT for module in (plain, sentences, scifact, squad, hotpotqa, musique, drop)),
)
"""The first that fits is taken."""


def format_with(keys: Iterable[str]) -> Format | None:
    have = {key.strip().casefold() for key in keys}
    return next((known for known in FORMATS if any(need <= have for need in known.identifying_keys)), None)


def format_of(fields: Fields) -> Format | None:
    return format_with(fields) or next((known for known in FORMATS if known.recognises(fields)), None)
