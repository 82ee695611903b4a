"""An example's annotations, in the form in which they are compared."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from coherence.data.formats.label_studio.export import origin
from coherence.data.formats.label_studio.results import digest
from coherence.errors import CoherenceError, some, warn
from coherence.options.settings import Settings
from coherence.schemas.examples import Annotation, Example, TextExample
from coherence.schemas.labels import Label, label_key
from coherence.tasks import task_for
from coherence.tasks.base import FreeText, Task
from coherence.tasks.spans import size_fault

UNSCORED = "(not scored)"
"""The span label of a span without the evidence, where the data has no default label."""
DERIVED = {"evidence_source": "derived"}
"""Marks an example whose evidence follows from its label, and was put to nobody."""


class Judgement(NamedTuple):
    annotator: str
    label: Any
    category: Label
    """Equal for labels that count as the same: two spellings of a class, or two answers that match."""
    evidence: list[list[int]] | None
    """None where the annotator gave only a label."""
    note: str | None = None
    round: int = 1
    """1 for an independent annotation; higher for a review or an adjudication."""
    saw: Sequence[str] = ()

    def span_labels(self, task: Task[Any], example: Example) -> tuple[Label, ...]:
        """The category that each span would have as its gold, if this judgement were accepted."""
        judged = example.model_copy(update={"label": self.category, "evidence": self.evidence})
        spans, scored = task.spans(example.unannotated()), task.spans(judged)
        default = category_of(task, task.default_of(example))
        return tuple(
            UNSCORED if span not in scored else gold if gold == self.category else default
            for span, gold in zip(spans, task.gold(judged, spans), strict=True)
        )


def task_to_compare(examples: Sequence[Example], match: str | None = None) -> Task[Any]:
    """The task by which judgements are compared. Warns of those that `judgements` leaves out."""
    task = task_for(examples, Settings.of(match=match))
    for example in examples:
        if example.annotations and (fault := size_fault(example)):
            raise CoherenceError(f"example {example.id!r} {fault}")
    stale = [
        repr(example.id)
        for example in examples
        if any(_is_stale(task, example, annotation) for annotation in example.annotations or ())
    ]
    if stale:
        warn(f"not used: annotations that were made before the text was edited, of {some(stale)}")
    return task


def judgements(task: Task[Any], example: Example) -> list[Judgement]:
    """The annotations that have a label and were made on this text. A default label needs no evidence."""
    found = []
    for annotation in example.annotations or ():
        name, label, extra = annotation.annotator, annotation.label, annotation.model_extra or {}
        number, saw = extra.get("round", 1), extra.get("saw", [])
        if type(number) is not int or number < 1 or not isinstance(saw, list):
            raise CoherenceError(
                f"example {example.id!r}, annotator {name!r}: round must be a whole number from 1, "
                "and saw a list; if your keys mean something else, rename them"
            )
        if label is not None and not _is_stale(task, example, annotation):
            evidence = [] if is_default(example, label) else annotation.evidence
            category = category_of(task, label)
            found.append(Judgement(name, label, category, evidence, annotation.note, number, saw))
    return _with_matching_answers_joined(task, found) if isinstance(task.output, FreeText) else found


def category_of(task: Task[Any], label: Any) -> Label:
    if label is None or isinstance(label, int):
        return label
    if isinstance(task.output, FreeText):
        return f"answer: {min(map(str.lower, label.texts))}" if label.texts else str(label)
    return label_key(label)


def same_label(task: Task[Any], first: Any, second: Any) -> bool:
    if first is None or second is None:
        return first is second
    if category_of(task, first) == category_of(task, second):
        return True
    return bool(task.is_correct(np.array([first], dtype=object), np.array([second], dtype=object))[0])


def _with_matching_answers_joined(task: Task[Any], given: list[Judgement]) -> list[Judgement]:
    """Within a round, answers get one category if they match, directly or through a third answer."""
    categories = [judgement.category for judgement in given]
    for i, first in enumerate(given):
        for j, second in enumerate(given[:i]):
            if first.round == second.round and same_label(task, first.label, second.label):
                pair = (categories[i], categories[j])
                categories = [
                    min(pair, key=str) if category in pair and other.round == first.round else category
                    for category, other in zip(categories, given, strict=True)
                ]
    return [judgement._replace(category=c) for judgement, c in zip(given, categories, strict=True)]


def is_default(example: Example, label: Any) -> bool:
    return isinstance(example, TextExample) and bool(example.is_default(label))


def is_derived(example: Example) -> bool:
    return example.annotated and DERIVED.items() <= (example.model_extra or {}).items()


def text_digest(task: Task[Any], example: Example) -> str:
    return digest(task.content(example))


def _is_stale(task: Task[Any], example: Example, annotation: Annotation) -> bool:
    made_on = origin(annotation.model_extra or {}).get("text")
    return made_on is not None and made_on != text_digest(task, example)
