"""The charts of the report, each with its numbers for those who cannot see it."""

from base64 import b64encode
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

from coherence.reporting import charts
from coherence.reporting.breakdowns import by_length, by_threshold
from coherence.reporting.entries import FIGURES, Entry, evaluation_of, qualifier, sampled
from coherence.reporting.numbers import interval, percent
from coherence.reporting.outcomes import KINDS, outcomes_of

_TYPES = {"svg": "image/svg+xml", "pdf": "application/pdf"}


class Section(NamedTuple):
    key: str
    title: str
    explanation: str
    files: dict[str, str]
    """The chart as a `data:` address, by format."""
    headings: list[str]
    rows: list[list[str]]


def _files(drawing: charts.Drawing) -> dict[str, str]:
    rendered = charts.render(drawing).items()
    return {name: f"data:{_TYPES[name]};base64,{b64encode(file).decode()}" for name, file in rendered}


def _written(entry: Entry, figures: Mapping[str, float], names: Sequence[str]) -> list[str]:
    return [qualifier(entry.signature, name) + percent(figures.get(name)) for name in names]


def _titles(entries: Sequence[Entry], figures: Sequence[str]) -> dict[str, str]:
    def title(figure: str) -> str:
        sign = max(qualifier(entry.signature, figure) for entry in entries)
        return figure.capitalize() + (f" ({sign})" if sign else "")

    return {figure: title(figure) for figure in figures}


def overview(entries: Sequence[Entry], marks: Mapping[str, str]) -> Section:
    return Section(
        "coherence",
        "Accuracy against strict and lenient coherence",
        "Lines are 95% intervals over examples. The cross is how far an answer gets that never reads the "
        "text.",
        _files(charts.overview(entries, marks)),
        ["95% interval", *_titles(entries, FIGURES).values()],
        [[entry.name, *(interval(entry.interval(figure)) for figure in FIGURES)] for entry in entries],
    )


def breakdowns(entries: Sequence[Entry], marks: Mapping[str, str]) -> list[Section]:
    named = {entry.name + marks[entry.signature]: entry for entry in entries}
    return [*_failures(named), *_lengths(named), *_thresholds(named)]


def _failures(entries: Mapping[str, Entry]) -> Iterator[Section]:
    if not any(evaluation_of(entry).coherence.per_example for entry in entries.values()):
        return
    counts = {name: Counter(outcomes_of(evaluation_of(entry)).kinds) for name, entry in entries.items()}
    any_sampled = any(sampled(entry.signature) for entry in entries.values())
    kinds = [kind for kind in KINDS if any(tally[kind] for tally in counts.values())]
    yield Section(
        "failures",
        "Kinds of failure",
        "A right answer has the wrong reason if the model gives a label on a span that lacks the evidence, "
        "or misses it on a span that holds it."
        + " Spans were sampled, so some failures may have gone unseen."
        * any_sampled,
        _files(charts.failures(counts)),
        ["Examples", *counts],
        [[KINDS[kind], *(f"{tally[kind]:,}" for tally in counts.values())] for kind in kinds],
    )


def _lengths(entries: Mapping[str, Entry]) -> Iterator[Section]:
    bins = {name: by_length(evaluation_of(entry)) for name, entry in entries.items()}
    if len(next(iter(bins.values()))) < 2:
        return
    figures = [figure for figure in FIGURES if any(figure in groups[0].figures for groups in bins.values())]
    titles = _titles(list(entries.values()), figures)
    yield Section(
        "length",
        "Coherence by text length",
        "A text of n units has up to n(n+1)/2 spans, and strict coherence needs them all right. The numbers "
        "say how many examples each point rests on.",
        _files(charts.lengths(bins, titles)),
        ["Run", "Units", "Examples", *titles.values()],
        [
            [name, group.units, f"{group.examples:,}", *_written(entries[name], group.figures, figures)]
            for name, groups in bins.items()
            for group in groups
        ],
    )


def _thresholds(entries: Mapping[str, Entry]) -> Iterator[Section]:
    curves = {name: curve for name, entry in entries.items() if (curve := by_threshold(evaluation_of(entry)))}
    if not curves:
        return
    titles = _titles(list(entries.values()), FIGURES[1:])
    used = (
        f"{name}: {', '.join(f'{rho:g}' for rho in sorted(set(threshold.values)))} ({threshold.method})"
        for name, entry in entries.items()
        if (threshold := entry.run.record.figures.threshold)
    )
    yield Section(
        "threshold",
        "Coherence over the threshold ρ",
        "The model chooses where its two highest probabilities differ by at least ρ. The curves follow the "
        "stated definitions, and a peak is too hopeful, since it is chosen on this data. "
        f"The table's ρ, for {'; '.join(used)}.",
        _files(charts.thresholds(curves, titles)),
        ["Run", "ρ", *titles.values()],
        [
            [name, f"{rho:.2f}", *_written(entries[name], figures, FIGURES[1:])]
            for name, curve in curves.items()
            for rho, figures in curve.items()
        ],
    )
