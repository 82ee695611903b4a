"""The words, n-grams and lemmas of many texts, as arrays, so that 400,000 texts take seconds."""

from array import array
from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from copy import copy
from functools import cache, cached_property, lru_cache
from itertools import count
from typing import Any, NamedTuple

import numpy as np
from scipy.sparse import csr_array

from coherence.errors import CoherenceError
from coherence.perturbations.languages import code, mismatch
from coherence.perturbations.words import tokens
from coherence.schemas.arrays import Bools, Ints

MIN_COUNT = 5
"""A rarer n-gram could never be told from chance."""


def presence(rows: Ints, columns: Ints, shape: tuple[int, int]) -> Any:
    """A sparse matrix that is true at these places, however often a place is given."""
    return csr_array((np.ones(len(rows), dtype=bool), (rows, columns)), shape=shape)


class Grams(NamedTuple):
    """The n-grams of one length that occur at least `MIN_COUNT` times."""

    length: int
    found: Any
    """Sparse, by text and n-gram: whether the text holds it."""
    starts: Ints
    """By n-gram, the place of its first word in one occurrence."""


class Words:
    def __init__(self, texts: Iterable[str], split: Callable[[str], list[str]] = tokens) -> None:
        numbers: defaultdict[str, int] = defaultdict(count().__next__)
        ids, sizes = array("i"), []
        for text in texts:
            words = split(text)
            ids.extend(map(numbers.__getitem__, words))
            sizes.append(len(words))
        self.numbers = dict(numbers)
        self.vocabulary = list(numbers)
        self.texts = len(sizes)
        self.ids: Ints = np.array(ids, dtype=np.int32)
        """Every word of every text, end to end."""
        self.rows: Ints = np.repeat(np.arange(self.texts, dtype=np.int32), sizes)
        """The text that each of those words is in."""

    def mapped(self, convert: Callable[[list[str]], list[str]]) -> "Words":
        """The same texts with each word of the vocabulary replaced, as by its lemma."""
        mapped = copy(self)
        vars(mapped).pop("grams", None)
        mapped.numbers = {}
        numbers = [mapped.numbers.setdefault(form, len(mapped.numbers)) for form in convert(self.vocabulary)]
        mapped.vocabulary, mapped.ids = list(mapped.numbers), np.array(numbers, dtype=np.int32)[self.ids]
        return mapped

    def holding(self, phrase: Sequence[str]) -> Bools:
        """By text, whether it has these words in a row."""
        wanted = [self.numbers.get(word, -1) for word in phrase]
        starts = np.flatnonzero(self.ids == wanted[0])
        for step, number in enumerate(wanted[1:], start=1):
            starts = starts[self._reach(starts, step)]
            starts = starts[self.ids[starts + step] == number]
        has_phrase = np.zeros(self.texts, dtype=bool)
        has_phrase[self.rows[starts]] = True
        return has_phrase

    def bag(self, numbers: Sequence[int], width: int) -> Any:
        """Sparse, by text and column: `numbers` gives each word of the vocabulary a column, or -1."""
        columns = np.array(numbers, dtype=np.int32)[self.ids]
        return presence(self.rows[columns >= 0], columns[columns >= 0], (self.texts, width))

    @cached_property
    def grams(self) -> list[Grams]:
        """Of 1 to 4 words. Only a frequent n-gram can begin a frequent longer one, which keeps this small."""
        starts: Ints = np.arange(len(self.ids), dtype=np.int32)
        numbers: Ints = np.zeros(len(starts), dtype=np.int32)
        grams = []
        for step in range(4):
            inside = self._reach(starts, step)
            starts = starts[inside]
            keys = numbers[inside].astype(np.int64) * len(self.vocabulary) + self.ids[starts + step]
            _, inverse, counts = np.unique(keys, return_inverse=True, return_counts=True)
            frequent = counts >= MIN_COUNT
            kept = frequent[inverse]
            starts, numbers = starts[kept], (np.cumsum(frequent, dtype=np.int32) - 1)[inverse[kept]]
            first_words = np.zeros(int(frequent.sum()), dtype=np.int32)
            first_words[numbers] = starts
            found = presence(self.rows[starts], numbers, (self.texts, len(first_words)))
            grams.append(Grams(step + 1, found, first_words))
        return grams

    def spell(self, start: int, length: int) -> str:
        return " ".join(self.vocabulary[number] for number in self.ids[start : start + length])

    def _reach(self, starts: Ints, step: int) -> Bools:
        """Whether the word `step` places later is in the same text."""
        ends = np.minimum(starts + step, len(self.ids) - 1)
        inside: Bools = (starts + step == ends) & (self.rows[ends] == self.rows[starts])
        return inside


@cache
def _russian() -> Any:
    import pymorphy3

    return pymorphy3.MorphAnalyzer()


@lru_cache(maxsize=200_000)
def _russian_lemma(word: str) -> str:
    return str(_russian().parse(word)[0].normal_form)


def lemmas(words: Sequence[str], language: str, *, check_script: bool = True) -> list[str]:
    """Each word's lemma, out of context. A word with a digit or an apostrophe stays as it is."""
    plain = list(filter(is_of_letters, words))
    if check_script and (fault := mismatch(language, plain)):
        raise CoherenceError(f"cannot find lemmas: {fault}")
    lemma_of = dict(zip(plain, _lemmas(plain, language), strict=True))
    return [lemma_of.get(word, word) for word in words]


def is_of_letters(word: str) -> bool:
    return not any(char.isdigit() or char in "_'" for char in word)


def _lemmas(words: Sequence[str], language: str) -> list[str]:
    """pymorphy3's first for Russian, and otherwise simplemma's."""
    if code(language) == "ru":
        return list(map(_russian_lemma, words))
    import simplemma

    try:
        return [simplemma.lemmatize(word, lang=code(language)).lower() for word in words]
    except ValueError:
        raise CoherenceError(f"cannot find lemmas: there are none for the language {language!r}") from None
