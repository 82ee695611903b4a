"""Runs compared in pairs, on the same examples."""

import math
from collections.abc import Sequence
from dataclasses import asdict, dataclass, replace
from itertools import combinations
from typing import Any, NamedTuple

import numpy as np

from coherence.errors import CoherenceError
from coherence.metrics.evaluation import ByExample
from coherence.metrics.groups import Clusters
from coherence.reporting.entries import FIGURES, Entry, direction, paired
from coherence.schemas.arrays import Floats
from coherence.schemas.figures import ERASURE_FIGURES
from coherence.stats import significance
from coherence.stats.intervals import DIFFERENCE, mean_of

GAP = "gap"
"""Strict coherence minus accuracy."""


@dataclass(frozen=True)
class Difference:
    """One figure of two runs. The interval and the test are None unless it is a mean over examples."""

    a: float | None
    b: float | None
    difference: float | None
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
            "a": _about(self.a),
            "b": _about(self.b),
            "examples": self.examples,
            "clusters": self.clusters.number,
            "clustered_by": self.clusters.by,
            **{figure: asdict(difference) for figure, difference in self.figures.items()},
            "changed": [{"id": change.id, **change.values} for change in self.changed],
        }


def _about(entry: Entry) -> dict[str, Any]:
    return {
        "name": entry.name,
        "signature": entry.signature,
        "unparsed": entry.run.record.model.unparsed,
        "strict_bounds": entry.bounds("strict"),
    }


def compare_pairs(entries: Sequence[Entry], seed: int = 0, cluster: str | None = None) -> list[Pair]:
    """Every pair of runs. Each figure's p-values are corrected for the number of pairs."""
    if len(entries) < 2:
        raise CoherenceError("a comparison needs two or more runs")
    family = list(combinations(entries, 2))
    pairs = [_pair(a, b, cluster, seed, significance.ALPHA / len(family)) for a, b in family]
    for figure in {figure for pair in pairs for figure in pair.figures}:
        having = (pair.figures for pair in pairs if figure in pair.figures)
        tested = [(figures, p) for figures in having if (p := figures[figure].p) is not None]
        for (figures, _), adjusted in zip(tested, significance.holm([p for _, p in tested]), strict=True):
            figures[figure] = replace(figures[figure], p=adjusted)
    return pairs


def _value(entry: Entry, figure: str) -> float | None:
    if figure != GAP:
        return estimate.value if (estimate := entry.estimate(figure)) else None
    strict, accuracy = _value(entry, "strict"), _value(entry, "accuracy")
    return None if strict is None or accuracy is None else strict - accuracy


def _with_gap(one: ByExample) -> dict[str, Floats]:
    values = {figure: array.astype(np.float64) for figure, array in one.values.items()}
    return values | ({GAP: values["strict"] - values["accuracy"]} if "strict" in values else {})


def _pair(a: Entry, b: Entry, cluster: str | None, seed: int, alpha: float) -> Pair:
    both = paired([a, b], cluster)
    (in_a, in_b), examples, clusters = map(_with_gap, both), both[0].examples, both[0].clusters
    # Rounded, or 2/3 - 1/3 and 1/3 - 0 would count as two values.
    changes = {figure: (in_b[figure] - in_a[figure]).round(12) for figure in in_a if figure in in_b}
    figures = {}
    for figure in (*FIGURES, GAP, *(figure for figure in ERASURE_FIGURES if figure in changes)):
        first, second = _value(a, figure), _value(b, figure)
        figures[figure] = Difference(
            first, second, None if first is None or second is None else second - first
        )
        if figure in changes:
            # Only under emnlp2021 can an example be coherent and wrong, and so have a gap of either sign.
            has_both_signs = figure in ERASURE_FIGURES or (figure == GAP and max(*in_a[GAP], *in_b[GAP]) > 0)
            tested = _test(changes[figure], clusters, direction(figure), has_both_signs, seed, alpha)
            figures[figure] = replace(figures[figure], **tested)
    listed = [figure for figure in FIGURES if figure in changes]
    weights = np.abs([changes[figure] for figure in ("strict", "accuracy", "lenient") if figure in listed])
    changed = [
        Change(
            examples[i].id, {figure: (float(in_a[figure][i]), float(in_b[figure][i])) for figure in listed}
        )
        for i in np.lexsort(-weights[::-1])
        if weights[:, i].any()
    ]
    return Pair(a, b, len(examples), clusters, figures, changed)


def _test(
    changes: Floats, clusters: Clusters, sign: int, has_both_signs: bool, seed: int, alpha: float
) -> dict[str, Any]:
    """The other fields of a `Difference`, from the examples to which the figure applies."""
    applies = ~np.isnan(changes)
    known, numbers = changes[applies], clusters.numbers[applies]
    p, needed = (
        significance.sign_flip(known, numbers, seed),
        significance.examples_needed(known, numbers, alpha),
    )
    return {
        "interval": mean_of(known, numbers, (-2.0, 2.0) if has_both_signs else DIFFERENCE).interval,
        "p": p,
        "p_unadjusted": p,
        "better": int((sign * known > 0).sum()),
        "worse": int((sign * known < 0).sum()),
        "more_examples": needed and max(0, math.ceil(needed * len(changes) / len(known)) - len(changes)),
    }
