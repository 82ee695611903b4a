"""Bring a file up to date with what a pull fetched, losing nothing of the file's. Pure."""

from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from coherence.annotation.judgements import DERIVED, text_digest
from coherence.annotation.label_studio.rows import with_project_ids
from coherence.annotation.merge import MERGED_AS, with_merge_noted
from coherence.data.formats.base import Fields
from coherence.data.formats.label_studio.codec import Payload, digest, judgement_digest
from coherence.data.formats.label_studio.export import (
    AUTHOR_CHECKED,
    BEFORE,
    CORRECTIONS,
    ORIGIN,
    OUTCOME,
    PROJECT_CREATED,
    Collected,
    ids_of,
    origin,
)
from coherence.errors import CoherenceError, some
from coherence.schemas.examples import Example, as_record
from coherence.tasks import parse_example, task_for
from coherence.tasks.base import Task

SUPERSEDED = "superseded"
"""The key under which an example keeps its earlier texts, with their annotations."""

_TEXT = "has another text than the project, and did not get the project's annotations, for {}"
_REPLACED = f"now has the project's new text for {{}}; the old text and its answers are under {SUPERSEDED}"
_RENAMED = "numbers its rows otherwise than the project, and now has the project's ids: {}"
_KEYS = "keeps its own label, evidence or other keys, which differ from the project's, for {}"
_BOTH = "keeps its own version of annotations that are different in the project: {}"
_GONE = "keeps annotations that the project no longer has, or that are now invalid there: {}"

_Notes = defaultdict[str, list[str]]


class OtherFile(CoherenceError):
    """The file is not one of this project's, so updating it would lose or mix work."""


def update(
    local: Sequence[Example], found: Collected, path: Path, project: int
) -> tuple[list[Fields], list[str]]:
    """The file's examples in their order, then the project's others; and what the user should know."""
    if not local:
        return [_with_earlier_annotations(record, found) for record in found.records], []
    if (kind := found.records[0]["task"]) != local[0].task:
        raise OtherFile(f"{path} holds {local[0].task} examples, and project {project} {kind}")
    task = task_for(local)
    waiting = {record["id"]: record for record in found.records}
    pulled = {name: parse_example(record) for name, record in waiting.items()}
    earlier = {text: name for name, texts in found.texts.items() for text in texts}
    if not any(text_digest(task, example) in earlier for example in local):
        raise OtherFile(f"{path} has none of the texts of project {project}")
    if _is_another_projects(local, found):
        raise OtherFile(f"{path} holds the annotations of another project than {project}")
    try:
        renamed = with_project_ids(task, local, [*pulled.values()], earlier, numbered=False, project=project)
    except CoherenceError as error:
        raise OtherFile(f"{path}: {error}") from None
    notes: _Notes = defaultdict(list)
    records = []
    for in_file, example in zip(local, renamed, strict=True):
        if in_file.id != example.id:
            notes[_RENAMED].append(f"{in_file.id!r} is {example.id!r}")
        if (fetched := waiting.pop(example.id, None)) is None:
            records.append(as_record(example))
        else:
            records.append(_updated(task, example, pulled[example.id], fetched, found, notes))
    records = [_with_earlier_annotations(record, found) for record in (*records, *waiting.values())]
    if len({name for record in records for name in parse_example(record).label_sets()}) > 1:
        raise OtherFile(f"{path} and project {project} would mix two-way and three-way labels")
    return records, [f"{path} {note.format(some(ids))}" for note, ids in notes.items()]


def _is_another_projects(local: Sequence[Example], found: Collected) -> bool:
    """Whether it has pulled annotations, and the project neither made any of them nor was pushed with any."""

    def source(annotation: Fields) -> tuple[Any, ...]:
        return *ids_of(annotation), origin(annotation).get(PROJECT_CREATED)

    pushed = (
        entry for payload in found.payloads.values() for entry in payload.example.get("annotations") or ()
    )
    carried = set(map(source, pushed))
    extras = (entry.model_extra or {} for example in local for entry in example.annotations or ())
    pulled = [entry for entry in extras if origin(entry)]
    return bool(pulled) and not any(found.is_source_of(entry) or source(entry) in carried for entry in pulled)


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
            return fetched | _supersede(record, example)
        record |= {key: value for key, value in fetched.items() if key in _text_keys(example)}
    if payload and payload.corrections and record.get("annotations"):
        record["annotations"] = [_carried_over(annotation, payload) for annotation in record["annotations"]]
    return with_merge_noted(task, example, _join(record, fetched, found, notes))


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
        if other is None or not found.is_source_of(other):
            if found.is_source_of(in_file) and not lost:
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
        return *ids_of(annotation), origin(annotation).get("editor"), annotation.get("round")

    named = (other for other in fetched if other["annotator"] == in_file["annotator"])
    numbered = (other for other in fetched if origin(in_file) and identity(other) == identity(in_file))
    return next(named, None) or next(numbered, None)


def _text_keys(example: Example) -> set[str]:
    return type(example).model_fields.keys() - Example.model_fields.keys()


def _supersede(record: Fields, example: Example) -> Fields:
    """The record with its text and all answers to it moved under `superseded`."""
    answers = {example.label_name, "evidence", "annotations", OUTCOME, BEFORE, MERGED_AS, *DERIVED}
    moved = _text_keys(example) | answers
    old = {key: value for key, value in record.items() if key in moved}
    kept = {key: value for key, value in record.items() if key not in moved}
    return kept | {SUPERSEDED: [*_versions(record), old]}


def _with_earlier_annotations(record: Fields, found: Collected) -> Fields:
    """Each of the project's annotations stands once in the record, beside the text that it was made on."""
    if len(set(found.texts.get(record["id"], ()))) < 2:
        return record
    annotations = record.get("annotations") or []
    # Where an edit was undone, the old text's annotations count again.
    counted = {(ids_of(entry), judgement_digest(entry)) for entry in annotations if origin(entry)}
    versions = [dict(version) for version in _versions(record)]
    known = {ids_of(entry) for entry in annotations}
    known |= {ids_of(entry["earlier"]) for entry in annotations if isinstance(entry.get("earlier"), dict)}
    for version in (version for version in versions if version.get("annotations")):
        version["annotations"] = [
            entry
            for entry in version["annotations"]
            if (ids_of(entry), judgement_digest(entry)) not in counted
        ]
        known |= {ids_of(entry) for entry in version["annotations"]}
    for old in found.replaced.get(record["id"], ()):
        made = (entry for entry in old.get("annotations") or () if found.is_source_of(entry))
        if missing := [entry for entry in made if ids_of(entry) not in known]:
            keys = _text_keys(parse_example(old))
            text = {key: value for key, value in old.items() if key in keys}
            if (
                same := next((version for version in versions if text.items() <= version.items()), None)
            ) is None:
                versions.append(same := text)
            same["annotations"] = [*(same.get("annotations") or ()), *missing]
    return record | {SUPERSEDED: versions} if versions else record


def _versions(record: Fields) -> list[Fields]:
    versions = record.get(SUPERSEDED, [])
    if not isinstance(versions, list) or not all(isinstance(version, dict) for version in versions):
        raise CoherenceError(
            f"example {record['id']!r} has a key {SUPERSEDED} of its own, where its earlier text would go; "
            "rename that key"
        )
    return versions
