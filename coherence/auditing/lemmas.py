"""The dictionary forms of words."""

from collections.abc import Sequence
from functools import cache
from typing import Any

from coherence.errors import CoherenceError
from coherence.perturbations.languages import code, mismatch


@cache
def _russian() -> Any:
    import pymorphy3

    return pymorphy3.MorphAnalyzer()


def lemmas(words: Sequence[str], language: str) -> list[str]:
    """Each word's lemma, out of context: pymorphy3's first for Russian, and otherwise simplemma's."""
    if fault := mismatch(language, words):
        raise CoherenceError(f"cannot find lemmas: {fault}")
    if code(language) == "ru":
        return [_russian().parse(word)[0].normal_form for word in words]
    import simplemma

    try:
        return [simplemma.lemmatize(word, lang=code(language)).lower() for word in words]
    except ValueError:
        raise CoherenceError(f"cannot find lemmas: there are none for the language {language!r}") from None
