"""Join what a pull fetched with what the file already holds, losing nothing of the file's. Pure, no I/O."""

from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path

from coherence.data.formats.base import Fields
from coherence.data.formats.label_studio.export import Collected, origin
from coherence.data.formats.label_studio.results import digest, judgement_digest
from coherence.errors import CoherenceError, some
from coherence.schemas.examples import Example, as_record
from coherence.studio.outcomes import OUTCOME
from coherence.tasks import parse_example, task_for

_TEXT = "has another text than the project, and did not get the project's annotations, for {}"
_KEYS = "keeps its own label, evidence or other keys, which differ from the project's, for {}"
_BOTH = "keeps its own version of annotations that are different in the project: {}"
_GONE = "keeps annotations that the project no longer has, or that are now invalid there: {}"

_Notes = defaultdict[str, list[str]]


def combine(local: Sequence[Example], found: Collected, path: Path) -> tuple[list[Fields], list[str]]:
    """The file's examples in their order, then the project's others; and what the user should know."""
    pulled = found.records
    if not local:
        return pulled, []
    if (kind := pulled[0]["task"]) != local[0].task:
        raise CoherenceError(f"{path} holds {local[0].task} examples, and the project {kind}; choose another")
    task = task_for(local)
    waiting = {record["id"]: record for record in pulled}
    notes: _Notes = defaultdict(list)
    records = []
    for example in local:
        record = as_record(example)
        if (fetched := waiting.pop(example.id, None)) is None:
            pass
        elif task.content(parse_example(fetched)) != task.content(example):
            notes[_TEXT].append(repr(example.id))
        else:
            record = _join(record, fetched, found.tasks, notes)
        records.append(record)
    records += waiting.values()
    if len({name for record in records for name in parse_example(record).label_sets()}) > 1:
        raise CoherenceError(f"{path} and the project would mix two-way and three-way labels; choose another")
    return records, [f"{path} {note.format(some(ids))}" for note, ids in notes.items()]


def _join(record: Fields, fetched: Fields, tasks: set[int], notes: _Notes) -> Fields:
    shared = record.keys() & fetched.keys() - {"annotations"}
    merged = OUTCOME in record or OUTCOME in fetched
    if not merged and any(digest(record[key]) != digest(fetched[key]) for key in shared):
        notes[_KEYS].append(repr(record["id"]))
    new = list(fetched.get("annotations") or ())
    annotations = []
    for in_file in record.get("annotations") or ():
        where = f"{in_file['annotator']} on {record['id']!r}"
        if other := _counterpart(in_file, new):
            new.remove(other)
        # One from no task of this project is only a copy, as old as the push that brought it.
        if other is None or origin(other).get("task") not in tasks:
            if origin(in_file).get("task") in tasks:
                notes[_GONE].append(where)
            annotations.append(in_file)
        elif (chosen := _newer(in_file, other)) is None:
            notes[_BOTH].append(where)
            annotations.append(in_file)
        else:
            annotations.append(chosen)
    joined = record | {key: value for key, value in fetched.items() if key not in record}
    return joined | ({"annotations": annotations + new} if annotations or new else {})


def _newer(in_file: Fields, other: Fields) -> Fields | None:
    """Whichever has changed since the last pull. None if both have, or if they share no history."""
    file_digest, server_digest, base = (
        judgement_digest(in_file),
        judgement_digest(other),
        origin(in_file).get("judgement"),
    )
    if origin(in_file).get("text") not in (None, origin(other)["text"]):
        return other | {"earlier": in_file}  # it was made on another text
    if file_digest == server_digest or (
        file_digest == base and origin(in_file).get("task") == origin(other)["task"]
    ):
        return {key: value for key, value in in_file.items() if key != "note"} | other
    if digest(other.get("earlier")) == digest(in_file):
        return other
    return in_file if server_digest == base else None


def _counterpart(in_file: Fields, fetched: list[Fields]) -> Fields | None:
    """By name, or else by Label Studio's ids: an exported file knows an annotator only by number."""

    def ids(annotation: Fields) -> list[object]:
        return [origin(annotation).get(key) for key in ("task", "annotation")]

    named = (other for other in fetched if other["annotator"] == in_file["annotator"])
    return next(named, None) or next(
        (other for other in fetched if origin(in_file) and ids(other) == ids(in_file)), None
    )
