"""Strict and lenient coherence, as a protocol computes them from a span table."""

from dataclasses import dataclass

from coherence.schemas.arrays import Bools, Floats, Labels
from coherence.schemas.figures import Threshold
from coherence.stats.intervals import mean


@dataclass(frozen=True)
class ExampleScores:
    """Each example's coherence, with the span answers behind it."""

    strict: Bools
    """By example."""
    lenient: Floats
    """By example."""
    answers: Labels
    """By span, after the threshold."""
    counted: Bools
    """By span, whether the protocol looked at it."""


@dataclass(frozen=True)
class Coherence:
    strict: float
    lenient: float
    per_example: ExampleScores | None
    """None where the figures are not averages of independent examples."""
    threshold: Threshold | None = None

    @classmethod
    def of(cls, per_example: ExampleScores, threshold: Threshold | None = None) -> "Coherence":
        return cls(mean(per_example.strict), mean(per_example.lenient), per_example, threshold)
