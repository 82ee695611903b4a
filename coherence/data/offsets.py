"""How a file's offsets count its text.

Python counts characters, browsers UTF-16 and other tools bytes, and a line break may be one or two.
"""

import re
import unicodedata
from collections.abc import Iterable, Iterator, Sequence
from itertools import product
from pathlib import Path
from typing import NamedTuple

from coherence.data.sentences import IS_UNSPACED, STOPS
from coherence.data.units import Part, Passage, unit_text
from coherence.errors import CoherenceError
from coherence.io.delimited import TidiedCell
from coherence.io.records import Place

_ENCODINGS = {"utf-16": ("utf-16-le", 2), "bytes": ("utf-8", 1)}
_ASTRAL = re.compile("[\U00010000-\U0010ffff]")


class Range(NamedTuple):
    """The end is not included."""

    start: int
    end: int


class Mark(NamedTuple):
    """A range of a text's characters."""

    text: str
    start: int
    end: int

    @property
    def marked(self) -> str:
        return self.text[self.start : self.end]

    def cuts_word(self, at: int) -> bool:
        pair = self.text[max(at - 1, 0) : at + 1]
        is_word = all(unicodedata.category(char)[0] in "LMN" for char in pair)
        return len(pair) == 2 and is_word and not IS_UNSPACED.search(pair)

    @property
    def has_whole_words(self) -> bool:
        return not (self.cuts_word(self.start) or self.cuts_word(self.end))

    @property
    def is_on_word_edges(self) -> bool:
        marked = self.marked
        return self.has_whole_words and marked == marked.strip() and marked[0] not in f"{STOPS},;:\uff0c"


class Counting(NamedTuple):
    unit: str = "characters"
    line_break: str = ""
    """`lf` or `crlf`. Empty: as the file has it."""
    trimmed: str = ""

    @classmethod
    def named(cls, words: Sequence[str]) -> "Counting":
        unit = next((word for word in words if word in _ENCODINGS), "characters")
        line_break = next((word for word in words if word.endswith("lf")), "")
        return cls(unit, line_break, "trimmed" * ("trimmed" in words))

    def __str__(self) -> str:
        return ",".join(filter(None, self))

    @property
    def remarks(self) -> list[str]:
        return [f"Offsets count: {self}"] * (self != Counting())

    def text(self, parts: Sequence[Part]) -> str:
        """The parts, and the items of a list, count as joined by one space."""
        texts = (" ".join(map(unit_text, part)) if isinstance(part, list) else part for part in parts)
        text = " ".join(_written(text).strip() if self.trimmed else _written(text) for text in texts)
        line_break = {"lf": "\n", "crlf": "\r\n"}.get(self.line_break)
        return re.sub(r"\r\n?|\n", line_break, text) if line_break else text

    def position(self, text: str, offset: int) -> int | None:
        """None outside the text, or within a character."""
        if self.unit not in _ENCODINGS or offset < 0:
            return offset if 0 <= offset <= len(text) else None
        encoding, size = _ENCODINGS[self.unit]
        head = text.encode(encoding, "replace")[: offset * size]
        try:
            return len(head.decode(encoding)) if len(head) == offset * size else None
        except UnicodeError:
            return None

    def mark(self, passage: Passage, offsets: Range) -> Mark | None:
        """None if they mark none of the text."""
        text = self.text(passage.parts)
        start, end = (self.position(text, offset) for offset in offsets)
        return None if start is None or end is None or not text[start:end].strip() else Mark(text, start, end)


def _written(text: str) -> str:
    return text.written if isinstance(text, TidiedCell) else text


def countings(passages: Sequence[Passage]) -> tuple[list[Counting], list[Counting]]:
    """The ways that could differ on these texts: those that tools commonly use, and the rare ones.

    A line break counts as two in a text with LF alone only if the text was converted after it was marked.
    """
    text = " ".join(Counting().text(passage.parts) for passage in passages)
    parts = (part for passage in passages for part in passage.parts if isinstance(part, TidiedCell))
    ways = product(
        ["characters", *["utf-16"] * bool(_ASTRAL.search(text)), *["bytes"] * (not text.isascii())],
        ["", *["lf"] * ("\r\n" in text), *["crlf"] * bool(re.search(r"(?<!\r)\n", text))],
        ["", *["trimmed"] * any(part.written != part.written.strip() for part in parts)],
    )
    every = [Counting(*way) for way in ways]
    rare = [way for way in every if way.unit == "bytes" or way.line_break == "crlf"]
    return [way for way in every if way not in rare], rare


class Offsets(NamedTuple):
    place: Place
    passage: Passage
    range: Range


def choose_counting(path: Path, found: Iterable[Offsets], named: Sequence[str] | None) -> Counting:
    """Where the ways of counting give different units, the one that puts all offsets on word edges."""
    if named:
        return Counting.named(named)
    offsets = list(found)
    common, rare = countings([one.passage for one in offsets])
    if len(common + rare) == 1:
        return common[0]
    rows = ((one, {way: way.mark(one.passage, one.range) for way in common + rare}) for one in offsets)
    # Offsets that mark the same words in every way say nothing, however carelessly they were chosen.
    telling = [(one, marks) for one, marks in rows if len({m and m.marked for m in marks.values()}) > 1]

    def fitting(ways: list[Counting], *, exactly: bool) -> list[Counting]:
        def fits(mark: Mark | None) -> bool:
            return mark is not None and (mark.is_on_word_edges if exactly else mark.has_whole_words)

        return [way for way in ways if all(fits(marks[way]) for _, marks in telling)]

    def differences(ways: list[Counting]) -> Iterator[str]:
        for one, marks in telling:
            units = {tuple(one.passage.units_at(*m) if (m := marks[way]) else ()): way for way in ways[::-1]}
            if len(units) > 1:
                readings = (
                    f'`offsets="{way}"` for {_quoted(marks[way])}' for way in ways if way in units.values()
                )
                yield (
                    f"{path}, {one.place}: the offsets {one.range.start} to {one.range.end} mark other units "
                    f"depending on how they are counted; pass {', or '.join(readings)}"
                )

    ways = fitting(common, exactly=True) or fitting(common, exactly=False) + fitting(rare, exactly=True)
    if message := next(differences(ways or common), None):
        raise CoherenceError(message)
    return (ways or common)[0]


def _quoted(mark: Mark | None) -> str:
    if mark is None:
        return "none of the text"
    return repr(mark.marked if len(mark.marked) < 50 else f"{mark.marked[:22]} ... {mark.marked[-22:]}")
