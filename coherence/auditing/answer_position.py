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
from coherence.stats.rates import ALPHA, Rate, log_p_binomial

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
    answerable = [example for example in corpus.examples if _references(example)]
    counts = Counter(text for example in (train or corpus).examples for text in set(_references(example)))
    usual = min(counts, key=lambda text: (-counts[text], text), default=None)
    gold = np.array([example.label for example in answerable], dtype=object)
    located = [units for units in locate(corpus) if any(units.has_answer)]
    in_question = sum(_has_answer(" ".join(example.questions.values()), example) for example in answerable)
    return AnswerShortcuts(
        unanswerable=Rate.of(len(corpus) - len(answerable), len(corpus)),
        most_frequent=usual,
        most_frequent_right=Rate.among(corpus.task.is_correct(np.full(len(gold), usual or "", object), gold)),
        in_text=Rate.of(len(located), len(answerable)),
        in_question=Rate.of(in_question, len(answerable)),
        units=[_guess(name, [units for units in located if len(units.has_answer) > 1]) for name in _GUESSES],
    )


def _guess(name: str, located: Sequence[Located]) -> UnitGuess:
    hits = sum(units.has_answer[_GUESSES[name](units)] for units in located)
    expected = sum(sum(units.has_answer) / len(units.has_answer) for units in located)
    above = log_p_binomial(hits, len(located), expected)[0] < np.log(ALPHA / len(_GUESSES))
    return UnitGuess(
        name, Rate.of(hits, len(located)), expected / len(located) if located else None, bool(above)
    )
