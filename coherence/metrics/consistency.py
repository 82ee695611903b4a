"""Answers that contradict each other, whatever the evidence is. This needs no annotation."""

from collections.abc import Mapping
from itertools import accumulate
from typing import Any

import numpy as np

from coherence.schemas.arrays import Labels
from coherence.schemas.examples import Example
from coherence.schemas.predictions import TOLERANCE, Answer, Span, UnitSet
from coherence.tasks.base import Task


def has_default(task: Task[Any], example: Example) -> bool:
    """Whether a span without the evidence has a right answer. Between options it is None, undecided."""
    return task.output.takes_threshold or task.default_of(example) is not None


def at_threshold(task: Task[Any], example: Example, answers: Mapping[UnitSet, Answer], rho: float) -> Labels:
    default = task.default_of(example)
    given = [task.top_class(a) if a.margin >= rho - TOLERANCE else default for a in answers.values()]
    return np.array(given, dtype=object)


def is_inconsistent(task: Task[Any], example: Example, answers: Mapping[UnitSet, Answer], rho: float) -> bool:
    """Whether some span gets an answer other than the default, and a span around it gets the default."""
    default = task.default_of(example)
    given = at_threshold(task, example, answers, rho)
    is_default = task.is_correct(given, np.array([default] * len(given), dtype=object))
    if not all(isinstance(units, Span) for units in answers):
        sets = [(set(units.indices), abstains) for units, abstains in zip(answers, is_default, strict=True)]
        return any(
            inner <= outer for inner, quiet in sets if not quiet for outer, abstains in sets if abstains
        )
    ends = [-1] * example.size
    for span, abstains in zip(answers, is_default, strict=True):
        if abstains:
            ends[span.first] = max(ends[span.first], span.last)
    reach = list(accumulate(ends, max))  # by unit, the furthest end of a default span that starts no later
    return any(
        not abstains and span.last <= reach[span.first]
        for span, abstains in zip(answers, is_default, strict=True)
    )
