"""From a project's exported tasks to examples with each annotator's judgement."""

from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from pydantic import ValidationError

from coherence.data.formats.base import Fields
from coherence.data.formats.label_studio.payload import Payload
from coherence.data.formats.label_studio.results import (
    LABEL,
    Controls,
    controls_of_result,
    controls_of_row,
    judgement_digest,
    to_judgement,
)
from coherence.errors import count, some
from coherence.schemas.fields import explain
from coherence.tasks import parse_example

ORIGIN = "studio"
"""The key under which a pulled annotation says where it came from."""
NOBODY = "an unknown annotator"


class Submission(NamedTuple):
    """One press of Submit or Skip."""

    id: int
    annotator: str
    controls: Controls
    skipped: bool = False
    seconds: float | None = None


class ExportedTask(NamedTuple):
    id: int
    payload: Payload | None
    submissions: list[Submission]
    drafts: int = 0


class InvalidAnnotation(NamedTuple):
    id: str
    task: int
    annotator: str
    reason: str


@dataclass
class Collected:
    """The examples in the order in which they were pushed, and everything that was not used."""

    records: list[Fields] = field(default_factory=list)
    tasks: set[int] = field(default_factory=set)
    used: list[tuple[str, Submission]] = field(default_factory=list)
    """Each with the id of its example."""
    invalid: list[InvalidAnnotation] = field(default_factory=list)
    skips: Counter[str] = field(default_factory=Counter)
    drafts: int = 0
    repeats: int = 0
    """Annotations that a later one by the same person replaces."""
    stale: list[str] = field(default_factory=list)
    """The examples that have annotations of an earlier text."""
    foreign: list[int] = field(default_factory=list)

    def warnings(self, project_url: str | None = None) -> Iterator[str]:
        for invalid in self.invalid:
            where = f"{project_url}?task={invalid.task}" if project_url else f"task {invalid.task}"
            yield f"not used: {invalid.annotator} on {invalid.id!r}: {invalid.reason}. See {where}"
        if self.stale:
            yield f"not used: annotations of an earlier text of {some([repr(name) for name in self.stale])}"
        if self.repeats:
            yield f"not used: {count(self.repeats, 'annotation')} that the same person made again later"
        if self.foreign:
            number, tasks = count(len(self.foreign), "task"), some([str(task) for task in self.foreign])
            yield f"not used: {number} that coherence did not push or cannot read ({tasks})"


def origin(annotation: Fields) -> Fields:
    """The ids of a pulled annotation, and digests of its text and its judgement. Empty for any other."""
    value = annotation.get(ORIGIN)
    return value if isinstance(value, dict) else {}


def from_task(task: Fields, names: Mapping[int, str]) -> ExportedTask:
    """A task of the full JSON export."""
    submissions = [
        Submission(
            _whole("an annotation's id", annotation["id"]),
            _name(annotation["completed_by"], names),
            controls_of_result(annotation.get("result")),
            bool(annotation.get("was_cancelled")),
            annotation.get("lead_time"),
        )
        for annotation in task["annotations"]
    ]
    drafts = len(task.get("drafts") or ())
    return ExportedTask(_whole("id", task["id"]), Payload.unpack(task["data"]), submissions, drafts)


def from_row(row: Fields) -> ExportedTask:
    """A row of JSON-MIN or CSV: one annotation, or a task that has none."""
    submissions = []
    if any(row.get(key) not in (None, "") for key in ("annotation_id", "annotator", LABEL)):
        number, name = _whole("annotation_id", row["annotation_id"]), _name(row["annotator"], {})
        submissions.append(Submission(number, name, controls_of_row(row)))
    return ExportedTask(_whole("id", row["id"]), Payload.unpack(row), submissions)


def collect(tasks: Iterable[ExportedTask]) -> Collected:
    """Take each example from its newest task. Annotations on older tasks count if the text is the same."""
    collected = Collected()
    by_id: dict[str, list[tuple[ExportedTask, Payload]]] = {}
    for task in sorted(tasks, key=lambda task: task.id):
        if task.payload is None:
            collected.foreign.append(task.id)
        else:
            collected.tasks.add(task.id)
            by_id.setdefault(task.payload.id, []).append((task, task.payload))
    collected.foreign = sorted(set(collected.foreign))
    for versions in sorted(by_id.values(), key=lambda versions: versions[-1][1].position):
        collected.records.append(_record(versions, collected))
    return collected


def _record(tasks: list[tuple[ExportedTask, Payload]], collected: Collected) -> Fields:
    current = tasks[-1][1]
    submitted = []
    for task, payload in tasks:
        answered = [submission for submission in task.submissions if not submission.skipped]
        if payload.text == current.text:
            collected.drafts += task.drafts
            collected.skips.update(entry.annotator for entry in task.submissions if entry.skipped)
            submitted += [(submission, task.id, payload) for submission in answered]
        elif answered and current.id not in collected.stale[-1:]:
            collected.stale.append(current.id)
    # By id and not by time of change, which a spreadsheet rewrites: every export must give the same answer.
    submitted.sort(key=lambda entry: entry[0].id)
    latest = {entry[0].annotator: entry for entry in submitted}
    collected.repeats += len(submitted) - len(latest)

    annotations = {pushed["annotator"]: pushed for pushed in current.example.get("annotations") or ()}
    for name, (submission, task_id, payload) in sorted(latest.items()):
        try:
            annotation = _annotation(submission, task_id, payload)
        except ValueError as error:
            reason = "; ".join(explain(error)) if isinstance(error, ValidationError) else str(error)
            collected.invalid.append(InvalidAnnotation(current.id, task_id, name, reason))
            continue
        if pushed := annotations.get(annotation["annotator"]):
            annotation["earlier"] = pushed  # the file that was pushed had one by the same person
        annotations[annotation["annotator"]] = annotation
        collected.used.append((current.id, submission))
    return current.example | ({"annotations": list(annotations.values())} if annotations else {})


def _annotation(submission: Submission, task: int, payload: Payload) -> Fields:
    if submission.annotator == NOBODY:
        raise ValueError("it may be by someone who has another annotation here")
    judgement = to_judgement(submission.controls, payload)
    update = {"label": judgement["label"], "evidence": judgement["evidence"], "annotations": None}
    parse_example(payload.example | update)
    annotation = {"annotator": submission.annotator} | judgement
    if payload.round > 1:  # the adjudicator may also be one of the annotators
        annotation |= {"annotator": f"{submission.annotator} (round {payload.round})", "round": payload.round}
    if payload.saw:
        annotation["saw"] = payload.saw
    digests = {"text": payload.text, "judgement": judgement_digest(judgement)}
    return annotation | {ORIGIN: {"task": task, "annotation": submission.id, **digests}}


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


def _whole(key: str, value: Any) -> int:
    if not (number := str(value).removesuffix(".0")).isdecimal():
        raise ValueError(f"{key} is {value!r:.40}, not a number of Label Studio's")
    return int(number)
