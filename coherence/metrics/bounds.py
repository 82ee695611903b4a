"""What the answers on every span say of strict coherence, before all the evidence is annotated."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import compress
from typing import Any, Self

import numpy as np

from coherence.metrics import consistency, stated
from coherence.metrics.span_table import SpanTable
from coherence.options.settings import Settings
from coherence.schemas.arrays import Bools
from coherence.schemas.examples import Example
from coherence.schemas.predictions import Answer, Answers, UnitSet
from coherence.stats.intervals import mean
from coherence.tasks.base import Probes, Task
from coherence.tasks.spans import full_span


def settled(task: Task[Any], example: Example) -> Example:
    """With its evidence, where the label leaves only one: the default label, or a text of one unit."""
    if example.label is None or example.annotated:
        return example
    if example.label == task.default_of(example):
        return example.model_copy(update={"evidence": []})
    return example.model_copy(update={"evidence": [[0]]}) if example.size == 1 else example


def can_be_bounded(settings: Settings) -> bool:
    """Under any other settings, which spans are scored depends on the evidence."""
    return settings.protocol == "stated" and not (settings.max_spans or settings.window)


@dataclass(frozen=True)
class Bounds:
    examples: Sequence[Example]
    """All that have a label."""
    coherent: Bools
    """By example: annotated or settled, and strictly coherent."""
    is_open: Bools
    """By example: neither annotated nor settled, and strictly coherent under some evidence."""

    @classmethod
    def of(
        cls, task: Task[Any], labelled: Sequence[Example], answers: Answers, settings: Settings
    ) -> Self | None:
        """None unless every span has an answer, under a threshold that does not depend on the evidence."""
        if not (labelled and can_be_bounded(settings)):
            return None
        if any(len(answers[example.id]) < len(task.spans(example)) for example in labelled):
            return None
        takes_rho = any(np.isfinite(one.margin) for own in answers.values() for one in own.values())
        if takes_rho and settings.threshold is None:
            return None
        rho, examples = settings.threshold or 0.0, [settled(task, example) for example in labelled]
        coherent = np.array([example.annotated for example in examples])
        if known := [Probes.of(task, e, task.spans(e).listed) for e in compress(examples, coherent)]:
            coherent[coherent] = stated.at_threshold(SpanTable.build(task, known, answers), rho).strict
        is_open = [not e.annotated and _could_cohere(task, e, answers[e.id], rho) for e in examples]
        return cls(labelled, coherent, np.array(is_open))

    @property
    def strict(self) -> tuple[float, float]:
        return mean(self.coherent), mean(self.coherent | self.is_open)

    @property
    def open(self) -> list[Example]:
        return list(compress(self.examples, self.is_open))


def _could_cohere(task: Task[Any], example: Example, answers: Mapping[UnitSet, Answer], rho: float) -> bool:
    """If any evidence would do, so would that whose alternatives are the spans that get the label."""
    given = consistency.at_threshold(task, example, answers, rho)
    gets_label, gets_default = (
        task.is_correct(given, np.array([label] * len(given), dtype=object))
        for label in (example.label, task.default_of(example))
    )
    if not gets_label[list(answers).index(full_span(example))]:
        return False
    if not consistency.has_default(task, example):  # the whole text as the evidence leaves no other span
        return True
    return bool((gets_label | gets_default).all()) and not consistency.is_inconsistent(
        task, example, answers, rho
    )
