"""Join what a pull fetched with what the file already holds, losing nothing of the file's. Pure, no I/O."""

from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from coherence.annotation.annotations import DERIVED, text_digest
from coherence.annotation.label_studio.edits import with_project_ids
from coherence.annotation.label_studio.superseded import (
    SUPERSEDED,
    supersede,
    text_keys,
    with_earlier_annotations,
)
from coherence.annotation.outcomes import MERGED_AS, OUTCOME, answer_of, is_corrected
from coherence.data.formats.base import Fields
from coherence.data.formats.label_studio.export import (
    AUTHOR_CHECKED,
    CORRECTIONS,
    ORIGIN,
    Collected,
    ids_of,
    origin,
)
from coherence.data.formats.label_studio.payload import Payload
from coherence.data.formats.label_studio.results import digest, judgement_digest
from coherence.errors import CoherenceError, some
from coherence.schemas.examples import Example, as_record
from coherence.tasks import parse_example, task_for
from coherence.tasks.base import Task

_TEXT = "has another text than the project, and did not get the project's annotations, for {}"
_REPLACED = f"now has the project's new text for {{}}; the old text and its answers are under {SUPERSEDED}"
_RENAMED = "numbers its rows otherwise than the project, and now has the project's ids: {}"
_KEYS = "keeps its own label, evidence or other keys, which differ from the project's, for {}"
_BOTH = "keeps its own version of annotations that are different in the project: {}"
_GONE = "keeps annotations that the project no longer has, or that are now invalid there: {}"

_Notes = defaultdict[str, list[str]]


def combine(local: Sequence[Example], found: Collected, path: Path) -> tuple[list[Fields], list[str]]:
    """The file's examples in their order, then the project's others; and what the user should know."""
    if not local:
        return [with_earlier_annotations(record, found) for record in found.records], []
    if (kind := found.records[0]["task"]) != local[0].task:
        raise CoherenceError(f"{path} holds {local[0].task} examples, and the project {kind}; choose another")
    task = task_for(local)
    waiting = {record["id"]: record for record in found.records}
    pulled = {name: parse_example(record) for name, record in waiting.items()}
    earlier = {text: name for name, texts in found.texts.items() for text in texts}
    renamed = with_project_ids(task, local, list(pulled.values()), earlier, only_if_moved=True)
    notes: _Notes = defaultdict(list)
    records = []
    for in_file, example in zip(local, renamed, strict=True):
        if in_file.id != example.id:
            notes[_RENAMED].append(f"{in_file.id!r} is {example.id!r}")
        if (fetched := waiting.pop(example.id, None)) is None:
            records.append(as_record(example))
        else:
            records.append(_updated(task, example, pulled[example.id], fetched, found, notes))
    records = [with_earlier_annotations(record, found) for record in (*records, *waiting.values())]
    if len({name for record in records for name in parse_example(record).label_sets()}) > 1:
        raise CoherenceError(f"{path} and the project would mix two-way and three-way labels; choose another")
    return records, [f"{path} {note.format(some(ids))}" for note, ids in notes.items()]


def _updated(
    task: Task[Any], example: Example, pulled: Example, fetched: Fields, found: Collected, notes: _Notes
) -> Fields:
    record, text, payload = as_record(example), text_digest(task, example), found.payloads.get(example.id)
    if text != text_digest(task, pulled):
        if text not in found.texts[example.id]:
            notes[_TEXT].append(repr(example.id))
            return record
        if payload is None or all(text != correction.text for correction in payload.corrections):
            notes[_REPLACED].append(repr(example.id))
            return fetched | supersede(record, example)
        record |= {key: value for key, value in fetched.items() if key in text_keys(example)}
    if payload and payload.corrections and record.get("annotations"):
        record["annotations"] = [_carried_over(annotation, payload) for annotation in record["annotations"]]
    joined = _join(record, fetched, found, notes)
    if OUTCOME in joined and not is_corrected(task, example) and is_corrected(task, parse_example(joined)):
        joined[MERGED_AS] = answer_of(example)
    return joined


def _carried_over(annotation: Fields, payload: Payload) -> Fields:
    """An annotation of a text whose typos have since been fixed, as one of the fixed text."""
    texts = [correction.text for correction in payload.corrections]
    if (text := origin(annotation).get("text")) == payload.text or text not in texts:
        return annotation
    changes = [change for fix in payload.corrections[texts.index(text) :] for change in fix.changes]
    source = origin(annotation) | {"text": payload.text}
    return annotation | {CORRECTIONS: [*annotation.get(CORRECTIONS, ()), *changes], ORIGIN: source}


def _join(record: Fields, fetched: Fields, found: Collected, notes: _Notes) -> Fields:
    if DERIVED.items() <= fetched.items() and record.get("evidence") is None:
        if all(record.get(key) == fetched.get(key) for key in ("label", "answers")):
            record = record | {"evidence": fetched["evidence"]}
        else:
            fetched = {key: value for key, value in fetched.items() if key not in ("evidence", *DERIVED)}
    shared = record.keys() & fetched.keys() - {"annotations", SUPERSEDED}
    merged = OUTCOME in record or OUTCOME in fetched
    if not merged and any(digest(record[key]) != digest(fetched[key]) for key in shared):
        notes[_KEYS].append(repr(record["id"]))
    annotations = _annotations(record, list(fetched.get("annotations") or ()), found, notes)
    joined = record | {key: value for key, value in fetched.items() if key not in record}
    return joined | ({"annotations": annotations} if annotations or record.get("annotations") else {})


def _annotations(record: Fields, new: list[Fields], found: Collected, notes: _Notes) -> list[Fields]:
    overwritten = {
        (lost.task, lost.annotation): lost for lost in found.overwritten if lost.id == record["id"]
    }
    annotations = []
    for in_file in record.get("annotations") or ():
        where, source = f"{in_file['annotator']} on {record['id']!r}", origin(in_file)
        lost = None if "overwrote" in source else overwritten.get(ids_of(in_file))
        if lost and source.get("judgement") == lost.judgement and not source.get(AUTHOR_CHECKED):
            continue  # it may be the other person's answer, which release 0.1 pulled under this name
        if other := _counterpart(in_file, new):
            new.remove(other)
        # One from no task of this project is only a copy, as old as the push that brought it.
        if other is None or origin(other).get("task") not in found.tasks:
            if source.get("task") in found.tasks and not lost:
                notes[_GONE].append(where)
            annotations.append(in_file)
        elif (chosen := _newer(in_file, other)) is None:
            notes[_BOTH].append(where)
            annotations.append(in_file)
        else:
            annotations.append(chosen)
    return annotations + new


def _newer(in_file: Fields, other: Fields) -> Fields | None:
    """Whichever has changed since the last pull. None if both have, or if they share no history."""
    source, base = origin(in_file), origin(in_file).get("judgement")
    file_digest, server_digest = judgement_digest(in_file), judgement_digest(other)
    if source.get("text") not in (None, origin(other)["text"]):
        return other | {"earlier": in_file}  # it was made on another text
    if file_digest == server_digest or (file_digest == base and source.get("task") == origin(other)["task"]):
        return {key: value for key, value in in_file.items() if key != "note"} | other
    if digest(other.get("earlier")) == digest(in_file):
        return other
    return in_file if server_digest == base else None


def _counterpart(in_file: Fields, fetched: list[Fields]) -> Fields | None:
    """By name, or else by Label Studio's ids: an exported file knows an annotator only by number."""

    def identity(annotation: Fields) -> tuple[object, ...]:
        return *ids_of(annotation), origin(annotation).get("editor")

    named = (other for other in fetched if other["annotator"] == in_file["annotator"])
    numbered = (other for other in fetched if origin(in_file) and identity(other) == identity(in_file))
    return next(named, None) or next(numbered, None)
