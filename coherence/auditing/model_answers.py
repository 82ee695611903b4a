"""How a model's answers are compared and scored, and the groups in which they are scored apart."""

from collections.abc import Iterator, Sequence
from itertools import compress
from typing import NamedTuple, cast

import numpy as np

from coherence.auditing.answer_position import by_overlap
from coherence.auditing.baselines import score
from coherence.auditing.corpus import NONE, Corpus
from coherence.auditing.rules import Cascade
from coherence.errors import CoherenceError
from coherence.metrics.official import official_scores
from coherence.schemas.arrays import Bools, Ints, Labels
from coherence.schemas.examples import Example
from coherence.schemas.labels import INVALID
from coherence.stats.confusion import ClassScores
from coherence.tasks.qa import QuestionAnswering

NO_ANSWER, AN_ANSWER = "no answer", "an answer"


class ClassOutput:
    """Classes, or the indices of options."""

    def __init__(self, corpus: Corpus) -> None:
        self.corpus = corpus

    def codes(self, labels: Labels) -> Ints:
        """A number for each answer, from `NONE` up, which is equal for the same answer."""
        return self.corpus.number(labels)

    def codes_after(self, labels: Labels, indices: Sequence[int], changed: Sequence[Example]) -> Ints:
        """`codes` for the answers on perturbed copies of the examples at these indices."""
        corpus, codes = self.corpus, self.codes(labels)
        # Options that were moved took the label with them, so move the answers back.
        moved = corpus.number(example.label for example in changed) - corpus.gold[indices]
        return np.where((codes == NONE) | (moved == 0), codes, (codes - moved) % corpus.sizes[indices])

    def by_answer(self, labels: Labels) -> dict[str, Bools]:
        """What the answers are counted by, and which are which."""
        codes = self.codes(labels)
        return {name: codes == number for number, name in enumerate(self.corpus.classes)}

    def uninformative(self) -> Sequence[str]:
        """The answers that say nothing about an example if a model always gives them."""
        return self.corpus.classes

    def abstains(self, labels: Labels) -> Bools | None:
        return None

    def score(self, labels: Labels, among: Bools) -> ClassScores:
        return score(self.corpus, self.codes(labels), among)


class TextOutput(ClassOutput):
    """Two texts are the same answer if the task's exact match says so."""

    def __init__(self, corpus: Corpus) -> None:
        super().__init__(corpus)
        self._tokens = cast(QuestionAnswering, corpus.task).rule.tokens
        self._codes: dict[object, int] = {}

    def codes(self, labels: Labels) -> Ints:
        special = (None, INVALID, self.corpus.task.default)
        keys = (label if label in special else self._tokens(label) for label in labels)
        return np.array([self._codes.setdefault(key, len(self._codes)) for key in keys])

    def codes_after(self, labels: Labels, indices: Sequence[int], changed: Sequence[Example]) -> Ints:
        return self.codes(labels)

    def by_answer(self, labels: Labels) -> dict[str, Bools]:
        abstains = np.array([label == self.corpus.task.default for label in labels])
        return {AN_ANSWER: ~abstains & (labels != INVALID), NO_ANSWER: abstains}

    def uninformative(self) -> Sequence[str]:
        return [NO_ANSWER]

    def abstains(self, labels: Labels) -> Bools:
        return self.by_answer(labels)[NO_ANSWER]

    def score(self, labels: Labels, among: Bools) -> ClassScores:
        corpus, answers = self.corpus, labels[among]
        gold = np.array([example.label for example in compress(corpus.examples, among)], dtype=object)
        logged, clusters = list(compress(corpus.as_logged, among)), corpus.clusters.numbers[among]
        return ClassScores.without_classes(
            corpus.rate(corpus.task.is_correct(answers, gold), among),
            official_scores(("exact_match", "f1"), corpus.task, logged, answers, clusters),
        )


def output_of(corpus: Corpus) -> ClassOutput:
    return (TextOutput if corpus.are_questions else ClassOutput)(corpus)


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
    yield Members(ANSWER, "none", np.array([one.label == corpus.task.default for one in corpus.as_logged]))
    yield Members(ANSWER, "not retrieved", np.array([one.is_retrieval_miss for one in corpus.as_logged]))
