"""Read a task of any of Label Studio's exports, with what was submitted on it and by whom."""

from collections.abc import Mapping
from contextlib import suppress
from datetime import datetime, timedelta
from typing import Any, NamedTuple

from coherence.data.formats.base import Fields
from coherence.data.formats.label_studio.payload import Payload
from coherence.data.formats.label_studio.results import LABEL, Controls, controls_of_result, controls_of_row

NOBODY = "an unknown annotator"
_AT_ONCE = timedelta(milliseconds=20)
"""A new annotation's two times differ by microseconds."""


class Submission(NamedTuple):
    """One press of Submit or Skip."""

    id: int
    annotator: str
    controls: Controls
    skipped: bool = False
    seconds: float | None = None
    editor: str | None = None
    """Someone else who has since saved their answer over it."""
    editor_id: int | None = None
    may_be_overwritten: bool = False
    """Whether it was changed later, in an export that does not say by whom."""
    is_authors_own: bool = False
    """Whether the export shows that nobody else has changed it."""


class ExportedTask(NamedTuple):
    id: int
    payload: Payload | None
    submissions: list[Submission]
    drafts: int = 0


def from_task(task: Fields, names: Mapping[int, str]) -> ExportedTask:
    """A task of the full JSON export."""
    authors = [annotation["completed_by"] for annotation in task["annotations"]]
    emails = {
        who["id"]: who["email"] for who in authors if isinstance(who, dict) and {"id", "email"} <= {*who}
    }
    names = {**names, **emails} if emails else names
    submissions = []
    for annotation in task["annotations"]:
        author, editor = _name(annotation["completed_by"], names), _name(annotation.get("updated_by"), names)
        # `updated_by` also differs where a program has submitted in someone's name, but then the times agree.
        overwritten = editor not in (author, NOBODY) and _was_changed(annotation) is not False
        submissions.append(
            Submission(
                _whole("an annotation's id", annotation["id"]),
                author,
                controls_of_result(annotation.get("result")),
                bool(annotation.get("was_cancelled")),
                annotation.get("lead_time"),
                editor if overwritten else None,
                _id(annotation["updated_by"]) if overwritten else None,
                is_authors_own="updated_by" in annotation and not overwritten,
            )
        )
    drafts = len(task.get("drafts") or ())
    return ExportedTask(_whole("id", task["id"]), Payload.unpack(task["data"]), submissions, drafts)


def from_row(row: Fields) -> ExportedTask:
    """A row of JSON-MIN or CSV: one annotation, or a task that has none."""
    submissions = []
    if any(row.get(key) not in (None, "") for key in ("annotation_id", "annotator", LABEL)):
        number, name = _whole("annotation_id", row["annotation_id"]), _name(row["annotator"], {})
        changed = bool(_was_changed(row))
        submissions.append(Submission(number, name, controls_of_row(row), may_be_overwritten=changed))
    return ExportedTask(_whole("id", row["id"]), Payload.unpack(row), submissions)


def _was_changed(annotation: Fields) -> bool | None:
    """None where the times are missing, or a spreadsheet has rewritten them."""
    with suppress(KeyError, TypeError, ValueError):
        created, updated = (datetime.fromisoformat(annotation[key]) for key in ("created_at", "updated_at"))
        return updated - created > _AT_ONCE
    return None


def _name(who: Any, names: Mapping[int, str]) -> str:
    """The annotator's name. It must be an id or an email, or a damaged cell would add an annotator."""
    if isinstance(who, dict):
        who = who.get("email") or who["id"]
    if who in (None, ""):
        return NOBODY
    if isinstance(who, str) and "@" in who:
        return who
    number = _whole("annotator", who)
    return names.get(number) or f"user {number}"


def _id(who: Any) -> int | None:
    number = who.get("id") if isinstance(who, dict) else who
    return number if isinstance(number, int) else None


def _whole(key: str, value: Any) -> int:
    if not (number := str(value).removesuffix(".0")).isdecimal():
        raise ValueError(f"{key} is {value!r:.40}, not a number of Label Studio's")
    return int(number)
