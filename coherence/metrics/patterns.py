"""The patterns that a shortcut leaves in a model's answers."""

from typing import NamedTuple

import numpy as np

from coherence.metrics.gap import Excess, Gap
from coherence.schemas.arrays import Bools, Floats, Ints

MIN_UNRELATED = 2
"""One span with no unit of the evidence gets the label by a single slip, so it shows no pattern."""


def same_answer_throughout(gap: Gap) -> Bools:
    """By example, whether every span gets the full text's right answer."""
    return ~gap.has(~gap.gives_label)


def can_show_same_answer(gap: Gap) -> Bools:
    """By example, whether its full text is right, and it has evidence and spans with no unit of that."""
    return gap.accurate & (gap.table.count(gap.unrelated) >= MIN_UNRELATED)


def follows_another_unit(gap: Gap) -> Bools:
    """By example, whether the spans that get its label are just those with one unit outside the evidence."""
    table, gives = gap.table, gap.gives_label
    unit = np.full(len(table.examples), -1)  # the only one that could be in them all
    np.maximum.at(unit, table.example[gives], table.first[gives])
    unit = unit[table.example]
    holds_it = (table.first <= unit) & (unit <= table.last)
    alone = holds_it & (table.lengths == 1) & gap.unrelated
    return gap.has(alone) & ~gap.has(gives != holds_it)


def leak(gap: Gap, clusters: Ints, fewest: int) -> Excess | None:
    """Whether the label shows outside the evidence. A model that is just too ready to answer has no excess.

    The rate is an example's share of spans that get its label, among those with no unit of its evidence.
    The other is that of false alarms: in an example with the default label, the spans that get another.
    None with fewer than `fewest` examples of either kind.
    """
    table = gap.table
    is_default = gap.has_default_label[table.example]
    spans = np.column_stack([table.total_weight(rows) for rows in (gap.unrelated, is_default)])
    if (spans > 0).sum(axis=0).min() < fewest:
        return None
    wrong = (gap.unrelated & gap.gives_label, is_default & ~gap.right)
    shares = np.column_stack([table.total_weight(rows) for rows in wrong]) / np.where(spans > 0, spans, 1)
    return Excess.of(np.column_stack([spans > 0, shares]), clusters)


class EndUnit(NamedTuple):
    """How spans follow their first unit, or their last."""

    misled: Floats
    """Of the spans whose two ends get different answers alone, and where this end's is wrong for the span,
    the share that get it all the same. By example; NaN if it has no such span, or only sampled ones."""
    follows: Bools
    """By example, whether each of its wrong spans gets the answer of this end."""


def end_units(gap: Gap) -> dict[str, EndUnit]:
    table, answers = gap.table, gap.scores.answers
    alone = {"first": _rows_alone(gap, table.first), "last": _rows_alone(gap, table.last)}
    known = (alone["first"] >= 0) & (alone["last"] >= 0)
    ends_differ = known & ~table.task.is_correct(answers[alone["first"]], answers[alone["last"]])
    ends = {}
    for end, rows in alone.items():
        follows = known & table.task.is_correct(answers, answers[rows])
        misleading = ends_differ & ~table.is_correct(answers[rows])
        spans = np.where(gap.has(table.weight != 1), 0, table.count(misleading))
        misled = table.count(follows & misleading) / np.where(spans > 0, spans, np.nan)
        ends[end] = EndUnit(misled, ~gap.has(~gap.right & ~follows))
    return ends


def _rows_alone(gap: Gap, units: Ints) -> Ints:
    """By span, the row of the span that is just this unit of its example, or -1 if that was not scored."""
    table = gap.table
    starts = np.cumsum([0, *(example.size for example in table.examples)])
    single = np.flatnonzero(table.first == table.last)
    row_of = np.full(starts[-1], -1)
    row_of[starts[table.example[single]] + table.first[single]] = single
    rows: Ints = row_of[starts[table.example] + units]
    return rows
