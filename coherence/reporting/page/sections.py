"""The charts of the report, each with its numbers for those who cannot see it."""

from base64 import b64encode
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import NamedTuple

from coherence.errors import count
from coherence.metrics.lengths import Bin, by_text_length
from coherence.reporting import charts
from coherence.reporting.display import cell_text
from coherence.reporting.entries import FIGURES, Entry, evaluation_of, qualifier, sampled
from coherence.reporting.explanation.analysis import Analysis
from coherence.reporting.explanation.result import TITLES, Explanation, threshold_name
from coherence.reporting.numbers import NONE, interval, percent
from coherence.reporting.outcomes import outcomes_of, verdict_names
from coherence.reporting.page.counts import Link, link
from coherence.reporting.wording import wording_of
from coherence.stats.intervals import Rate
from coherence.tables.caption import interval_notes

_TYPES = {"svg": "image/svg+xml", "pdf": "application/pdf"}


class Section(NamedTuple):
    key: str
    title: str
    explanation: str
    drawing: charts.Drawing
    headings: list[str]
    rows: Sequence[Sequence[str | Link]]

    def files(self) -> dict[str, str]:
        """The chart as a `data:` address, by format."""
        try:
            files = charts.render(self.drawing)
        except charts.MissingLetters:
            files = charts.render(self.drawing, ["svg"])
        return {name: _address(file, name) for name, file in files.items()}

    def narrow(self) -> str:
        """The chart laid out for a phone, where the wide one's text would be too small."""
        return _address(charts.render(self.drawing, ["svg"], charts.NARROW)["svg"], "svg")


def _address(file: bytes, kind: str) -> str:
    return f"data:{_TYPES[kind]};base64,{b64encode(file).decode()}"


def _titles(entries: Iterable[Entry], figures: Sequence[str]) -> dict[str, str]:
    signatures = [entry.signature for entry in entries]
    signs = {figure: max(qualifier(signature, figure) for signature in signatures) for figure in figures}
    return {figure: figure.capitalize() + (f" ({sign})" if sign else "") for figure, sign in signs.items()}


def explanation_rows(
    explanations: Mapping[str, Explanation], links: Mapping[str, Mapping[str, Link]]
) -> list[list[str | Link]]:
    """A row for each figure that applies to some run, and a column for each run. A count has its link."""
    by_run = {run: explanation.figures for run, explanation in explanations.items()}

    def cell(run: str, name: str) -> str | Link:
        text = cell_text(by_run[run].get(name))
        is_a_count = isinstance(by_run[run].get(name), Rate) and name in links[run]
        return links[run][name]._replace(text=text) if is_a_count else text

    return [
        [title, *(cell(run, name) for run in by_run)]
        for name, title in TITLES.items()
        if any(name in figures for figures in by_run.values())
    ]


def overview(entries: Sequence[Entry], marks: Mapping[str, str]) -> Section:
    over, absent = interval_notes(entries)
    sentences = [f"Lines are 95% intervals over {over}."] * bool(over) + absent
    return Section(
        "coherence",
        "Accuracy against strict and lenient coherence",
        " ".join([*sentences, "The cross is how far an answer gets that never reads the text."]),
        charts.overview(entries, marks),
        ["95% interval", *_titles(entries, FIGURES).values()],
        [[entry.name, *(interval(entry.interval(figure)) for figure in FIGURES)] for entry in entries],
    )


def breakdowns(entries: Mapping[str, Entry], explanations: Mapping[str, Explanation]) -> list[Section]:
    analyses = {name: found.analysis for name, found in explanations.items() if found.analysis}
    return [
        *_failures(entries),
        *_text_lengths(entries),
        *_span_lengths(analyses),
        *_thresholds(entries, analyses),
    ]


def _failures(entries: Mapping[str, Entry]) -> Iterator[Section]:
    evaluations = {name: evaluation_of(entry) for name, entry in entries.items()}
    if not any(evaluation.coherence.per_example for evaluation in evaluations.values()):
        return
    counts = {name: Counter(outcomes_of(evaluation).verdicts) for name, evaluation in evaluations.items()}
    words = wording_of(next(iter(evaluations.values())).table.task)
    names = {
        verdict: name
        for verdict, name in verdict_names(words).items()
        if any(run[verdict] for run in counts.values())
    }
    notes = [
        f"A right answer has the wrong reason if the model gives {words.an_answer} on a span that lacks the "
        "evidence, or misses it on a span that holds it. Each example is counted once."
    ]
    if any(sampled(entry.signature) for entry in entries.values()):
        notes.append("Spans were sampled, so some failures may have gone unseen.")
    if any(entry.run.record.settings.protocol == "emnlp2021" for entry in entries.values()):
        notes.append("Under emnlp2021 an example can be coherent though its full text is wrong.")
    yield Section(
        "failures",
        "Kinds of failure",
        " ".join(notes),
        charts.failures(counts, names),
        ["Examples", *counts],
        [
            [
                name,
                *(
                    link(f"{run[verdict]:,}", n, verdict) if run[verdict] else "0"
                    for n, run in enumerate(counts.values(), 1)
                ),
            ]
            for verdict, name in names.items()
        ],
    )


def _bin_table(
    bins: Mapping[str, Sequence[Bin]], titles: Mapping[str, str]
) -> tuple[list[str], list[list[str]]]:
    """The headings and the rows. Each figure has the number of examples that it rests on."""

    def cell(at: Bin, figure: str) -> str:
        examples = at.counts.get(figure)
        return f"{cell_text(at.figures[figure])}, {count(examples, 'example')}" if examples else NONE

    rows = [
        [name, at.units, *(cell(at, figure) for figure in titles)] for name, run in bins.items() for at in run
    ]
    return ["Run", "Units", *titles.values()], rows


def _text_lengths(entries: Mapping[str, Entry]) -> Iterator[Section]:
    bins = {name: list(by_text_length(evaluation_of(e))) for name, e in entries.items()}
    if len(next(iter(bins.values()))) < 2:
        return
    figures = [figure for figure in FIGURES if any(figure in groups[0].figures for groups in bins.values())]
    titles = _titles(entries.values(), figures)
    yield Section(
        "length",
        "Coherence by text length",
        "A text of n units has up to n(n+1)/2 spans, and strict coherence needs them all right. The numbers "
        "say how many examples each point rests on.",
        charts.lengths(bins, titles, "Units in the text"),
        *_bin_table(bins, titles),
    )


def _span_lengths(analyses: Mapping[str, Analysis]) -> Iterator[Section]:
    bins = {name: analysis.by_span_length for name, analysis in analyses.items()}
    if not any(groups[1:] for groups in bins.values()):
        return
    titles = {
        name: TITLES[name]
        for name in ("with_evidence", "without_evidence")
        if any(analysis.figures[name].value is not None for analysis in analyses.values())
    }
    yield Section(
        "span-length",
        "Right answers by span length",
        "Each example's share of right spans of that length, averaged over the examples that have any, by "
        "the stated definitions. The numbers say how many examples each point rests on.",
        charts.lengths(bins, titles, "Units in the span"),
        *_bin_table(bins, titles),
    )


def _thresholds(entries: Mapping[str, Entry], analyses: Mapping[str, Analysis]) -> Iterator[Section]:
    if not (swept := {name: analysis for name, analysis in analyses.items() if analysis.sweep}):
        return
    first = next(iter(swept.values()))
    cutoff_class = first.sweep and first.sweep.cutoff_class
    titles = _titles(entries.values(), FIGURES if cutoff_class else FIGURES[1:])
    rule = (
        f"The model answers {cutoff_class} where that class's probability reaches the threshold."
        if cutoff_class
        else "The model chooses where its two highest probabilities differ by at least ρ."
    )
    yield Section(
        "threshold",
        "Coherence over the threshold",
        f"{rule} The curves follow the stated definitions, and a peak is too hopeful, since it is chosen on "
        f"this data. {' '.join(_threshold_used(name, entries[name], swept[name]) for name in swept)}",
        charts.thresholds(
            {name: analysis.curve for name, analysis in swept.items()}, titles, threshold_name(first)
        ),
        ["Run", "Threshold", *titles.values()],
        [
            [name, f"{point:.2f}", *(percent(figures[figure]) for figure in titles)]
            for name, analysis in swept.items()
            for point, figures in analysis.curve.items()
        ],
    )


def _threshold_used(name: str, entry: Entry, analysis: Analysis) -> str:
    used, best, text = entry.run.record.figures.threshold, analysis.best_threshold, "the top class"
    if used:
        text = f"{', '.join(f'{value:g}' for value in sorted(set(used.values)))} ({used.method})"
    if best and not (used and used.method == "cross-validated"):
        text += f"; a cross-validated threshold gives strict {cell_text(best.figures['strict'])}"
    return f"For {name} the table uses {text}."
