"""Gold labels and predictions side by side, one row for each scored span of the annotated examples."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Self, TypeAlias

import numpy as np
from numpy.typing import NDArray

from coherence.schemas.examples import Example
from coherence.schemas.predictions import Answers
from coherence.spans.sampling import Samples, Scored
from coherence.spans.task import Task, holds_evidence

Bools: TypeAlias = NDArray[np.bool_]
Ints: TypeAlias = NDArray[np.int64]
Floats: TypeAlias = NDArray[np.float64]
Labels: TypeAlias = NDArray[np.object_]

TOLERANCE = 1e-9


@dataclass(frozen=True)
class SpanTable:
    """The rows follow the examples' order, then `first`, then `last`."""

    task: Task[Any]
    examples: Sequence[Example]
    example: Ints
    """The index in `examples` of each row's example."""
    first: Ints
    last: Ints
    full: Bools
    """Whether the span is the full text."""
    holds: Bools
    """Whether the span holds the evidence."""
    gold: Labels
    top: Labels
    """The model's top class."""
    margin: Floats
    """The top class's lead over the second; infinite where no threshold applies."""
    weight: Floats
    """How many spans the row stands for: 1, unless spans were sampled."""

    @classmethod
    def build(cls, task: Task[Any], annotated: Sequence[Example], answers: Answers, samples: Samples) -> Self:
        scored = [samples.get(example.id) or Scored(task.spans(example).listed) for example in annotated]
        spans = [one.spans for one in scored]
        pairs = list(zip(annotated, spans, strict=True))
        given = [answers[example.id][span] for example, own in pairs for span in own]
        example = np.repeat(np.arange(len(annotated)), [len(own) for own in spans])
        first = np.array([span.first for own in spans for span in own])
        last = np.array([span.last for own in spans for span in own])
        return cls(
            task=task,
            examples=annotated,
            example=example,
            first=first,
            last=last,
            full=last - first + 1 == np.array([one.size for one in annotated])[example],
            holds=np.array([held for one, own in pairs for held in holds_evidence(own, one.evidence or [])]),
            gold=np.array([label for one, own in pairs for label in task.gold(one, own)], dtype=object),
            top=np.array([task.top_class(answer) for answer in given], dtype=object),
            margin=np.array([task.margin(answer) for answer in given]),
            weight=np.array([weight for one in scored for weight in one.weights or [1.0] * len(one.spans)]),
        )

    @property
    def takes_threshold(self) -> bool:
        return bool(np.isfinite(self.margin).any())

    def answers(self, rho: float | Floats = 0.0) -> Labels:
        """The top class where its margin reaches ρ, and the default elsewhere."""
        return np.where(self.margin >= rho - TOLERANCE, self.top, np.array(self.task.default, dtype=object))

    def count(self, rows: Bools) -> Ints:
        """For each example, how many of its rows are marked."""
        return np.bincount(self.example[rows], minlength=len(self.examples))

    def total_weight(self, rows: Bools) -> Floats:
        """For each example, how many spans its marked rows stand for."""
        return np.bincount(self.example[rows], self.weight[rows], len(self.examples)).astype(np.float64)

    def rows_by_example(self) -> list[slice]:
        ends = np.cumsum(np.bincount(self.example)).tolist()
        return [slice(start, end) for start, end in zip([0, *ends], ends, strict=False)]
