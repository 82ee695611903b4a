"""Whether a difference could be chance. Every test takes the cluster as its unit.

Two runs are compared by the sign-flip test, which for right-or-wrong examples that stand alone is McNemar's
(1947) exact test. The correction is Holm's (1979), and the sample size follows Connor (1987). An audit makes
millions of tests, so it divides their counts by a design effect instead, after Rao and Scott (1992).
"""

import math
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from coherence.schemas.arrays import Bools, Floats, Ints

ALPHA = 0.05
AUDIT_ALPHA = 0.01
"""Stricter, since one audit asks many questions."""
MIN_CLUSTERS = 6
"""With fewer, not even a difference in every cluster reaches `ALPHA`."""
POWER = 0.8
PERMUTATIONS = 50_000
EXACT_UP_TO = 1_000_000
"""The most distinct sums for which the permutation test lists them all."""
_CHUNKS = 50


def sign_flip(by_example: Floats, clusters: Ints, seed: int) -> float:
    """The two-sided p of the mean difference, when the two values are swapped in clusters drawn at random.

    Only the number of swaps among equal differences matters. So the test is exact where few values occur,
    and neither the order of the examples nor that of the runs can change it.
    """
    from scipy.stats import binom

    differences = _by_cluster(by_example, clusters)
    sizes, counts = np.unique(np.abs(differences[differences != 0]), return_counts=True)
    # The slack keeps sums that are equal on paper, such as 1/3 + 2/3 and 1, equal here.
    observed = abs(math.fsum(differences.tolist())) - 1e-7
    if observed <= 0:
        return 1.0
    sums: Floats = np.zeros(1)
    chances: Any = np.ones(1)
    for size, n in zip(sizes, counts, strict=True):
        if len(sums) * (n + 1) > EXACT_UP_TO:
            break
        kept = np.arange(n + 1)
        sums, place = np.unique(np.add.outer(sums, size * (2 * kept - n)).round(9), return_inverse=True)
        chances = np.bincount(place.ravel(), np.multiply.outer(chances, binom.pmf(kept, n, 0.5)).ravel())
    else:
        return min(1.0, float(chances[np.abs(sums) >= observed].sum()))
    rng = np.random.default_rng(seed)
    draws = (rng.binomial(counts, 0.5, size=(PERMUTATIONS // _CHUNKS, len(counts))) for _ in range(_CHUNKS))
    extreme = sum(int((np.abs((2 * drawn - counts) @ sizes) >= observed).sum()) for drawn in draws)
    return (extreme + 1) / (PERMUTATIONS + 1)


def _by_cluster(values: Floats, clusters: Ints) -> Floats:
    """Each cluster's sum. Rounded, or 2/3 - 1/3 and 1/3 - 0 would count as two values."""
    return np.bincount(np.unique(clusters, return_inverse=True)[1], values).round(10).astype(np.float64)


def holm(ps: Sequence[float]) -> list[float]:
    """The p-values after Holm's correction, which controls the family-wise error rate."""
    # statsmodels gives the same, but collects garbage on each call, which takes a second beside torch.
    order, corrected = np.argsort(ps), np.empty(len(ps))
    corrected[order] = np.maximum.accumulate(np.sort(ps) * np.arange(len(ps), 0, -1))
    return list(corrected.clip(max=1).tolist())


def examples_needed(by_example: Floats, clusters: Ints, alpha: float = ALPHA) -> int | None:
    """How many examples give the test 80% power, if the true clusters are like these. None: no gap."""
    from scipy.stats import norm

    differences = _by_cluster(by_example, clusters)
    gap, square = abs(float(differences.mean())), float((differences**2).mean())
    if gap < 1e-10:
        return None
    spread = norm.ppf(1 - alpha / 2) * math.sqrt(square) + norm.ppf(POWER) * math.sqrt(abs(square - gap**2))
    # Solves n·gap - step = spread·√n. The step is the continuity correction that an exact test needs.
    step = 1 if (differences == differences.round()).all() else 0
    needed = math.ceil(float((spread + math.sqrt(spread**2 + 4 * gap * step)) / (2 * gap)) ** 2)
    return math.ceil(needed * len(by_example) / len(differences))


def design_effect(errors: Floats, clusters: Ints) -> float:
    """How many times clusters raise the variance of a sum whose terms, by chance alone, would average 0."""
    sums = np.bincount(clusters, errors)
    return max(1.0, round(float(sums @ sums / (errors @ errors)), 9)) if errors.any() else 1.0


def design_effects(found: Any, clusters: Ints, outcome: Bools | None = None) -> Floats:
    """The design effect of a test on the examples that each column of a sparse matrix marks.

    It follows from how they gather in clusters, and from how alike `outcome` is within clusters in the whole
    data. With no outcome, a cluster's examples are taken to be wholly alike.
    """
    from scipy.sparse import csr_array

    if (sizes := np.bincount(clusters)).max() == 1:
        return np.ones(found.shape[1])
    likeness = 1.0
    if outcome is not None and (sizes > 0).sum() > 1:
        likeness = (design_effect(outcome - outcome.mean(), clusters) - 1) / (sizes @ sizes / sizes.sum() - 1)
    counts = csr_array((np.ones(len(clusters)), (clusters, np.arange(len(clusters))))) @ found
    together = counts.power(2).sum(axis=0) / np.maximum(counts.sum(axis=0), 1)
    effects: Floats = 1 + min(likeness, 1) * np.maximum(together - 1, 0)
    return effects


def _log_choose(n: Any, k: Any) -> Any:
    from scipy.special import gammaln

    return gammaln(n + 1) - gammaln(k + 1) - gammaln(n - k + 1)


def _tail(k: Floats, ratio: Callable[[Floats, Any], Floats]) -> Floats:
    """P(X ≥ k) / P(X = k) for k above the mean, given the ratio of each term to the one before."""
    total, term, live = np.ones(len(k)), np.ones(len(k)), np.arange(len(k))
    while len(live):
        term = term * np.maximum(ratio(k, live), 0)
        total[live] += term
        going = term > 1e-12
        live, term, k = live[going], term[going], k[going] + 1
    return total


# These two are scipy's `logsf`, which underflows on the strongest cues and takes minutes on a million.
def log_p_fisher(hits: Any, drawn: Any, marked: Any, total: Any, effect: Any = 1) -> Floats:
    """The log of Fisher's one-sided p: at least `hits` marked items among `drawn`, out of `total`.

    Hits at or below the expected number get p = 1.
    """
    counts = np.broadcast_arrays(*(np.array(x, float, ndmin=1) for x in (hits, drawn, marked, total, effect)))
    above = counts[0] * counts[3] > counts[1] * counts[2]
    k, n, m, total = (count[above] / counts[4][above] for count in counts[:4])
    first = _log_choose(m, k) + _log_choose(total - m, n - k) - _log_choose(total, n)
    rest = _tail(k, lambda j, i: (m[i] - j) * (n[i] - j) / ((j + 1) * (total[i] - m[i] - n[i] + j + 1)))
    log_p = np.zeros(len(above))
    log_p[above] = np.minimum(first + np.log(rest), 0)
    return log_p


def log_p_binomial(hits: Any, trials: Any, expected: Any, effect: Any = 1) -> Floats:
    """The log of the one-sided binomial p. It is conservative if the chances differ (Hoeffding 1956)."""
    hits, trials, expected = (np.array(x, float, ndmin=1) / effect for x in (hits, trials, expected))
    above = hits > expected + 1e-6
    k, n, p = hits[above], trials[above], expected[above] / trials[above]
    first = _log_choose(n, k) + k * np.log(p) + (n - k) * np.log1p(-p)
    rest = _tail(k, lambda j, i: (n[i] - j) / (j + 1) * p[i] / (1 - p[i]))
    log_p = np.zeros(len(above))
    log_p[above] = np.minimum(first + np.log(rest), 0)
    return log_p
