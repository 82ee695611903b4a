"""Shortcuts to the answer of a question: where it stands in the text, and its overlap with the question.

After Sugawara et al. (2018), "What Makes Reading Comprehension Questions Easier?"
"""

from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from coherence.auditing.corpus import Corpus
from coherence.perturbations.languages import function_words
from coherence.perturbations.words import tokens
from coherence.schemas.arrays import Bools
from coherence.schemas.examples import Example, text_of
from coherence.schemas.predictions import PART_SEPARATOR
from coherence.stats.intervals import Rate, mean
from coherence.stats.significance import AUDIT_ALPHA, log_p_binomial

CLOSEST = "the unit that shares the most words with the question"


class Located(NamedTuple):
    """By unit of one example."""

    has_answer: list[bool]
    shared_words: list[int]
    """With the question, function words aside."""

    @property
    def closest(self) -> int:
        """A tie goes to the first."""
        return self.shared_words.index(max(self.shared_words))


@dataclass(frozen=True)
class UnitGuess:
    """A way to pick one unit without understanding it, on the texts of several units that hold an answer."""

    unit: str
    has_answer: Rate
    chance: float | None
    """The same share for a random unit."""
    above_chance: bool


@dataclass(frozen=True)
class AnswerShortcuts:
    """The rates are over the answerable questions."""

    unanswerable: Rate
    """Of all questions. It is the accuracy of always abstaining."""
    most_frequent: str | None
    """Of the training data's answers, where there is some."""
    most_frequent_right: Rate
    in_text: Rate
    in_question: Rate
    units: list[UnitGuess]


_GUESSES: dict[str, Callable[[Located], int]] = {
    "the first unit": lambda located: 0,
    "the last unit": lambda located: -1,
    CLOSEST: lambda located: located.closest,
}


def _references(example: Example) -> Sequence[str]:
    references: Sequence[str] = example.label.texts
    return references


def _has_answer(text: str, example: Example) -> bool:
    """Whether the words of an answer, or of a part of one, stand in the text in a row."""
    spaced = f" {' '.join(tokens(text))} "
    parts = (tokens(part) for answer in _references(example) for part in answer.split(PART_SEPARATOR))
    return any(words and f" {' '.join(words)} " in spaced for words in parts)


def locate(corpus: Corpus) -> list[Located]:
    ignored, located = function_words(corpus.settings.language), []
    for example in corpus.examples:
        units = list(map(text_of, example.texts[0]))
        asked = set(tokens(" ".join(example.questions.values()))) - ignored
        shared = [len(asked.intersection(tokens(unit))) for unit in units]
        located.append(Located([_has_answer(unit, example) for unit in units], shared))
    return located


def by_overlap(corpus: Corpus) -> tuple[Bools, Bools]:
    """By example: whether `CLOSEST` holds the answer, and whether only another unit does."""
    located = locate(corpus)
    has_choice = np.array([len(units.has_answer) > 1 and any(units.has_answer) for units in located])
    in_closest = np.array([units.has_answer[units.closest] for units in located])
    return has_choice & in_closest, has_choice & ~in_closest


def answer_shortcuts(corpus: Corpus, train: Corpus | None) -> AnswerShortcuts:
    examples, located = corpus.examples, locate(corpus)
    answerable = [index for index, example in enumerate(examples) if _references(example)]
    counts = Counter(text for example in (train or corpus).examples for text in set(_references(example)))
    usual = min(counts, key=lambda text: (-counts[text], text), default=None)
    gold = np.array([examples[index].label for index in answerable], dtype=object)
    in_text = [any(located[index].has_answer) for index in answerable]
    in_question = [_has_answer(" ".join(examples[i].questions.values()), examples[i]) for i in answerable]
    several = {i: units for i, units in enumerate(located) if any(units.has_answer) and units.has_answer[1:]}
    return AnswerShortcuts(
        unanswerable=corpus.rate(np.array([not _references(example) for example in examples])),
        most_frequent=usual,
        most_frequent_right=corpus.rate(
            corpus.task.is_correct(np.full(len(gold), usual or "", object), gold), answerable
        ),
        in_text=corpus.rate(np.array(in_text), answerable),
        in_question=corpus.rate(np.array(in_question), answerable),
        units=[_guess(corpus, name, several) for name in _GUESSES],
    )


def _guess(corpus: Corpus, name: str, located: dict[int, Located]) -> UnitGuess:
    hits = np.array([units.has_answer[_GUESSES[name](units)] for units in located.values()], dtype=bool)
    chances = np.array([np.mean(units.has_answer) for units in located.values()])
    log_p = log_p_binomial(
        hits.sum(), len(hits), chances.sum(), corpus.design_effect(hits - chances, [*located])
    )
    above = bool(log_p[0] < np.log(AUDIT_ALPHA / len(_GUESSES)))
    return UnitGuess(name, corpus.rate(hits, [*located]), mean(chances) if located else None, above)
