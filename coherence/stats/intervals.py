"""Means and other statistics, with 95% intervals whose unit is the cluster.

Every interval is Wilson's (1927) score interval at an effective sample size, as Korn and Graubard (1998)
proposed for surveys. So it stays within the figure's range and always has width, and for a share of
independent examples it is Wilson's own. The effective size comes from the variance between clusters, with
Bell and McCaffrey's (2002) degrees of freedom, so that it holds with few clusters and unequal ones.

`clusters` gives each example's cluster, as a number from 0.
"""

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Self, TypeAlias

import numpy as np

from coherence.schemas.arrays import Bools, Floats, Ints

Bounds: TypeAlias = tuple[float, float]
SHARE: Bounds = (0.0, 1.0)
DIFFERENCE: Bounds = (-1.0, 1.0)
Estimator: TypeAlias = Callable[[Floats, Floats], Floats]
"""From counts (samples × rows) and the distinct rows (rows × columns), the statistics of each sample."""

_Z = 1.959963984540054
_UNSEEN = 2
"""The examples at the ends of the range that a sample is assumed to have missed, as in Agresti and Coull's
(1998) interval. They give it width where all the values are alike."""
_JACKKNIFE_GROUPS = 200
"""More clusters than this are left out in groups, which keeps the cost linear."""


@dataclass(frozen=True)
class Statistic:
    """A value with its 95% interval. Either is None where it is undefined, as one cluster's interval is."""

    value: float | None
    interval: tuple[float, float] | None


@dataclass(frozen=True)
class Rate(Statistic):
    """A share, with its counts."""

    count: float
    """A whole number, except for what a random answer is expected to get."""
    total: int
    design_effect: float = 1.0
    """How many of these examples tell as much as one independent example."""

    @classmethod
    def among(cls, hits: Bools, clusters: Ints) -> Self:
        if not len(hits):
            return cls(None, None, 0, 0)
        share, size = mean(hits), _effective_size(hits.astype(np.float64), np.ones(len(hits)), clusters)
        interval = None if size is None else _wilson(share, size, SHARE)
        return cls(share, interval, int(hits.sum()), len(hits), round(len(hits) / (size or 1), 9))

    @property
    def complement(self) -> "Rate":
        value = None if self.value is None else 1 - self.value
        interval = self.interval and (1 - self.interval[1], 1 - self.interval[0])
        return Rate(value, interval, self.total - self.count, self.total, self.design_effect)


def mean(values: Bools | Floats) -> float:
    """An exactly rounded sum, so that the order of the examples cannot change the last digit."""
    return math.fsum(values.astype(np.float64).tolist()) / len(values)


def mean_of(
    values: Bools | Floats, clusters: Ints, bounds: Bounds = SHARE, weights: Floats | None = None
) -> Statistic:
    """The mean of one value for each example. `bounds` are the least and the most that a value can be."""
    if not len(values):
        return Statistic(None, None)
    weights = np.ones(len(values)) if weights is None else weights
    value = mean(values * weights) / mean(weights)
    size = _effective_size(_as_share(values.astype(np.float64), bounds), weights, clusters)
    return Statistic(value, None if size is None else _wilson(value, size, bounds))


def estimate(estimator: Estimator, rows: Floats, clusters: Ints, *bounds: Bounds) -> list[Statistic]:
    """Statistics that are no plain mean, by the jackknife: each cluster is left out in turn.

    `rows` has a row for each example, and `bounds` the range of each statistic. One that is NaN is undefined.
    """
    distinct, kind = np.unique(rows, axis=0, return_inverse=True)
    group = np.unique(clusters, return_inverse=True)[1] % _JACKKNIFE_GROUPS
    counts, sizes = np.bincount(kind).astype(np.float64), np.bincount(group).astype(np.float64)
    values = estimator(counts[np.newaxis], distinct).reshape(-1).tolist()
    if len(sizes) < 2:
        return [Statistic(None if math.isnan(value) else value, None) for value in values]
    without = np.concatenate([estimator(counts - some, distinct) for some in _counts_by_group(kind, group)])
    least = _effective_number(np.bincount(clusters).astype(np.float64))
    widening = (_t(_degrees_of_freedom(sizes / len(rows))) / _Z) ** 2

    def statistic(value: float, others: Floats, bounds: Bounds) -> Statistic:
        if math.isnan(value):
            return Statistic(None, None)
        share, others = float(_as_share(np.array(value), bounds)), _as_share(others, bounds)
        spread = share * (1 - share)
        variance = float((1 - sizes / len(rows)) @ (others - share) ** 2) + _UNSEEN * spread / len(rows) ** 2
        size = spread / variance / widening if spread > 0 and not math.isnan(variance) else least
        return Statistic(value, _wilson(value, size, bounds))

    return list(map(statistic, values, without.reshape(len(sizes), -1).T, bounds))


def middle_range(values: Floats) -> tuple[float, float] | None:
    """The middle 95% of some random runs' values, or None if they do not vary."""
    low, high = np.nanquantile(values, [0.025, 0.975]).tolist()
    return (low, high) if low < high else None


def _counts_by_group(kind: Ints, group: Ints, at_a_time: int = 20) -> Iterator[Floats]:
    kinds, groups = int(kind.max()) + 1, int(group.max()) + 1
    for start in range(0, groups, at_a_time):
        number = min(at_a_time, groups - start)
        inside = (start <= group) & (group < start + number)
        cells = (group[inside] - start) * kinds + kind[inside]
        yield np.bincount(cells, minlength=number * kinds).reshape(number, kinds).astype(np.float64)


def _effective_size(shares: Floats, weights: Floats, clusters: Ints) -> float | None:
    """How many independent yes-or-no examples would fix the mean as well. None for one cluster."""
    parts = weights / weights.sum()
    sizes = np.bincount(clusters, parts).astype(np.float64)
    present = sizes > 0
    if present.sum() < 2:
        return None
    share, examples, least = float(parts @ shares), _effective_number(parts), _effective_number(sizes)
    errors = (parts * (shares - share)).round(14)
    spread, squares = share * (1 - share), float(errors @ errors)
    if spread < 1e-14:
        return least
    alone = (examples + _UNSEEN) * spread / (squares + _UNSEEN * spread / examples**2) / examples
    if present.sum() == len(shares):
        return alone
    likeness = _likeness(errors, parts, clusters) if squares else 1.0
    effect = 1 + likeness * (examples / least - 1)
    # The more alike a cluster's examples are, the more it matters that a whole one may have been missed.
    missed = likeness * _UNSEEN / least**2 * examples / alone
    widening = (_t(_degrees_of_freedom(sizes[present])) / _t(_degrees_of_freedom(parts))) ** 2
    return max(least, 1 / (effect / alone + missed) / widening)


def _likeness(errors: Floats, parts: Floats, clusters: Ints) -> float:
    """The correlation between the examples of a cluster, from 0 to 1."""
    present = np.bincount(clusters) > 0
    sums, squares, sizes, own = (
        np.bincount(clusters, x)[present] for x in (errors, errors**2, parts, parts**2)
    )
    # By the variance between clusters, which rests on the largest; and by pairs, where every cluster speaks.
    effect = (sums**2 / (1 - sizes)).sum() / (errors**2 / (1 - parts)).sum()
    by_variance = (effect - 1) / (sizes @ sizes / own.sum() - 1)
    covariance = ((sums**2 - squares) / sizes).sum() / ((sizes**2 - own) / sizes).sum()
    by_pairs = covariance * own.sum() / squares.sum()
    # Where few examples differ from the rest they say little, so the worst case counts as half of one more.
    telling = _effective_number(errors**2)
    return (telling * float(np.clip(max(by_variance, by_pairs), 0, 1)) + 0.5) / (telling + 0.5)


def _effective_number(weights: Floats) -> float:
    """Kish's: so many equal weights would give a mean the same variance."""
    return float(weights.sum() ** 2 / (weights @ weights))


def _degrees_of_freedom(sizes: Floats) -> float:
    """One less than the number of clusters if their shares of the data are equal, and else fewer."""
    leverage = sizes**2 / (1 - sizes)
    return float(1 / (sizes @ sizes + leverage.sum() ** 2 - leverage @ leverage))


def _t(degrees: float) -> float:
    from scipy.special import stdtrit

    return float(stdtrit(degrees, 0.975))


def _as_share(values: Floats, bounds: Bounds) -> Floats:
    shares: Floats = np.clip((values - bounds[0]) / (bounds[1] - bounds[0]), 0, 1)
    return shares


def _wilson(value: float, size: float, bounds: Bounds) -> tuple[float, float]:
    share, pull = float(_as_share(np.array(value), bounds)), _Z**2 / size
    centre, half = share + pull / 2, math.sqrt(pull * (share * (1 - share) + pull / 4))
    low, high = (
        bounds[0] + (bounds[1] - bounds[0]) * end / (1 + pull) for end in (centre - half, centre + half)
    )
    # Rounded, so that the order of the examples cannot change the last digit.
    return min(round(low, 10), value) + 0.0, max(round(high, 10), value) + 0.0
