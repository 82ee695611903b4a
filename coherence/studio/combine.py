"""Join what a pull fetched with what the file already holds, losing nothing of the file's. Pure, no I/O."""

from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path

from coherence.data.formats.base import Fields
from coherence.data.formats.label_studio.export import Collected, origin
from coherence.data.formats.label_studio.results import digest, judgement_digest
from coherence.errors import CoherenceError, some
from coherence.schemas.examples import Example, as_record
from coherence.studio.merge import OUTCOME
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
    if (theirs := pulled[0]["task"]) != local[0].task:
        raise CoherenceError(
            f"{path} holds {local[0].task} examples, and the project {theirs}; choose another"
        )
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


def _join(mine: Fields, fetched: Fields, tasks: set[int], notes: _Notes) -> Fields:
    shared = mine.keys() & fetched.keys() - {"annotations"}
    merged = OUTCOME in mine or OUTCOME in fetched
    if not merged and any(digest(mine[key]) != digest(fetched[key]) for key in shared):
        notes[_KEYS].append(repr(mine["id"]))
    new = list(fetched.get("annotations") or ())
    annotations = []
    for own in mine.get("annotations") or ():
        where = f"{own['annotator']} on {mine['id']!r}"
        if other := _counterpart(own, new):
            new.remove(other)
        # One from no task of this project is only a copy, as old as the push that brought it.
        if other is None or origin(other).get("task") not in tasks:
            if origin(own).get("task") in tasks:
                notes[_GONE].append(where)
            annotations.append(own)
        elif (chosen := _newer(own, other)) is None:
            notes[_BOTH].append(where)
            annotations.append(own)
        else:
            annotations.append(chosen)
    joined = mine | {key: value for key, value in fetched.items() if key not in mine}
    return joined | ({"annotations": annotations + new} if annotations or new else {})


def _newer(own: Fields, other: Fields) -> Fields | None:
    """Whichever has changed since the last pull. None if both have, or if they share no history."""
    mine, theirs, base = judgement_digest(own), judgement_digest(other), origin(own).get("judgement")
    if origin(own).get("text") not in (None, origin(other)["text"]):
        return other | {"earlier": own}  # it was made on another text
    if mine == theirs or (mine == base and origin(own).get("task") == origin(other)["task"]):
        return {key: value for key, value in own.items() if key != "note"} | other
    if digest(other.get("earlier")) == digest(own):
        return other
    return own if theirs == base else None


def _counterpart(own: Fields, fetched: list[Fields]) -> Fields | None:
    """By name, or else by Label Studio's ids: an exported file knows an annotator only by number."""

    def ids(annotation: Fields) -> list[object]:
        return [origin(annotation).get(key) for key in ("task", "annotation")]

    named = (one for one in fetched if one["annotator"] == own["annotator"])
    return next(named, None) or next((one for one in fetched if origin(own) and ids(one) == ids(own)), None)
