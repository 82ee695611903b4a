"""Where a highlight lies in its text.

`Text` counts characters and `Paragraphs` UTF-16, but older releases and other programs do not. So a highlight
is taken to be where its offsets, counted in some way, mark the very text that it quotes.
"""

import re
from itertools import accumulate, chain
from typing import Any, NamedTuple, Self

from coherence.data.cells import whole_number
from coherence.data.offsets import Counting, Mark, Range, countings
from coherence.data.units import Part, Passage, unit_text

_WORDS = re.compile(r"\w(?:.*\w)?", re.DOTALL)


class Highlight(NamedTuple):
    tag: str
    """The name of the tag whose text it is in."""
    labels: tuple[str, ...]
    quote: str | None
    offsets: Range | None
    """None where they are not whole numbers, as in HTML or audio."""
    paragraphs: Range | None = None
    """The first and the last, in each of which one of the offsets counts."""

    @classmethod
    def of(cls, value: Any, tag: str) -> Self | None:
        """From a result's `value`. A choice or a comment on a highlight repeats its place, and is none."""
        if not isinstance(value, dict) or "start" not in value:
            return None
        if not (keys := [key for key in value if key.endswith("labels")]):
            return None
        labels = tuple(str(name) for key in keys for name in value[key] or ())
        quote = None if value.get("text") in (None, "") else str(value["text"])
        if "startOffset" not in value:
            return cls(tag, labels, quote, _range(value, "start", "end"))
        paragraphs = _range(value, "start", "end")
        return cls(tag, labels, quote, paragraphs and _range(value, "startOffset", "endOffset"), paragraphs)

    def moved(self, by: int) -> Self:
        return self._replace(offsets=self.offsets and Range(self.offsets.start + by, self.offsets.end + by))

    def mark(self, text: Part, counting: Counting | None = None) -> Mark | None:
        """None if it is not in this text. `counting` is the file's, and is tried first."""
        if self.offsets is None or isinstance(text, list) != bool(self.paragraphs):
            return None
        if isinstance(text, list):
            ways = map(Counting, ("utf-16", "characters"))
            return next(
                filter(None, (self._in_paragraphs(list(map(unit_text, text)), w) for w in ways)), None
            )
        passage = Passage([], [text], [])
        if self.quote is None:
            return counting and counting.mark(passage, self.offsets)
        first = self.quoted_in(passage, counting or Counting())
        return first or next(
            filter(None, (self.quoted_in(passage, w) for w in chain(*countings([passage])))), None
        )

    def quoted_in(self, passage: Passage, counting: Counting) -> Mark | None:
        mark = self.offsets and counting.mark(passage, self.offsets)
        return mark if mark and _bare(mark.marked) == _bare(self.quote or "") else None

    def _in_paragraphs(self, items: list[str], counting: Counting) -> Mark | None:
        first, last = self.paragraphs or (0, 0)
        if not first <= last < len(items):
            return None
        start, end = map(counting.position, (items[first], items[last]), self.offsets or (0, 0))
        if start is None or end is None:
            return None
        starts = [0, *accumulate(len(item) + 1 for item in items)]
        mark = Mark(" ".join(items), starts[first] + start, starts[last] + end)
        if self.quote is None:
            return mark
        if first == last:
            return mark if _bare(mark.marked) == _bare(self.quote) else None
        # Between two paragraphs, the quote has whatever the page shows there: names and times.
        quote, head, tail = map(_bare, (self.quote, items[first][start:], items[last][:end]))
        return mark if quote.startswith(head) and quote.endswith(tail) else None


def units_of(mark: Mark, passage: Passage) -> list[int]:
    """A drag that catches only the full stop of the unit before does not mean that unit."""
    if words := _WORDS.search(mark.text, mark.start, mark.end):
        return passage.units_at(mark.text, *words.span())
    return passage.units_at(*mark)


def _range(value: dict[str, Any], *keys: str) -> Range | None:
    start, end = (whole_number(value.get(key)) for key in keys)
    return Range(int(start), int(end)) if start and end else None


def _bare(text: str) -> str:
    r"""Without white space. Label Studio writes a line break in a quote as `\n`."""
    return re.sub(r"\\[nr]|\s", "", text)
