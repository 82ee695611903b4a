"""The figures as only the threshold moves: ρ for choice, or the probability that beats the default."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from coherence.metrics import definitions, stated
from coherence.metrics.span_table import SpanTable
from coherence.metrics.stated import ExampleScores
from coherence.schemas.arrays import Bools, Floats
from coherence.schemas.labels import INVALID, Label
from coherence.schemas.predictions import Answer
from coherence.stats.intervals import mean


@dataclass(frozen=True)
class Sweep:
    table: SpanTable
    """Its margins are what the threshold is compared with."""
    cutoff_class: str | None
    """What that is the probability of: a class, or such as `not neutral` for several. None for ρ."""

    @classmethod
    def of(cls, table: SpanTable, predicted: Sequence[Answer]) -> Self | None:
        """None where there is no default answer to fall back on, or the predictions have no probabilities."""
        if table.takes_threshold:
            return cls(table, None)
        defaults = set(table.defaults) - {None}
        rivals = {one: [name for name in table.task.output.names if name != one] for one in defaults}
        if not any(rivals.values()):
            return None
        rows = zip(predicted, table.top, table.defaults, strict=True)
        top, p = zip(
            *(_contest(answer, given, rivals.get(one, ())) for answer, given, one in rows), strict=True
        )
        swept = replace(table, top=np.array(top, dtype=object), margin=np.array(p))
        return cls(swept, _name_of(rivals)) if swept.takes_threshold else None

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


def _contest(answer: Answer, given: Label, rivals: Sequence[str]) -> tuple[Label, float]:
    """The default's likeliest rival, and their total probability. Infinite where no threshold applies."""
    if not (rivals and isinstance(answer.probs, dict)) or answer.label == INVALID:
        return given, np.inf
    probs = {name: p for name in rivals if (p := answer.probability_of(name)) > 0}
    return max(probs, key=probs.__getitem__, default=rivals[0]), sum(probs.values())


def _name_of(rivals: Mapping[Label, Sequence[str]]) -> str:
    (default, names), *others = rivals.items()
    return "not the default" if others else f"not {default}" if names[1:] else names[0]
