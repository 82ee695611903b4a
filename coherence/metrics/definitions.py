"""Accuracy, strict coherence and lenient coherence, as Storks and Chai (2021) define them.

Each function gives one value per example. A figure is the mean of those values.
"""

from coherence.metrics.span_table import SpanTable
from coherence.schemas.arrays import Bools, Floats


def accuracy(table: SpanTable) -> Bools:
    """Whether the full text gets the right top class. No threshold applies."""
    return table.task.is_correct(table.top[table.full], table.gold[table.full])


def strict(table: SpanTable, right: Bools) -> Bools:
    """Whether every scored span is right."""
    none_wrong: Bools = table.count(~right) == 0
    return none_wrong


def lenient(table: SpanTable, right: Bools) -> Floats:
    """The share of the scored spans that are right. A sampled span counts for those that it stands for."""
    hits = table.total_weight(right)
    return hits / (hits + table.total_weight(~right))
