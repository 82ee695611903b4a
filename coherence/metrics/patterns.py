"""Two patterns of answers that a shortcut leaves: one answer to every span, and following one end of it."""

from typing import NamedTuple

import numpy as np

from coherence.metrics.gap import Gap
from coherence.schemas.arrays import Bools, Floats, Ints

MIN_UNRELATED = 2
"""One span with no unit of the evidence gets the label by a single slip, so it shows no pattern."""


def same_answer_throughout(gap: Gap) -> Bools:
    """By example, whether every span gets the full text's right answer."""
    return ~gap.has(~gap.table.task.is_correct(gap.scores.answers, gap.table.labels))


def can_show_same_answer(gap: Gap) -> Bools:
    """By example, whether its full text is right, and it has evidence and spans with no unit of that."""
    table = gap.table
    return gap.accurate & gap.has(table.holds) & (table.count(~table.holds & ~gap.partial) >= MIN_UNRELATED)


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
