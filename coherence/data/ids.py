"""The ids of passages, however a retrieval log lists them."""

import html
import re
from collections.abc import Collection, Iterable, Sequence
from contextlib import suppress
from typing import Any, NamedTuple, Self
from unicodedata import normalize
from urllib.parse import unquote

from coherence.data.cells import items_in
from coherence.data.evidence import TYPOGRAPHY, is_blank
from coherence.io.frames import EXACT

_SEPARATORS = {
    "line breaks": r"\n",
    "tabs": r"\t",
    "bars": r"\|",
    "semicolons": ";",
    "commas": ",",
    "commas with no space after them": ",(?! )",
    "spaces": " ",
}
"""From the least likely to be a part of an id to the most."""
_IN_NAMES = ("commas", "commas with no space after them", "spaces")
_NULLS = frozenset(["NA", "N/A", "n/a", "NaN", "nan", "<NA>", "None", "null", "NULL", "\\N"])
"""What R, pandas and databases write for a blank."""
_BRACKETED = re.compile(r"\s*(?:\[(.*)\]|\{(.*)\})\s*", re.DOTALL)
_SPELT_OUT = re.compile(r"""\s*(?:[\[{]\s*['"]|\[.*\.\.\.)""")
"""An object, or a list that was cut short."""


def as_id(value: Any) -> str:
    """7, 7.0 and "7" are one id. A blank is ""."""
    if isinstance(value, bool | list | dict):
        raise ValueError(f"must be an id, or a list of ids, and has {value!r:.40}")
    text = "" if value is None else normalize("NFC", str(value).strip())
    if (isinstance(value, float) and abs(value) >= EXACT) or re.fullmatch(r"\d\.\d+[eE]\+\d\d", text):
        raise ValueError(f"{text} may have lost its last digits; save the ids as text")
    return re.sub(r"^(-?\d+)\.0$", r"\1", text)


def loosely(name: str) -> str:
    """Equal for two ids that are probably one, as two tools have written it."""
    plain = normalize("NFKC", html.unescape(unquote(name))).translate(TYPOGRAPHY)
    key = re.sub(r"[\s_]|\.$", "", plain.casefold())
    return re.sub(r"^0+(?=\d+$)|(?<=\.\d)0+$", "", key)


class IdCells(NamedTuple):
    """How one column writes its ids, where a cell is a text and no list."""

    separator: str | None = None
    bracketed: bool = False
    """As in [a, b], with no quotes."""
    known: Collection[str] = frozenset()
    """A cell that is one of these is never split."""

    @classmethod
    def of_passages(cls, cells: Sequence[Any], counts: Sequence[int], gold: Sequence[Any]) -> Self:
        """The way that gives most rows an id for each passage; of several, one that finds most gold ids."""
        texts = _texts(cells)

        def fit(way: IdCells) -> tuple[int, int]:
            rows = [way.if_valid(cell) for cell in cells]
            return (
                sum(len(ids) == number for ids, number in zip(rows, counts, strict=True)),
                sum(not set(ids).isdisjoint(way.if_valid(one)) for ids, one in zip(rows, gold, strict=True)),
            )

        ways = [cls(name, _are_bracketed(texts)) for name in (None, *_found_in(texts))]
        return max(ways, key=fit) if ways[1:] else ways[0]

    @classmethod
    def of_gold(cls, cells: Sequence[Any], known: Collection[str], passages: "IdCells") -> Self:
        """A separator is in no id that is `known`. A comma or a space must also set some of those apart."""
        texts = [text for text in _texts(cells) if text.strip() not in known]
        whole, in_ids = cls(None, _are_bracketed(texts), known), _found_in(known)
        for name in _found_in(texts):
            way = whole._replace(separator=name)
            pieces = (ids for ids in map(way.if_valid, texts) if ids[1:])
            has_ids = any((all if name == "spaces" else any)(map(known.__contains__, ids)) for ids in pieces)
            if name not in in_ids and (has_ids or name == passages.separator or name not in _IN_NAMES):
                return way
        return whole

    def __call__(self, cell: Any) -> list[str]:
        if isinstance(cell, str) and cell.strip() in self.known:
            return [cell.strip()]
        if self.known and str(cell).strip() in _NULLS:
            return []
        if (items := items_in(cell)) is not None:
            return list(map(as_id, items))
        if not isinstance(cell, str):
            return [] if cell is None else [as_id(cell)]
        if _SPELT_OUT.match(cell):
            raise ValueError(f"must be an id, or a whole list of ids, not {cell!r:.40}")
        text = cell.strip()[1:-1] if self.bracketed else cell
        pieces = re.split(_SEPARATORS[self.separator], text) if self.separator else [text]
        return list(filter(None, map(as_id, pieces)))

    def if_valid(self, cell: Any) -> list[str]:
        with suppress(ValueError):  # reported when the record is converted
            return self(cell)
        return []

    def could_be_several(self, name: str, among: Iterable[str]) -> bool:
        """Whether an id is nothing but others, with marks between them."""
        others = "|".join(map(re.escape, sorted(filter(None, among), key=len, reverse=True)))
        rest, found = re.subn(rf"(?<!\w)(?:{others})(?!\w)", "", name) if others else (name, 0)
        is_marks = re.fullmatch(r"""(?:[\s,;|/+&'"\[\](){}\uff0c\u3001]| and )*""", rest)
        return bool(found and is_marks) and name not in self.known


def _texts(cells: Iterable[Any]) -> list[str]:
    texts = (cell for cell in cells if isinstance(cell, str) and not is_blank(cell))
    return [text for text in texts if items_in(text) is None and not _SPELT_OUT.match(text)]


def _are_bracketed(texts: Sequence[str]) -> bool:
    return bool(texts) and all(map(_BRACKETED.fullmatch, texts))


def _found_in(texts: Iterable[str]) -> list[str]:
    joined = "\0".join(text.strip() for text in texts)
    return [name for name, pattern in _SEPARATORS.items() if re.search(pattern, joined)]
