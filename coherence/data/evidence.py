"""Evidence that is given as quoted text or character offsets, resolved to units."""

import re
from collections.abc import Iterable
from unicodedata import normalize

from coherence.data.passages import Passage


def units_of_quote(quote: str, passages: Iterable[Passage]) -> list[int]:
    """The units in which a quote stands. White space and the encoding of accents make no difference."""
    words = r"\s*".join(map(re.escape, normalize("NFC", quote).split()))
    if not words:
        raise ValueError("has an empty quote")
    units = [[normalize("NFC", unit) for unit in passage.units] for passage in passages]
    texts = [Passage(" ".join(text), text) for text in units]
    # Whole words come first, so that "art" is not also found in "party".
    for pattern in (rf"(?<!\w)(?=({words})(?!\w))", rf"(?=({words}))"):
        matches = ((text, match) for text in texts for match in re.finditer(pattern, text.text))
        places = sorted({tuple(text.units_at(*match.span(1))) for text, match in matches})
        if len(places) > 1:
            raise ValueError(
                f"the quote {quote!r:.80} is found more than once, in units {places[0][0]} and "
                f"{places[1][-1]}; quote more of the text, or give offsets or indices"
            )
        if places:
            return list(places[0])
    raise ValueError(f"the quote {quote!r:.80} is not in the text; it must be copied exactly")


def units_of_answer(answer: str, start: int, passage: Passage) -> list[int]:
    """An offset that is a little out, as after stripping a passage, will do if the answer has one place."""
    if answer.strip() and start >= 0 and passage.text.startswith(answer, start):
        return passage.units_at(start, start + len(answer))
    try:
        return units_of_quote(answer, [passage])
    except ValueError:
        found = passage.text[start : start + len(answer)]
        raise ValueError(
            f"the answer {answer!r:.60} is not at character {start}, where the text has {found!r:.60}"
        ) from None


def distinct(alternatives: Iterable[Iterable[int]]) -> list[list[int]]:
    return [list(units) for units in dict.fromkeys(tuple(sorted(set(units))) for units in alternatives)]
