"""A run's figures on the terminal."""

from collections.abc import Iterator

from rich import box
from rich.console import RenderableType
from rich.table import Table
from rich.text import Text

from coherence.errors import count
from coherence.reporting.entries import SAMPLED_NOTE, qualifier
from coherence.reporting.numbers import HEADINGS, interval, percent, with_all, with_delta
from coherence.schemas.runs import Failures, Figures, Group, RunRecord, Scores, Threshold

_BARS = box.Box("    \n  | \n -+ \n  | \n -+ \n -+ \n  | \n    \n", ascii=True)


def summary(record: RunRecord) -> Iterator[RenderableType]:
    figures = record.figures
    yield f"Model: {record.model.name}"
    yield f"Data: {record.data}"
    yield f"{_counts(figures)}; protocol {record.settings.protocol}"
    yield ""
    yield _headline(record)
    for field, groups in figures.by.items():
        yield ""
        yield _breakdown(field, groups, record)
    yield ""
    if figures.failures:
        yield from _failures(figures.failures, figures.examples)
        yield ""
    yield from _notes(record)
    yield f"Signature: {record.signature}"


def _counts(figures: Figures) -> str:
    counts = f"{count(figures.examples, 'annotated example')}, {count(figures.spans, 'span')}"
    return f"{counts}, {figures.unlabelled:,} unlabelled" if figures.unlabelled else counts


def _table(corner: str, headings: tuple[str, ...]) -> Table:
    table = Table(box=_BARS, show_edge=False, pad_edge=False)
    table.add_column(Text(corner), overflow="fold")
    for heading in headings:
        table.add_column(heading, justify="right", overflow="fold")
    return table


def _headline(record: RunRecord) -> Table:
    figures = record.figures
    table = _table("", HEADINGS)
    differs = _has_larger_set(record)
    table.add_row(
        "Model",
        with_all(figures.accuracy, figures.accuracy_all, differs),
        *_coherence(figures, record),
        style="bold",
    )
    if figures.examples:
        bounds = figures.intervals
        table.add_row(
            "95% CI", *(Text(interval(b)) for b in (bounds.accuracy, bounds.strict, bounds.lenient))
        )
    table.add_row("Majority", with_all(figures.majority, figures.majority_all, differs))
    if blind := figures.baseline:
        table.add_row("Text-blind", percent(blind.accuracy), percent(blind.strict), percent(blind.lenient))
    return table


def _coherence(scores: Scores, record: RunRecord) -> list[str]:
    figures = {"strict": scores.strict, "lenient": scores.lenient}
    return [qualifier(record.signature, name) + with_delta(x, scores.accuracy) for name, x in figures.items()]


def _has_larger_set(record: RunRecord) -> bool:
    return record.full_set is not None or record.figures.examples_all != record.figures.examples


def _breakdown(field: str, groups: dict[str, Group], record: RunRecord) -> Table:
    table = _table(f"By {field}", ("Examples", "Accuracy", "Strict (Δ)", "Lenient (Δ)"))
    for value, group in groups.items():
        differs = group.examples_all != group.examples
        table.add_row(
            Text(value if value.isprintable() else repr(value)),
            f"{group.examples:,}" + (f" ({group.examples_all:,})" if differs else ""),
            with_all(group.accuracy, group.accuracy_all, differs),
            *_coherence(group, record),
        )
    return table


def _failures(failures: Failures, examples: int) -> Iterator[str]:
    if not failures.total:
        yield "Every example is strictly coherent."
        return
    yield f"Not strictly coherent: {failures.total:,} of {count(examples, 'example')}"
    kinds = {
        "full text wrong": failures.full_text_wrong,
        "full text right, but a label given on a span without the evidence": failures.label_without_evidence,
        "full text right, but the label missed on a span with the evidence": failures.missed_evidence,
    }
    if failures.both:
        kinds["counted in both of the last two"] = failures.both
    for kind, number in kinds.items():
        yield f"  {number:>{len(f'{failures.total:,}')},}  {kind}"


def _notes(record: RunRecord) -> Iterator[str]:
    figures, truncation = record.figures, record.model.truncation
    if _has_larger_set(record) and figures.examples_all:
        source = f" of {record.full_set}" if record.full_set else ""
        yield f"Accuracy in brackets: all {count(figures.examples_all, 'labelled example')}{source}"
    if figures.threshold:
        yield _threshold(figures.threshold)
    if truncation and truncation.cut:
        yield f"Truncation: {count(truncation.cut, 'span')} cut at {truncation.limit} tokens"
    if figures.sampled:
        yield SAMPLED_NOTE
    if figures.windowed or figures.left_out:
        yield (
            f"Windows of {record.settings.window} words: {count(figures.windowed, 'span')} read in them, "
            f"{count(figures.left_out, 'example')} left out"
        )
    if figures.invalid:
        kind = "Unparsed" if record.model.unparsed else "Invalid"
        yield f"{kind}: {count(figures.invalid, 'prediction')}, counted as wrong"


def _threshold(threshold: Threshold) -> str:
    values = [f"{value:g}" for value in threshold.values]
    if threshold.method == "emnlp2021":
        return f"Threshold ρ: {values[0]} for strict and {values[1]} for lenient, chosen on this data"
    return f"Threshold ρ: {', '.join(values)} ({threshold.method}{', by fold' if values[1:] else ''})"
