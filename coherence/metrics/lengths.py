"""The figures by the length of the text, and by the length of the span."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from coherence.metrics import definitions
from coherence.metrics.figures import Evaluation
from coherence.metrics.span_table import SpanTable
from coherence.schemas.arrays import Bools, Ints
from coherence.stats.rates import Statistic
from coherence.stats.resampling import mean_of

MAX_BINS = 8


class Bin(NamedTuple):
    units: str
    """Such as `3` or `4-6`."""
    examples: int
    spans: int
    figures: dict[str, Statistic]


def _bins(lengths: Ints) -> Iterator[tuple[str, Bools]]:
    """A bin for each length, or where there are many lengths, bins of about equal size."""
    tops = np.unique(lengths)
    if len(tops) > MAX_BINS:
        tops = np.unique(np.quantile(lengths, np.arange(1, MAX_BINS + 1) / MAX_BINS, method="inverted_cdf"))
    bin_of = np.searchsorted(tops, lengths)
    for index, top in enumerate(tops):
        members = bin_of == index
        yield "-".join(map(str, sorted({int(lengths[members].min()), int(top)}))), members


def by_text_length(evaluation: Evaluation, seed: int) -> list[Bin]:
    table, values = evaluation.table, evaluation.by_example()
    return [
        Bin(
            units,
            int(members.sum()),
            int(members[table.example].sum()),
            {name: mean_of(array[members], seed) for name, array in values.items()},
        )
        for units, members in _bins(np.array([example.size for example in table.examples]))
    ]


def by_kind_of_span(table: SpanTable, right: Bools, among: Bools, seed: int) -> dict[str, Statistic]:
    """`with_evidence` and `without_evidence`, on the marked spans."""
    kinds = {"with_evidence": table.holds, "without_evidence": ~table.holds}
    return {
        name: mean_of(definitions.share_right(table, right, among & rows), seed)
        for name, rows in kinds.items()
    }


def by_span_length(table: SpanTable, right: Bools, seed: int) -> list[Bin]:
    return [
        Bin(
            units,
            int(np.count_nonzero(table.count(rows))),
            int(rows.sum()),
            by_kind_of_span(table, right, rows, seed),
        )
        for units, rows in _bins(table.last - table.first + 1)
    ]
