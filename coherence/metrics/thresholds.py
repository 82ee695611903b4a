"""The figures as only the threshold moves: ρ for choice, and the least probability for two-way entailment."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from coherence.metrics import definitions, stated
from coherence.metrics.span_table import SpanTable
from coherence.metrics.stated import ExampleScores
from coherence.options.settings import Settings
from coherence.schemas.arrays import Bools, Floats
from coherence.schemas.labels import INVALID
from coherence.schemas.predictions import Answer
from coherence.stats.intervals import mean


@dataclass(frozen=True)
class Sweep:
    table: SpanTable
    """Its margins are what the threshold is compared with."""
    cutoff_class: str | None
    """The class whose probability that is. None for ρ."""

    @classmethod
    def of(cls, table: SpanTable, predicted: Sequence[Answer], settings: Settings) -> Self | None:
        """None where the task takes no threshold, or the predictions have no probabilities."""
        if table.takes_threshold:
            return cls(table, None)
        cutoff = table.task.for_examples(
            table.examples, settings.model_copy(update={"threshold": 0.5})
        ).output.cutoff
        if cutoff is None:
            return None
        name = cutoff[0]
        p = np.array([_probability(answer, name) for answer in predicted])
        swept = replace(table, top=np.where(np.isfinite(p), name, table.top), margin=p)
        return cls(swept, name) if swept.takes_threshold else None

    @property
    def grid(self) -> Sequence[float]:
        """A cutoff of 1 is left out, as the class would never be given."""
        return stated.GRID if self.cutoff_class is None else stated.GRID[:-1]

    def by_example(self, scores: ExampleScores) -> dict[str, Bools | Floats]:
        """A cutoff applies to the full text too, and ρ does not."""
        table = self.table if self.cutoff_class is None else replace(self.table, top=scores.answers)
        return {"accuracy": definitions.accuracy(table), "strict": scores.strict, "lenient": scores.lenient}

    def curve(self) -> dict[float, dict[str, float]]:
        values = {point: self.by_example(stated.at_threshold(self.table, point)) for point in self.grid}
        return {point: {name: mean(array) for name, array in at.items()} for point, at in values.items()}

    def cross_validated(self) -> tuple[list[float], dict[str, Bools | Floats]] | None:
        """Each fold's threshold, chosen as ρ is, and each example's values. None for too few examples."""
        if len(self.table.examples) < stated.MIN_EXAMPLES:
            return None
        by_fold, scores = stated.cross_validate(self.table, self.grid)
        return by_fold, self.by_example(scores)


def _probability(answer: Answer, name: str) -> float:
    """Infinite where no threshold can change the answer."""
    return (
        answer.probs.get(name, 0.0) if isinstance(answer.probs, dict) and answer.label != INVALID else np.inf
    )
