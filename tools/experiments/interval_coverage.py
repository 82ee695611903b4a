"""How often the 95% intervals hold the true value.

    python -m tools.experiments.interval_coverage RUN_A RUN_B

The runs' examples stand for the population, so their figures are the truth. Each trial draws a test set from
them, with replacement, and computes its interval.
"""

from typing import Annotated

import numpy as np
import typer

from coherence.api.runs import one_by_one
from coherence.reporting.entries import paired_values
from coherence.schemas.arrays import Floats
from coherence.stats.intervals import bootstrap


def coverage(population: Floats, examples: int, trials: int, seed: int) -> float:
    rng, truth = np.random.default_rng(seed), population.mean()
    intervals = (bootstrap(rng.choice(population, examples), seed=trial) for trial in range(trials))
    return sum(bool(one and one[0] - 1e-9 <= truth <= one[1] + 1e-9) for one in intervals) / trials


def main(runs: Annotated[tuple[str, str], typer.Argument()], examples: int = 172, trials: int = 2000) -> None:
    a, b = paired_values(one_by_one(runs))
    print("| Figure | A | B | B - A |\n|---|--:|--:|--:|")
    for seed, figure in enumerate(a):
        populations = a[figure], b[figure], (b[figure] - a[figure]).round(12)
        covered = (f"{coverage(own, examples, trials, seed):.1%}" for own in populations)
        print(f"| {figure} | {' | '.join(covered)} |", flush=True)


if __name__ == "__main__":
    typer.run(main)
