"""Which rows of a corpus meet a rule's condition."""

import math
from functools import reduce

import numpy as np

from coherence.auditing.corpus import Corpus
from coherence.auditing.fields import WordForm
from coherence.auditing.lemmas import lemmas
from coherence.auditing.rule_file import Condition
from coherence.data.dataset import value_key
from coherence.errors import CoherenceError
from coherence.perturbations.words import fold, tokens
from coherence.schemas.arrays import Bools, Floats

_COMPARE = {"above": np.greater, "at_least": np.greater_equal, "below": np.less, "at_most": np.less_equal}


class Matcher:
    def __init__(self, corpus: Corpus, language: str) -> None:
        self.corpus, self.fields, self.language = corpus, corpus.fields, language

    def meets(self, condition: Condition) -> Bools:
        """By row. A row with nothing to measure meets no bound, negated or not."""
        met = self._has_text(condition) if condition.within and not condition.overlap else self._is(condition)
        if not (condition.bounds or condition.pick):
            return met ^ condition.negated
        measured = self.measure(condition)
        for name, bound in condition.bounds.items():
            met &= _COMPARE[name](measured, bound)
        if condition.pick:
            met &= self.corpus.extremes(measured, condition.pick)
        known: Bools = ~np.isnan(measured)
        return (met ^ condition.negated) & known

    def measure(self, condition: Condition) -> Floats:
        """By row, the number that the condition's bounds apply to."""
        if condition.length is not None:
            return self.fields.lengths(condition.length)
        if condition.overlap is not None:
            return self.fields.overlap(condition.overlap, str(condition.within), self._form(condition))
        if fields := condition.shared or condition.unshared:
            return self._count(condition, *fields)
        values, codes = self.corpus.column(str(condition.column))
        numbers = np.array([_number(value, str(condition.column)) for value in values])
        by_row: Floats = numbers[codes[self.corpus.owner]]
        return by_row

    def _form(self, condition: Condition) -> WordForm:
        return WordForm(self.language if condition.lemmas else None, condition.verbatim)

    def _spellings(self, text: str, condition: Condition) -> list[list[str]]:
        """A rule's words as the corpus spells them. A lemma may be given, or a word that has that lemma."""
        words = text.split() if condition.verbatim else tokens(text)
        return [words, lemmas(words, self.language, check_script=False)] if condition.lemmas else [words]

    def _count(self, condition: Condition, field: str, other: str) -> Floats:
        among = {words[0] for text in condition.among or () for words in self._spellings(text, condition)}
        part = condition.having or ""
        part = part if condition.verbatim else fold(part)
        counted = (lambda word: part in word and (not among or word in among)) if among or part else None
        counts = self.fields.word_counts(field, other, self._form(condition), counted)
        return counts.shared if condition.shared else counts.first + counts.second - 2 * counts.shared

    def _has_text(self, condition: Condition) -> Bools:
        field = str(condition.within)
        if condition.inside is not None:
            return self.fields.inside(condition.inside, field)
        if condition.words:
            words = self.fields.words(field, self._form(condition))
            phrases = (phrase for text in condition.words for phrase in self._spellings(text, condition))
            return reduce(np.logical_or, map(words.holding, phrases))
        texts = self.fields.lowered(field)
        if condition.starts_with:
            starts = tuple(map(fold, condition.starts_with))
            return np.array([text.startswith(starts) for text in texts])
        parts = list(map(fold, condition.contains or ()))
        return np.array([any(map(text.__contains__, parts)) for text in texts])

    def _is(self, condition: Condition) -> Bools:
        """Whether the column has one of the condition's values. True if it names none."""
        if not condition.values:
            return np.ones(len(self.corpus.owner), dtype=bool)
        values, codes = self.corpus.column(str(condition.column))
        wanted = set(map(value_key, condition.values))
        met: Bools = np.array([value in wanted for value in values])[codes[self.corpus.owner]]
        return met


def _number(cell: str, column: str) -> float:
    try:
        return math.nan if cell in ("", "na", "n/a") else float(cell)
    except ValueError:
        raise CoherenceError(
            f"a rule compares the column {column!r} with a number, but it holds {cell!r:.40}; "
            "write numbers with a decimal point and no separators"
        ) from None
