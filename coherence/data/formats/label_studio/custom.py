"""From a project that its users made, with highlights and choices, to examples with each one's judgement."""

import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

from coherence.data import cells
from coherence.data.formats.base import Conventions, Fields, splitting, with_rest
from coherence.data.formats.label_studio.codec import Controls, Payload, digest
from coherence.data.formats.label_studio.export import BEFORE, OUTCOME, Collected, ExportedTask, collect
from coherence.data.formats.label_studio.highlights import Highlight, units_of
from coherence.data.formats.label_studio.layout import CustomTask, Layout
from coherence.data.formats.label_studio.roles import TEXT_ROLES, RoleFinder, Roles
from coherence.data.labels import relabelled
from coherence.data.offsets import Counting, Mark, Offsets, choose_counting
from coherence.data.units import Passage
from coherence.errors import CoherenceError
from coherence.io.records import Place, Problem, Record, problems_of, refuse
from coherence.options.reading import ReadingOptions
from coherence.schemas.examples import Example, TextExample
from coherence.schemas.labels import is_unlabelled, read_classes, spell
from coherence.schemas.reading import Remark
from coherence.tasks import parse_example


class _Custom(Payload):
    """Stands for the payload that `push` would have given the task."""

    decoder: Callable[[Controls], Fields]

    def decode(self, controls: Controls) -> Fields:
        return self.decoder(controls)


@dataclass
class CustomProject:
    collected: Collected
    conventions: Conventions
    places: dict[str, Place]
    """By example, where its task is."""


def read_project(
    source: str,
    tasks: Sequence[CustomTask],
    layout: Layout,
    options: ReadingOptions,
    *,
    created: str | None = None,
    renames_labels: bool = True,
) -> CustomProject:
    """Without `renames_labels`, `data_labels=` says what labels mean, and is left for the caller to apply."""
    tasks = [_as_shown(task.without(layout.highlights if layout.is_flat else ()), layout) for task in tasks]
    roles = RoleFinder(source, layout, tasks, options).find()
    if layout.is_flat and roles.label_from == "control":
        tasks = [task.without([roles.label]) for task in tasks]
    texts = [Record(task.place, {roles.text: task.value(roles.text)}) for task in tasks]
    reader = _Reader(roles, splitting(roles.text)(Path(source), texts, options), renames_labels)
    examples, problems = [], list[Problem]()
    for task, name in zip(tasks, _ids(source, tasks, roles), strict=True):
        try:
            reader.check_choices(task)
            examples.append((task, *reader.example(task, name)))
        except ValueError as error:
            problems += problems_of(Record(task.place, {"id": name}), error)
    refuse(source, problems)
    reader.check_labels(source, examples[0][1], [label for task in tasks for label in reader.labels_in(task)])
    reader.place_highlights(source, [(task, passage) for task, _, passage in examples])
    exported = (
        ExportedTask(task.id, reader.payload(task, fields, passage), task.submissions, task.drafts)
        for task, fields, passage in examples
    )
    collected = collect(exported, created)
    keys = dict.fromkeys(key for task in tasks for key in task.data)
    conventions = reader.conventions._replace(
        columns=str(roles),
        other_columns=[key for key in keys if key not in reader.used_keys],
        remarks=[*reader.conventions.remarks, *map(str, _remarks(roles, collected))],
    )
    return CustomProject(collected, conventions, {fields["id"]: task.place for task, fields, _ in examples})


def submitted(tasks: Sequence[CustomTask]) -> Collected:
    """Who has answered or skipped each task. That needs no roles, as no answer is read."""

    def unread(task: CustomTask) -> Payload:
        fields = {"text": "", "position": task.id, "labels": {}, "purpose": "annotation"}
        return _Custom.model_validate(fields | {"example": {"id": task.id}, "decoder": lambda _: {}})

    return collect(ExportedTask(task.id, unread(task), task.submissions, task.drafts) for task in tasks)


def _as_shown(task: CustomTask, layout: Layout) -> CustomTask:
    """With its paragraphs as turns, and its offsets counted from where each text starts."""

    def moved(one: Any) -> Any:
        return one.moved(-layout.prefixes.get(one.tag, 0)) if isinstance(one, Highlight) else one

    def turn(item: Any, speaker: str, text: str) -> Any:
        if not isinstance(item, dict):
            return item
        return {"text": item.get(text)} | ({"speaker": item[speaker]} if item.get(speaker) else {})

    turns = {
        key: [turn(item, *names) for item in items]
        for key, names in layout.turn_keys.items()
        if isinstance(items := task.value(key), list)
    }
    submissions = [
        one._replace(controls={name: list(map(moved, given)) for name, given in one.controls.items()})
        for one in task.submissions
    ]
    return task._replace(data=task.data | turns, submissions=submissions)


def _ids(source: str, tasks: Sequence[CustomTask], roles: Roles) -> list[str]:
    """The data's own, or else Label Studio's. Tasks with one id and one text are one example."""
    ids = [str(cells.number_as_text(task.value(roles.id or "id"))) for task in tasks]
    texts: dict[str, Any] = {}
    for name, task in zip(ids, tasks, strict=True):
        text = [task.value(key) for key in (roles.text, roles.question) if key]
        if name.strip() in ("None", "") or texts.setdefault(name, text) != text:
            if roles.id:
                raise CoherenceError(f"{source}, {task.place}: {roles.id} is blank, or another text's too")
            return [str(task.id) for task in tasks]
    return ids


@dataclass
class _Reader:
    roles: Roles
    conventions: Conventions
    renames_labels: bool

    @property
    def label_key(self) -> str:
        return "answers" if self.roles.task == "qa" else "label"

    @property
    def used_keys(self) -> list[str]:
        roles = self.roles
        used = (roles.text, roles.question, roles.id or "id", roles.label * (roles.label_from == "data"))
        return [*filter(None, used), *["default_label"] * (roles.task == "classification")]

    def example(self, task: CustomTask, name: str) -> tuple[Fields, Passage]:
        roles = self.roles
        for key in filter(None, (roles.text, roles.question)):
            if task.value(key) is None:
                raise ValueError(f"{key}: is missing, or differs among the rows with this id")
        text = cells.text_or_units({roles.text: task.value(roles.text)}, roles.text)
        passage = self.conventions.splitter.passage([text])
        fields: Fields = {"task": roles.task, "id": name, **passage.fields}
        if roles.question:
            question = cells.one_text(roles.question, task.value(roles.question))
            fields[TEXT_ROLES[roles.task][1]] = question or None
        if "default_label" in self.used_keys and task.data.get("default_label"):
            fields["default_label"] = task.data["default_label"]
        if roles.label_from == "data" and not is_unlabelled(label := task.value(roles.label)):
            fields[self.label_key] = self._label(cells.items_in(label) or [label])
        fields = with_rest(fields, task.data, *self.used_keys)
        self._parsed(fields)
        return fields, passage

    def payload(self, task: CustomTask, fields: Fields, passage: Passage) -> Payload:
        return _Custom(
            example=self._written(fields),
            text=digest(self._parsed(fields).content()),
            position=task.id,
            labels={},
            purpose="annotation",
            saw=["label"] * (self.roles.label_from == "data"),
            decoder=partial(self._judgement, fields, passage),
        )

    def check_choices(self, task: CustomTask) -> None:
        """Where a page takes several labels, the tasks that have only one are no sample."""
        if self.roles.label_from == "control" and self.roles.task != "qa":
            for submission in (one for one in task.submissions if not one.skipped):
                cells.one_label(self.roles.label, submission.controls.get(self.roles.label, []))

    def labels_in(self, task: CustomTask) -> Iterator[str]:
        for name, one in task.given() if self.roles.task != "qa" else ():
            if name == self.roles.label and self.roles.label_from != "data":
                yield from one.labels if isinstance(one, Highlight) else [str(cells.one_label(name, one))]

    def check_labels(self, source: str, fields: Fields, labels: Sequence[str]) -> None:
        """A label that means nothing yet is no annotator's mistake."""
        try:
            classes = {self._parsed(fields | {"label": label}).label for label in dict.fromkeys(labels)}
            if self.roles.task == "entailment":
                read_classes(tuple(classes - {None}))
        except ValueError as error:
            raise CoherenceError(f"{source}: {problems_of(Record(Place(0), {}), error)[0].message}") from None

    def place_highlights(self, source: str, passages: Sequence[tuple[CustomTask, Passage]]) -> None:
        """Settle what offsets count. Most highlights must fit, or this is not their text."""
        highlights = [
            (task.place, passage, one)
            for task, passage in passages
            for submission in task.submissions
            for one in self._highlights(submission.controls, self.roles.evidence)
            if not submission.skipped
        ]
        unquoted = (
            Offsets(place, passage, one.offsets)
            for place, passage, one in highlights
            if one.quote is None and one.offsets and not one.paragraphs
        )
        counting = choose_counting(Path(source), unquoted, self.conventions.options.offsets)
        if not self.conventions.options.offsets:  # a word that is repeated may fit in two ways
            ways = counting, Counting("utf-16")
            counting = max(ways, key=lambda way: sum(bool(one.quoted_in(p, way)) for _, p, one in highlights))
        remarks = [*self.conventions.remarks, *counting.remarks]
        self.conventions = self.conventions._replace(counting=counting, remarks=remarks)
        astray = [(at, one) for at, passage, one in highlights if not one.mark(passage.parts[0], counting)]
        if 2 * len(astray) > len(highlights):
            raise CoherenceError(
                f"{source}, {astray[0][0]}: {_astray(astray[0][1])}, and nor are most others. Only those "
                f"of Text and Paragraphs can be read. If {self.roles.text!r} is not their text, name that in "
                "`columns=`; if the page shows more than that key, run `coherence studio pull`"
            )

    def _judgement(self, fields: Fields, passage: Passage, controls: Controls) -> Fields:
        """Raises ValueError. All of a person's highlights together are one alternative."""
        roles, key = self.roles, self.label_key
        if roles.label_from == "data":
            label = fields.get(key)
        elif roles.label_from == "control":
            label = self._label(controls.get(roles.label, []))
        elif roles.task != "qa":
            label = self._label(
                [name for one in self._highlights(controls, roles.label) for name in one.labels]
            )
        elif len(answers := self._marks(passage, controls, roles.label)) > 1:
            raise ValueError(f"has {len(answers)} answers, which could be parts of one, or each be right")
        else:
            label = self._label([mark.marked for mark in answers])
        example = self._parsed(fields | {key: label})
        if example.label is None:
            raise ValueError("has no answer" if roles.task == "qa" else "has no label")
        assert isinstance(example, TextExample)
        marks = [] if example.is_default(example.label) else self._marks(passage, controls, roles.evidence)
        units = sorted({unit for mark in marks for unit in units_of(mark, passage)})
        evidence = [units] if units else [] if example.is_default(example.label) else None
        return {key: self._written(fields | {key: label})[key], "evidence": evidence}

    def _label(self, given: Sequence[Any]) -> Any:
        if self.roles.task == "qa":
            return list(filter(None, (str(cells.number_as_text(one)).strip() for one in given))) or None
        label = cells.one_label(self.roles.label, list(given))
        return label if label is None else str(cells.number_as_text(label)).strip()

    def _highlights(self, controls: Controls, name: str | None) -> list[Highlight]:
        given = (one for one in controls.get(name or "", ()) if isinstance(one, Highlight))
        visible = (one for one in given if not re.fullmatch(r"(?:\s|\\n)+", one.quote or ""))
        if name == self.roles.evidence:
            return list(filter(self.roles.marks_evidence, visible))
        return [one for one in visible if one.tag in self.roles.tags]

    def _marks(self, passage: Passage, controls: Controls, name: str | None) -> list[Mark]:
        marks = []
        for one in self._highlights(controls, name):
            if (mark := one.mark(passage.parts[0], self.conventions.counting)) is None:
                raise ValueError(f"{_astray(one)}; the text may have been edited since")
            marks.append(mark)
        return marks

    def _parsed(self, fields: Fields) -> Example:
        return parse_example(relabelled(fields, self.conventions.options.data_labels))

    def _written(self, fields: Fields) -> Fields:
        fields = relabelled(fields, self.conventions.options.data_labels if self.renames_labels else None)
        is_spelt = self.roles.task == "entailment" and "label" in fields
        return fields | {"label": spell(fields["label"])} if is_spelt else fields


def _astray(highlight: Highlight) -> str:
    quote = "" if highlight.quote is None else f" {highlight.quote!r:.40}"
    return f"the highlight{quote} is not at its offsets in the text"


def _remarks(roles: Roles, collected: Collected) -> Iterator[Remark]:
    """What became of the annotations that count."""
    by_author = {
        (record["id"], one["annotator"]): one
        for record in collected.records
        for one in record.get("annotations", ())
    }
    ids: dict[str, dict[str, None]] = {}
    for name, submission in collected.used:
        evidence = by_author[name, submission.annotator]["evidence"]
        highlights = [
            control == roles.evidence and roles.marks_evidence(one)
            for control, given in submission.controls.items()
            for one in given
            if isinstance(one, Highlight) and (control != roles.label or control == roles.evidence)
        ]
        applies = {
            "Left out: highlights in another text, or of another kind": not all(highlights),
            "Left out: highlights beside a label that takes no evidence": evidence == [] and any(highlights),
            "A label alone, as nothing is highlighted": evidence is None,
        }
        for text in filter(applies.get, applies):
            ids.setdefault(text, {})[name] = None
    yield from (Remark(text=text, examples=len(own), ids=list(own)) for text, own in ids.items())


def as_merged(record: Fields, options: ReadingOptions) -> Fields:
    """An example with at most one annotation, as `merge` would write it."""
    if not record.get("annotations"):
        return record
    [annotation], key = record["annotations"], "answers" if record["task"] == "qa" else "label"
    answer = {key: annotation[key], "evidence": annotation["evidence"]}
    before = (
        {BEFORE: {key: relabelled(record, options.data_labels)[key], "evidence": None}}
        if key in record
        else {}
    )
    return record | answer | {OUTCOME: "label_only" if answer["evidence"] is None else "single"} | before
