"""Bootstrap intervals for a statistic that is not a plain mean over examples."""

from collections.abc import Callable
from typing import TypeAlias

import numpy as np

from coherence.schemas.arrays import Bools, Floats, Ints
from coherence.stats.intervals import bootstrap, mean, percentile_interval, resamples
from coherence.stats.rates import Statistic

Estimator: TypeAlias = Callable[[Ints, Floats], Floats]
"""From counts (resamples × rows) and the distinct rows (rows × columns), a value for each resample."""


def mean_of(values: Bools | Floats, seed: int) -> Statistic:
    """The mean of one value per example, with its interval. It is undefined for no examples."""
    return Statistic(mean(values), bootstrap(values, seed)) if len(values) else Statistic(None, None)


def estimate(estimator: Estimator, rows: Floats, seed: int) -> Statistic:
    """`rows` has a row for each example. The estimator is computed anew on each resample."""
    distinct, counts = np.unique(rows, axis=0, return_counts=True)
    value = float(estimator(counts[np.newaxis], distinct)[0])
    if len(rows) < 2:
        return Statistic(value, None)
    values = [estimator(drawn, distinct) for drawn in resamples(counts, seed)]
    return Statistic(value, percentile_interval(np.concatenate(values)))
