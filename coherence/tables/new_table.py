"""A new table from runs, and the sentences that explain it."""

from collections.abc import Iterator, Sequence

from coherence.errors import count
from coherence.io.runs import RunRecord
from coherence.metrics.signature import parse
from coherence.reporting.entries import (
    FIGURES,
    SAMPLED_NOTE,
    Entry,
    Estimate,
    has_larger_set,
    qualifier,
    sampled,
)
from coherence.tables.cells import CellStyle, CellWriter
from coherence.tables.headings import COHERENCE, QUESTION_SCORES, TITLES, words
from coherence.tables.markup import Markup
from coherence.tables.number_format import NumberFormat

MODEL, MAJORITY, TEXT_BLIND = "Model", "Majority", "Text-blind"


def blocks(entries: Sequence[Entry], markup: Markup, style: CellStyle) -> list[list[list[str]]]:
    """The headings, the baselines and the systems."""
    writer = CellWriter(markup, NumberFormat(), style, markup.dash)
    bests = {figure: writer.best(entries, figure) for figure in style.figures or FIGURES}
    return [
        [[MODEL, *(style.heading(figure, markup, percent=True) for figure in bests)]],
        _baselines(usual(entries, style), writer),
        [
            [markup.escape(entry.name), *(writer.cell(entry, *pair) for pair in bests.items())]
            for entry in entries
        ],
    ]


def usual(entries: Sequence[Entry], style: CellStyle) -> Entry:
    """The first entry whose signature has no mark."""
    return next(entry for entry in entries if not style.marks.get(entry.signature))


def _baselines(entry: Entry, writer: CellWriter) -> list[list[str]]:
    """Those that have a figure in one of the columns."""

    def written(value: float | None, figure: str = "accuracy") -> str:
        return writer.estimate(None if value is None else Estimate(value), qualifier(entry.signature, figure))

    figures, shown = entry.run.record.figures, writer.style.figures or FIGURES
    on_all = f" ({written(figures.majority_all)})" if has_larger_set(entry.run.record) else ""
    rows = {MAJORITY: {"accuracy": written(figures.majority) + on_all}}
    if figures.baseline:
        rows[TEXT_BLIND] = {figure: written(getattr(figures.baseline, figure), figure) for figure in FIGURES}
    return [
        [name, *(cells.get(figure, writer.dash) for figure in shown)]
        for name, cells in rows.items()
        if cells.keys() & shown
    ]


def _what_is_shown(record: RunRecord, shown: Sequence[str], style: CellStyle) -> Iterator[str]:
    examples = count(record.figures.examples, "annotated example")
    everything = f"on all {count(record.figures.examples_all, 'labelled example')}"
    if kinds := " and ".join(figure for figure in COHERENCE if figure in shown):
        delta = (
            "" if style.compact else "; Δ, in parentheses, is coherence minus accuracy on the same examples"
        )
        yield f"{kinds.capitalize()} coherence (Storks and Chai, 2021) on {examples}{delta}."
    elif "accuracy" in shown:
        yield f"Accuracy on {examples}."
    if "accuracy" in shown and has_larger_set(record):
        yield f"Accuracy in parentheses is {everything}."
    if scores := [TITLES[figure] for figure in QUESTION_SCORES if figure in shown]:
        yield f"{' and '.join(scores)} {'are' if scores[1:] else 'is'} {everything}."


def caption(entries: Sequence[Entry], markup: Markup, style: CellStyle, *, with_accuracy: bool) -> str:
    """`with_accuracy` also explains the accuracy column and the baselines, as a new table needs."""
    main = usual(entries, style)
    shown = style.figures or (FIGURES if with_accuracy else COHERENCE)
    sentences = list(_what_is_shown(main.run.record, shown, style))
    if with_accuracy and main.run.record.figures.baseline and set(shown).intersection(FIGURES):
        sentences.append("Text-blind is the best that each figure gets without reading the text.")
    if seeds := sorted({len(entry.runs) for entry in entries} - {1}):
        span = " to ".join(map(str, sorted({seeds[0], seeds[-1]})))
        sentences.append(f"Figures with ± are the mean and standard deviation of {span} runs.")
    if style.intervals:
        sentences.append("Square brackets hold 95% intervals.")
    if any(sampled(entry.signature) for entry in entries):
        sentences.append(SAMPLED_NOTE)
    sentences = list(map(markup.symbols, sentences))
    for figure in COHERENCE:
        if figure in shown and figure not in words(style.headings.get(figure, figure)):
            sentences.append(f"{markup.escape(style.headings[figure])} is {figure} coherence.")
    sentences.append(f"Signature: {markup.code(main.signature)}.")
    ours = parse(main.signature)
    for signature, mark in style.marks.items():
        if mark:
            theirs = parse(signature)
            parts = (f"{p}:{theirs.get(p, 'none')}" for p in ours | theirs if ours.get(p) != theirs.get(p))
            sentences.append(f"{markup.symbols(mark)}Not comparable: {markup.code('|'.join(parts))}.")
    return " ".join(sentences)
