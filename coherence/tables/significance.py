"""Which figures of a table differ significantly from a baseline's or from the best, and how to say so.

Each column is one family of tests. The best is known only once the figures are seen, so its family is every
pair of systems: that keeps the error rate, which testing only the pairs with the winner would not.
"""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import combinations
from math import comb

import numpy as np

from coherence.errors import CoherenceError, find_name
from coherence.metrics.groups import Clusters, describe
from coherence.options.tables import StyleOptions
from coherence.reporting.entries import Entry, direction, paired, qualifier
from coherence.schemas.arrays import Floats, Ints
from coherence.stats.significance import ALPHA, holm, sign_flip
from coherence.tables.headings import TITLES
from coherence.tables.markup import HIGHER, LOWER


@dataclass(frozen=True)
class Significance:
    baseline: str | None
    """None: the best."""
    clusters: Clusters | None = None
    marks: Mapping[str, Mapping[str, str]] = field(default_factory=dict)
    """By figure, then by the name of each system that was tested. Empty where there is no difference."""

    def mark(self, entry: Entry, figure: str) -> str:
        return self.marks.get(figure, {}).get(entry.name, "")

    def sentences(self, entries: Sequence[Entry], figures: Sequence[str], *, are_all: bool) -> Iterator[str]:
        """`are_all` is whether these are all the systems of the table."""
        if self.clusters is None or not self.marks:
            yield "Nothing could be tested for significance."
            return
        if self.baseline:
            meaning = f"{HIGHER} and {LOWER} mark a figure that is significantly higher and lower than "
            meaning, family = f"{meaning}that of {self.baseline}", f"the comparisons with {self.baseline}"
        else:
            signs = LOWER + f" (for sufficiency, {HIGHER})" * ("sufficiency" in self.marks)
            meaning = f"{signs} marks a figure that is significantly worse than the best tested in its column"
            family = "all pairs of systems"
        yield (
            f"{meaning}: p below {ALPHA} in a paired, two-sided sign-flip test on clusters of examples, "
            f"after Holm's correction for {family} within each column."
        )
        if any(entry.runs[1:] for entry in entries):
            yield "The tests take each example's mean over the runs, and do not cover their variation."
        systems = [entry.name for entry in entries if any(entry.name in own for own in self.marks.values())]
        among = "" if are_all and len(systems) == len(entries) else f"of {', '.join(systems)}, "
        most = max(map(len, self.marks.values()))
        tests = most - 1 if self.baseline else comb(most, 2)
        too_few = ", which are too few for any mark" * (2.0 ** (1 - self.clusters.number) * tests >= ALPHA)
        yield f"The tests are {among}on {describe(self.clusters.number, self.clusters.by)}{too_few}."
        if untested := list(self._untested(systems, figures)):
            yield f"Not tested: {'; '.join(untested)}."

    def _untested(self, systems: Sequence[str], figures: Sequence[str]) -> Iterator[str]:
        for figure in figures:
            title = TITLES[figure] if TITLES[figure].isupper() else TITLES[figure].lower()
            if figure not in self.marks:
                yield title
            elif names := [name for name in systems if name not in self.marks[figure]]:
                yield f"{title} of {', '.join(names)}"


def check_can_be_tested(entries: Sequence[Entry], comparable: Sequence[Entry], options: StyleOptions) -> None:
    names = [entry.name for entry in comparable if entry.run.by_example]
    if options.baseline is not None:
        baseline = find_name(
            options.baseline, (one.name for one in entries), "row with a run", "`baseline=`: the table"
        )
        if baseline not in names:
            raise CoherenceError(f"the baseline {baseline!r} needs evidence, and the other rows' signature")
    if len(names) < 2:
        raise CoherenceError(
            "a test of significance needs two rows whose runs have evidence and one signature"
        )


def significance_of(
    comparable: Sequence[Entry], figures: Sequence[str], baseline: str | None
) -> Significance:
    """The p-values are those of `compare`. With sampled spans strict is only a bound, and has no test."""
    entries = [entry for entry in comparable if entry.run.by_example]
    if baseline is not None:
        baseline = find_name(baseline, (entry.name for entry in entries), "row", "the table")
    if len(entries) < 2:
        return Significance(baseline)
    systems = dict(zip((entry.name for entry in entries), paired(entries), strict=True))
    clusters, marks = systems[entries[0].name].clusters, {}
    for figure in figures:
        values = {
            name: one.values[figure].astype(np.float64)
            for name, one in systems.items()
            if figure in one.values
        }
        if len(values) > 1 and baseline in (None, *values) and qualifier(entries[0].signature, figure) != "≤":
            marks[figure] = _marks(values, clusters.numbers, baseline, direction(figure))
    return Significance(baseline, clusters, marks)


def _marks(values: Mapping[str, Floats], clusters: Ints, baseline: str | None, sign: int) -> dict[str, str]:
    """Where several tie for the best, a figure must differ from them all."""

    def p(first: str, second: str) -> float:
        changes = (values[second] - values[first]).round(12)
        return sign_flip(changes[~np.isnan(changes)], clusters[~np.isnan(changes)], seed=0)

    family = [pair for pair in combinations(values, 2) if baseline in (None, *pair)]
    adjusted = holm([p(*pair) for pair in family])
    differ = [set(pair) for pair, value in zip(family, adjusted, strict=True) if value < ALPHA]
    means = {name: round(float(np.nanmean(array)), 12) for name, array in values.items()}
    best = max(means.values(), key=lambda mean: sign * mean)
    references = [baseline] if baseline else [name for name in means if means[name] == best]
    return {
        name: (HIGHER if mean > means[references[0]] else LOWER)
        * all({name, other} in differ for other in references)
        for name, mean in means.items()
    }
