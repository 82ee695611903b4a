"""What all tasks share about spans: listing them, finding the evidence in them, and writing their text."""

from bisect import bisect_right
from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property, lru_cache
from itertools import accumulate
from operator import sub
from typing import NamedTuple

import numpy as np

from coherence.schemas.arrays import Bools, Ints
from coherence.schemas.examples import Example, Turn, speaker_and_text
from coherence.schemas.predictions import Request, Span, UnitSet

MAX_UNITS = 500
MAX_SPANS = MAX_UNITS * (MAX_UNITS + 1) // 2
"""The most spans that are scored in one example."""


class Positions(NamedTuple):
    """Where some spans lie. Each array has an entry for each span."""

    example: Ints
    size: Ints
    """The number of units in the span's text."""
    first: Ints
    last: Ints
    full: Bools


class SpanRanges:
    """Spans by `first` and then `last`, counted and indexed without listing all n(n+1)/2 of them."""

    def __init__(self, shortest: Iterable[int], beyond: Iterable[int] | None = None) -> None:
        """The spans from unit i end at `shortest[i]` or later, and before `beyond[i]` or the text's end."""
        self._shortest = tuple(shortest)
        self._size = len(self._shortest)
        self._beyond = (self._size,) * self._size if beyond is None else tuple(beyond)
        self._before = list(accumulate(map(sub, self._beyond, self._shortest), initial=0))

    def __len__(self) -> int:
        return self._before[-1]

    def __contains__(self, span: Span) -> bool:
        return (
            0 <= span.first < self._size
            and self._shortest[span.first] <= span.last < self._beyond[span.first]
        )

    def __getitem__(self, index: int) -> Span:
        first = bisect_right(self._before, index) - 1
        return Span(first, self._shortest[first] + index - self._before[first])

    def __iter__(self) -> Iterator[Span]:
        return iter(self.listed)

    def index(self, span: Span) -> int:
        return self._before[span.first] + span.last - self._shortest[span.first]

    @cached_property
    def listed(self) -> tuple[Span, ...]:
        return tuple(Span(i, j) for i in range(self._size) for j in range(self._shortest[i], self._beyond[i]))

    def by_evidence(self, evidence: Sequence[Sequence[int]]) -> tuple["SpanRanges", "SpanRanges"]:
        """Those that hold no alternative, and those that hold one."""
        edge = list(map(max, self._shortest, spans_around(extents_of(evidence), self._size)._shortest))
        return SpanRanges(self._shortest, edge), SpanRanges(edge, self._beyond)

    def by_length(self) -> Ints:
        """How many there are of each length, from 0 units to the text's size."""
        ends = (np.array(lasts) - np.arange(self._size) + 1 for lasts in (self._shortest, self._beyond))
        starting, stopping = (np.bincount(lengths, minlength=self._size + 2) for lengths in ends)
        return np.cumsum(starting - stopping)[:-1]


@lru_cache(maxsize=64)
def every_span(size: int) -> SpanRanges:
    return SpanRanges(range(size))


def spans_around(extents: Iterable[tuple[int, int]], size: int) -> SpanRanges:
    """The spans that contain at least one of these (first, last) ranges."""
    shortest = [size] * size
    for low, high in extents:
        shortest[low] = min(shortest[low], high)
    return SpanRanges(reversed(list(accumulate(reversed(shortest), min))))


def size_fault(example: Example, spans: int | None = None, fix: str = "Split it") -> str | None:
    """The error message if `spans` (by default, all of the example's) is too many to score."""
    spans = len(every_span(example.size)) if spans is None else spans
    if spans <= MAX_SPANS:
        return None
    return (
        f"has {example.size:,} units, which make {spans:,} spans; the limit is {MAX_UNITS} units "
        f"({MAX_SPANS:,} spans) an example. {fix}, or use larger units"
    )


def too_many_spans(example: Example, spans: int, max_spans: int | None) -> str | None:
    fix = 'Pass `protocol="subsets"`, score a sample with `max_spans=`, split it'
    return size_fault(example, min(spans, max_spans or spans), fix)


def full_span(example: Example) -> Span:
    return Span(0, example.size - 1)


def extents_of(evidence: Sequence[Sequence[int]]) -> list[tuple[int, int]]:
    return [(min(alternative), max(alternative)) for alternative in evidence]


def minimal(evidence: list[list[int]]) -> list[list[int]]:
    """Without the alternatives that change no span's label, because another lies within their extent."""
    by_extent = {(min(alternative), max(alternative)): alternative for alternative in reversed(evidence)}
    return [
        alternative
        for (low, high), alternative in sorted(by_extent.items())
        if not any(low <= a and b <= high and (a, b) != (low, high) for a, b in by_extent)
    ]


def holds_evidence(unit_sets: Iterable[UnitSet], evidence: Sequence[Sequence[int]]) -> list[bool]:
    """For each set of units, whether it holds every unit of some alternative."""
    extents = extents_of(evidence)
    return [
        any(units.first <= low and high <= units.last for low, high in extents)
        if isinstance(units, Span)
        else any(map(set(units.indices).issuperset, evidence))
        for units in unit_sets
    ]


def render_unit(unit: str | Turn, template: str) -> str:
    """A unit with no speaker is written as its text alone, if the template has a speaker field."""
    speaker, text = speaker_and_text(unit)
    is_bare = speaker is None and "{speaker}" in template
    return text if is_bare else template.format(speaker=speaker, text=text)


def render(units: Sequence[str | Turn], chosen: UnitSet, template: str, separator: str) -> str:
    """The text of some of the units."""
    parts = [render_unit(units[index], template) for index in chosen.indices]
    return separator.join(parts) if separator else "".join(parts).rstrip()


def requests_for(
    wanted: Iterable[tuple[Example, Iterable[UnitSet]]], template: str, *, listed: bool = False
) -> Iterator[Request]:
    for example, unit_sets in wanted:
        texts, questions, separator = example.texts, example.questions, example.separator
        for units in unit_sets:
            rendered = tuple([render(text, units, template, separator) for text in texts])
            yield Request(example.id, units, rendered, questions, example.text_name, listed)
