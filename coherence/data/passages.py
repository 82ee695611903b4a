"""A passage as units, and the units that a range of its characters touches."""

from bisect import bisect_right
from functools import lru_cache
from hashlib import sha256
from itertools import accumulate
from typing import Any

from coherence.data import splitting
from coherence.schemas.examples import SEPARATOR_KEY


def as_units(pieces: list[str]) -> dict[str, Any]:
    """The `units` of an example, from pieces that each end with any white space that follows them."""
    units = [piece.strip() for piece in pieces]
    if all(piece[-1].isspace() for piece in pieces[:-1]):
        return {"units": units}
    # A script that puts no space between sentences. Any space that the text did have stays in its unit.
    spaced = [unit + " " * piece[-1].isspace() for unit, piece in zip(units[:-1], pieces, strict=False)]
    return {"units": [*spaced, units[-1]], SEPARATOR_KEY: ""}


@lru_cache(maxsize=8)  # the questions on a passage come one after another
def _pieces(text: str, language: str) -> list[str]:
    return splitting.split(text.strip(), language)


def split_passage(key: str, text: Any, language: str) -> dict[str, Any]:
    """The `units` of a passage that several questions share, and in `passage` a hash to group them by."""
    if not isinstance(text, str) or not text.strip():
        raise ValueError(f"{key}: must be some text, not {text!r:.40}")
    name = sha256(" ".join(text.split()).encode(errors="replace")).hexdigest()[:12]
    return {**as_units(_pieces(text, language)), "passage": f"p-{name}"}


class Passage:
    """A text beside its units, which differ from it only in white space."""

    def __init__(self, text: str, units: list[str]) -> None:
        self.text, self.units = text, units
        self._ends = list(accumulate(map(_visible_length, units)))

    def units_at(self, start: int, end: int) -> list[int]:
        """The units that have a character of `text[start:end]`."""
        before, through = _visible_length(self.text[:start]), _visible_length(self.text[:end])
        return list(range(bisect_right(self._ends, before), bisect_right(self._ends, through - 1) + 1))


def _visible_length(text: str) -> int:
    return sum(map(len, text.split()))


def unit_texts(units: Any) -> list[str]:
    """The texts of a record's units, which have not been validated yet."""
    texts = [u.get("text") if isinstance(u, dict) else u for u in (units if isinstance(units, list) else [])]
    return [text if isinstance(text, str) else "" for text in texts]


def passage_of(units: Any, text: str | None = None, separator: str = " ") -> Passage:
    """`text` is what the units were split from, if they were."""
    texts = unit_texts(units)
    return Passage(separator.join(texts) if text is None else text, texts)
