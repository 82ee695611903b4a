"""Strict and lenient coherence, as a protocol computes them from a span table."""

from dataclasses import dataclass

from coherence.schemas.arrays import Bools, Floats, Labels
from coherence.schemas.runs import Threshold
from coherence.stats.intervals import mean


@dataclass(frozen=True)
class Detail:
    """The values behind figures that are averages of independent examples."""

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
    detail: Detail | None
    """None where the figures are not averages of independent examples."""
    threshold: Threshold | None = None

    @classmethod
    def of(cls, detail: Detail, threshold: Threshold | None = None) -> "Coherence":
        return cls(mean(detail.strict), mean(detail.lenient), detail, threshold)
