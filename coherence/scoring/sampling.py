"""Score a seeded sample of a long example's spans, in place of all n(n+1)/2."""

import json
from bisect import bisect_right
from collections.abc import Iterator
from hashlib import sha256
from itertools import count
from typing import Any

from coherence.metrics.span_table import SpanSample
from coherence.schemas.examples import Example
from coherence.schemas.predictions import Span
from coherence.tasks.spans import SpanRanges


def sample(example: Example, spans: SpanRanges, limit: int, seed: int, content: Any) -> SpanSample | None:
    """The full text, the spans at the edge of the evidence, and a simple random sample of the rest.

    At least one is drawn, even past the limit: if some span had no chance, the estimate would be biased.
    None where that would be every span.
    """
    if len(spans) <= limit:
        return None
    weights = {span: 1.0 for span in _edges(example) if span in spans}
    certain = sorted(map(spans.index, weights))
    size, rest = max(1, limit - len(certain)), len(spans) - len(certain)
    if size >= rest:
        return None
    others_before = [index - rank for rank, index in enumerate(certain)]
    for drawn in _draw(rest, size, json.dumps([seed, content])):
        weights[spans[drawn + bisect_right(others_before, drawn)]] = rest / size
    chosen = sorted(weights)
    return SpanSample(chosen, [weights[span] for span in chosen])


def _edges(example: Example) -> Iterator[Span]:
    """The full text; and for each alternative its own span, and the shortest and longest near misses."""
    end = example.size - 1
    yield Span(0, end)
    for alternative in example.evidence or ():
        low, high = min(alternative), max(alternative)
        yield from (Span(low, high), Span(low + 1, high), Span(low, high - 1))
        yield from (Span(low + 1, end), Span(0, high - 1))


def _draw(population: int, size: int, key: str) -> set[int]:
    """Drawn by hash: a stored run must find its sample again, and no library promises a fixed algorithm."""
    root = sha256(key.encode()).hexdigest()
    numbers = (int(sha256(f"{root}{step}".encode()).hexdigest(), 16) % population for step in count())
    drawn: set[int] = set()
    while len(drawn) < size:
        drawn.add(next(numbers))
    return drawn
