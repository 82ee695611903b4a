"""An example's spans as a sequence that is never listed, since n units make n(n+1)/2 of them."""

from bisect import bisect_right
from collections.abc import Iterable, Iterator
from functools import cached_property, lru_cache
from itertools import accumulate

from coherence.schemas.predictions import Span


class SpanRanges:
    """Spans by `first` and then `last`. With any span come all the longer ones that start where it does."""

    def __init__(self, shortest: Iterable[int]) -> None:
        """`shortest` has a `last` for each unit. The number of units means that no span starts there."""
        self._shortest = tuple(shortest)
        self._size = len(self._shortest)
        self._before = list(accumulate((self._size - last for last in self._shortest), initial=0))

    def __len__(self) -> int:
        return self._before[-1]

    def __contains__(self, span: Span) -> bool:
        return 0 <= span.first < self._size and self._shortest[span.first] <= span.last < self._size

    def __getitem__(self, index: int) -> Span:
        first = bisect_right(self._before, index) - 1
        return Span(first, self._shortest[first] + index - self._before[first])

    def __iter__(self) -> Iterator[Span]:
        return iter(self.listed)

    def index(self, span: Span) -> int:
        return self._before[span.first] + span.last - self._shortest[span.first]

    @cached_property
    def listed(self) -> tuple[Span, ...]:
        return tuple(
            Span(i, j) for i, shortest in enumerate(self._shortest) for j in range(shortest, self._size)
        )


@lru_cache(maxsize=64)
def every_span(size: int) -> SpanRanges:
    return SpanRanges(range(size))


def spans_around(extents: Iterable[tuple[int, int]], size: int) -> SpanRanges:
    """The spans that hold some stretch of units, given by its first and last."""
    shortest = [size] * size
    for low, high in extents:
        shortest[low] = min(shortest[low], high)
    return SpanRanges(reversed(list(accumulate(reversed(shortest), min))))
