"""Percentile bootstrap intervals that resample examples."""

import numpy as np

from coherence.metrics.table import Bools, Floats

RESAMPLES = 10_000
_CHUNKS = 10


def bootstrap(values: Bools | Floats, seed: int) -> tuple[float, float] | None:
    """The 95% interval of the mean of one value per example. A single example has none.

    Resampling examples is the same as drawing how often each distinct value occurs. That costs the same for
    100,000 examples as for 100, and the order of the file cannot change the result.
    """
    n = len(values)
    if n < 2:
        return None
    distinct, counts = np.unique(values.astype(np.float64), return_counts=True)
    rng = np.random.default_rng(seed)
    draws = (rng.multinomial(n, counts / n, size=RESAMPLES // _CHUNKS) for _ in range(_CHUNKS))
    means = np.concatenate([(drawn * distinct).sum(axis=1) / n for drawn in draws])
    low, high = np.quantile(means, [0.025, 0.975])
    return float(low), float(high)
