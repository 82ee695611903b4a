"""The share of right spans among those of one kind: with the evidence or without, and of some lengths."""

import numpy as np

from coherence.metrics.span_table import SpanTable
from coherence.schemas.arrays import Bools, Ints
from coherence.stats.intervals import Statistic, mean_of

KINDS = {"with_evidence": True, "without_evidence": False}


def share_right(
    table: SpanTable, right: Bools, clusters: Ints, *, holds: bool, shortest: int = 1, longest: float = np.inf
) -> tuple[Statistic, int]:
    """The mean of each example's share, and the number of examples that it rests on.

    Where spans were sampled, an example counts by how much of its spans of this kind the drawn ones stand
    for. Otherwise the few spans that are always scored would speak for all those that were not drawn.
    """
    census = table.census
    rows, counted = (
        (of.holds == holds) & (shortest <= of.lengths) & (of.lengths <= longest) for of in (table, census)
    )
    drawn, exist = (
        table.total_weight(rows),
        np.bincount(census.example[counted], census.spans[counted], len(clusters)),
    )
    has = drawn > 0
    shares = table.total_weight(right & rows)[has] / drawn[has]
    return mean_of(shares, clusters[has], weights=drawn[has] / exist[has]), int(has.sum())
