"""Score a seeded sample of a long example's spans, in place of all n(n+1)/2."""

import json
from bisect import bisect_right
from collections.abc import Iterator
from hashlib import sha256
from itertools import count
from typing import Any

from coherence.schemas.examples import Example
from coherence.schemas.predictions import Span
from coherence.tasks.spans import SpanRanges


def sample(
    example: Example, spans: SpanRanges, number: int, key: list[Any], version: int
) -> dict[Span, float] | None:
    """The full text, the spans at the edge of the evidence, and `number` more drawn by `key`, with weights.

    Those with the evidence and those without are drawn apart, so that an example's share of right spans has
    an unbiased estimate in each. None where that would be every span. Version 1 of the plan drew from both
    together, and only enough to make `number` in all.
    """
    fixed = {span for span in _edges(example) if span in spans}
    strata = spans.by_evidence(example.evidence or ()) if version > 1 else (spans,)
    number = number if version > 1 else max(1, number - len(fixed))
    if len(fixed) + number >= len(spans):
        return None
    taken = [sorted(stratum.index(span) for span in fixed if span in stratum) for stratum in strata]
    sizes = [len(stratum) - len(certain) for stratum, certain in zip(strata, taken, strict=True)]
    weights = dict.fromkeys(fixed, 1.0)
    for kind, (stratum, size, draws) in enumerate(zip(strata, sizes, _allotted(number, sizes), strict=True)):
        others_before = [index - rank for rank, index in enumerate(taken[kind])]
        for drawn in draw(size, draws, json.dumps(key) + "+" * kind):
            weights[stratum[drawn + bisect_right(others_before, drawn)]] = size / draws
    return dict(sorted(weights.items()))


def _allotted(number: int, sizes: list[int]) -> list[int]:
    """The draws of each stratum: by its size, but at least a quarter of them where it has so many spans."""
    if len(sizes) == 1:
        return [number]
    least = max(1, number // 4)
    first = min(max(round(number * sizes[0] / sum(sizes)), least), number - least)
    first = min(max(first, number - sizes[1]), sizes[0])
    return [first, number - first]


def _edges(example: Example) -> Iterator[Span]:
    """The full text; and for each alternative its own span, and the shortest and longest near misses."""
    end = example.size - 1
    yield Span(0, end)
    for alternative in example.evidence or ():
        low, high = min(alternative), max(alternative)
        yield from (Span(low, high), Span(low + 1, high), Span(low, high - 1))
        yield from (Span(low + 1, end), Span(0, high - 1))


def draw(population: int, size: int, key: str) -> set[int]:
    """Drawn by hash: a stored run must find its sample again, and no library promises a fixed algorithm."""
    root = sha256(key.encode()).hexdigest()
    numbers = (int(sha256(f"{root}{step}".encode()).hexdigest(), 16) % population for step in count())
    drawn: set[int] = set()
    while len(drawn) < size:
        drawn.add(next(numbers))
    return drawn
