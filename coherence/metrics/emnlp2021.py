"""The `emnlp2021` protocol: the arithmetic of the notebook behind Storks and Chai's (2021) table.

It departs from the paper's definitions, and is kept quirk for quirk so that a figure can stand beside theirs.
"""

from collections.abc import Sequence
from typing import Any

import numpy as np

from coherence.errors import CoherenceError
from coherence.metrics import definitions
from coherence.metrics.stated import GRID
from coherence.metrics.table import Bools, SpanTable
from coherence.metrics.verdict import Detail, Verdict, mean
from coherence.schemas.examples import ChoiceExample, Example
from coherence.schemas.labels import ENTAILMENT, THREE_WAY
from coherence.schemas.predictions import Span
from coherence.schemas.runs import Threshold
from coherence.spans.task import Task

MAX_TOKENS = 128
VISITED_STORY_SPANS = (Span(0, 1), Span(0, 2), Span(1, 2))


def check_applies(task: Task[Any], annotated: Sequence[Example]) -> None:
    """Refuse data of a shape for which the notebook defines nothing."""
    if task.name == "classification":
        raise CoherenceError("emnlp2021 is defined for entailment and stories; use --protocol stated")
    if task.classes == THREE_WAY:
        raise CoherenceError("emnlp2021 is defined for two-way entailment; pass --two-way, or use stated")
    for example in annotated:
        if isinstance(example, ChoiceExample) and not (
            (len(example.stories), example.size) == (2, 3)
            and all(span in task.spans(example) for span in VISITED_STORY_SPANS)
        ):
            raise CoherenceError(
                "emnlp2021 is defined for two stories of three sentences that differ within both [0, 1] and "
                f"[1, 2], and example {example.id!r} is not such a pair; use --protocol stated"
            )


def judge(table: SpanTable) -> Verdict:
    return _judge_entailment(table) if table.task.classes else _judge_choice(table)


def _judge_entailment(table: SpanTable) -> Verdict:
    entailed = (table.top == ENTAILMENT).tolist()
    visited = np.zeros(len(entailed), dtype=bool)
    for example, rows in zip(table.examples, table.rows_by_example(), strict=True):
        visited[rows.start : rows.start + _visits(entailed[rows], example.size)] = True
    right = table.top == table.gold
    share = table.count(right & visited) / table.count(visited)
    strict = definitions.strict(table, right | ~visited)
    return Verdict.of(Detail(strict, share * definitions.accuracy(table), table.top, visited))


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


def _judge_choice(table: SpanTable) -> Verdict:
    rows = np.column_stack(
        [np.flatnonzero((table.first == first) & (table.last == last)) for first, last in VISITED_STORY_SPANS]
    )
    accurate, gold = definitions.accuracy(table), table.gold[rows]
    credits = visits = 0  # these run on from one example, and one ρ, to the next
    strict = lenient = 0.0
    strict_rho = lenient_rho = GRID[0]
    for rho in GRID:
        answers = table.answers(rho)[rows]
        right: Bools = answers == gold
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
    return Verdict(strict, lenient, None, threshold if table.takes_threshold else None)
