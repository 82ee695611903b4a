"""What a protocol makes of a span table."""

import math
from dataclasses import dataclass

import numpy as np

from coherence.metrics.table import Bools, Floats, Labels
from coherence.schemas.runs import Threshold


def mean(values: Bools | Floats) -> float:
    """An exactly rounded sum, so that the order of the examples cannot change the last digit."""
    return math.fsum(values.astype(np.float64).tolist()) / len(values)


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
class Verdict:
    strict: float
    lenient: float
    detail: Detail | None
    """None where the figures are not averages of independent examples."""
    threshold: Threshold | None = None

    @classmethod
    def of(cls, detail: Detail, threshold: Threshold | None = None) -> "Verdict":
        return cls(mean(detail.strict), mean(detail.lenient), detail, threshold)
