"""What a gap in strict coherence is made of. `docs/guides/explaining.md` defines each figure."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np

from coherence.metrics import definitions
from coherence.metrics.span_table import SpanTable
from coherence.metrics.stated import ExampleScores
from coherence.schemas.arrays import Bools, Floats, Ints
from coherence.schemas.predictions import Answer
from coherence.stats.intervals import DIFFERENCE, SHARE, Statistic, estimate

_FULL_RIGHT, _SPANS, _SPANS_RIGHT, _STRICT = 0, slice(1, 3), slice(3, 5), 5
"""Columns of `Gap._slips`. Each pair counts spans short of the full text, with and without the evidence."""


class Excess(NamedTuple):
    """How far the rate of errors on some spans is above that on others."""

    difference: Statistic
    rate: Statistic
    other_rate: Statistic

    @classmethod
    def of(cls, rows: Floats, clusters: Ints) -> Self:
        """A row has an example's weight in each of the two rates, and then its errors in each."""

        def rates(counts: Floats, rows: Floats) -> Floats:
            totals = counts @ rows
            both = totals[:, 2:] / np.maximum(totals[:, :2], 1)
            return np.column_stack([both[:, 0] - both[:, 1], both])

        return cls(*estimate(rates, rows, clusters, DIFFERENCE, SHARE, SHARE))

    @property
    def is_clear(self) -> bool:
        """Significant, and over 1.5 times the other rate."""
        is_large = (self.difference.value or 0) > (self.other_rate.value or 0) / 2
        return bool(is_large and self.difference.interval and self.difference.interval[0] > 0)


@dataclass(frozen=True)
class Gap:
    """A run's spans under the stated definitions."""

    table: SpanTable
    scores: ExampleScores
    predicted: Sequence[Answer]
    """By span, as the model gave it."""

    @cached_property
    def right(self) -> Bools:
        """By span."""
        return self.table.is_correct(self.scores.answers)

    @cached_property
    def accurate(self) -> Bools:
        """By example."""
        return definitions.accuracy(self.table)

    @cached_property
    def members(self) -> Bools:
        """By example, whether it is in the gap: its full text is right, and some span wrong."""
        return self.accurate & ~self.scores.strict

    @cached_property
    def partial(self) -> Bools:
        """By span, whether it holds no alternative, but has a unit of one."""
        partial: Bools = (self.table.in_evidence > 0) & ~self.table.holds
        return partial

    @cached_property
    def unrelated(self) -> Bools:
        """By span, whether its example has evidence, and it has no unit of that."""
        return self.has(self.table.holds)[self.table.example] & ~self.table.holds & ~self.partial

    @cached_property
    def gives_label(self) -> Bools:
        """By span, whether it gets the full text's gold answer."""
        return self.table.task.is_correct(self.scores.answers, self.table.labels)

    @cached_property
    def has_default_label(self) -> Bools:
        """By example."""
        table = self.table
        is_default: Bools = np.array([e.label == table.task.default_of(e) for e in table.examples])
        return is_default & ~self.has(table.holds)

    def has(self, rows: Bools) -> Bools:
        """By example, whether any of its spans is marked."""
        return self.table.count(rows) > 0

    @property
    def multi_span(self) -> Bools:
        return self.has(~self.table.full)

    @property
    def strict_excusing_partial(self) -> Bools:
        return definitions.strict(self.table, self.right | self.partial)

    def separable(self) -> tuple[Bools, Bools]:
        """By example: whether it is separable, and whether it has probabilities and both kinds of span."""
        table = self.table
        p = np.array(list(map(Answer.probability_of, self.predicted, table.labels)))
        lowest_with, highest_without = (np.full(len(table.examples), end) for end in (np.inf, -np.inf))
        known = ~np.isnan(p)
        np.minimum.at(lowest_with, table.example[table.holds & known], p[table.holds & known])
        np.maximum.at(highest_without, table.example[~table.holds & known], p[~table.holds & known])
        applies = self.has(table.holds) & self.has(~table.holds) & ~self.has(~known)
        return applies & (lowest_with > highest_without), applies

    def against_chance(self, clusters: Ints) -> dict[str, Statistic]:
        """`strict_if_independent`, and strict coherence minus that: above 0, errors gather in some examples.

        Sampled spans give only a bound on strict coherence, so then there is no difference.
        """

        def both(counts: Floats, rows: Floats) -> Floats:
            expected = _expected_strict(counts, rows)
            return np.column_stack([expected, counts @ rows[:, _STRICT] / counts.sum(axis=1) - expected])

        expected, above = estimate(both, self._slips, clusters, SHARE, DIFFERENCE)
        above = Statistic(None, None) if self.table.is_sampled else above
        return {"strict_if_independent": expected, "strict_above_independent": above}

    def partial_excess(self, clusters: Ints) -> Excess:
        """Of errors on the `partial` spans, over those on the others."""
        table = self.table
        spans = self.accurate[table.example] & ~table.full
        kinds = spans & self.partial, spans & ~self.partial
        counts = [table.count(rows) for rows in (*kinds, *(kind & ~self.right for kind in kinds))]
        return Excess.of(np.column_stack(counts).astype(np.float64), clusters)

    @cached_property
    def _slips(self) -> Floats:
        """A row for each example, in one array for the jackknife. See `_SPANS`."""
        table = self.table
        full_right = self.right[table.full]
        others = ~table.full & full_right[table.example]
        kinds = (others & table.holds, others & ~table.holds)
        counts = [table.total_weight(rows) for rows in (*kinds, *(kind & self.right for kind in kinds))]
        return np.column_stack([full_right, *counts, self.scores.strict]).astype(np.float64)


def _expected_strict(counts: Floats, rows: Floats) -> Floats:
    full_right, spans, right = rows[:, _FULL_RIGHT], rows[:, _SPANS], rows[:, _SPANS_RIGHT]
    rates = (counts @ right) / np.maximum(counts @ spans, 1)
    all_right = rates[:, :1] ** spans[:, 0] * rates[:, 1:] ** spans[:, 1]
    expected: Floats = (counts * full_right * all_right).sum(axis=1) / counts.sum(axis=1)
    return expected
