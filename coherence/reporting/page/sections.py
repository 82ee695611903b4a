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
from coherence.reporting.explanation.result import EVIDENCE_USE, TITLES, Explanation, threshold_name
from coherence.reporting.numbers import NONE, interval, percent
from coherence.reporting.outcomes import outcomes_of, verdict_names
from coherence.reporting.page.counts import Link, link, others
from coherence.reporting.wording import in_protocol, wording_of
from coherence.schemas.figures import ERASURE_FIGURES, Cuts
from coherence.scoring.run import Run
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


def worded(text: str, runs: Iterable[Run]) -> str:
    """One of our own sentences. It speaks of probes if every run has those."""
    versions = {in_protocol(text, run.record.settings) for run in runs}
    return text if len(versions) > 1 else versions.pop()


def answer_rows(entries: Mapping[str, Entry]) -> list[list[str]]:
    """Exact match and F1, for questions."""
    figures = {name: entry.run.record.figures for name, entry in entries.items()}
    return [
        [name, f"{one.examples_all:,}", percent(one.exact_match), percent(one.f1)]
        for name, one in figures.items()
        if one.exact_match is not None
    ]


def use_rows(
    explanations: Mapping[str, Explanation], links: Mapping[str, Mapping[str, Link]]
) -> list[list[str | list[str | Link]]]:
    """A row for each count of how the evidence is used. It links to its examples, and to the others."""

    def cell(run: str, analysis: Analysis | None, name: str) -> list[str | Link]:
        if not (analysis and (use := analysis.evidence_use.get(name))):
            return [NONE]
        rate, own = analysis.rate(use), links[run]
        counted = f"{rate.count:,} of {rate.total:,}"
        parts = [
            own[name]._replace(text=counted) if name in own else counted,
            f", {percent(rate.value)}%" + f" {interval(rate.interval)}" * bool(rate.interval),
        ]
        if rest := own.get(others(name)):
            parts += ["; ", rest._replace(text=f"the other {rate.total - rate.count:,}")]
        return parts

    asked = {name: one for one in explanations.values() if one.analysis for name in one.analysis.evidence_use}
    return [
        [
            asked[name].title_of_use(name),
            *(cell(run, one.analysis, name) for run, one in explanations.items()),
        ]
        for name in EVIDENCE_USE
        if name in asked
    ]


def erasure_tables(entries: Mapping[str, Entry]) -> Iterator[tuple[list[str], list[list[str]]]]:
    """Headings and rows: of sufficiency and comprehensiveness, and then of each run's control."""

    def cell(value: float | None, bounds: tuple[float, float] | None) -> str:
        return percent(value) + f" {interval(bounds)}" * bool(bounds)

    by_run = {name: entry.run.record.figures for name, entry in entries.items()}
    rows = [
        [run, *(cell(getattr(own, name), getattr(own.intervals, name)) for name in ERASURE_FIGURES)]
        for run, own in by_run.items()
        if any(getattr(own, name) is not None for name in ERASURE_FIGURES)
    ]
    if rows:
        yield ["Run", *map(str.capitalize, ERASURE_FIGURES)], rows
    for run, figures in by_run.items():
        if (control := figures.control) and control.examples:
            names = [name for name in Cuts.model_fields if getattr(control.evidence, name).value is not None]
            yield (
                [
                    f"Control on {count(control.examples, 'example')}",
                    *(n.replace("_", " ").capitalize() for n in names),
                ],
                [
                    [
                        f"{run}: {kind}",
                        *(cell(x.value, x.interval) for x in map(dict(cuts).__getitem__, names)),
                    ]
                    for kind, cuts in (("the evidence", control.evidence), ("random units", control.random))
                ],
            )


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
        [worded(title, [one.run for one in explanations.values()]), *(cell(run, name) for run in by_run)]
        for name, title in TITLES.items()
        if any(name in figures for figures in by_run.values())
    ]


def overview(entries: Sequence[Entry], marks: Mapping[str, str]) -> Section:
    over, absent = interval_notes(entries)
    sentences = [f"Lines are 95% intervals over {over}."] * bool(over) + absent
    if any(entry.bounds("strict") for entry in entries):
        sentences.append("Strict coherence lies somewhere in the band, as some examples are still open.")
    return Section(
        "coherence",
        "Accuracy against coherence"
        if entries[0].is_chosen
        else "Accuracy against strict and lenient coherence",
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
        *_span_lengths(entries, analyses),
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
    if any(example.is_retrieval_miss for one in evaluations.values() for example in one.table.examples):
        notes.append("After a retrieval miss, an example is coherent only if the system abstains.")
    if any(sampled(entry.signature) for entry in entries.values()):
        notes.append("Spans were sampled, so some failures may have gone unseen.")
    if any(entry.run.record.settings.protocol == "emnlp2021" for entry in entries.values()):
        notes.append("Under emnlp2021 an example can be coherent though its full text is wrong.")
    yield Section(
        "failures",
        "Kinds of failure",
        worded(" ".join(notes), (entry.run for entry in entries.values())),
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
    reasons = {
        "A text has as many probes as its evidence calls for, whatever its length."
        if entry.run.plan.lists_units
        else "A text of n units has up to n(n+1)/2 spans, and strict coherence needs them all right."
        for entry in entries.values()
    }
    yield Section(
        "length",
        "Coherence by text length",
        f"{' '.join(sorted(reasons))} The numbers say how many examples each point rests on.",
        charts.lengths(bins, titles, "Units in the text"),
        *_bin_table(bins, titles),
    )


def _as_stated(entries: Mapping[str, Entry]) -> str:
    protocols = (entry.run.record.settings.protocol for entry in entries.values())
    return "The curves follow the stated definitions. " * ("emnlp2021" in protocols)


def _span_lengths(entries: Mapping[str, Entry], analyses: Mapping[str, Analysis]) -> Iterator[Section]:
    bins = {name: analysis.by_span_length for name, analysis in analyses.items()}
    if not any(groups[1:] for groups in bins.values()):
        return
    runs = [analysis.run for analysis in analyses.values()]
    titles = {
        name: worded(TITLES[name], runs)
        for name in ("with_evidence", "without_evidence")
        if any(analysis.figures[name].value is not None for analysis in analyses.values())
    }
    yield Section(
        "span-length",
        worded("Right answers by span length", runs),
        worded(
            "Each example's share of right spans of that length, averaged over the examples that have any. ",
            runs,
        )
        + f"{_as_stated(entries)}The numbers say how many examples each point rests on.",
        charts.lengths(bins, titles, worded("Units in the span", runs)),
        *_bin_table(bins, titles),
    )


def _thresholds(entries: Mapping[str, Entry], analyses: Mapping[str, Analysis]) -> Iterator[Section]:
    if not (swept := {name: analysis for name, analysis in analyses.items() if analysis.sweep}):
        return
    first = next(iter(swept.values()))
    cutoff_class = first.sweep and first.sweep.cutoff_class
    titles = _titles(entries.values(), FIGURES if cutoff_class else FIGURES[1:])
    rule = (
        f"The answer is {cutoff_class} where the probability of that reaches the threshold."
        if cutoff_class
        else "The model chooses where its two highest probabilities differ by at least ρ."
    )
    yield Section(
        "threshold",
        "Coherence over the threshold",
        f"{rule} {_as_stated(entries)}A peak is too hopeful, since it is chosen on this data. "
        f"{' '.join(_threshold_used(name, entries[name], swept[name]) for name in swept)}",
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
