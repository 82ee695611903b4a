"""The `emnlp2021` protocol: the arithmetic of the notebook behind Storks and Chai's (2021) table.

It departs from the paper's definitions, and is kept quirk for quirk so that a figure can stand beside theirs.
"""

from collections.abc import Sequence
from typing import Any

import numpy as np

from coherence.errors import CoherenceError
from coherence.metrics import definitions, stated
from coherence.metrics.span_table import SpanTable
from coherence.metrics.stated import GRID, Coherence, ExampleScores
from coherence.options.scoring import MetricOptions
from coherence.options.settings import Settings
from coherence.schemas.examples import Example
from coherence.schemas.figures import Threshold
from coherence.schemas.labels import ENTAILMENT
from coherence.stats.intervals import mean
from coherence.tasks.base import Task
from coherence.tasks.choice import EMNLP2021_SPANS

TOKEN_LIMIT: int | None = 128
LISTS_UNITS = False
FOLLOWS_DEFINITIONS = False
probes = stated.probes


def check(task: Task[Any], annotated: Sequence[Example], settings: Settings, *, gives_probs: bool) -> None:
    if settings.threshold is not None:
        raise CoherenceError("emnlp2021 has its own rule for the threshold; drop `threshold=`, or use stated")
    if settings.max_spans or settings.window:
        raise CoherenceError('emnlp2021 has neither `max_spans=` nor `window=`; use `protocol="stated"`')
    if task.output.ways == 3:
        raise CoherenceError("emnlp2021 is defined for two-way entailment; pass `ways=2`, or use stated")
    if task.kind not in _ARITHMETIC:
        raise CoherenceError('emnlp2021 is defined for entailment and stories; use `protocol="stated"`')
    for example in annotated if task.kind == "choice" else ():
        spans = task.spans(example)
        if (len(example.texts), example.size) != (2, 3) or any(span not in spans for span in EMNLP2021_SPANS):
            raise CoherenceError(
                "emnlp2021 is defined for two stories of three sentences that differ within both [0, 1] and "
                f'[1, 2], and example {example.id!r} is not such a pair; use `protocol="stated"`'
            )


def evaluate(table: SpanTable, options: MetricOptions) -> Coherence:
    return _ARITHMETIC[table.task.kind](table)


def _evaluate_entailment(table: SpanTable) -> Coherence:
    entailed = (table.top == ENTAILMENT).tolist()
    visited = np.zeros(len(entailed), dtype=bool)
    for example, rows in zip(table.examples, table.rows_by_example(), strict=True):
        visited[rows.start : rows.start + _visits(entailed[rows], example.size)] = True
    right = table.is_correct(table.top)
    share = table.count(right & visited) / table.count(visited)
    strict = definitions.strict(table, right | ~visited)
    return Coherence.of(ExampleScores(strict, share * definitions.accuracy(table), table.top, visited))


def _visits(entailed: list[bool], size: int) -> int:
    """How many spans are visited: up to the first entailed one that lies inside one that is not."""
    reach = -1  # the furthest end of a span that is not entailed, among those that start no later
    start = 0
    for first in range(size):
        row = entailed[start : start + size - first]
        reach = max([reach, *(first + i for i, yes in enumerate(row) if not yes)])
        for i, yes in enumerate(row):
            if yes and first + i <= reach:
                return start + i + 1
        start += len(row)
    return start


def _evaluate_choice(table: SpanTable) -> Coherence:
    rows = np.column_stack(
        [np.flatnonzero((table.first == first) & (table.last == last)) for first, last in EMNLP2021_SPANS]
    )
    accurate, gold = definitions.accuracy(table), table.gold[rows]
    credits = visits = 0  # these run on from one example, and one ρ, to the next
    strict = lenient = 0.0
    strict_rho = lenient_rho = GRID[0]
    for rho in GRID:
        answers = table.at_threshold(rho)[rows]
        right = table.task.is_correct(answers, gold)
        # Only [0,1] can end the visits early: [0,2] cannot differ from itself, and [1,2] is last anyway.
        stops = (answers[:, 0] != table.task.default) & (answers[:, 0] != answers[:, 1])
        running_credits = credits + np.cumsum(np.where(stops, right[:, 0], right.sum(axis=1)) * accurate)
        running_visits = visits + np.cumsum(np.where(stops, 1, 3))
        credits, visits = running_credits[-1], running_visits[-1]
        average = mean(running_credits / running_visits)
        if average > lenient:
            lenient, lenient_rho = average, rho
        if average > strict:  # the notebook compares this ρ's lenient value with the strict value held
            strict, strict_rho = mean(np.where(stops, right[:, 0], right[:, 2])), rho
    threshold = Threshold(method="emnlp2021", values=[strict_rho, lenient_rho])
    return Coherence(strict, lenient, None, threshold if table.takes_threshold else None)


_ARITHMETIC = {"entailment": _evaluate_entailment, "choice": _evaluate_choice}
