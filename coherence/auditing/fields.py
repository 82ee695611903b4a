"""The named texts of a corpus, such as premise and hypothesis, and what rules measure on them."""

from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from coherence.auditing.words import Words, is_of_letters, lemmas
from coherence.errors import find_name
from coherence.perturbations.words import fold
from coherence.schemas.arrays import Bools, Floats
from coherence.schemas.examples import Example, text_of


def named_fields(example: Example) -> dict[str, list[str]]:
    """By field, the text of each option, without speakers.

    The key `audit_fields` replaces the task's fields. It maps a name to a field, a column or a unit's index.
    """
    fields = {
        name: [" ".join(map(text_of, units)) for units in texts] for name, texts in example.fields().items()
    }
    columns = example.model_extra or {}
    if not isinstance(sources := columns.get("audit_fields"), dict) or not sources:
        return fields

    def texts_of(source: object) -> list[str]:
        if isinstance(source, int):
            return [text_of(units[source]) if 0 <= source < len(units) else "" for units in example.texts]
        return fields.get(str(source)) or [str(columns.get(str(source)) or "")] * len(example.texts)

    return {name: texts_of(source) for name, source in sources.items()}


class WordForm(NamedTuple):
    """How words are told apart. By default they are in lower case and without punctuation."""

    language: str | None = None
    """If given, words are compared by their lemmas in this language."""
    verbatim: bool = False
    """A word is whatever stands between white space, with its case and punctuation."""


class WordCounts(NamedTuple):
    """By row, the numbers of distinct words in two fields."""

    first: Floats
    second: Floats
    shared: Floats


class Fields:
    """Every result has one entry for each row, and those that take long are cached."""

    def __init__(self, texts: dict[str, list[str]], data_name: str) -> None:
        self.texts, self._data_name = texts, data_name
        self._words: dict[tuple[str, WordForm], Words] = {}
        self._lengths: dict[str, Floats] = {}
        self._lowered: dict[str, list[str]] = {}
        self._counts: dict[tuple[object, ...], WordCounts] = {}

    def named(self, field: str) -> str:
        return find_name(field, self.texts, "field", self._data_name)

    def words(self, field: str, form: WordForm = WordForm()) -> Words:  # noqa: B008 (it is immutable)
        if (key := (self.named(field), form)) in self._words:
            return self._words[key]
        if form.language:
            words = self.words(field).mapped(partial(lemmas, language=form.language))
        else:
            words = Words(self.texts[key[0]], str.split) if form.verbatim else Words(self.texts[key[0]])
        return self._words.setdefault(key, words)

    def lowered(self, field: str) -> list[str]:
        if (field := self.named(field)) not in self._lowered:
            self._lowered[field] = [fold(text).strip() for text in self.texts[field]]
        return self._lowered[field]

    def lengths(self, field: str) -> Floats:
        """The number of words between white space."""
        if (field := self.named(field)) not in self._lengths:
            self._lengths[field] = np.array([len(text.split()) for text in self.texts[field]], dtype=float)
        return self._lengths[field]

    def inside(self, field: str, other: str) -> Bools:
        """Whether a field's whole text occurs in the other, in any letter case."""
        pairs = zip(self.lowered(field), self.lowered(other), strict=True)
        return np.array([bool(text) and text in whole for text, whole in pairs])

    def overlap(self, field: str, other: str, form: WordForm) -> Floats:
        """The share of a field's distinct words of letters that the other has too. NaN if it has none."""
        counts = self.word_counts(field, other, form, is_of_letters)
        with np.errstate(invalid="ignore"):
            return counts.shared / counts.first

    def word_counts(
        self, field: str, other: str, form: WordForm, counted: Callable[[str], bool] | None = None
    ) -> WordCounts:
        """`counted` says which words count. By default all do."""
        if (key := (field, other, form, counted)) not in self._counts:
            both = self.words(field, form), self.words(other, form)
            vocabulary = dict.fromkeys(word for words in both for word in words.vocabulary)
            columns = {word: index for index, word in enumerate(filter(counted, vocabulary))}
            first, second = (
                words.bag([columns.get(word, -1) for word in words.vocabulary], len(columns))
                for words in both
            )
            self._counts[key] = WordCounts(*map(_row_sums, (first, second, first.multiply(second))))
        return self._counts[key]


def _row_sums(matrix: Any) -> Floats:
    sums: Floats = matrix.sum(axis=1).astype(float)
    return sums
