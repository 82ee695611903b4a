"""The formats that examples are read from. Each is recognised by its keys."""

from collections.abc import Iterable, Sequence

from coherence.data.cells import spellings
from coherence.data.formats import (
    arct,
    art,
    ce,
    contractnli,
    drop,
    eraser,
    esnli,
    glue,
    label_studio,
    multihop,
    native,
    scifact,
    squad,
    superglue,
    table,
    trip,
    wice,
)
from coherence.data.formats.base import Fields, Format

FORMATS = (
    *(module.FORMAT for module in (trip, native, label_studio, ce)),
    *art.FORMATS,
    *(module.FORMAT for module in (contractnli, wice, eraser, esnli, arct)),
    superglue.WIC,  # it has the keys of a premise and hypothesis, and more
    table.PAIRS,  # such a file stays what it is if it also has a passage
    *superglue.FORMATS,
    table.LOG,
    *(module.FORMAT for module in (glue, scifact, squad)),
    *multihop.FORMATS,
    drop.FORMAT,
)
"""The first that fits is taken."""


def format_with(keys: Iterable[str]) -> Format | None:
    have = {spelling for key in keys for spelling in spellings(key)}
    return next((known for known in FORMATS if any(need <= have for need in known.identifying_keys)), None)


def format_of(rows: Sequence[Fields]) -> Format | None:
    """That of the first row which has one."""
    for fields in rows:
        found = format_with(fields) or next((known for known in FORMATS if known.recognises(fields)), None)
        if found:
            return table.QUESTIONS if found is squad.FORMAT and squad.has_plain_answers(rows) else found
    return None
