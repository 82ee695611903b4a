"""Split texts into units, in the one way that is chosen for their whole file."""

import re
from bisect import bisect_left, bisect_right
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import Any, NamedTuple, Self, TypeAlias

from coherence.data.sentences import IS_UNSPACED, STOPS, sentence_starts, sentence_starts_of_0_1, word_starts
from coherence.data.turns import speakers_in, tags_of
from coherence.options.reading import ReadingOptions, UnitKind
from coherence.schemas.examples import SEPARATOR_KEY

Part: TypeAlias = str | list[Any]
"""What one cell gives to a text: something to split, or a list of units."""

_BLOCK = r"(?:p|div|li|[uo]l|h[1-6]|tr|table|tbody|blockquote|section|article|body|html)"
# The name of a tag, as in "the <br> tag", is text.
_BREAK = re.compile(rf"(?<![`'])<(?:(/?br)|hr|/?{_BLOCK})(?:\s[^<>]*|/)?>(?! (?:tag|element)s?\b)", re.I)
_IS_HTML = re.compile(rf"<(?:/?br[\s/>]|/{_BLOCK}>)|\S<p>", re.IGNORECASE)
_STARTS = {"lines": re.compile(r"\n\s*"), "paragraphs": re.compile(r"\n\s*\n\s*")}
_SUBTITLE = re.compile(r"^[\d:.,]+ --> [\d:.,]+", re.MULTILINE)
_ENDS_A_SENTENCE = re.compile(rf"[{STOPS}]\W*$")
_MARGIN = 50
"""Prose is wrapped at no fewer characters than this."""
_LONG, _LONG_SENTENCE = 40, 100
"""In words, the most that one unit is likely to have: without a stop at its end, and with one."""


def without_markup(text: str) -> str:
    """The text at the same length, with HTML's line breaks and blocks as line breaks."""
    if "<" not in text or not _IS_HTML.search(text):
        return text
    return _BREAK.sub(lambda tag: ("\n" if tag[1] else "\n\n").rjust(len(tag[0])), text)


def visible_length(text: str) -> int:
    return sum(map(len, text.split()))


def unit_text(unit: Any) -> str:
    """Of a record's unit, which has not been validated yet."""
    text = unit.get("text") if isinstance(unit, dict) else unit
    return text if isinstance(text, str) else ""


class Passage(NamedTuple):
    """A text beside its units."""

    units: list[Any]
    parts: Sequence[Part]
    extents: list[tuple[int, int]]
    """Where each unit starts and ends, in characters other than white space."""
    separator: str = " "
    are_words: bool = False

    @classmethod
    def of_units(cls, units: Any, separator: str = " ") -> "Passage":
        units = units if isinstance(units, list) else []
        passage = Splitter(None).passage([units])
        joined = ["".join(map(unit_text, units))]
        return passage if separator else passage._replace(parts=joined, separator="")

    @property
    def fields(self) -> dict[str, Any]:
        """Its keys in an example."""
        return {"units": self.units} | ({} if self.separator else {SEPARATOR_KEY: ""})

    def words_of(self, index: int) -> list[str]:
        """Of a unit, if there is one with this index."""
        return [
            word
            for unit in self.units[index : index + 1]
            for word in re.findall(r"\w+", without_markup(unit_text(unit)))
        ]

    def units_at(self, text: str, start: int, end: int) -> list[int]:
        """Those with a character of `text[start:end]`. `text` is the parts joined by any white space."""
        first = bisect_right(self.extents, visible_length(text[:start]), key=lambda extent: extent[1])
        after = bisect_left(self.extents, visible_length(text[:end]), key=lambda extent: extent[0])
        return list(range(first, after)) if text[start:end].strip() else []


@dataclass(frozen=True)
class Splitter:
    units: UnitKind | None
    """None where every text is a list of units already."""
    language: str = "en"
    speakers: frozenset[str] | None = None
    """The tags that start a turn. None: any."""
    splits_lists: bool = False
    """Whether the items of a list are split further."""

    @classmethod
    def chosen(cls, parts: Iterable[Part], options: ReadingOptions, usual: UnitKind | None = None) -> Self:
        """For the file that has these parts. `usual` is the kind of unit that its format prescribes."""
        texts = {without_markup(part).strip() for part in parts if isinstance(part, str)}
        if options.units == "turns":
            return cls("turns", options.language, speakers_in(texts) or None)
        if options.units:
            splits_lists = options.units in (*_STARTS, "sentences", "words")
            return cls(options.units, options.language, splits_lists=splits_lists)
        if usual or not texts:
            return cls(usual if texts else None, options.language)
        if 2 * sum(bool(_SUBTITLE.search(text)) for text in texts) > len(texts):
            return cls("paragraphs", options.language)
        if speakers := speakers_in(texts):
            return cls("turns", options.language, speakers)
        return cls("lines" if _are_in_lines(texts, options.language) else "sentences", options.language)

    @property
    def reads_markup(self) -> bool:
        return self.units not in ("whole", "sentences-0.1")

    def without_turns(self, texts: Collection[str]) -> int:
        """How many of these texts are split into sentences, though the file's units are turns."""
        return sum(
            not self._turn_starts(without_markup(text).strip()) for text in texts if self.units == "turns"
        )

    def passage(self, parts: Sequence[Part]) -> Passage:
        units: list[Any] = []
        extents: list[tuple[int, int]] = []
        spaced: list[bool] = []
        at, are_words = 0, self.units == "words"
        for part in parts:
            is_split = self.units and (self.splits_lists or isinstance(part, str))
            for item in part if isinstance(part, list) else [part]:
                text = unit_text(item)
                if are_words and isinstance(item, dict) and item.get("speaker") is not None:
                    raise ValueError(
                        'has turns, and with `units="words"` each word would be shown with its speaker; '
                        "leave that out, or give the dialogue as one text"
                    )
                pieces = self._pieces(text) if is_split and text.strip() else []
                for before, unit, size, is_spaced in pieces:
                    extents.append((at + before, at + before + size))
                    units.append(item | {"text": unit} if isinstance(item, dict) and not are_words else unit)
                    spaced.append(is_spaced)
                if not pieces:
                    extents.append((at, at + visible_length(text)))
                    units.append(item)
                    spaced.append(True)
                at += visible_length(text)
        are_texts = all(isinstance(one, str) for one in (units if are_words else parts))
        if all(spaced) or self.units == "sentences-0.1" or not are_texts:
            return Passage(units, parts, extents, " ", are_words)
        # A script that puts no space between sentences. Any space that the text did have stays in its unit.
        inner = [unit + " " * is_spaced for unit, is_spaced in zip(units[:-1], spaced, strict=False)]
        return Passage([*inner, units[-1]], parts, extents, "", are_words)

    def _pieces(self, text: str) -> list[tuple[int, str, int, bool]]:
        """For each unit: the visible characters before it, its text, those in it, and if a space follows."""
        blanked = without_markup(text) if self.reads_markup else text
        if self.units == "sentences-0.1":  # it was given the white space around a text too
            cuts = sentence_starts_of_0_1(text, self.language)
        else:
            lead = len(blanked) - len(blanked.lstrip())
            cuts = [lead + start for start in self._starts(blanked.strip())]
        pieces, before, last = [], 0, 0
        for start, end in pairwise([0, *cuts, len(text)]):
            if not (piece := blanked[start:end]).strip():
                continue
            first, stop = end - len(piece.lstrip()), start + len(piece.rstrip())
            before, last = before + visible_length(text[last:first]), first
            unit = text[first:stop] if blanked is text else re.sub(r"[ \t]*\n\s*", "\n", piece.strip())
            pieces.append((before, unit, visible_length(text[first:stop]), stop < end or end == len(text)))
        return pieces

    def _starts(self, text: str) -> Sequence[int]:
        """Where the units after the first start."""
        if self.units == "whole":
            return []
        if self.units == "words":
            return list(word_starts(text))[1:]
        if self.units in _STARTS:
            return [gap.end() for gap in _STARTS[self.units].finditer(text)]
        if self.units == "turns" and (turns := self._turn_starts(text)):
            return [*sentence_starts(text[: turns[0]], self.language), *filter(None, turns)]
        return sentence_starts(text, self.language)

    def _turn_starts(self, text: str) -> list[int]:
        starts = [tag.start for tag in tags_of(text) if self.speakers is None or tag.name in self.speakers]
        return starts if len(starts) > 1 else []


def _are_in_lines(texts: Collection[str], language: str) -> bool:
    """Whether line breaks end more units than sentence marks do, as in chat logs, lyrics and lists."""
    if 2 * sum("\n" in text for text in texts) < len(texts):
        return False
    breaks = stops = 0
    for text in texts:
        lines = [line.strip() for line in text.split("\n")]
        width, has_stops = max(map(len, lines)), _ENDS_A_SENTENCE.search(text[-8:])
        for line, following in pairwise(lines):
            if line and following and not _ENDS_A_SENTENCE.search(line[-8:]):
                is_wrapped = width >= _MARGIN and len(line) + len(following.split()[0]) >= width
                breaks += not (is_wrapped or (has_stops and following[0].islower()))
        stops += sum(len(sentence_starts(line, language)) for line in lines)
    # A heading above each paragraph is no reason to give up its sentences.
    return breaks > stops and 2 * breaks >= len(texts)


def is_long(text: str) -> bool:
    """Whether it is longer than one sentence is likely to be."""
    words = len(text.split()) + len(IS_UNSPACED.findall(text)) / 3
    return words > (_LONG_SENTENCE if _ENDS_A_SENTENCE.search(text[-8:]) else _LONG)
