"""How often the 95% intervals hold the true value, and the tests reject a true null, in simulated clusters.

    python -m tools.experiments.interval_coverage

Each cluster has its own chance of a right answer, drawn from a beta distribution that has the stated mean and
correlation within a cluster. Lenient coherence is the share of six spans that are right at that chance.
"""

from collections.abc import Callable
from itertools import product
from typing import NamedTuple

import numpy as np
import typer
from numpy.random import Generator

from coherence.schemas.arrays import Floats, Ints
from coherence.stats.intervals import DIFFERENCE, SHARE, Bounds, mean_of
from coherence.stats.significance import ALPHA, sign_flip

SIZES: dict[str, Callable[[Generator, int], Ints]] = {
    "equal": lambda rng, clusters: np.full(clusters, 17),
    "unequal": lambda rng, clusters: np.ceil(rng.lognormal(2.3, 1, clusters)).astype(int),
}
CLUSTERS, MEANS, CORRELATIONS = (10, 20, 100), (0.55, 0.85), (0.001, 0.1, 0.3)


class Outcome(NamedTuple):
    """Shares of the trials."""

    strict: float
    lenient: float
    difference: float
    rejected: float


def simulate(number: int, sizes: str, mean: float, correlation: float, trials: int) -> Outcome:
    rng, size = np.random.default_rng(0), 1 / correlation - 1

    def trial() -> list[bool]:
        clusters = np.repeat(np.arange(number), SIZES[sizes](rng, number))
        a, b = rng.beta(mean * size, (1 - mean) * size, (2, number))[:, clusters]
        right, other = (1.0 * (rng.random(len(clusters)) < chances) for chances in (a, b))

        def holds(values: Floats, truth: float, bounds: Bounds) -> bool:
            interval = mean_of(values, clusters, bounds).interval
            return interval is not None and interval[0] <= truth <= interval[1]

        held = holds(right, mean, SHARE), holds(rng.binomial(6, a) / 6, mean, SHARE)
        return [*held, holds(right - other, 0, DIFFERENCE), sign_flip(right - other, clusters, 0) < ALPHA]

    return Outcome(*np.mean([trial() for _ in range(trials)], axis=0).tolist())


def main(
    trials: int = 2000, means: list[float] | None = None, correlations: list[float] | None = None
) -> None:
    print("| Clusters | Sizes | Strict | Lenient | Difference | Nulls rejected |\n|--:|---|--:|--:|--:|--:|")
    for number, sizes in product(CLUSTERS, SIZES):
        found = np.array(
            [
                simulate(number, sizes, *setting, trials)
                for setting in product(means or MEANS, correlations or CORRELATIONS)
            ]
        )
        ranges = (f"{100 * column.min():.1f} to {100 * column.max():.1f}" for column in found.T)
        print(f"| {number} | {sizes} | {' | '.join(ranges)} |", flush=True)


if __name__ == "__main__":
    typer.run(main)
