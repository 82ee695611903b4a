"""The figures by the length of the text, and by the length of the span."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from coherence.metrics.evaluation import Evaluation
from coherence.metrics.shares import KINDS, share_right
from coherence.schemas.arrays import Bools, Ints
from coherence.stats.intervals import Statistic

MAX_BINS = 8


class Bin(NamedTuple):
    units: str
    """Such as `3` or `4-6`."""
    examples: int
    spans: int
    figures: dict[str, Statistic]
    counts: dict[str, int]
    """By figure, the examples that it rests on."""


def _bins(lengths: Ints, counts: Ints) -> Iterator[tuple[str, int, int]]:
    """A bin for each length, or where there are many, bins of about equal size: its name, and its ends."""
    tops = present = np.unique(lengths)
    if len(tops) > MAX_BINS:
        quantiles = np.arange(1, MAX_BINS + 1) / MAX_BINS
        tops = np.unique(np.quantile(lengths, quantiles, weights=counts, method="inverted_cdf"))
    bottoms = present[np.searchsorted(present, [0, *tops[:-1]], side="right")]
    for low, high in zip(bottoms.tolist(), tops.tolist(), strict=True):
        yield "-".join(map(str, sorted({low, high}))), low, high


def by_text_length(evaluation: Evaluation) -> Iterator[Bin]:
    table, sizes = evaluation.table, np.array([example.size for example in evaluation.table.examples])
    for units, low, high in _bins(sizes, np.ones_like(sizes)):
        members = (low <= sizes) & (sizes <= high)
        figures, examples = evaluation.figures(members), int(members.sum())
        yield Bin(
            units, examples, int(members[table.example].sum()), figures, dict.fromkeys(figures, examples)
        )


def by_span_length(evaluation: Evaluation, right: Bools) -> Iterator[Bin]:
    table, clusters = evaluation.table, evaluation.clusters.numbers
    for units, low, high in _bins(table.census.lengths, table.census.spans):
        rows = (low <= table.lengths) & (table.lengths <= high)
        found = {
            name: share_right(table, right, clusters, holds=holds, shortest=low, longest=high)
            for name, holds in KINDS.items()
        }
        figures = {name: figure for name, (figure, _) in found.items()}
        counts = {name: examples for name, (_, examples) in found.items()}
        yield Bin(units, int(np.count_nonzero(table.count(rows))), int(rows.sum()), figures, counts)
