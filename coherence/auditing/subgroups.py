"""The groups of examples on which a model is scored apart."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from coherence.auditing.answer_position import by_overlap
from coherence.auditing.corpus import Corpus
from coherence.auditing.rules import Cascade
from coherence.errors import CoherenceError
from coherence.schemas.arrays import Bools

MAX_GROUPS = 100
ALL, RULES, HANS, ANSWER = "all", "rules", "heuristic", "answer"
OBEY, BREAK = "obey the rules", "break the rules"
NEAR, FAR = "in the unit most like the question", "in another unit"


class Members(NamedTuple):
    by: str
    """What the examples are grouped by."""
    group: str
    mask: Bools


def members(corpus: Corpus, cascade: Cascade | None, by: Sequence[str]) -> Iterator[Members]:
    yield Members(ALL, "all", np.ones(len(corpus), dtype=bool))
    if cascade and cascade.covered.any():
        yield Members(RULES, OBEY, cascade.obeys)
        yield Members(RULES, BREAK, cascade.covered & ~cascade.obeys)
        yield Members(RULES, "no rule applies", ~cascade.covered)
    hans = [name for name in corpus.columns if name.casefold() == HANS]
    for column in dict.fromkeys([*hans, *(corpus.dataset.column_named(name) for name in by)]):
        values, codes = corpus.column(column)
        if len(values) > MAX_GROUPS:
            raise CoherenceError(f"{column} makes {len(values):,} groups, and the limit is {MAX_GROUPS}")
        for value in sorted(values):
            mask, name = codes == values.index(value), value or "(missing)"
            if column not in hans:
                yield Members(column, name, mask)
                continue
            # McCoy et al. (2019): a heuristic shows only in the gap between its two labels.
            for number, label in enumerate(corpus.classes):
                yield Members(HANS, f"{name}, {label}", mask & (corpus.gold == number))


def members_by_answer(corpus: Corpus) -> Iterator[Members]:
    """For questions."""
    near, far = by_overlap(corpus)
    yield Members(ANSWER, NEAR, near)
    yield Members(ANSWER, FAR, far)
    yield Members(
        ANSWER, "none", np.array([example.label == corpus.task.default for example in corpus.examples])
    )
