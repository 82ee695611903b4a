"""What keeping some units alone, or erasing them, does to the answer, after DeYoung et al. (2020)."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Self

import numpy as np

from coherence.metrics.subsets import random_units
from coherence.schemas.arrays import Floats, Ints
from coherence.schemas.examples import Example
from coherence.schemas.figures import Control, Cuts, Estimate
from coherence.schemas.predictions import Answer, Answers, UnitSet, unit_set
from coherence.stats.intervals import DIFFERENCE, SHARE, Bounds, Statistic, mean_of
from coherence.tasks.base import Task
from coherence.tasks.spans import full_span


@dataclass(frozen=True)
class Erasure:
    """Each figure has a value for each example, which is NaN where the figure does not apply to it."""

    examples: Sequence[Example]
    marked: Sequence[frozenset[int]]
    """By example, the units that are kept alone, or erased."""
    answers: Answers

    @classmethod
    def of_evidence(cls, examples: Sequence[Example], answers: Answers) -> Self:
        return cls(examples, [example.evidence_units for example in examples], answers)

    @cached_property
    def _alone(self) -> list[UnitSet | None]:
        return [unit_set(units) if units else None for units in self.marked]

    @cached_property
    def _erased(self) -> list[UnitSet | None]:
        return [
            unit_set(set(range(example.size)) - units) if 0 < len(units) < example.size else None
            for example, units in zip(self.examples, self.marked, strict=True)
        ]

    @cached_property
    def sufficiency(self) -> Floats:
        """p(ŷ | full) − p(ŷ | the units alone), where ŷ is the model's own top class on the full text."""
        return self._falls(self._alone)

    @cached_property
    def comprehensiveness(self) -> Floats:
        """p(ŷ | full) − p(ŷ | the rest)."""
        return self._falls(self._erased)

    def _falls(self, probes: Sequence[UnitSet | None]) -> Floats:
        """NaN throughout if an answer lacks probabilities, or the mean would be of other examples."""
        falls = np.full(len(probes), np.nan)
        for index, (example, units) in enumerate(zip(self.examples, probes, strict=True)):
            if units is not None:
                whole, cut = (self.answers[example.id][one] for one in (full_span(example), units))
                falls[index] = whole.probability_of(whole.label) - cut.probability_of(whole.label)
                if np.isnan(falls[index]):
                    return np.full(len(probes), np.nan)
        return falls

    def _gives_label(self, task: Task[Any], probes: Sequence[UnitSet | None]) -> Floats:
        def gives(example: Example, answers: Mapping[UnitSet, Answer], units: UnitSet) -> float:
            pair = np.array([task.top_class(answers[units]), example.label], dtype=object)
            return float(task.is_correct(pair[:1], pair[1:])[0])

        pairs = zip(self.examples, probes, strict=True)
        return np.array([gives(e, self.answers[e.id], units) if units else np.nan for e, units in pairs])

    def cuts(self, task: Task[Any], clusters: Ints) -> Cuts:
        figures = {
            "sufficiency": mean_where_known(self.sufficiency, clusters),
            "comprehensiveness": mean_where_known(self.comprehensiveness, clusters),
            "right_alone": mean_where_known(self._gives_label(task, self._alone), clusters, SHARE),
            "right_without": mean_where_known(self._gives_label(task, self._erased), clusters, SHARE),
        }
        return Cuts(**{name: Estimate(value=x.value, interval=x.interval) for name, x in figures.items()})

    def control(self, task: Task[Any], clusters: Ints, seed: int) -> Control:
        """The evidence beside as many random units, on the examples that have so many others."""
        drawn = [random_units(example, seed) or frozenset() for example in self.examples]
        own = [units if other else other for units, other in zip(self.marked, drawn, strict=True)]
        evidence, random = (Erasure(self.examples, units, self.answers) for units in (own, drawn))
        return Control(
            examples=sum(map(bool, drawn)),
            evidence=evidence.cuts(task, clusters),
            random=random.cuts(task, clusters),
        )


def mean_where_known(values: Floats, clusters: Ints, bounds: Bounds = DIFFERENCE) -> Statistic:
    known = ~np.isnan(values)
    return mean_of(values[known], clusters[known], bounds)
