"""A LaTeX column specification, such as `l|*{3}{c}p{2cm}`, and how it takes more columns."""

import re
from typing import NamedTuple

from coherence.errors import CoherenceError
from coherence.tables.grid import Edit
from coherence.tables.tex import Extent, arguments, group, line_of, skip_space

MAX_COLUMNS = 1000


class _Item(NamedTuple):
    """A column, a repetition, or something that stands between columns."""

    kind: str
    start: int
    end: int
    shape: str
    """Its columns' letters and its rules, with repetitions written out."""
    groups: list[Extent]

    @property
    def columns(self) -> int:
        return len(self.shape.replace("|", ""))


class ColumnSpec:
    def __init__(self, code: str, place: Extent) -> None:
        self.code, self.place = code, place
        self.shape = "".join(item.shape for item in self._items(place))
        self.letters = self.shape.replace("|", "")

    def _items(self, place: Extent) -> list[_Item]:
        code, items = self.code, list[_Item]()
        at = skip_space(code, place.start)
        while at < place.end:
            kind, end, groups = code[at], at + 1, list[Extent]()
            if kind == "*":
                groups, end = arguments(code, end, 2)
                times = code[slice(*groups[0])].strip()
                inner = "".join(item.shape for item in self._items(groups[1]))
                if not times.isdecimal() or int(times) * len(inner) > MAX_COLUMNS:
                    raise self._unreadable()
                shape = inner * int(times)
            elif kind == "\\":
                raise self._unreadable()
            else:
                while argument := group(code, end) or group(code, end, "["):
                    end = argument.end + 1
                shape = kind if kind.isalpha() or kind == "|" else ""
            if kind == "<" and items:  # belongs to the column before it
                items[-1] = items[-1]._replace(end=end)
            else:
                items.append(_Item(kind, at, end, shape, groups))
            at = skip_space(code, end)
        return items

    def _unreadable(self) -> CoherenceError:
        return CoherenceError(
            f"cannot count the columns in {self.code[slice(*self.place)]!r} on line "
            f"{line_of(self.code, self.place.start)}; write them out, without commands"
        )

    def widen(self, after: int, count: int) -> list[Edit]:
        """New columns take their neighbour's alignment, or `c` if it has a width or a type of its own."""
        letter = self.letters[after] if self.letters[after] in "lcr" else "c"
        _, *between, right = re.split(r"[^|]", self.shape)
        ruled = all(between) and (len(between) > 1 or bool(right))
        spaced = bool(re.search(r"[\w}|] +[\w|]", self.code[slice(*self.place)]))
        gap = " " * spaced
        return self._insert(self.place, after, count, f"{gap}|{gap}{letter}" if ruled else gap + letter)

    def _insert(self, place: Extent, after: int, count: int, column: str) -> list[Edit]:
        for item in self._items(place):
            if after >= item.columns:
                after -= item.columns
            elif item.kind == "*":
                return self._insert_in_repetition(item, after, count, column)
            else:
                return [Edit(item.end, item.end, column * count)]
        raise self._unreadable()

    def _insert_in_repetition(self, item: _Item, after: int, count: int, column: str) -> list[Edit]:
        number, body = item.groups
        times, inner = int(self.code[slice(*number)]), self._items(body)
        each = item.columns // times
        if each == 1 and item.shape.strip("|")[0] in "lcr":
            return [Edit(*number, str(times + count))]
        if after == item.columns - 1 and inner[-1].columns:
            return [Edit(item.end, item.end, column * count)]
        # The repetition is split in two, with the one that takes the new columns written out between them.
        before, text = after // each, self.code[slice(*body)]
        edits = self._insert(body, after % each, count, column)
        rest = f"*{{{times - before - 1}}}{{{text}}}" if times - before > 1 else ""
        start = f"*{{{before}}}{{{text}}}" if before else ""
        return [Edit(item.start, body.start, start), *edits, Edit(body.end, item.end, rest)]
