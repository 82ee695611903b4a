"""Each example's own value of each figure: what means, paired tests and reports are drawn from."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Self

import numpy as np

from coherence.metrics import definitions
from coherence.metrics.bounds import Bounds
from coherence.metrics.erasure import Erasure
from coherence.metrics.groups import Clusters, clusters_of
from coherence.metrics.protocols import protocol_of
from coherence.metrics.shares import KINDS, share_right
from coherence.metrics.span_table import SpanTable
from coherence.metrics.stated import Coherence
from coherence.options.settings import Settings
from coherence.schemas.arrays import Bools, Floats, Ints, Labels
from coherence.schemas.examples import Example
from coherence.schemas.figures import (
    ERASURE_FIGURES,
    Intervals,
)
from coherence.schemas.predictions import Answers
from coherence.stats.intervals import Statistic, mean_of
from coherence.tasks.base import Probes, Task
from coherence.tasks.spans import full_span


@dataclass(frozen=True)
class ByExample:
    """Each example's value of the figures that are means. NaN where a figure does not apply to it."""

    examples: Sequence[Example]
    clusters: Clusters
    values: Mapping[str, Bools | Floats]

    @classmethod
    def of_bounds(cls, task: Task[Any], bounds: Bounds, answers: Answers, settings: Settings) -> Self:
        """Strict coherence is known once no example is open. Lenient needs all the evidence."""
        values = {"accuracy": full_text_right(task, bounds.examples, answers)}
        values |= {} if bounds.open else {"strict": bounds.coherent}
        return cls(bounds.examples, clusters_of(bounds.examples, settings.cluster), values)

    def scores(self, among: Ints | Bools) -> dict[str, Any]:
        """The fields of `Scores` for some of the examples."""
        clusters, names = (
            self.clusters.numbers[among],
            [name for name in self.values if name in Intervals.model_fields],
        )
        means = {name: mean_of(self.values[name][among], clusters) for name in names}
        intervals = Intervals(**{name: figure.interval for name, figure in means.items()})
        return {"examples": len(clusters), "intervals": intervals} | {
            name: x.value for name, x in means.items()
        }


@dataclass(frozen=True)
class Evaluation:
    """The annotated examples under a protocol: what figures, paired tests and reports are drawn from."""

    table: SpanTable
    coherence: Coherence
    clusters: Clusters
    erasure: Erasure | None
    """Where the protocol asks about the evidence alone, and about the rest."""

    @classmethod
    def of(
        cls, task: Task[Any], probes: Iterable[Probes], answers: Answers, settings: Settings
    ) -> Self | None:
        """None where nothing is annotated."""
        if not (annotated := [one for one in probes if one.gold is not None]):
            return None
        table, protocol = SpanTable.build(task, annotated, answers), protocol_of(settings)
        erasure = Erasure.of_evidence(table.examples, answers) if protocol.LISTS_UNITS else None
        return cls(
            table, protocol.evaluate(table, settings), clusters_of(table.examples, settings.cluster), erasure
        )

    @cached_property
    def falls(self) -> dict[str, Floats]:
        """Each example's sufficiency and comprehensiveness, if the run has them. NaN where it has none."""
        return {name: getattr(self.erasure, name) for name in ERASURE_FIGURES} if self.erasure else {}

    @cached_property
    def by_example(self) -> dict[str, Bools | Floats]:
        """Each example's value of each figure that is an average of independent examples."""
        values: dict[str, Bools | Floats] = {"accuracy": definitions.accuracy(self.table)}
        if per_example := self.coherence.per_example:
            values |= {"strict": per_example.strict, "lenient": per_example.lenient}
        return values

    @property
    def values(self) -> ByExample:
        return ByExample(self.table.examples, self.clusters, self.by_example | self.falls)

    def mean(self, values: Bools | Floats, among: Bools | Ints | slice = slice(None)) -> Statistic:
        """The mean of one value for each example, with its interval."""
        return mean_of(values[among], self.clusters.numbers[among])

    def figures(self, among: Bools | Ints | slice = slice(None)) -> dict[str, Statistic]:
        return {name: self.mean(values, among) for name, values in self.by_example.items()}

    def by_kind_of_span(self, right: Bools) -> dict[str, Statistic]:
        """`with_evidence` and `without_evidence`."""
        clusters = self.clusters.numbers
        return {
            name: share_right(self.table, right, clusters, holds=holds)[0] for name, holds in KINDS.items()
        }


def full_text_right(task: Task[Any], labelled: Sequence[Example], answers: Answers) -> Bools:
    return task.is_correct(*on_full_texts(task, labelled, answers))


def on_full_texts(task: Task[Any], labelled: Sequence[Example], answers: Answers) -> tuple[Labels, Labels]:
    top = [task.top_class(answers[example.id][full_span(example)]) for example in labelled]
    gold = [task.default if example.is_retrieval_miss else example.label for example in labelled]
    return np.array(top, dtype=object), np.array(gold, dtype=object)
