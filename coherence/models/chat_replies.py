"""Read a class, or a story's number, from a chat server's reply."""

import math
import re
from collections.abc import Sequence
from typing import NamedTuple

MIN_MASS = 0.01
"""Below this, the label words' probabilities are noise: the model is about to say something else."""
_THINKING = re.compile(r"\A.*</think>", re.DOTALL)
_LEAD = re.compile(r"[\W_]*(?:(?:the\s+)?answer(?:\s+is)?\b[\W_]*)?(?:story\b\W*(?=\d))?", re.IGNORECASE)
_SHORTEST_PREFIX = 3


class Position(NamedTuple):
    """One generated token, and the log-probabilities of the likeliest tokens there."""

    token: str
    top: Sequence[tuple[str, float]]


def parse(text: str, words: Sequence[str]) -> int | None:
    """The index of the word that the reply starts with. One found further on could mean anything."""
    text = _THINKING.sub("", text).strip()
    lead = _LEAD.match(text)
    by_length = sorted(enumerate(words), key=lambda pair: -len(pair[1]))
    for rest in (text, text[lead.end() if lead else 0 :]):
        for index, word in by_length:
            if found := re.match(rf"{re.escape(word)}(?![^\W_])", rest, re.IGNORECASE):
                others = "|".join(map(re.escape, words))
                hedged = re.match(
                    rf"\s*(?:or\s|and\s|/)\s*(?:{others})\b", rest[found.end() :], re.IGNORECASE
                )
                return None if hedged else index
    return None


def probabilities(positions: Sequence[Position], words: Sequence[str]) -> list[float] | None:
    """Each word's share at the first token that is not mere markup, or None if they cannot be told there."""
    first = next((one for one in positions if any(map(str.isalnum, one.token))), None)
    keys = [word.casefold() for word in words]
    mass = [0.0] * len(words)
    for token, logprob in first.top if first else ():
        if not (piece := token.strip().lstrip("*_\"'▁Ġ").casefold()):
            continue
        starting = [i for i, key in enumerate(keys) if key.startswith(piece)]
        if len(starting) > 1 and math.exp(logprob) >= MIN_MASS:
            return None  # two words start with this token, so only the whole reply can tell them apart
        if len(starting) == 1:
            generated = (
                first is not None and token == first.token and parse(_text(positions), words) == starting[0]
            )
            if piece == keys[starting[0]] or len(piece) >= _SHORTEST_PREFIX or generated:
                mass[starting[0]] += math.exp(logprob)
    total = sum(mass)
    return [one / total for one in mass] if total >= MIN_MASS else None


def _text(positions: Sequence[Position]) -> str:
    return "".join(one.token for one in positions)
