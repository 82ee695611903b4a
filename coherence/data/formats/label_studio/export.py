"""From a project's tasks, in any of Label Studio's exports, to examples with each annotator's judgement."""

from collections import Counter
from collections.abc import Container, Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from datetime import datetime, timedelta
from typing import Any, NamedTuple

from pydantic import ValidationError

from coherence.data.formats.base import Fields
from coherence.data.formats.label_studio.codec import (
    LABEL,
    Controls,
    Payload,
    answer_link,
    controls_of_result,
    controls_of_row,
    judgement_digest,
)
from coherence.errors import count, some
from coherence.schemas.fields import explain

ORIGIN = "studio"
"""The key under which a pulled annotation says where it came from."""
CORRECTIONS = "corrections"
"""The key under which an annotation lists the typos that were fixed after it was made."""
AUTHOR_CHECKED = "author_checked"
"""In an annotation's origin, says that nobody else had saved over it. Release 0.1 did not look."""
PROJECT_CREATED = "project_created"
"""In an annotation's origin, tells its project from one with the same ids on another server."""
OUTCOME = "merge_outcome"
BEFORE = "before_merge"
"""The keys under which a merged example says how it was decided, and what it had before."""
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
    saw: Sequence[str] = ()
    """What it was copied from. That is read only in a project that its users made."""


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
    submissions = submissions_of_row(row, controls_of_row(row), LABEL)
    return ExportedTask(_whole("id", row["id"]), Payload.unpack(row), submissions)


def submissions_of_row(row: Fields, controls: Controls, *answers: str) -> list[Submission]:
    """One or none. `answers` are further columns that only an annotation fills."""
    if all(row.get(key) in (None, "") for key in ("annotation_id", "annotator", *answers)):
        return []
    number, name = _whole("annotation_id", row["annotation_id"]), _name(row["annotator"], {})
    return [Submission(number, name, controls, may_be_overwritten=bool(_was_changed(row)))]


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


class InvalidAnnotation(NamedTuple):
    id: str
    task: int
    annotation: int
    annotator: str
    reason: str


class Overwritten(NamedTuple):
    """An annotation over which another person has saved an answer."""

    id: str
    task: int
    annotation: int
    annotator: str
    by: str
    judgement: str | None
    """A digest of what it says now."""


class _Entry(NamedTuple):
    submission: Submission
    task: int
    payload: Payload


@dataclass
class Collected:
    """The examples in the order in which they were pushed, and everything that was not used."""

    project_created: str | None = None
    """An exported file does not say."""
    records: list[Fields] = field(default_factory=list)
    payloads: dict[str, Payload] = field(default_factory=dict)
    """By example, that of its newest task. An example with derived evidence has none."""
    texts: dict[str, list[str]] = field(default_factory=dict)
    """By example, the digest of every text that it has had."""
    replaced: dict[str, list[Fields]] = field(default_factory=dict)
    """By example, its earlier texts, each as a record with the annotations that were made on it."""
    tasks: set[int] = field(default_factory=set)
    used: list[tuple[str, Submission]] = field(default_factory=list)
    """Each with the id of its example."""
    invalid: list[InvalidAnnotation] = field(default_factory=list)
    overwritten: list[Overwritten] = field(default_factory=list)
    skips: Counter[str] = field(default_factory=Counter)
    skipped: set[tuple[str, str]] = field(default_factory=set)
    """Each example with someone who skipped it."""
    drafts: int = 0
    repeats: int = 0
    """Annotations that a later one by the same person replaces."""
    stale: list[str] = field(default_factory=list)
    """The examples that have annotations of an earlier text."""
    foreign: list[int] = field(default_factory=list)

    def is_source_of(self, annotation: Fields) -> bool:
        """Whether an annotation in a file was made on one of these tasks."""
        return was_made_on(annotation, self.tasks, self.project_created)

    def warnings(
        self, project_url: str | None = None, recovered: Iterable[Overwritten] = ()
    ) -> Iterator[str]:
        for invalid in self.invalid:
            where = link(project_url, invalid)
            yield f"not used: {invalid.annotator} on {invalid.id!r}: {invalid.reason}. See {where}"
        for lost in self.overwritten:
            then = "The file keeps it from an earlier pull" if lost in recovered else "It is not counted"
            yield (
                f"{lost.by} overwrote the answer of {lost.annotator} on {lost.id!r}. {then}; "
                f"{lost.annotator} can give it again at {link(project_url, lost)}"
            )
        if changed := [repr(name) for name, submission in self.used if submission.may_be_overwritten]:
            yield (
                f"annotations of {some(changed)} were changed after they were submitted, and this export "
                "does not say by whom; use `coherence studio pull` or the JSON export, which do"
            )
        if self.stale:
            yield f"not used: annotations of an earlier text of {some([repr(name) for name in self.stale])}"
        if self.repeats:
            yield f"not used: {count(self.repeats, 'annotation')} that the same person made again later"
        if self.foreign:
            number, tasks = count(len(self.foreign), "task"), some([str(task) for task in self.foreign])
            yield f"not used: {number} that coherence did not push or cannot read ({tasks})"


def link(project_url: str | None, place: InvalidAnnotation | Overwritten) -> str:
    return answer_link(project_url, place.task, place.annotation) if project_url else f"task {place.task}"


def origin(annotation: Fields) -> Fields:
    """The ids of a pulled annotation, and digests of its text and its judgement. Empty for any other."""
    value = annotation.get(ORIGIN)
    return value if isinstance(value, dict) else {}


def ids_of(annotation: Fields) -> tuple[Any, Any]:
    """Those of its task and of itself, in Label Studio."""
    return origin(annotation).get("task"), origin(annotation).get("annotation")


def was_made_on(annotation: Fields, tasks: Container[int], project_created: str | None) -> bool:
    source = origin(annotation)
    return source.get("task") in tasks and source.get(PROJECT_CREATED) in (None, project_created)


def collect(tasks: Iterable[ExportedTask], project_created: str | None = None) -> Collected:
    """Take each example from its newest task. Annotations on older tasks count if the text is the same."""
    collected = Collected(project_created)
    by_id: dict[str, list[tuple[ExportedTask, Payload]]] = {}
    for task in sorted(tasks, key=lambda task: task.id):
        if task.payload is None:
            collected.foreign.append(task.id)
        else:
            collected.tasks.add(task.id)
            by_id.setdefault(task.payload.id, []).append((task, task.payload))
    collected.foreign = sorted(set(collected.foreign))
    placed = {}
    for name, versions in sorted(by_id.items(), key=lambda item: item[1][-1][1].position):
        current = versions[-1][1]
        collected.payloads[name] = current
        collected.texts[name] = [text for _, old in versions for text in (*old.earlier_texts, old.text)]
        placed[name] = current.position, _record(versions, collected)
        for text in dict.fromkeys(old.text for _, old in versions if old.text != current.text):
            old_tasks = [(task, old) for task, old in versions if old.text == text]
            collected.replaced.setdefault(name, []).append(_record(old_tasks, Collected(project_created)))
        for derived in (derived for derived in current.derived if derived.id not in by_id):
            collected.texts[derived.id] = [*derived.earlier_texts, derived.text]
            placed[derived.id] = derived.position, derived.example
    collected.records = [record for _, record in sorted(placed.values(), key=lambda pair: pair[0])]
    return collected


def _record(tasks: list[tuple[ExportedTask, Payload]], collected: Collected) -> Fields:
    current = tasks[-1][1]
    entries = []
    for task, payload in tasks:
        answered = [submission for submission in task.submissions if not submission.skipped]
        if payload.text == current.text:
            collected.drafts += task.drafts
            skippers = [submission.annotator for submission in task.submissions if submission.skipped]
            collected.skips.update(skippers)
            collected.skipped.update((current.id, name) for name in skippers)
            entries += [_Entry(submission, task.id, payload) for submission in answered]
        elif answered and current.id not in collected.stale[-1:]:
            collected.stale.append(current.id)

    annotations = {pushed["annotator"]: pushed for pushed in current.example.get("annotations") or ()}
    for name, entry in sorted(_by_author(entries, collected).items()):
        try:
            annotation = _annotation(name, *entry, collected.project_created)
        except ValueError as error:
            reason = "; ".join(explain(error)) if isinstance(error, ValidationError) else str(error)
            collected.invalid.append(
                InvalidAnnotation(current.id, entry.task, entry.submission.id, name, reason)
            )
            continue
        if pushed := annotations.get(annotation["annotator"]):
            annotation["earlier"] = pushed  # the file that was pushed had one by the same person
        annotations[annotation["annotator"]] = annotation
        collected.used.append((current.id, entry.submission._replace(annotator=name)))
    return current.example | ({"annotations": list(annotations.values())} if annotations else {})


def _by_author(entries: list[_Entry], collected: Collected) -> dict[str, _Entry]:
    """Each person's last answer. One saved over another's counts only if its author has no other."""
    # By id and not by time of change, which a spreadsheet rewrites: every export must give the same answer.
    entries = sorted(entries, key=lambda entry: entry.submission.id)
    intact = [entry for entry in entries if entry.submission.editor is None]
    latest = {entry.submission.annotator: entry for entry in intact}
    collected.repeats += len(intact) - len(latest)
    by_editor = {}
    for submission, task, payload in entries:
        if submission.editor is not None:
            by_editor[submission.editor] = _Entry(submission, task, payload)
            now = None
            with suppress(ValueError):
                now = judgement_digest(payload.decode(submission.controls))
            collected.overwritten.append(
                Overwritten(payload.id, task, submission.id, submission.annotator, submission.editor, now)
            )
    return by_editor | latest


def _annotation(
    name: str, submission: Submission, task: int, payload: Payload, created: str | None
) -> Fields:
    if name == NOBODY:
        raise ValueError("it may be by someone who has another annotation here")
    judgement = payload.decode(submission.controls)
    annotation = {"annotator": name} | judgement
    if payload.round > 1:  # the adjudicator may also be one of the annotators
        annotation |= {"annotator": f"{name} (round {payload.round})", "round": payload.round}
    if saw := list(dict.fromkeys([*payload.saw, *submission.saw] + ["answers"] * bool(submission.editor))):
        annotation["saw"] = saw
    if changes := [c for fix in payload.corrections if submission.id in fix.annotations for c in fix.changes]:
        annotation[CORRECTIONS] = changes
    source: Fields = {"task": task, "annotation": submission.id}
    if created:
        source[PROJECT_CREATED] = created
    if submission.editor:
        source |= {"overwrote": submission.annotator, "editor": submission.editor_id}
    elif submission.is_authors_own:
        source[AUTHOR_CHECKED] = True
    return annotation | {ORIGIN: source | {"text": payload.text, "judgement": judgement_digest(judgement)}}
