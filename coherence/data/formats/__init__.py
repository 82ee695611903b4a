"""The formats that examples are read from, each told by its keys."""

from collections.abc import Iterable

from coherence.data.formats import anli, art, ce, label_studio, native, plain
from coherence.data.formats.base import Format

FORMATS = (native.FORMAT, label_studio.FORMAT, ce.FORMAT, art.FORMAT, anli.FORMAT, plain.FORMAT)


def format_with(keys: Iterable[str]) -> Format | None:
    have = {key.strip().casefold() for key in keys}
    return next((one for one in FORMATS if any(marks <= have for marks in one.marks)), None)
