"""Any other table or JSON Lines, with `--columns` saying what each column holds."""

from functools import partial
from pathlib import Path
from typing import Any

from coherence.data import cells
from coherence.data.evidence import read_evidence
from coherence.data.formats import plain
from coherence.data.formats.base import Fields, Format, with_rest
from coherence.data.formats.columns import answers, stories
from coherence.data.formats.columns.roles import Columns
from coherence.data.labels import ClassName
from coherence.data.nested import look_up, steps_of
from coherence.data.passages import passage_of
from coherence.data.records import Record
from coherence.errors import CoherenceError, warn
from coherence.options.settings import Settings

__all__ = ["Columns", "format_for"]


def format_for(columns: Columns) -> Format:
    keys = columns.used | {"id", "evidence", columns.label_role}
    return Format("--columns", [], keys, partial(_convert, columns), partial(_prepare, columns))


def _prepare(columns: Columns, path: Path, records: list[Record], settings: Settings) -> None:
    _add_nested_fields(columns, path, records)
    if column := columns.column("id"):
        for _, fields in records:
            if column != "id" and "id" in fields:
                fields["source_id"] = fields["id"]
            fields["id"] = fields.get(column)
    plain.name_rows(records)
    labels = [fields.get(columns.label) for _, fields in records]
    if columns.task == "choice":
        stories.check_labels(columns, path, records, settings)
    else:
        indices = columns.column("evidence")
        cells.split_texts(path, records, columns.text, indices, settings.language)
    if columns.task == "qa":
        answers.warn_of_blanks(columns, path, records)
    if columns.evidence and columns.task in ("entailment", "qa"):
        is_default = partial(cells.is_default_class, names=settings.data_labels)
        defaults = list(map(answers.is_unanswerable if columns.task == "qa" else is_default, labels))
        cells.fill_blank_evidence(records, columns.evidence, defaults, columns.evidence_role)
    if not columns.evidence and "evidence" not in columns.used and any("evidence" in f for _, f in records):
        warn(f"{path} is read without its column 'evidence'; to use it, add evidence=evidence to --columns")
    if not columns.has_labels:
        plain.warn_of_unread_labels(path, records, columns.label, columns.option)
    elif columns.numbered and "label" in columns.roles and labels[1:] and labels[0] not in labels[1:]:
        warn(f"only the first row of {path} has the label {labels[0]!r}; if it is a header, use its names")


def _add_nested_fields(columns: Columns, path: Path, records: list[Record]) -> None:
    """Give each field such as `meta.claim` a key of its own. A column of that very name wins."""
    for name in sorted(columns.used):
        if len(steps_of(name)) == 1 or any(name in fields for _, fields in records):
            continue
        faults = []
        for _, fields in records:
            try:
                fields[name] = look_up(fields, name)
            except LookupError as error:
                faults.append(error.args[0])
        if len(faults) == len(records):
            raise CoherenceError(f"--columns names {name!r}, which {path} lacks: {faults[0]}")


def _convert(columns: Columns, fields: Fields, settings: Settings) -> Fields:
    def one_text(role: str) -> Any:
        if (column := columns.roles[role][0]) not in fields and role != "query":
            raise ValueError(f"{column}: is missing")
        return cells.one_text(column, fields.get(column))

    example: Fields = {"task": columns.task, "id": fields.get("id")}
    label, text = fields.get(columns.label), None
    if columns.task == "choice":
        example |= stories.choice(columns, fields, settings)
    else:
        example |= cells.take_units(fields)
        text = cells.whole_text(fields, columns.text)
    if columns.task == "entailment":
        example |= {"hypothesis": one_text("hypothesis"), "label": label}
    elif columns.task == "classification":
        if "query" in columns.roles:
            example["query"] = one_text("query") or None
        example["label"] = label if isinstance(label, ClassName) else cells.whole_number(label) or label
    elif columns.task == "qa":
        example["question"] = one_text("question")
        example |= answers.answers(columns, fields, passage_of(example["units"], text))
    if columns.evidence:
        example["evidence"] = read_evidence(
            fields.get(columns.evidence), example, columns.evidence_role, text
        )
    rest = {key: value for key, value in fields.items() if key not in columns.used | {"id", columns.label}}
    return with_rest(example, rest)
