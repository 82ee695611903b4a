"""A question's answers from columns: a text, a list of them, or SQuAD's objects with offsets."""

from pathlib import Path
from typing import Any

from coherence.data import cells
from coherence.data.formats import squad
from coherence.data.formats.base import Fields
from coherence.data.formats.columns.roles import Columns
from coherence.data.nested import decoded
from coherence.data.passages import Passage
from coherence.data.records import Record
from coherence.errors import count, warn


def is_unanswerable(cell: Any) -> bool | None:
    """None where the cell is blank."""
    cell = decoded(cell)
    if cell is None or (isinstance(cell, str) and not cell.strip()):
        return None
    return not any(cell.values()) if isinstance(cell, dict) else cell == []


def warn_of_blanks(columns: Columns, path: Path, records: list[Record]) -> None:
    blank = sum(is_unanswerable(fields.get(columns.label)) is None for _, fields in records)
    if 0 < blank < len(records):
        warn(
            f"{columns.label} is blank in {count(blank, 'row')} of {path}, which is read as unlabelled; "
            "write [] for a question that has no answer"
        )


def answers(columns: Columns, fields: Fields, passage: Passage) -> Fields:
    """The example's `answers`, and its `evidence` if they come with offsets."""
    cell = decoded(fields.get(columns.label))
    if is_unanswerable(cell) is None:
        return {}
    if starts := columns.column("answer_start"):
        cell = {"text": _as_list(cell), "answer_start": _as_list(decoded(fields.get(starts))) if cell else []}
    if isinstance(cell, dict) and isinstance(cell.get("text"), str):
        cell = [cell]
    if isinstance(cell, dict) or any(isinstance(answer, dict) for answer in _as_list(cell)):
        return squad.answers_and_evidence(columns.label, cell, passage)
    return {"answers": _as_list(cell)}


def _as_list(cell: Any) -> list[Any]:
    return list(map(cells.number_as_text, cell if isinstance(cell, list) else [cell]))
