"""GLUE's single sentences: CoLA (Warstadt et al. 2019), which has no header, and SST-2."""

import re
from collections.abc import Sequence
from pathlib import Path

from coherence.data.cells import (
    need,
    one_label,
    text_or_units,
)
from coherence.data.formats.base import (
    ID_COLUMNS,
    Conventions,
    Fields,
    Format,
    splitting,
    with_ids,
    with_rest,
)
from coherence.errors import CoherenceError, some
from coherence.io.delimited import Header
from coherence.io.records import Record
from coherence.options.reading import ReadingOptions
from coherence.schemas.labels import as_digits

_COLA = ["source", "acceptability", "mark", "sentence"]
_COLA_ROW = re.compile(r'"?[\w.-]+"? *([\t,;|]) *"?[01](?:\.0)?"? *\1 *"?[*?]*"? *\1.')
_COLA_LABELS = {"0": "unacceptable", "1": "acceptable"}
_KEYS = {*_COLA, "label", "id"}


def cola_header(lines: Sequence[str]) -> Header | None:
    """The header that CoLA lacks, if the first rows are a source, 0 or 1, a mark and a sentence."""
    rows = [(number, _COLA_ROW.match(line)) for number, line in enumerate(lines) if line.strip("\t,;| ")]
    matched = [(number, match[1]) for number, match in rows if match]
    if 2 * len(matched) <= len(rows):
        return None
    first, separator = matched[0]
    # A line above that has all its cells is a faulty row, to be reported. Any other is a title.
    whole = (number for number, line in enumerate(lines[:first]) if line.rsplit(separator, 1)[1:] > [""])
    return Header(next(whole, first), separator, _COLA)


def _check_columns(path: Path, records: list[Record], options: ReadingOptions) -> list[Record]:
    """Another column could be half of the input, as QNLI's question is."""
    if others := [key for key in records[0].fields if key.casefold() not in {*_KEYS, *ID_COLUMNS}]:
        raise CoherenceError(
            f"{path} has {some(others)} beside its sentence; say which columns are the input, as in "
            f'`columns="text=sentence,label=label"` or premise=sentence,hypothesis={others[0]},label=label'
        )
    return with_ids(path, records, options)


def _convert(fields: Fields, conventions: Conventions) -> Fields:
    label = one_label("label", fields.get("label"))
    if "acceptability" in fields:
        digit = as_digits(one_label("acceptability", fields["acceptability"]))
        if (label := _COLA_LABELS.get(digit)) is None:
            raise ValueError(f"acceptability: must be 0 or 1, not {digit!r:.40}")
    passage = conventions.splitter.passage([text_or_units(fields, "sentence")])
    example = {"task": "classification", "id": need(fields, "id"), **passage.fields, "label": label}
    return with_rest(example, fields, "id", "sentence", "label", "acceptability")


_IDENTIFYING_KEYS = [{"sentence", other} for other in ("acceptability", "label", "index")]
FORMAT = Format(
    "single sentences",
    _IDENTIFYING_KEYS,
    _KEYS,
    _convert,
    _check_columns,
    splitting("sentence", usual="whole"),
)
