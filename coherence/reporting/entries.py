"""Named runs, and the checks that their figures are comparable."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import PurePath
from statistics import fmean, stdev
from typing import NamedTuple

import numpy as np

from coherence.errors import CoherenceError, warn
from coherence.io.runs import RunRecord
from coherence.metrics.figures import Evaluation
from coherence.metrics.groups import Clusters, clusters_of
from coherence.metrics.pairing import pair_up
from coherence.metrics.signature import parse
from coherence.schemas.arrays import Floats, Ints
from coherence.scoring.run import Run
from coherence.stats.intervals import mean_of

FIGURES = ("accuracy", "strict", "lenient")
_MARKS = "†‡§¶"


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

    def interval(self, figure: str) -> tuple[float, float] | None:
        """With seeds, each example's value is its mean over them."""
        recorded: tuple[float, float] | None = getattr(self.run.record.figures.intervals, figure)
        if recorded is None or len(self.runs) == 1:
            return recorded
        seeds = [Entry(self.name, [run]) for run in self.runs]
        means = np.mean([values[figure] for values in paired_values(seeds)], axis=0)
        return mean_of(means, shared_clusters(seeds).numbers).interval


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


def evaluation_of(entry: Entry) -> Evaluation:
    if entry.run.evaluation is None:
        raise CoherenceError(f"{entry.name!r} has no example with annotated evidence")
    return entry.run.evaluation


def partners(entries: Sequence[Entry]) -> list[Ints]:
    """For each entry, its index of each of the first entry's annotated examples."""
    first, *others = entries
    table = evaluation_of(first).table
    found: list[Ints] = [np.arange(len(table.examples))]
    for entry in others:
        if (partner := pair_up(table, evaluation_of(entry).table)) is None:
            raise CoherenceError(
                f"{first.name!r} and {entry.name!r} do not hold the same annotated examples, with the same "
                "labels and evidence, so they cannot be paired. Score both on one file"
            )
        found.append(partner)
    return found


def paired_values(entries: Sequence[Entry]) -> list[dict[str, Floats]]:
    """For each entry, its values by figure and example, in the first entry's order."""
    return [
        {
            figure: array[partner].astype(np.float64)
            for figure, array in evaluation_of(entry).by_example.items()
        }
        for entry, partner in zip(entries, partners(entries), strict=True)
    ]


def shared_clusters(entries: Sequence[Entry], field: str | None = None) -> Clusters:
    """The clusters of the first entry's examples: by `field`, or else the fewest that any of the runs has."""
    if field:
        return clusters_of(evaluation_of(entries[0]).table.examples, field)
    own = (
        (evaluation_of(entry).clusters, partner)
        for entry, partner in zip(entries, partners(entries), strict=True)
    )
    return min((Clusters(one.numbers[partner], one.by) for one, partner in own), key=lambda one: one.number)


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


def has_larger_set(record: RunRecord) -> bool:
    """Whether accuracy is also known on more examples than the annotated ones."""
    return record.full_set is not None or record.figures.examples_all != record.figures.examples
