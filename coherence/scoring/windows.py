"""Answer a span that is too long for a model from overlapping windows of whole units.

Windows are measured in words, not in a model's tokens, so that every model is asked the same questions
and the same examples are left out.
"""

from bisect import bisect_left, bisect_right
from collections.abc import Iterable, Mapping
from functools import cache
from itertools import accumulate
from typing import Any

from coherence.schemas.examples import Example, text_of
from coherence.schemas.predictions import Answer, Scattered, Span, UnitSet, in_order, unit_set
from coherence.tasks.base import Task
from coherence.tasks.scripts import count_words
from coherence.tasks.spans import holds_evidence


class Windows:
    """The windows over one example. They are placed from its start, and the evidence plays no part."""

    def __init__(self, example: Example, words: int, version: int) -> None:
        """Version 1 of the plan counted only the words between spaces, in every script."""
        self.example, self.words = example, words
        length = count_words if version > 1 else lambda text: len(text.split())
        by_unit = (max(length(text_of(unit)) for unit in units) for units in zip(*example.texts, strict=True))
        self._before = list(accumulate(by_unit, initial=0))
        self.spans = self._place()
        self._firsts, self._lasts = zip(*self.spans, strict=True)

    def _length(self, first: int, last: int) -> int:
        return self._before[last + 1] - self._before[first]

    def _place(self) -> list[Span]:
        """Each window takes as many units as fit, and overlaps the one before by up to half a window."""
        windows: list[Span] = []
        first = last = 0
        while True:
            while last + 1 < self.example.size and self._length(first, last + 1) <= self.words:
                last += 1
            windows.append(Span(first, last))
            if (last := last + 1) == self.example.size:
                return windows
            while first < last and (
                2 * self._length(first, last - 1) > self.words or self._length(first, last) > self.words
            ):
                first += 1

    def hold_evidence(self) -> bool:
        """Whether some alternative lies within one window, if the example needs evidence."""
        return not self.example.evidence or any(holds_evidence(self.spans, self.example.evidence))

    def fits(self, span: UnitSet) -> bool:
        """A unit that is longer than a window is a window by itself."""
        if isinstance(span, Scattered):
            return sum(self._length(unit, unit) for unit in span.indices) <= self.words
        return span.first == span.last or self._length(span.first, span.last) <= self.words

    def _cover(self, span: UnitSet) -> tuple[Span, range, Span]:
        """A long span's first piece, the indices of the whole windows that follow, and its last piece.

        The first piece is the span's part of the latest window that holds its first unit, and the last
        likewise. Its part of any other window lies inside one of these.
        """
        left, right = bisect_right(self._firsts, span.first) - 1, bisect_left(self._lasts, span.last)
        start, end = Span(span.first, self._lasts[left]), Span(self._firsts[right], span.last)
        return start, range(left + 1, right), end

    def _parts(self, units: Scattered) -> list[UnitSet]:
        """Its part of each window, unless that lies within its part of another."""
        ends = [
            (bisect_left(units.indices, first), bisect_right(units.indices, last))
            for first, last in self.spans
        ]
        longest = {start: end for start, end in ends if start < end}
        earliest = {end: start for start, end in reversed(longest.items())}
        return [unit_set(units.indices[start:end]) for end, start in reversed(earliest.items())]

    def pieces_of_all(self, spans: Iterable[UnitSet]) -> list[UnitSet]:
        """The pieces of these spans, which include the full text, and so every window."""
        pieces: set[UnitSet] = set(self.spans)
        for span in spans:
            if self.fits(span):
                pieces.add(span)
            elif isinstance(span, Scattered):
                pieces.update(self._parts(span))
            else:
                start, _, end = self._cover(span)
                pieces |= {start, end}
        return sorted(pieces, key=in_order)

    def combine(
        self, task: Task[Any], spans: Iterable[UnitSet], answers: Mapping[UnitSet, Answer]
    ) -> dict[UnitSet, Answer]:
        """A long span gets its pieces' most confident answer; a default label only if all give one."""

        @cache
        def rank(piece: UnitSet) -> tuple[bool, float]:
            answer = answers[piece]
            confidence = max(answer.probs.values()) if isinstance(answer.probs, dict) else answer.margin
            return task.top_class(answer) != task.default_of(self.example), confidence

        @cache
        def best_from(first: int) -> list[Span]:
            """The best of the windows from this one up to each later one."""
            return list(accumulate(self.spans[first:], lambda best, window: max(best, window, key=rank)))

        combined: dict[UnitSet, Answer] = {}
        for span in spans:
            if isinstance(span, Scattered):
                combined[span] = answers[max(self._parts(span), key=rank)]
                continue
            start, within, end = self._cover(span)
            middle = [best_from(within.start)[len(within) - 1]] if within else []
            combined[span] = answers[max(start, *middle, end, key=rank)]
        return combined
