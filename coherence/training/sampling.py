"""Choose the spans of an example that one epoch trains on, beside its full text."""

from collections.abc import Callable, Sequence
from itertools import pairwise
from random import Random

from coherence.options.training import Sampling
from coherence.schemas.examples import Example
from coherence.schemas.predictions import Span
from coherence.tasks.spans import SpanRanges, extents_of, full_span, minimal

EVEN_SPANS = 16
EACH_KIND = 2
"""The most spans that are drawn of the evidence, of the longest misses, or of an example with neither."""


def _some(spans: Sequence[Span], most: int, rng: Random) -> list[Span]:
    return rng.sample(spans, min(len(spans), most))


def _any_but(taken: Sequence[Span], spans: SpanRanges, most: int, rng: Random) -> list[Span]:
    return _some([span for span in spans if span not in taken], most, rng)


def shortest_hits(example: Example) -> list[Span]:
    """In order, the spans that hold the evidence, and would not if they lost either end."""
    return [Span(*extent) for extent in extents_of(minimal(example.evidence or []))]


def longest_misses(example: Example) -> list[Span]:
    """The spans that lack the evidence, and would not if they gained a unit at either end."""
    bounds = [Span(-1, -1), *shortest_hits(example), Span(example.size, example.size)]
    misses = (Span(before.first + 1, after.last - 1) for before, after in pairwise(bounds))
    return [span for span in misses if span.first <= span.last]


def at_the_edges(example: Example, spans: SpanRanges, rng: Random) -> list[Span]:
    """Spans where one unit more or less changes the right answer, and one other.

    Without the other, a model can tell the evidence from the misses by their length.
    """
    hits, whole = shortest_hits(example), full_span(example)
    clipped = [span for first, last in hits for span in (Span(first + 1, last), Span(first, last - 1))]
    chosen: list[Span] = []
    for kind, most in ((hits, EACH_KIND), (longest_misses(example), EACH_KIND), (clipped, 1)):
        chosen += _some([span for span in kind if span in spans and span != whole], most, rng)
    others = _any_but([whole, *chosen], spans, 1 if chosen else EACH_KIND, rng)
    return [*dict.fromkeys(chosen), *others]


def evenly(example: Example, spans: SpanRanges, rng: Random) -> list[Span]:
    """As release 0.1 drew them, so that its trainings can be repeated."""
    return _any_but([full_span(example)], spans, EVEN_SPANS, rng)


SAMPLERS: dict[Sampling, Callable[[Example, SpanRanges, Random], list[Span]]] = {
    "edges": at_the_edges,
    "even": evenly,
}
