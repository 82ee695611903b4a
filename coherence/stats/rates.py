"""Shares with their counts and intervals, and the tests that tell a finding from chance."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from coherence.schemas.arrays import Bools, Floats

ALPHA = 0.01
"""Stricter than the usual 5%, since one audit asks many questions."""


@dataclass(frozen=True)
class Statistic:
    """A value with its 95% interval. Either is None where it is undefined."""

    value: float | None
    interval: tuple[float, float] | None


@dataclass(frozen=True)
class Rate(Statistic):
    count: float
    """A whole number, except for what a random answer is expected to get."""
    total: int

    @classmethod
    def of(cls, count: Any, total: Any) -> Self:
        """With Wilson's (1927) 95% interval, which unlike a bootstrap's is not empty at 0% and 100%."""
        from statsmodels.stats.proportion import proportion_confint

        k, n = int(count), int(total)
        if n == 0:
            return cls(None, None, 0, 0)
        low, high = map(float, proportion_confint(k, n, method="wilson"))
        return cls(k / n, (low if k else 0.0, high if k < n else 1.0), k, n)

    @classmethod
    def among(cls, hits: Bools) -> Self:
        return cls.of(hits.sum(), len(hits))


def _log_choose(n: Any, k: Any) -> Any:
    from scipy.special import gammaln

    return gammaln(n + 1) - gammaln(k + 1) - gammaln(n - k + 1)


def _tail(k: Floats, ratio: Callable[[Floats, Any], Floats]) -> Floats:
    """P(X ≥ k) / P(X = k) for k above the mean, given the ratio of each term to the one before."""
    total, term, live = np.ones(len(k)), np.ones(len(k)), np.arange(len(k))
    while len(live):
        term = term * ratio(k, live)
        total[live] += term
        going = term > 1e-12
        live, term, k = live[going], term[going], k[going] + 1
    return total


# These two are scipy's `logsf`, which underflows on the strongest cues and takes minutes on a million.
def log_p_fisher(hits: Any, drawn: Any, marked: Any, total: int) -> Floats:
    """The log of Fisher's one-sided p: at least `hits` marked items among `drawn`, out of `total`.

    Hits at or below the expected number get p = 1.
    """
    hits, drawn, marked = np.broadcast_arrays(*(np.array(x, float, ndmin=1) for x in (hits, drawn, marked)))
    above = hits * total > drawn * marked
    k, n, m = hits[above], drawn[above], marked[above]
    first = _log_choose(m, k) + _log_choose(total - m, n - k) - _log_choose(total, n)
    rest = _tail(k, lambda j, i: (m[i] - j) * (n[i] - j) / ((j + 1) * (total - m[i] - n[i] + j + 1)))
    log_p = np.zeros(len(hits))
    log_p[above] = np.minimum(first + np.log(rest), 0)
    return log_p


def log_p_binomial(hits: Any, trials: Any, expected: Any) -> Floats:
    """The log of the one-sided binomial p. It is conservative if the chances differ (Hoeffding 1956)."""
    hits, trials, expected = (np.array(x, float, ndmin=1) for x in (hits, trials, expected))
    above = hits > expected + 1e-6
    k, n, p = hits[above], trials[above], expected[above] / trials[above]
    first = _log_choose(n, k) + k * np.log(p) + (n - k) * np.log1p(-p)
    rest = _tail(k, lambda j, i: (n[i] - j) / (j + 1) * p[i] / (1 - p[i]))
    log_p = np.zeros(len(hits))
    log_p[above] = np.minimum(first + np.log(rest), 0)
    return log_p
