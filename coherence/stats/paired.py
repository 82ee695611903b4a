"""Whether two runs differ, from each example's value under both.

The tests are McNemar's (1947) in its exact form and the sign-flip permutation test; the correction is
Holm's (1979); the sample size follows Connor (1987).
"""

import math
from collections.abc import Sequence

import numpy as np

from coherence.schemas.arrays import Floats

ALPHA = 0.05
POWER = 0.8
PERMUTATIONS = 50_000
EXACT_UP_TO = 1_000_000
"""The most distinct sums for which the permutation test lists them all."""
_CHUNKS = 50


def mcnemar(differences: Floats) -> float:
    """The exact two-sided p, where each example's difference is -1, 0 or 1."""
    from scipy.stats import binomtest

    changed = int(np.count_nonzero(differences))
    return float(binomtest(int((differences > 0).sum()), changed).pvalue) if changed else 1.0


def permutation(differences: Floats, seed: int) -> float:
    """The two-sided p of the mean difference, when each example's two values are swapped at random.

    Only the number of swaps among equal differences matters. So the test is exact where few values occur,
    and neither the order of the examples nor that of the runs can change it.
    """
    from scipy.stats import binom

    sizes, counts = np.unique(np.abs(differences[differences != 0]), return_counts=True)
    # The slack keeps sums that are equal on paper, such as 1/3 + 2/3 and 1, equal here.
    observed = abs(math.fsum(differences.tolist())) - 1e-8
    if observed <= 0:
        return 1.0
    if math.prod((counts + 1).tolist()) <= EXACT_UP_TO:
        sums, chances = np.zeros(1), np.ones(1)
        for size, n in zip(sizes, counts, strict=True):
            kept = np.arange(n + 1)
            sums = np.add.outer(sums, size * (2 * kept - n)).ravel()
            chances = np.multiply.outer(chances, binom.pmf(kept, n, 0.5)).ravel()
        return min(1.0, float(chances[np.abs(sums) >= observed].sum()))
    rng = np.random.default_rng(seed)
    draws = (rng.binomial(counts, 0.5, size=(PERMUTATIONS // _CHUNKS, len(counts))) for _ in range(_CHUNKS))
    extreme = sum(int((np.abs((2 * drawn - counts) @ sizes) >= observed).sum()) for drawn in draws)
    return (extreme + 1) / (PERMUTATIONS + 1)


def holm(ps: Sequence[float]) -> list[float]:
    """The p-values after Holm's correction, which controls the family-wise error rate."""
    if len(ps) < 2:
        return list(ps)
    from statsmodels.stats.multitest import multipletests

    return list(multipletests(ps, method="holm")[1].tolist())


def examples_needed(differences: Floats, *, binary: bool, alpha: float = ALPHA) -> int | None:
    """How many examples give the test 80% power, if the true differences are like these. None: no gap."""
    from scipy.stats import norm

    gap, square = abs(float(differences.mean())), float((differences**2).mean())
    if gap < 1e-10:
        return None
    spread = norm.ppf(1 - alpha / 2) * math.sqrt(square) + norm.ppf(POWER) * math.sqrt(abs(square - gap**2))
    # Solves n·gap - step = spread·√n. The step is the continuity correction that an exact test needs.
    step = 1 if binary else 0
    return math.ceil(float((spread + math.sqrt(spread**2 + 4 * gap * step)) / (2 * gap)) ** 2)
