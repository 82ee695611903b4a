"""GLUE's single sentences: CoLA (Warstadt et al. 2019), which has no header, and SST-2."""

import re
from pathlib import Path

from coherence.data.cells import one_text
from coherence.data.delimited import HEADER_WITHIN, Header
from coherence.data.formats.base import Fields, Format, take, with_rest
from coherence.data.formats.plain import ID_COLUMNS, name_rows
from coherence.data.records import Record
from coherence.errors import CoherenceError, some
from coherence.options.settings import Settings
from coherence.schemas.labels import as_digits

_COLA = ["source", "acceptability", "mark", "sentence"]
_COLA_ROW = re.compile(r'"?[\w.-]+"? *([\t,;|]) *"?[01](?:\.0)?"? *\1 *"?[*?]*"? *\1.')
_COLA_LABELS = {"0": "unacceptable", "1": "acceptable"}
_KEYS = {*_COLA, "label", "id"}


def cola_header(text: str) -> Header | None:
    """The header that CoLA lacks, if the first rows are a source, 0 or 1, a mark and a sentence."""
    lines = text.split("\n", HEADER_WITHIN)[:HEADER_WITHIN]
    rows = [(number, _COLA_ROW.match(line)) for number, line in enumerate(lines) if line.strip("\t,;| ")]
    matched = [(number, match[1]) for number, match in rows if match]
    if 2 * len(matched) <= len(rows):
        return None
    first, separator = matched[0]
    # A line above that has all its cells is a faulty row, to be reported. Any other is a title.
    whole = (number for number, line in enumerate(lines[:first]) if line.rsplit(separator, 1)[1:] > [""])
    return Header(next(whole, first), separator, _COLA)


def _check_columns(path: Path, records: list[Record], settings: Settings) -> None:
    """Another column could be half of the input, as QNLI's question is."""
    if others := [key for key in records[0].fields if key.casefold() not in {*_KEYS, *ID_COLUMNS}]:
        raise CoherenceError(
            f"{path} has {some(others)} beside its sentence; say which columns are the input, as in "
            f"--columns text=sentence,label=label or premise=sentence,hypothesis={others[0]},label=label"
        )
    name_rows(records)


def _convert(fields: Fields, settings: Settings) -> Fields:
    label = fields.pop("label", None)
    if "acceptability" in fields:
        digit = as_digits(fields.pop("acceptability"))
        if (label := _COLA_LABELS.get(digit)) is None:
            raise ValueError(f"acceptability: must be 0 or 1, not {digit!r:.40}")
    sentence = one_text("sentence", take(fields, "sentence"))
    example = {"task": "classification", "id": take(fields, "id"), "units": [sentence]}
    return with_rest(example | {"label": label}, fields)


_IDENTIFYING_KEYS = [{"sentence", other} for other in ("acceptability", "label", "index")]
FORMAT = Format("single sentences", _IDENTIFYING_KEYS, _KEYS, _convert, _check_columns)
