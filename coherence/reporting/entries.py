"""Named runs, and the checks that their figures are comparable."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import PurePath
from statistics import fmean, stdev
from typing import NamedTuple

import numpy as np

from coherence.errors import CoherenceError, count, warn
from coherence.io.runs import RunRecord
from coherence.metrics.erasure import mean_where_known
from coherence.metrics.evaluation import ByExample, Evaluation
from coherence.metrics.groups import Clusters, clusters_of
from coherence.metrics.pairing import pair_up
from coherence.metrics.signature import parse
from coherence.schemas.arrays import Ints
from coherence.schemas.examples import Example
from coherence.schemas.figures import ERASURE_FIGURES
from coherence.scoring.run import Run
from coherence.stats.intervals import DIFFERENCE, SHARE

FIGURES = ("accuracy", "strict", "lenient")
CHOSEN_NOTE = (
    "Evidence was annotated only where it could change strict coherence. Those examples are no random "
    "sample, so there is no lenient coherence."
)
_MARKS = "†‡§¶"


def direction(figure: str) -> int:
    """1 where higher is better, and -1 where lower is."""
    return -1 if figure == "sufficiency" else 1


class Estimate(NamedTuple):
    value: float
    deviation: float | None = None
    """The standard deviation over seeds."""


@dataclass(frozen=True)
class Entry:
    """One run, or several seeds of one system."""

    name: str
    runs: Sequence[Run]

    def __post_init__(self) -> None:
        for other in self.runs[1:]:
            if other.comparable_signature != self.signature:
                raise CoherenceError(
                    f"the runs named {self.name!r} cannot be averaged: they differ in "
                    f"{differences(self.signature, other.comparable_signature)}. Give them different names"
                )

    @property
    def run(self) -> Run:
        return self.runs[0]

    @property
    def signature(self) -> str:
        return self.run.comparable_signature

    def estimate(self, figure: str) -> Estimate | None:
        values = [getattr(run.record.figures, figure) for run in self.runs]
        if None in values:
            return None
        return Estimate(fmean(values), stdev(values) if values[1:] else None)

    @property
    def is_chosen(self) -> bool:
        """Whether only the open examples were annotated. The figures are then over all labelled examples."""
        return self.run.record.figures.chosen

    def bounds(self, figure: str) -> tuple[float, float] | None:
        """Of strict coherence on all labelled examples, where it has no estimate. Seeds give their means."""
        both = [run.record.figures.strict_bounds for run in self.runs]
        if figure != "strict" or self.estimate(figure) or None in both:
            return None
        low, high = map(fmean, zip(*filter(None, both), strict=True))
        return low, high

    def interval(self, figure: str) -> tuple[float, float] | None:
        """With seeds, each example's value is its mean over them."""
        recorded: list[tuple[float, float] | None] = [
            getattr(run.record.figures.intervals, figure) for run in self.runs
        ]
        if None in recorded or len(recorded) == 1:
            return None if None in recorded else recorded[0]
        (mean,) = paired([self])
        bounds = DIFFERENCE if figure in ERASURE_FIGURES else SHARE
        return mean_where_known(
            mean.values[figure].astype(np.float64), mean.clusters.numbers, bounds
        ).interval


def sampled(signature: str) -> bool:
    """Whether only some of the spans were scored."""
    return parse(signature).get("spans", "all") != "all"


def qualifier(signature: str, figure: str) -> str:
    """The sign before a figure: with sampled spans, strict is an upper bound and lenient an estimate."""
    return {"strict": "≤", "lenient": "≈"}.get(figure, "") if sampled(signature) else ""


SAMPLED_NOTE = "Spans were sampled, so strict coherence is an upper bound (≤) and lenient an estimate (≈)."


def differences(first: str, second: str) -> str:
    """`protocol (stated against emnlp2021)`, for each part in which two signatures differ."""
    a, b = parse(first), parse(second)
    parts = (part for part in a | b if a.get(part) != b.get(part))
    return ", ".join(f"{part} ({a.get(part, 'absent')} against {b.get(part, 'absent')})" for part in parts)


def signature_marks(entries: Sequence[Entry], allow_mixed: bool) -> dict[str, str]:
    """A footnote mark for each signature. The commonest has none; any other needs `allow_mixed`."""
    usual, *others = (line for line, _ in Counter(entry.signature for entry in entries).most_common())
    names = {entry.signature: entry.name for entry in reversed(entries)}
    for other in others:
        message = f"{names[usual]!r} and {names[other]!r} differ in {differences(usual, other)}"
        if not allow_mixed:
            raise CoherenceError(
                f"{message}, so their figures are not comparable. Score them alike, "
                "or pass `allow_mixed=True`"
            )
        warn(f"{message}, so their figures may not be comparable")
    return {usual: ""} | {line: _MARKS[i % 4] * (1 + i // 4) for i, line in enumerate(others)}


def _not_annotated(entry: Entry) -> CoherenceError:
    return CoherenceError(f"{entry.name!r} has no example with annotated evidence")


def evaluation_of(entry: Entry) -> Evaluation:
    """For showing examples one by one. Where `entry.is_chosen` they are no sample, and give no figure."""
    if entry.run.of_annotated is None:
        raise _not_annotated(entry)
    return entry.run.of_annotated


def _partner(first: Entry, ours: Sequence[Example], entry: Entry, theirs: Sequence[Example]) -> Ints:
    partner = np.arange(len(ours)) if ours is theirs else pair_up(ours, theirs)
    if partner is None:
        raise CoherenceError(
            f"{first.name!r} and {entry.name!r} do not hold the same annotated examples, with the same "
            "labels and evidence, so they cannot be paired. Score both on one file"
        )
    return partner


def partners(entries: Sequence[Entry]) -> list[Ints]:
    """For each entry, the index in its `evaluation_of` of each example in the first entry's."""
    ours = evaluation_of(entries[0]).table.examples
    return [_partner(entries[0], ours, entry, evaluation_of(entry).table.examples) for entry in entries]


def paired(entries: Sequence[Entry], cluster: str | None = None) -> list[ByExample]:
    """Each entry's values, in the order of the first one's examples. Seeds give each example its mean.

    They share their clusters: those of the field `cluster`, or else the fewest that any of the runs has.
    """

    def own(entry: Entry, run: Run) -> ByExample:
        if run.by_example is None:
            raise _not_annotated(entry)
        return run.by_example

    examples = own(entries[0], entries[0].run).examples

    def aligned(entry: Entry, run: Run) -> ByExample:
        found = own(entry, run)
        order = _partner(entries[0], examples, entry, found.examples)
        values = {figure: array[order] for figure, array in found.values.items()}
        return ByExample(examples, Clusters(found.clusters.numbers[order], found.clusters.by), values)

    def mean(entry: Entry, seeds: Sequence[ByExample]) -> ByExample:
        figures = [figure for figure in seeds[0].values if entry.estimate(figure)]
        values = {figure: np.mean([seed.values[figure] for seed in seeds], axis=0) for figure in figures}
        return ByExample(examples, clusters, values)

    runs = [[aligned(entry, run) for run in entry.runs] for entry in entries]
    fewest = min((seed.clusters for seeds in runs for seed in seeds), key=lambda one: one.number)
    clusters = clusters_of(examples, cluster) if cluster else fewest
    return list(map(mean, entries, runs))


def unparsed_note(entry: Entry) -> str | None:
    """Such replies count as wrong, so whoever reads the figures must know how many there were."""
    runs = [run for run in entry.runs if run.record.model.unparsed]
    if not runs:
        return None
    unparsed, asked = (
        sum(run.record.figures.invalid for run in runs),
        sum(run.plan.number_asked for run in entry.runs),
    )
    return f"{unparsed:,} of the {asked:,} replies of {entry.name} could not be parsed, and count as wrong."


def data_name(record: RunRecord) -> str:
    """The data's name, without the local folders."""
    return PurePath(record.data).name


def model_name(record: RunRecord) -> str:
    """A hub model's full name, or the last part of a local path."""
    path = PurePath(record.model.name)
    return path.name if record.model.kind == "predictions" or path.is_absolute() else record.model.name


def examples_of(record: RunRecord) -> str:
    """Those that the figures are over, as in `172 annotated examples`."""
    figures = record.figures
    if figures.chosen or (figures.strict_bounds and not figures.examples):
        return count(
            figures.examples or sum(one.examples_all for one in figures.by["label"].values()),
            "labelled example",
        )
    return count(figures.examples, "annotated example")


def has_larger_set(record: RunRecord) -> bool:
    """Whether accuracy is also known on more examples than the annotated ones."""
    return record.full_set is not None or record.figures.examples_all != record.figures.examples
