"""How closely an answer matches its references: exact match and F1, under each rule for normalising them.

`unicode` is our own. The others are those of the official scorers of SQuAD 2.0 (Rajpurkar et al. 2018),
HotpotQA (Yang et al. 2018), MuSiQue (Trivedi et al. 2022), DROP (Dua et al. 2019), ReCoRD (Zhang et al. 2018)
and RuCoS (Shavrina et al. 2020).
"""

import re
import string
import unicodedata
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import lru_cache
from typing import NamedTuple, Protocol, TypeAlias

from coherence.options.answers import Normalization
from coherence.schemas.predictions import PART_SEPARATOR
from coherence.tasks.scripts import UNSPACED

Tokens: TypeAlias = tuple[str, ...]

_NO_PUNCTUATION = str.maketrans("", "", string.punctuation)
_ARTICLE = re.compile(r"\b(?:a|an|the)\b")
_LOOKALIKES = str.maketrans(
    dict.fromkeys("\u02b9\u02bb\u02bc`\u00b4", "'")
    | {"\u2212": "-", "\u2044": "/", "\u066b": ".", "\u066c": ","}
)
"""Apostrophes, a minus, a fraction's slash and Arabic separators that Unicode does not class with ours."""
_THOUSANDS = re.compile(r"(?<=\d)(?<!\b0),(?=(?:\d\d,)*\d{3}(?!\d))")
_MEANINGFUL = re.compile(
    r"""(
        (?<![a-z\d])-(?=[$£€¥]?\.?\d)      # a number's sign
      | (?<=\d)[-./:](?=\d)                # within a number, a range or a time: 2.5 and 2-5 are not 25
      | (?<![\w.])\.(?=\d)                 # .5
      | (?<=\w)[-\#](?![-\w])              # O- and C#. A plus is no punctuation, so it stays anyway
    )""",
    re.VERBOSE,
)


class Match(NamedTuple):
    exact: bool
    f1: float


class Rule(Protocol):
    @property
    def tokens(self) -> Callable[[str], Tokens]:
        """Equal for two ways of writing one answer."""

    def match(self, answer: str | None, references: Sequence[str]) -> Match:
        """The best exact match and the best F1. None abstains, and no references need that."""


@lru_cache(maxsize=65_536)
def unicode_tokens(text: str) -> Tokens:
    """Words; or characters, in a script that has no spaces."""
    folded = unicodedata.normalize(
        "NFKC", unicodedata.normalize("NFKC", text.translate(_LOOKALIKES)).casefold()
    )
    kinds = ((char, unicodedata.category(char)) for char in folded.translate(_LOOKALIKES))
    plain = "".join("-" if kind == "Pd" else char for char, kind in kinds if kind != "Cf")
    plain = re.sub(r"(?<=\d),(?=\d)", ".", _THOUSANDS.sub("", re.sub(r"(?<=\d) - (?=\d)", "-", plain)))
    pieces = _MEANINGFUL.split(UNSPACED.sub(r" \g<0> ", plain))
    pieces[::2] = ("".join(c for c in piece if unicodedata.category(c)[0] != "P") for piece in pieces[::2])
    words = "".join(pieces).split() or plain.split()
    return tuple([word for word in words if word not in ("a", "an", "the")] or words)


@lru_cache(maxsize=65_536)
def squad_tokens(text: str) -> Tokens:
    """In lower case, without ASCII punctuation and English articles."""
    return tuple(_ARTICLE.sub(" ", text.lower().translate(_NO_PUNCTUATION)).split())


def _with_articles(text: str) -> Tokens:
    return tuple(text.lower().translate(_NO_PUNCTUATION).split())


@dataclass(frozen=True)
class _ByTokens:
    tokens: Callable[[str], Tokens]
    all_or_nothing: tuple[str, ...] = ()
    """Where either answer is one of these, there is no partial F1."""
    f1_of_nothing: float = 1.0
    """Between two answers of which no token is left."""
    nothing_abstains: bool = False
    """Whether such an answer is an abstention, and such a reference is none."""

    def match(self, answer: str | None, references: Sequence[str]) -> Match:
        if self.nothing_abstains:
            answer = answer if answer and self.tokens(answer) else None
            references = list(filter(self.tokens, references))
        return _best(self._compare, answer, references)

    def _compare(self, answer: str, reference: str) -> Match:
        given, wanted = self.tokens(answer), self.tokens(reference)
        if given == wanted:
            return Match(True, 1.0 if given else self.f1_of_nothing)
        if " ".join(given) in self.all_or_nothing or " ".join(wanted) in self.all_or_nothing:
            return Match(False, 0.0)
        return Match(False, 2 * (Counter(given) & Counter(wanted)).total() / (len(given) + len(wanted)))


class _Drop:
    def tokens(self, text: str) -> Tokens:
        return tuple(sorted(" ".join(_drop_tokens(part)) for part in text.split(PART_SEPARATOR)))

    def match(self, answer: str | None, references: Sequence[str]) -> Match:
        return _best(_drop_match, answer, references)


RULES: dict[Normalization, Rule] = {
    "unicode": _ByTokens(unicode_tokens, all_or_nothing=("yes", "no")),
    "squad": _ByTokens(squad_tokens, nothing_abstains=True),
    "hotpotqa": _ByTokens(squad_tokens, all_or_nothing=("yes", "no", "noanswer"), f1_of_nothing=0.0),
    "musique": _ByTokens(squad_tokens),
    "record": _ByTokens(squad_tokens, f1_of_nothing=0.0),
    "rucos": _ByTokens(_with_articles, f1_of_nothing=0.0),
    "drop": _Drop(),
    "0.2": _ByTokens(squad_tokens),
}


def _best(compare: Callable[[str, str], Match], answer: str | None, references: Sequence[str]) -> Match:
    if answer is None or not references:
        is_right = answer is None and not references
        return Match(is_right, float(is_right))
    matches = [compare(answer, reference) for reference in references]
    return Match(any(match.exact for match in matches), max(match.f1 for match in matches))


@lru_cache(maxsize=65_536)
def _drop_match(answer: str, reference: str) -> Match:
    """An answer may have several parts, in any order. F1 pairs them off so that their total is highest."""
    from scipy.optimize import linear_sum_assignment

    given, wanted = (list(map(_drop_tokens, text.split(PART_SEPARATOR))) for text in (answer, reference))
    scores = [[_drop_f1(set(ours), set(theirs)) for ours in given] for theirs in wanted]
    pairs = zip(*linear_sum_assignment(scores, maximize=True), strict=True)
    f1 = sum(scores[row][column] for row, column in pairs) / max(len(given), len(wanted))
    return Match(set(given) == set(wanted) and len(given) == len(wanted), round(f1, 2))


def _drop_tokens(part: str) -> Tokens:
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
