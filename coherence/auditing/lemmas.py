"""The dictionary forms of words."""

from collections.abc import Sequence
from functools import cache, lru_cache
from typing import Any

from coherence.errors import CoherenceError
from coherence.perturbations.languages import code, mismatch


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
