"""The figures behind the charts of text length and of the threshold ρ."""

from typing import NamedTuple

import numpy as np

from coherence.metrics import stated
from coherence.metrics.figures import Evaluation
from coherence.stats.intervals import mean

MAX_BINS = 8


class Bin(NamedTuple):
    units: str
    """Such as `3` or `4-6`."""
    examples: int
    figures: dict[str, float]


def by_length(evaluation: Evaluation) -> list[Bin]:
    """A bin for each length, or where there are many lengths, bins of about equally many examples."""
    sizes = np.array([example.size for example in evaluation.table.examples])
    tops = np.unique(sizes)
    if len(tops) > MAX_BINS:
        tops = np.unique(np.quantile(sizes, np.arange(1, MAX_BINS + 1) / MAX_BINS, method="inverted_cdf"))
    bin_of, values = np.searchsorted(tops, sizes), evaluation.by_example()
    bins = []
    for index, top in enumerate(tops):
        members = bin_of == index
        units = "-".join(map(str, sorted({int(sizes[members].min()), int(top)})))
        bins.append(
            Bin(units, int(members.sum()), {name: mean(array[members]) for name, array in values.items()})
        )
    return bins


def by_threshold(evaluation: Evaluation) -> dict[float, dict[str, float]]:
    """Coherence by the stated definitions, at each fixed ρ. Empty where the answers take no threshold."""
    if not evaluation.table.takes_threshold:
        return {}
    details = {rho: stated.at_threshold(evaluation.table, rho) for rho in stated.GRID}
    return {rho: {"strict": mean(at.strict), "lenient": mean(at.lenient)} for rho, at in details.items()}
