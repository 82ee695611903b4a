"""Cohen's κ (1960) and Krippendorff's α for nominal data, with intervals that resample examples.

Both follow from sums over the items. Each example is reduced to its share of those sums, so that the items of
one example, which are far from independent, stay together when the examples are resampled.

Categories are numbered from 0. A negative number is one that no other example has, such as a free-text
answer. Those are summed within their example, so that thousands of them need no column each.
"""

from collections.abc import Callable, Sequence
from itertools import permutations
from typing import NamedTuple

import numpy as np

from coherence.schemas.arrays import Floats, Ints
from coherence.stats.intervals import percentile_interval, resamples


class Coefficient(NamedTuple):
    value: float | None
    interval: tuple[float, float] | None
    examples: int


def kappa(pairs: Sequence[tuple[Ints, Ints]], categories: int, seed: int) -> Coefficient:
    """`pairs` has, for each example, the category that each of two annotators gave each of its items."""
    rows = []
    for a, b in pairs:
        (shared_a, shared_b), (private_a, private_b) = _counts([a, b], categories)
        rows.append([(a != b).sum(), *shared_a, *shared_b, len(a), private_a @ private_b])

    def from_sums(sums: Floats) -> Floats:
        first, second = np.split(sums[:, 1:-2], 2, axis=1)
        items, private = sums[:, -2:].T
        return _one_minus(items * sums[:, 0], items**2 - (first * second).sum(axis=1) - private)

    return _estimate(rows, from_sums, seed)


def alpha(examples: Sequence[Sequence[Ints]], categories: int, seed: int) -> Coefficient:
    """`examples` has, for each example, the categories from each annotator who judged it."""
    rows = []
    for ratings in examples:
        if (raters := len(ratings)) > 1:
            unlike_pairs = sum((a != b).sum() for a, b in permutations(ratings, 2))
            shared, private = (counts.sum(axis=0) for counts in _counts(ratings, categories))
            rows.append([unlike_pairs / (raters - 1), *shared, raters * len(ratings[0]), private @ private])

    def from_sums(sums: Floats) -> Floats:
        values, private = sums[:, -2:].T
        return _one_minus((values - 1) * sums[:, 0], values**2 - (sums[:, 1:-2] ** 2).sum(axis=1) - private)

    return _estimate(rows, from_sums, seed)


def _counts(ratings: Sequence[Ints], categories: int) -> tuple[Ints, Ints]:
    """How often each annotator used each shared category, and each that is private to this example."""
    stacked = np.stack(ratings)
    shared = np.stack([np.bincount(items[items >= 0], minlength=categories) for items in stacked])
    return shared, (stacked[..., None] == np.unique(stacked[stacked < 0])).sum(axis=1)


def _one_minus(observed: Floats, expected: Floats) -> Floats:
    """NaN where no disagreement is expected, which is where nothing varies."""
    ratio: Floats = np.divide(observed, expected, out=np.full_like(observed, np.nan), where=expected > 0)
    return 1 - ratio


def _estimate(
    rows: Sequence[Sequence[float]], from_sums: Callable[[Floats], Floats], seed: int
) -> Coefficient:
    if not (n := len(rows)):
        return Coefficient(None, None, 0)
    # Sorted, so that the order of the file cannot change the result.
    distinct, counts = np.unique(np.array(rows, dtype=np.float64), axis=0, return_counts=True)
    value = float(from_sums(counts[None] @ distinct)[0])
    if np.isnan(value):
        return Coefficient(None, None, n)
    if n < 2:
        return Coefficient(value, None, n)
    resampled = np.concatenate([from_sums(drawn @ distinct) for drawn in resamples(counts, seed)])
    return Coefficient(value, percentile_interval(resampled), n)
