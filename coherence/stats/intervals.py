"""Means, and percentile bootstrap intervals that resample examples."""

import math
from collections.abc import Iterator

import numpy as np

from coherence.schemas.arrays import Bools, Floats, Ints

RESAMPLES = 10_000
_AT_A_TIME = 200


def mean(values: Bools | Floats) -> float:
    """An exactly rounded sum, so that the order of the examples cannot change the last digit."""
    return math.fsum(values.astype(np.float64).tolist()) / len(values)


def resamples(counts: Ints, seed: int, number: int = RESAMPLES) -> Iterator[Ints]:
    """Bootstrap resamples, in batches. A row has the number of draws of each distinct value.

    Drawing counts costs the same for 100,000 examples as for 100, and the file's order cannot change it.
    """
    rng, n = np.random.default_rng(seed), int(counts.sum())
    return (rng.multinomial(n, counts / n, size=_AT_A_TIME) for _ in range(number // _AT_A_TIME))


def percentile_interval(values: Floats) -> tuple[float, float]:
    """The middle 95% of the values, ignoring NaN."""
    low, high = np.nanquantile(values, [0.025, 0.975]).tolist()
    return low, high


def bootstrap(values: Bools | Floats, seed: int) -> tuple[float, float] | None:
    """The 95% interval of the mean of one value per example. A single example has none."""
    if (n := len(values)) < 2:
        return None
    distinct, counts = np.unique(values.astype(np.float64), return_counts=True)
    means = [(drawn * distinct).sum(axis=1) / n for drawn in resamples(counts, seed)]
    return percentile_interval(np.concatenate(means))
