"""Runs compared in pairs, on the same examples."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass, replace
from itertools import combinations
from typing import Any, NamedTuple

import numpy as np

from coherence.errors import CoherenceError
from coherence.metrics.groups import Clusters
from coherence.reporting.entries import FIGURES, Entry, evaluation_of, paired_values, shared_clusters
from coherence.schemas.arrays import Floats, Ints
from coherence.stats import significance
from coherence.stats.intervals import DIFFERENCE, mean_of


@dataclass(frozen=True)
class Difference:
    """One figure of two runs. The interval and the test are None unless it is a mean over examples."""

    a: float
    b: float
    difference: float
    """B - A."""
    interval: tuple[float, float] | None = None
    p: float | None = None
    """After Holm's correction over the pairs, which changes nothing for one pair."""
    p_unadjusted: float | None = None
    better: int | None = None
    worse: int | None = None
    more_examples: int | None = None
    """How many more examples would give the test 80% power. None if there is no difference."""


class Change(NamedTuple):
    id: str
    values: dict[str, tuple[float, float]]
    """By figure, the example's value in A and in B."""


@dataclass(frozen=True)
class Pair:
    a: Entry
    b: Entry
    examples: int
    clusters: Clusters
    figures: dict[str, Difference]
    changed: list[Change]
    """Those whose strict value changed come first, then the largest changes."""

    def to_dict(self) -> dict[str, Any]:
        return {
            "a": {
                "name": self.a.name,
                "signature": self.a.signature,
                "unparsed": self.a.run.record.model.unparsed,
            },
            "b": {
                "name": self.b.name,
                "signature": self.b.signature,
                "unparsed": self.b.run.record.model.unparsed,
            },
            "examples": self.examples,
            "clusters": self.clusters.number,
            "clustered_by": self.clusters.by,
            **{figure: asdict(difference) for figure, difference in self.figures.items()},
            "changed": [{"id": change.id, **change.values} for change in self.changed],
        }


def compare_pairs(entries: Sequence[Entry], seed: int = 0, cluster: str | None = None) -> list[Pair]:
    """Every pair of runs. Each figure's p-values are corrected for the number of pairs."""
    if len(entries) < 2:
        raise CoherenceError("a comparison needs two or more runs")
    run_pairs = list(combinations(entries, 2))
    pairs = [
        _pair(a, b, shared_clusters([a, b], cluster), seed, significance.ALPHA / len(run_pairs))
        for a, b in run_pairs
    ]
    for figure in FIGURES:
        tested = [(pair.figures, p) for pair in pairs if (p := pair.figures[figure].p) is not None]
        for (figures, _), adjusted in zip(tested, significance.holm([p for _, p in tested]), strict=True):
            figures[figure] = replace(figures[figure], p=adjusted)
    return pairs


def _pair(a: Entry, b: Entry, clusters: Clusters, seed: int, alpha: float) -> Pair:
    in_a, in_b = paired_values([a, b])
    # Rounded, or 2/3 - 1/3 and 1/3 - 0 would count as two values.
    gaps = {figure: (in_b[figure] - in_a[figure]).round(12) for figure in in_a if figure in in_b}
    figures = {}
    for figure in FIGURES:
        first, second = (getattr(entry.run.record.figures, figure) for entry in (a, b))
        plain = Difference(first, second, second - first)
        figures[figure] = (
            _tested(plain, gaps[figure], clusters.numbers, seed, alpha) if figure in gaps else plain
        )
    examples = evaluation_of(a).table.examples
    weights = np.abs([gaps[figure] for figure in ("strict", "accuracy", "lenient") if figure in gaps])
    changed = [
        Change(examples[i].id, {figure: (float(in_a[figure][i]), float(in_b[figure][i])) for figure in gaps})
        for i in np.lexsort(-weights[::-1])
        if weights[:, i].any()
    ]
    return Pair(a, b, len(examples), clusters, figures, changed)


def _tested(plain: Difference, gaps: Floats, clusters: Ints, seed: int, alpha: float) -> Difference:
    p, needed = (
        significance.sign_flip(gaps, clusters, seed),
        significance.examples_needed(gaps, clusters, alpha),
    )
    return replace(
        plain,
        interval=mean_of(gaps, clusters, DIFFERENCE).interval,
        p=p,
        p_unadjusted=p,
        better=int((gaps > 0).sum()),
        worse=int((gaps < 0).sum()),
        more_examples=None if needed is None else max(0, needed - len(gaps)),
    )
