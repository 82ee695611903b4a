"""Evidence that is given as quoted text or offsets, resolved to units."""

import re
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from itertools import accumulate, product
from math import prod
from typing import Any, NamedTuple, TypeAlias
from unicodedata import normalize

from coherence.data.cells import as_rows, decoded, whole_number
from coherence.data.offsets import Counting, Mark, Range, countings
from coherence.data.sentences import UNSPACED
from coherence.data.turns import tags_of
from coherence.data.units import Passage, unit_text, without_markup

ROLES = ("evidence", "quotes", "offsets")
"""The roles of columns that hold evidence. The first takes indices too."""
MAX_ALTERNATIVES = 1000
_ONLY_NUMBERS = re.compile(r"""[\d\s\[\](),.;'"-]*""")
TYPOGRAPHY = str.maketrans("\u2018\u2019\u201c\u201d\u2013\u2014", "''\"\"--")
_RANGE_KEYS = (("start", "end"), ("start_offset", "end_offset"), ("begin", "end"), ("start_char", "end_char"))
_LETTER = rf"[^\W{UNSPACED}]"
"""Of a script in which a word's edge can be seen."""
_NEAR = 3
"""How many characters an answer's offset may be out."""
_REPLY = 3
"""A unit of up to so many words, such as "Yes, I do.", means something else in each place."""


class Located(NamedTuple):
    """A quote with its offset."""

    quote: str
    start: int


class Selection(NamedTuple):
    """From an offset in one item of a list to an offset in another, as Label Studio's Paragraphs has it."""

    first: int
    start: int
    last: int
    end: int


Piece: TypeAlias = int | str | Range | Located | Selection
"""A unit's index, a quote, or a place in the text."""


def is_blank(cell: Any) -> bool:
    return cell is None or (isinstance(cell, str) and not cell.strip())


def has_pieces(cell: Any, role: str) -> bool:
    """Whether the cell needs resolving. Plain indices, and anything malformed, are left to the schema."""
    if is_blank(cell) or cell == "null" or (value := decoded(cell)) == []:
        return False
    return role != "evidence" or isinstance(value, str) or _has_words(value)


def _has_words(value: Any) -> bool:
    if isinstance(value, list):
        return any(map(_has_words, value))
    return isinstance(value, dict) or (isinstance(value, str) and not _ONLY_NUMBERS.fullmatch(value))


def pieces_in(cell: Any, role: str) -> list[Piece]:
    """Those of every alternative, for what is decided from a whole file. A faulty cell has none."""
    with suppress(ValueError):
        return [] if is_blank(cell) else [piece for pieces in _alternatives(cell, role) for piece in pieces]
    return []


def read_evidence(cell: Any, role: str, passages: Sequence[Passage], counting: Counting) -> Any:
    """A cell as an example's `evidence`. There are several passages for a choice between stories."""
    if not has_pieces(cell, role):
        return None if is_blank(cell) or cell == "null" else decoded(cell)
    try:
        alternatives = []
        for pieces in _alternatives(cell, role):
            places = [_places(piece, passages, counting, is_alone=len(pieces) == 1) for piece in pieces]
            alternatives += combined(places)
    except ValueError as error:
        raise ValueError(f"evidence: {error}") from None
    return distinct(alternatives)


def combined(places: Sequence[Sequence[Iterable[int]]]) -> list[list[int]]:
    """The least sets of units that have each piece, in any one of its places."""
    choices = list(dict.fromkeys(tuple(map(frozenset, own)) for own in places))
    if prod(map(len, choices)) > MAX_ALTERNATIVES:
        raise ValueError(f"its repeated passages make over {MAX_ALTERNATIVES:,} alternatives; remove them")
    sets = [frozenset[int]().union(*chosen) for chosen in product(*choices)]
    return distinct(units for units in sets if not any(other < units for other in sets))


def distinct(alternatives: Iterable[Iterable[int]]) -> list[list[int]]:
    return [list(units) for units in dict.fromkeys(tuple(sorted(set(units))) for units in alternatives)]


def _alternatives(cell: Any, role: str) -> list[list[Piece]]:
    def is_piece(value: Any) -> bool:
        if not isinstance(value, list):
            return True
        return role == "offsets" and bool(value) and not isinstance(value[0], list | dict)

    if role == "evidence" and isinstance(value := decoded(cell), str) and _ONLY_NUMBERS.fullmatch(value):
        raise ValueError(
            f"must be unit indices such as [[0, 2]], or a quote, not {value!r:.40}; "
            "if the column holds something else, rename it"
        )
    if is_piece(value := as_rows(cell)):
        value = [value]
    if any(map(is_piece, value)):
        if not all(map(is_piece, value)):
            raise ValueError("mixes single items with lists; write a list for each alternative")
        if role == "evidence" and len(value) > 1:
            raise ValueError(
                f"its {len(value)} items could be needed together, or each be enough alone. Write "
                "[[a, b]] or [[a], [b]]; or name the column as quotes= or offsets= in `columns=`, which take "
                "them together"
            )
        value = [value]
    found = [[piece for item in items for piece in _pieces(item, role)] for items in value]
    return found if any(found) else []


def _pieces(item: Any, role: str) -> Iterator[Piece]:
    """A region of Label Studio's has its place under `value`. Its other results mark nothing."""
    if isinstance(item, dict) and isinstance(item.get("value"), dict):
        if "start" in item["value"]:
            yield from _pieces(item["value"], role)
    elif role == "evidence" and type(item) is int:
        yield item
    elif role != "offsets" and isinstance(item, str | int | float) and not isinstance(item, bool):
        yield str(item)
    elif (piece := _place(item, role)) is not None:
        yield piece
    else:
        wanted = "offsets such as [10, 25]" if role == "offsets" else 'a quote, or {"start": 10, "end": 25}'
        raise ValueError(f"must be {wanted}, not {item!r:.40}")


def _place(item: Any, role: str) -> Piece | None:
    def numbers(values: Iterable[Any]) -> list[int]:
        digits = list(map(whole_number, values))
        return [] if None in digits else [int(number or 0) for number in digits]

    if isinstance(item, list):  # doccano and spaCy put a label after the two offsets
        is_range = len(item) == 2 or (len(item) == 3 and isinstance(item[2], str))
        return Range(*ends) if is_range and (ends := numbers(item[:2])) else None
    if not isinstance(item, dict):
        return None
    if "startOffset" in item:
        ends = numbers(map(item.get, ("start", "startOffset", "end", "endOffset")))
        return Selection(*ends) if ends else None
    quote = item.get("text")
    for keys in _RANGE_KEYS:
        if isinstance(quote, str) and (start := numbers([item.get(keys[0])])):
            return Located(quote, *start)
        if ends := numbers(map(item.get, keys)):
            return Range(*ends)
    return quote if role != "offsets" and isinstance(quote, str) and "start" not in item else None


def _places(
    piece: Piece, passages: Sequence[Passage], counting: Counting, *, is_alone: bool
) -> list[list[int]]:
    """The units that the piece stands for. Where the text has a passage twice, there is a choice."""
    match piece:
        case int():
            return [[piece]]
        case str():
            return _places_of_quote(piece, passages, is_alone=is_alone)
        case _ if len(passages) > 1:
            raise ValueError("stories take indices or quotes, and no offsets")
        case Range():
            return [_units_of_range(piece, passages[0], counting)]
        case Selection():
            return [_units_of_selection(piece, passages[0])]
    # Label Studio writes a line break in a region's text as \n.
    spellings = dict.fromkeys([piece.quote, piece.quote.replace("\\n", "\n")])
    for quote in spellings:
        if places := places_of_answer(quote, piece.start, passages[0]):
            return places
    found = counting.text(passages[0].parts)[piece.start :][: len(piece.quote)]
    raise ValueError(
        f"{piece.quote!r:.60} is not at character {piece.start}, where the text has {found!r:.60}"
    )


def _units_of_range(offsets: Range, passage: Passage, counting: Counting) -> list[int]:
    named = f"the offsets {offsets.start} to {offsets.end}"
    if (mark := counting.mark(passage, offsets)) is None or not (units := passage.units_at(*mark)):
        raise ValueError(
            f"{named} mark none of the text, or run past its {len(counting.text(passage.parts)):,} "
            "characters; the start counts from 0, and the end is not included"
        )
    # Offsets that are a little out would add a unit that is no evidence.
    words = mark.marked.split()
    starts_in_word = re.fullmatch(r"\S\S", mark.text[max(mark.start - 1, 0) : mark.start + 1])
    head = words[0] if mark.cuts_word(mark.start) or (starts_in_word and not words[0][0].isalnum()) else ""
    tail = words[-1] if mark.cuts_word(mark.end) else ""
    if passage.are_words:  # most of a word stands for the word
        first, last = (unit_text(passage.units[units[n]]) for n in (0, -1))
        head, tail = head * (2 * len(head) <= len(first)), tail * (2 * len(tail) <= len(last))
    inner = Mark(mark.text, mark.start + len(head), mark.end - len(tail))
    if passage.units_at(*inner) not in ([], units) and len(head) < 20:
        raise ValueError(
            f"{named} mark {mark.marked!r:.80}, which takes only part of a word from one unit; check that "
            "they count from 0, or say what they count with `offsets=`"
        )
    return units


def _units_of_selection(selection: Selection, passage: Passage) -> list[int]:
    items = [
        unit_text(item) for part in passage.parts for item in (part if isinstance(part, list) else [part])
    ]
    starts, browser = [0, *accumulate(len(item) + 1 for item in items)], Counting("utf-16")
    if selection.first <= selection.last < len(items):
        start = browser.position(items[selection.first], selection.start)
        end = browser.position(items[selection.last], selection.end)
        if start is not None and end is not None:
            ends = starts[selection.first] + start, starts[selection.last] + end
            if units := passage.units_at(" ".join(items), *ends):
                return units
    raise ValueError(
        f"paragraphs {selection.first} to {selection.last}, from offset {selection.start} to "
        f"{selection.end}, are no part of the text, which has {len(items):,}"
    )


def _comparable(text: str) -> str:
    return normalize("NFC", without_markup(text)).translate(TYPOGRAPHY)


def _places_of_quote(quote: str, passages: Iterable[Passage], *, is_alone: bool = True) -> list[list[int]]:
    """White space, curly quotes, dashes and the encoding of accents make no difference."""
    if not (words := r"\s*".join(map(re.escape, _comparable(quote).split()))):
        raise ValueError("has an empty quote")
    searched = [(own, Passage.of_units([_comparable(unit_text(u)) for u in own.units])) for own in passages]
    # Whole words come first, so that "art" is not also found in "party".
    for pattern in (rf"(?<!{_LETTER})(?=({words})(?!{_LETTER}))", rf"(?=({words}))"):
        found: dict[tuple[int, ...], list[Any]] = {}
        for own, plain in searched:
            for match in re.finditer(pattern, text := own.separator.join(plain.units)):
                place = tuple(plain.units_at(text, *match.span(1)))
                found.setdefault(place, [own.units[index] for index in place])
                first, is_whole = next(iter(found)), is_alone and not own.are_words
                if place != first and not _are_copies(found[first], found[place], is_alone=is_whole):
                    raise ValueError(
                        f"the quote {quote!r:.80} is found more than once, in units {first[0]} and "
                        f"{place[-1]}; quote more of the text, or give offsets or indices"
                    )
        if found:
            return list(map(list, found))
    raise ValueError(f"the quote {quote!r:.80} is not in the text; it must be copied exactly")


def _are_copies(units: list[Any], others: list[Any], *, is_alone: bool) -> bool:
    """A model cannot tell copies apart, so where one is enough, so is the other."""

    def content(unit: Any) -> tuple[Any, list[str]]:
        return isinstance(unit, dict) and unit.get("speaker"), unit_text(unit).split()

    text = " ".join(map(unit_text, units))
    said = text[tags[0].end :] if (tags := tags_of(text)) else text
    is_reply = len(said.split()) <= _REPLY and len(said) < 20
    return list(map(content, units)) == list(map(content, others)) and (is_alone or not is_reply)


def places_of_answer(answer: str, start: int, passage: Passage) -> list[list[int]]:
    """The units of an answer at its offset, close to it, or else in its one place. Empty if it has none."""
    quote, shift = answer.strip(), len(answer) - len(answer.lstrip())
    if not quote:
        return []
    for counting in _countings_to_try(passage) if start >= 0 else ():
        text = counting.text(passage.parts)
        if (at := counting.position(text, start)) is not None:
            for first in (at + shift, at):
                if text.startswith(quote, first):
                    return [passage.units_at(text, first, first + len(quote))]
    text = Counting().text(passage.parts)
    nearby = range(max(start - _NEAR, 0), start + _NEAR + 1) if start >= 0 else ()
    places = distinct(
        passage.units_at(text, at, at + len(quote)) for at in nearby if text.startswith(quote, at)
    )
    if len(places) == 1:
        return places
    with suppress(ValueError):
        return _places_of_quote(quote, [passage])
    return []


def _countings_to_try(passage: Passage) -> Iterator[Counting]:
    """Lazily, as nearly every offset counts characters."""
    yield Counting()
    for ways in countings([passage]):
        yield from ways
