"""An example's annotations, in the form in which they are compared."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from coherence.data.formats.label_studio.codec import digest
from coherence.data.formats.label_studio.export import origin
from coherence.errors import CoherenceError, some, warn
from coherence.schemas.examples import Annotation, Example, TextExample
from coherence.schemas.labels import Label, label_key
from coherence.tasks.base import Task
from coherence.tasks.qa import References
from coherence.tasks.spans import extents_of, minimal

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


def extents(example: Example, evidence: list[list[int]]) -> tuple[tuple[int, int], ...]:
    """The shortest spans that have the label. Two sets of ticks label all spans alike if these are equal."""
    return tuple(extents_of(minimal(evidence))) or ((0, example.size - 1),)


def judgements(task: Task[Any], example: Example) -> list[Judgement]:
    """The annotations that have a label and were made on this text. A default label needs no evidence."""
    found = []
    stale = _stale(task, example)
    for annotation in example.annotations or ():
        name, label, extra = annotation.annotator, annotation.label, annotation.model_extra or {}
        number, saw = extra.get("round", 1), extra.get("saw", [])
        if type(number) is not int or number < 1 or not isinstance(saw, list):
            raise CoherenceError(
                f"example {example.id!r}, annotator {name!r}: round must be a whole number from 1, "
                "and saw a list; if your keys mean something else, rename them"
            )
        if label is not None and annotation not in stale:
            evidence = [] if is_default(example, label) else annotation.evidence
            found.append(Judgement(name, label, category_of(label), evidence, annotation.note, number, saw))
    return _with_matching_answers_joined(task, found)


def warn_of_stale(task: Task[Any], examples: Sequence[Example]) -> None:
    if stale := [repr(example.id) for example in examples if _stale(task, example)]:
        warn(f"not used: annotations that were made before the text was edited, of {some(stale)}")


def _stale(task: Task[Any], example: Example) -> list[Annotation]:
    texts = (None, text_digest(task, example)) if example.annotations else ()
    return [
        one for one in example.annotations or () if origin(one.model_extra or {}).get("text") not in texts
    ]


def category_of(label: Any) -> Label:
    if isinstance(label, References):
        return f"answer: {min(map(str.lower, label.texts))}" if label.texts else str(label)
    return label_key(label) if isinstance(label, str) else label


def same_label(task: Task[Any], first: Any, second: Any) -> bool:
    if first is None or second is None:
        return first is second
    if category_of(first) == category_of(second):
        return True
    return bool(task.is_correct(np.array([first], dtype=object), np.array([second], dtype=object))[0])


def _with_matching_answers_joined(task: Task[Any], given: list[Judgement]) -> list[Judgement]:
    """Within a round, answers get one category if they match, directly or through a third answer."""
    categories = [judgement.category for judgement in given]
    for i, first in enumerate(given):
        for j, second in enumerate(given[:i]):
            pair = (categories[i], categories[j])
            if (
                first.round == second.round
                and pair[0] != pair[1]
                and same_label(task, first.label, second.label)
            ):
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
    return digest(example.content())
