"""Plain premise, hypothesis and label, in JSON or a table. The premise is split into sentences.

SuperGLUE's CB and RTE, TERRa, the CommitmentBank features, HANS, SNLI and GLUE's MNLI and RTE are all this.
"""

import re
from pathlib import Path

from coherence.data import cells
from coherence.data.evidence import read_evidence
from coherence.data.formats.base import Fields, Format, take, with_rest
from coherence.data.records import Record
from coherence.errors import warn
from coherence.options.settings import Settings
from coherence.schemas.labels import CLASSES, spell

_ALIASES = {"premise": "sentence1", "hypothesis": "sentence2", "label": "gold_label"}
_LABEL_COLUMN = re.compile("label|gold|class|answer|target|verdict|relation", re.IGNORECASE)
ID_COLUMNS = ("idx", "index", "pairid", "uid")
"""Those of SuperGLUE, GLUE, HANS and CommitmentBank."""


def name_rows(records: list[Record]) -> None:
    """With no ids, take a dataset's own column if it tells the rows apart, or else number them from 1."""
    if not records or any("id" in record.fields for record in records):
        return
    spelling = {key.casefold(): key for key in records[0].fields}
    columns = ([fields.get(spelling[key]) for _, fields in records] for key in ID_COLUMNS if key in spelling)
    usable = (ids for ids in columns if len(set(map(str, ids)) - {"", "None"}) == len(ids))
    for (_, fields), name in zip(records, next(usable, range(1, len(records) + 1)), strict=True):
        fields["id"] = name


def _prepare(path: Path, records: list[Record], settings: Settings) -> None:
    for _, fields in records:
        for key, alias in _ALIASES.items():  # SNLI's names
            if key not in fields and alias in fields:
                fields[key] = fields.pop(alias)
    name_rows(records)
    defaults = [cells.is_default_class(fields.get("label"), settings.data_labels) for _, fields in records]
    cells.fill_blank_evidence(records, "evidence", defaults)
    cells.split_texts(path, records, ["premise"], "evidence", settings.language)
    warn_of_unread_labels(path, records, "label", "premise=premise,hypothesis=hypothesis")


def warn_of_unread_labels(path: Path, records: list[Record], column: str, roles: str) -> None:
    """Where there is no column of labels, name the one that seems to be meant."""
    if any(column in fields for _, fields in records):
        return
    for key, value in records[0].fields.items() if records else ():
        if _LABEL_COLUMN.search(key) or (isinstance(value, str) and spell(value) in CLASSES):
            warn(
                f"{path} is read without labels; if {key!r} holds them, pass --columns {roles},{column}={key}"
            )
            return


def _convert(fields: Fields, settings: Settings) -> Fields:
    example = {
        "task": "entailment",
        "id": take(fields, "id"),
        **cells.take_units(fields),
        "hypothesis": cells.one_text("hypothesis", take(fields, "hypothesis")),
        "label": fields.pop("label", None),
    }
    if "evidence" in fields:
        text = cells.whole_text(fields, ["premise"])
        example["evidence"] = read_evidence(fields.pop("evidence"), example, text=text)
    del fields["premise"]
    return with_rest(example, fields)


FORMAT = Format(
    "premise and hypothesis",
    [{"premise", "hypothesis"}, {"sentence1", "sentence2"}],
    {*_ALIASES, *_ALIASES.values(), "id", "idx", "evidence"},
    _convert,
    _prepare,
)
