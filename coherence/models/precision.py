"""Whether an error in the logits could change what an answer counts as."""

import math
from collections.abc import Sequence
from typing import TypeAlias

from coherence.schemas.predictions import TOLERANCE

Logits: TypeAlias = list[float]
MAX_ERROR_BOUND = 2.0
"""In logits. A network whose 16-bit pass may err by more is run in fp32."""


def probabilities(logits: Logits) -> list[float]:
    """The softmax, or NaN throughout if a logit is not finite."""
    if not all(map(math.isfinite, logits)):
        return [math.nan] * len(logits)
    highest = max(logits)
    weights = [math.exp(logit - highest) for logit in logits]
    return [weight / math.fsum(weights) for weight in weights]


def gap(logits: Logits, others: Logits) -> float:
    """The most by which the difference of two logits changes from one list to the other."""
    changes = [logit - other for logit, other in zip(logits, others, strict=True)]
    return max(changes) - min(changes) if all(map(math.isfinite, changes)) else math.inf


def is_stable(probs: Sequence[float], error_bound: float, thresholds: Sequence[float]) -> bool:
    """Whether no error within the bound can change the top class, or its side of any threshold."""
    if not error_bound:
        return True
    if not all(map(math.isfinite, probs)):
        return False
    second, top = sorted(probs)[-2:]
    # 16-bit logits often differ by exactly the bound. That could be a tie, whichever way the softmax rounds.
    if top <= second * math.exp(error_bound + TOLERANCE):
        return False
    low = _shifted(top, -error_bound) - _shifted(second, error_bound)
    high = _shifted(top, error_bound) - _shifted(second, -error_bound)
    return not any(low <= rho - TOLERANCE <= high for rho in thresholds)


def may_cross(probability: float, error_bound: float, cutoff: float) -> bool:
    low, high = _shifted(probability, -error_bound), _shifted(probability, error_bound)
    return low < cutoff - TOLERANCE <= high


def _shifted(probability: float, log_odds: float) -> float:
    raised = probability * math.exp(log_odds)
    return raised / (raised + 1 - probability)
