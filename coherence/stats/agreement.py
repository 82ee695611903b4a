"""Cohen's κ (1960) and Krippendorff's α for nominal data, with intervals whose unit is the cluster.

Both follow from sums over items, so each example is given as its counts and no item is listed.
"""

from collections import Counter
from collections.abc import Hashable, Mapping, Sequence
from math import isqrt
from typing import TypeAlias

import numpy as np

from coherence.schemas.arrays import Floats, Ints
from coherence.stats.intervals import DIFFERENCE, Statistic, estimate

Contingency: TypeAlias = Mapping[tuple[Hashable, Hashable], float]
"""For two annotators and one example, how many items got each pair of categories."""


def kappa(examples: Sequence[Contingency], clusters: Ints) -> Statistic:
    return _beyond_chance(examples, clusters, replacing=True)


def alpha(examples: Sequence[Sequence[Contingency]], clusters: Ints) -> Statistic:
    """Each example has a table for every pair of the annotators who judged it."""
    return _beyond_chance(list(map(_coincidences, examples)), clusters, replacing=False)


def _coincidences(tables: Sequence[Contingency]) -> Contingency:
    """Every pair in both orders, weighted so that each value that an annotator gave counts once."""
    others = isqrt(2 * len(tables))  # m annotators make m(m − 1)/2 pairs
    both_ways: Counter[tuple[Hashable, Hashable]] = Counter()
    for table in tables:
        both_ways.update(table)
        both_ways.update({(second, first): items for (first, second), items in table.items()})
    return {pair: items / others for pair, items in both_ways.items()}


def _beyond_chance(examples: Sequence[Contingency], clusters: Ints, *, replacing: bool) -> Statistic:
    """One minus the disagreement over that of values drawn by chance, with or without replacement.

    The counts are sparse, since free-text answers make about as many categories as there are examples.
    """
    from scipy.sparse import csr_array

    if not examples:
        return Statistic(None, None)
    columns: dict[Hashable, int] = {}
    cells = [
        (row, columns.setdefault(first, len(columns)), columns.setdefault(second, len(columns)), items)
        for row, table in enumerate(examples)
        for (first, second), items in table.items()
    ]
    rows, first, second, items = map(np.array, zip(*cells, strict=True))
    unlike = np.bincount(rows, items * (first != second), len(examples))
    margins = [
        csr_array((items, (rows, column)), (len(examples), len(columns))) for column in (first, second)
    ]

    def coefficient(weights: Floats, _: Floats) -> Floats:
        """NaN where no disagreement is expected, which is where nothing varies."""
        by_first, by_second = (weights @ margin for margin in margins)
        total = by_second.sum(axis=1)
        expected = (by_first * (total[:, np.newaxis] - by_second)).sum(axis=1)
        observed = (weights @ unlike) * (total if replacing else total - 1)
        ratio: Floats = np.divide(observed, expected, out=np.full_like(total, np.nan), where=expected > 0)
        return (1 - ratio).round(12)  # so that the order of the examples cannot change the last digit

    numbers = np.arange(len(examples), dtype=np.float64)[:, np.newaxis]
    return estimate(coefficient, numbers, clusters, DIFFERENCE)[0]
