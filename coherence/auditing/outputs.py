"""How a model's answers are compared and scored, for each kind of output."""

from collections.abc import Sequence
from itertools import compress
from typing import cast

import numpy as np

from coherence.auditing.corpus import NONE, Corpus
from coherence.auditing.scores import score
from coherence.metrics.official import official_scores
from coherence.schemas.arrays import Bools, Ints, Labels
from coherence.schemas.examples import Example
from coherence.schemas.labels import INVALID
from coherence.stats.confusion import ClassScores
from coherence.stats.intervals import Rate
from coherence.tasks.base import FreeText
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

    def kinds(self, labels: Labels) -> dict[str, Bools]:
        """What the answers are counted by, and which are of each kind."""
        codes = self.codes(labels)
        return {name: codes == number for number, name in enumerate(self.corpus.classes)}

    def constant_kinds(self) -> Sequence[str]:
        """The kinds that say nothing about an example if a model always gives them."""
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

    def kinds(self, labels: Labels) -> dict[str, Bools]:
        abstains = np.array([label == self.corpus.task.default for label in labels])
        return {AN_ANSWER: ~abstains & (labels != INVALID), NO_ANSWER: abstains}

    def constant_kinds(self) -> Sequence[str]:
        return [NO_ANSWER]

    def abstains(self, labels: Labels) -> Bools:
        return self.kinds(labels)[NO_ANSWER]

    def score(self, labels: Labels, among: Bools) -> ClassScores:
        corpus, examples = self.corpus, list(compress(self.corpus.examples, among))
        figures = ("accuracy", "exact_match", "f1")
        scores = official_scores(
            figures, corpus.task, examples, labels[among], corpus.clusters.numbers[among]
        )
        accuracy = scores.pop("accuracy")
        assert isinstance(accuracy, Rate)
        return ClassScores.without_classes(accuracy, scores)


def output_of(corpus: Corpus) -> ClassOutput:
    return (TextOutput if isinstance(corpus.task.output, FreeText) else ClassOutput)(corpus)
