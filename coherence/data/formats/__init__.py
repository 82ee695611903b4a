"""The formats that examples are read from. Each is recognised by its keys."""

from collections.abc import Iterable

from coherence.data.formats import (
    anli,
    arct,
    art,
    ce,
    contractnli,
    eraser,
    label_studio,
    native,
    plain,
    sentences,
    superglue,
    wice,
)
from coherence.data.formats.base import Format

FORMATS = (
    *(module.FORMAT for module in (native, label_studio, ce, art, anli, contractnli, wice, eraser, arct)),
    *superglue.FORMATS,
    *(module.FORMAT for module in (plain, sentences)),
)
"""The first that fits is taken, so the general ones come last."""


def format_with(keys: Iterable[str]) -> Format | None:
    have = {key.strip().casefold() for key in keys}
    return next((known for known in FORMATS if any(need <= have for need in known.identifying_keys)), None)
