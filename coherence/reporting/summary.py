"""A run's figures on the terminal."""

from collections.abc import Iterator
from functools import partial

from coherence.errors import count
from coherence.io.runs import RunRecord
from coherence.metrics import groups
from coherence.metrics.bounds import can_be_bounded
from coherence.metrics.official import TITLES
from coherence.reporting.display import Block, Table, printable
from coherence.reporting.entries import FIGURES, SAMPLED_NOTE, has_larger_set, qualifier
from coherence.reporting.numbers import HEADINGS, interval, percent, with_all, with_delta
from coherence.reporting.wording import in_protocol
from coherence.schemas.figures import (
    ERASURE_FIGURES,
    Control,
    Cuts,
    Failures,
    Figures,
    GroupScores,
    Scores,
    Threshold,
)
from coherence.schemas.source import Source
from coherence.tasks.entailment import TwoWay


def summary(record: RunRecord) -> Iterator[Block]:
    figures, worded = record.figures, partial(in_protocol, options=record.settings)
    yield f"Model: {_model(record.model)}"
    yield f"Data: {record.data}"
    yield f"{worded(_counts(figures))}; protocol {record.settings.protocol}"
    yield ""
    yield _headline(record)
    if lines := list(_other_figures(record)):
        yield from ("", *lines)
    if lines := list(_on_bounds(record)):
        yield from ("", *lines)
    if figures.control and figures.control.examples:
        yield from ("", _control(figures.control))
    for field, values in figures.by.items():
        yield ""
        yield _breakdown(field, values, record)
    yield ""
    if figures.failures:
        yield from map(worded, _failures(figures.failures, figures))
        yield ""
    yield from _notes(record)
    yield f"Signature: {record.signature}"


def _model(source: Source) -> str:
    if source.served not in (None, source.name):
        return f"{source.name}, which answered as {source.served}"
    return f"{source.name}, an adapter on {source.base}" if source.base else source.name


def _counts(figures: Figures) -> str:
    examples = count(figures.examples, "labelled example" if figures.chosen else "annotated example")
    counts = f"{examples}, {count(figures.spans, 'span')}"
    return f"{counts}, {figures.unlabelled:,} unlabelled" if figures.unlabelled else counts


def _headline(record: RunRecord) -> Table:
    figures, differs = record.figures, has_larger_set(record)
    rows = [
        ["Model", with_all(figures.accuracy, figures.accuracy_all, differs), *_coherence(figures, record)]
    ]
    if figures.examples:
        rows.append(["95% CI", *(interval(getattr(figures.intervals, figure)) for figure in FIGURES)])
    rows.append(["Majority", with_all(figures.majority, figures.majority_all, differs), "", ""])
    if blind := figures.baseline:
        rows.append(["Text-blind", *(percent(getattr(blind, figure)) for figure in FIGURES)])
    if figures.strict is None and figures.strict_bounds:
        rows[0][2] = " to ".join(dict.fromkeys(map(percent, figures.strict_bounds)))
    return Table(["", *HEADINGS], rows, ruled=True, bold_first_row=True)


def _other_figures(record: RunRecord) -> Iterator[str]:
    figures, sign = record.figures, qualifier(record.signature, "lenient")
    kinds = {"with the evidence": figures.with_evidence, "without the evidence": figures.without_evidence}
    if shares := [f"{sign}{percent(value)}% {kind}" for kind, value in kinds.items() if value is not None]:
        yield in_protocol(f"Spans right: {', '.join(shares)}", record.settings)
    if falls := [
        f"{name} {percent(value)} {interval(getattr(figures.intervals, name))}"
        for name in ERASURE_FIGURES
        if (value := getattr(figures, name)) is not None
    ]:
        yield f"{', '.join(falls).capitalize()}, in points of probability"
    if figures.exact_match is not None:
        yield (
            f"Exact match {percent(figures.exact_match)}, F1 {percent(figures.f1)}, "
            f"on the full texts of {count(figures.examples_all, 'labelled example')}"
        )
    if given := figures.answers_without_evidence:
        listed = (f"{printable(one.answer)!r:.50} ({one.spans:,})" for one in given)
        yield f"Commonest answers without the evidence: {', '.join(listed)}"
    for name, figure in (figures.official or {}).items():
        yield f"{TITLES[name]}: {percent(figure.value)} {interval(figure.interval)}, the benchmark's figure"


def _on_bounds(record: RunRecord) -> Iterator[str]:
    """Where some labelled examples have no evidence: what is known all the same, and the next step."""
    figures, settings = record.figures, record.settings
    if not figures.strict_bounds:
        if not figures.examples and figures.examples_all and can_be_bounded(settings):
            needs = "`all_spans=True`" + " and `threshold=`" * (record.task == "choice")
            yield f"The labels alone give bounds on strict coherence: score with {needs}."
        return
    low, high = map(percent, figures.strict_bounds)
    if figures.open_examples:
        yield f"Strict coherence on all labelled examples is between {low} and {high}."
        yield (
            f"Annotating the {count(figures.open_examples, 'open example')} makes it exact: "
            "`coherence studio push DATA --open-for RUN`, where `--out` saved RUN."
        )
    else:
        yield f"No example is open, so strict coherence on all labelled examples is exactly {low}."
    if figures.chosen:
        yield "Examples that were annotated for being open are no sample, so there is no lenient coherence."


def _control(control: Control) -> Table:
    names = [name for name in Cuts.model_fields if getattr(control.evidence, name).value is not None]
    rows = [
        [title, *(f"{percent(x.value)} {interval(x.interval)}" for x in map(dict(cuts).__getitem__, names))]
        for title, cuts in (("The evidence", control.evidence), ("Random units", control.random))
    ]
    headings = (name.replace("_", " ").capitalize() for name in names)
    return Table([f"On {count(control.examples, 'example')}", *headings], rows, ruled=True)


def _coherence(scores: Scores, record: RunRecord) -> list[str]:
    figures = {"strict": scores.strict, "lenient": scores.lenient}
    return [qualifier(record.signature, name) + with_delta(x, scores.accuracy) for name, x in figures.items()]


def _breakdown(field: str, values: dict[str, GroupScores], record: RunRecord) -> Table:
    rows = []
    for value, group in values.items():
        differs = group.examples_all != group.examples
        examples = f"{group.examples:,}" + (f" ({group.examples_all:,})" if differs else "")
        rows.append(
            [
                value,
                examples,
                with_all(group.accuracy, group.accuracy_all, differs),
                *_coherence(group, record),
            ]
        )
    return Table([f"By {field}", "Examples", "Accuracy", "Strict (Δ)", "Lenient (Δ)"], rows, ruled=True)


def _failures(failures: Failures, figures: Figures) -> Iterator[str]:
    if not failures.total:
        yield "Every example is strictly coherent."
        return
    yield f"Not strictly coherent: {failures.total:,} of {count(figures.examples, 'example')}"
    kinds = {"full text wrong": failures.full_text_wrong}
    right, with_none = failures.right_answer_without_evidence or 0, failures.right_answer_with_no_unit or 0
    noun = "label" if figures.exact_match is None else "answer"
    kinds[f"full text right, and that {noun} also given with none of the evidence"] = with_none
    kinds[f"full text right, and that {noun} also given with only a part of it"] = right - with_none
    if others := failures.label_without_evidence - right:
        kinds[f"full text right, but only other {noun}s given without the evidence"] = others
    kinds[f"full text right, but the {noun} missed on a span with the evidence"] = failures.missed_evidence
    if failures.both:
        kinds["of the last also counted above"] = failures.both
    for kind, number in kinds.items():
        yield f"  {number:>{len(f'{failures.total:,}')},}  {kind}"


def _notes(record: RunRecord) -> Iterator[str]:
    figures, truncation = record.figures, record.model.truncation
    noun = in_protocol("span", record.settings)
    if has_larger_set(record) and figures.examples_all:
        source = f" of {record.full_set}" if record.full_set else ""
        yield f"Accuracy in brackets: all {count(figures.examples_all, 'labelled example')}{source}"
    if figures.clusters:
        yield printable(f"Intervals: over {groups.describe(figures.clusters, figures.clustered_by)}")
    if figures.threshold:
        yield _threshold(figures.threshold, record)
    if truncation and truncation.cut:
        yield f"Truncation: {count(truncation.cut, noun)} cut at {truncation.limit} tokens"
    if figures.sampled:
        yield SAMPLED_NOTE
    if figures.windowed or figures.left_out:
        yield (
            f"Windows of {record.settings.window} words: {count(figures.windowed, noun)} read in them, "
            f"{count(figures.left_out, 'example')} left out"
        )
    if figures.invalid:
        kind = "Unparsed" if record.model.unparsed else "Invalid"
        yield f"{kind}: {count(figures.invalid, 'prediction')}, counted as wrong"


def _threshold(threshold: Threshold, record: RunRecord) -> str:
    values = [f"{value:g}" for value in threshold.values]
    if record.task == TwoWay().name:
        return f"Threshold: entailment where its probability is at least {values[0]}, on the full text too"
    if threshold.method == "emnlp2021":
        return f"Threshold ρ: {values[0]} for strict and {values[1]} for lenient, chosen on this data"
    return f"Threshold ρ: {', '.join(values)} ({threshold.method}{', by fold' if values[1:] else ''})"
