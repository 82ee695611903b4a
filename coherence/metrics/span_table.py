"""Gold labels and predictions side by side, one row for each scored span of the annotated examples."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple, Self

import numpy as np

from coherence.schemas.arrays import Bools, Floats, Ints, Labels
from coherence.schemas.examples import Example
from coherence.schemas.predictions import TOLERANCE, Answer, Answers, UnitSet
from coherence.tasks.base import Probes, Task
from coherence.tasks.spans import Positions, holds_evidence


class Census(NamedTuple):
    """How many spans there are of each example, kind and length."""

    example: Ints
    holds: Bools
    lengths: Ints
    spans: Ints


@dataclass(frozen=True)
class SpanTable:
    """The rows follow the examples' order, then `first`, then `last`."""

    task: Task[Any]
    examples: Sequence[Example]
    example: Ints
    """The index in `examples` of each row's example."""
    units: Sequence[UnitSet]
    first: Ints
    last: Ints
    lengths: Ints
    """The number of units."""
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
    def build(cls, task: Task[Any], annotated: Sequence[Probes], answers: Answers) -> Self:
        examples, units = [one.example for one in annotated], [u for one in annotated for u in one.units]
        predicted = [answers[one.example.id][u] for one in annotated for u in one.units]
        index = np.repeat(np.arange(len(annotated)), [len(one.units) for one in annotated])
        lengths = np.array([len(u.indices) for u in units])
        holds = [x for one in annotated for x in holds_evidence(one.units, one.example.evidence or [])]
        return cls(
            task=task,
            examples=examples,
            example=index,
            units=units,
            first=np.array([u.first for u in units]),
            last=np.array([u.last for u in units]),
            lengths=lengths,
            full=lengths == np.array([example.size for example in examples])[index],
            holds=np.array(holds),
            gold=np.array([label for one in annotated for label in one.gold or ()], dtype=object),
            top=np.array([task.top_class(answer) for answer in predicted], dtype=object),
            margin=np.array([answer.margin for answer in predicted]),
            weight=np.concatenate([one.weights or np.ones(len(one.units)) for one in annotated]),
        )

    @property
    def takes_threshold(self) -> bool:
        return bool(np.isfinite(self.margin).any())

    @property
    def positions(self) -> Positions:
        sizes = np.array([example.size for example in self.examples])
        return Positions(self.example, sizes[self.example], self.first, self.last, self.full)

    @property
    def labels(self) -> Labels:
        """By row, its example's label."""
        return np.array([example.label for example in self.examples], dtype=object)[self.example]

    @cached_property
    def defaults(self) -> Labels:
        """By row, its example's right answer without the evidence."""
        return np.array(list(map(self.task.default_of, self.examples)), dtype=object)[self.example]

    @cached_property
    def in_evidence(self) -> Ints:
        """By row, how many of its units are in some alternative."""
        return self.overlap([example.evidence_units for example in self.examples])

    def overlap(self, marked: Sequence[frozenset[int]]) -> Ints:
        """By row, how many of its units are among those marked in its example."""
        counts = []
        for units, rows in zip(marked, self.rows_by_example(), strict=True):
            before, through = np.searchsorted(sorted(units), [self.first[rows], self.last[rows] + 1])
            counts.append(through - before)
        found: Ints = np.concatenate(counts)
        for row in np.flatnonzero(self.lengths <= self.last - self.first).tolist():  # those with a gap
            found[row] = len(marked[self.example[row]].intersection(self.units[row].indices))
        return found

    def as_given(self, answers: Answers) -> list[Answer]:
        """By row, the answer as the model gave it."""
        rows = zip(self.example.tolist(), self.units, strict=True)
        return [answers[self.examples[index].id][units] for index, units in rows]

    def is_correct(self, answers: Labels) -> Bools:
        return self.task.is_correct(answers, self.gold)

    def at_threshold(self, rho: float | Floats = 0.0) -> Labels:
        """The top class where its margin reaches ρ, and the default elsewhere."""
        return np.where(self.margin >= rho - TOLERANCE, self.top, self.defaults)

    def count(self, rows: Bools) -> Ints:
        """For each example, how many of its rows are marked."""
        return np.bincount(self.example[rows], minlength=len(self.examples))

    def total_weight(self, rows: Bools) -> Floats:
        """For each example, how many spans its marked rows stand for."""
        return np.bincount(self.example[rows], self.weight[rows], len(self.examples)).astype(np.float64)

    @cached_property
    def is_sampled(self) -> bool:
        return bool((self.weight != 1).any())

    @cached_property
    def census(self) -> Census:
        """Every span that the figures are about, whether or not it was drawn."""
        if not self.is_sampled:
            return Census(self.example, self.holds, self.lengths, np.ones_like(self.example))
        parts = [
            (np.full(len(counts), index), np.full(len(counts), bool(holds)), np.arange(len(counts)), counts)
            for index, example in enumerate(self.examples)
            for holds, spans in enumerate(self.task.spans(example).by_evidence(example.evidence or ()))
            for counts in [spans.by_length()]
        ]
        columns = list(map(np.concatenate, zip(*parts, strict=True)))
        return Census(*(column[columns[-1] > 0] for column in columns))

    def rows_by_example(self) -> list[slice]:
        ends = np.cumsum(np.bincount(self.example)).tolist()
        return [slice(start, end) for start, end in zip([0, *ends], ends, strict=False)]
