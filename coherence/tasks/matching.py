"""How closely an answer matches a reference: exact match and token F1.

The rules are those of SQuAD (Rajpurkar et al. 2016) and DROP (Dua et al. 2019).
"""

import re
import string
from collections import Counter
from functools import lru_cache
from typing import NamedTuple

from coherence.schemas.predictions import PART_SEPARATOR

_NO_PUNCTUATION = str.maketrans("", "", string.punctuation)
_ARTICLE = re.compile(r"\b(?:a|an|the)\b")


class Match(NamedTuple):
    exact: bool
    f1: float


@lru_cache(maxsize=65_536)
def squad_match(answer: str, reference: str) -> Match:
    given, wanted = squad_tokens(answer), squad_tokens(reference)
    if given == wanted:
        return Match(True, 1.0)
    shared = (Counter(given) & Counter(wanted)).total()
    return Match(False, 2 * shared / (len(given) + len(wanted)))


def squad_tokens(text: str) -> list[str]:
    """In lower case, without ASCII punctuation and English articles."""
    return _ARTICLE.sub(" ", text.lower().translate(_NO_PUNCTUATION)).split()


@lru_cache(maxsize=65_536)
def drop_match(answer: str, reference: str) -> Match:
    """An answer may have several parts, in any order. F1 pairs them off so that their total is highest."""
    from scipy.optimize import linear_sum_assignment

    given, wanted = (list(map(_drop_tokens, text.split(PART_SEPARATOR))) for text in (answer, reference))
    scores = [[_drop_f1(set(ours), set(theirs)) for ours in given] for theirs in wanted]
    pairs = zip(*linear_sum_assignment(scores, maximize=True), strict=True)
    f1 = sum(scores[row][column] for row, column in pairs) / max(len(given), len(wanted))
    return Match(set(given) == set(wanted) and len(given) == len(wanted), round(f1, 2))


def _drop_tokens(part: str) -> tuple[str, ...]:
    """As SQuAD's, but a hyphen divides words, and numbers are compared by value."""
    tokens: list[str] = []
    for word in re.split("[ -]", part.lower()):
        bare = word if _is_number(word) else word.translate(_NO_PUNCTUATION)
        tokens += [str(float(bare))] if _is_number(bare) else squad_tokens(bare)
    return tuple(tokens)


def _drop_f1(given: set[str], wanted: set[str]) -> float:
    """Zero if the reference has numbers and the answer has none of them."""
    numbers = set(filter(_is_number, wanted))
    if numbers and numbers.isdisjoint(given):
        return 0.0
    return 2 * len(given & wanted) / (len(given) + len(wanted)) if given or wanted else 1.0


def _is_number(word: str) -> bool:
    try:
        float(word)
    except ValueError:
        return False
    return True
