"""A new table from runs, and the sentences that explain it."""

from collections.abc import Sequence

from coherence.errors import count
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
from coherence.reporting.tables.cells import CellStyle, CellWriter
from coherence.reporting.tables.columns import TITLES
from coherence.reporting.tables.markup import Markup
from coherence.reporting.tables.number_format import NumberFormat

MAJORITY, TEXT_BLIND = "Majority", "Text-blind"


def headings(markup: Markup) -> list[str]:
    coherence = (markup.heading(title, percent=True) for title in TITLES.values())
    return ["Model", markup.symbols("Accuracy (%)"), *coherence]


def blocks(entries: Sequence[Entry], markup: Markup, style: CellStyle) -> list[list[list[str]]]:
    """The headings, the baselines and the systems."""
    writer = CellWriter(markup, NumberFormat(), style, markup.dash)
    bests = {figure: writer.best(entries, figure) for figure in FIGURES}
    return [
        [headings(markup)],
        _baselines(usual(entries, style), writer),
        [
            [markup.escape(entry.name), *(writer.cell(entry, f, bests[f]) for f in FIGURES)]
            for entry in entries
        ],
    ]


def usual(entries: Sequence[Entry], style: CellStyle) -> Entry:
    """The first entry whose signature has no mark."""
    return next(entry for entry in entries if not style.marks.get(entry.signature))


def _baselines(entry: Entry, writer: CellWriter) -> list[list[str]]:
    def written(value: float | None, figure: str = "accuracy") -> str:
        return writer.estimate(None if value is None else Estimate(value), qualifier(entry.signature, figure))

    figures = entry.run.record.figures
    on_all = f" ({written(figures.majority_all)})" if has_larger_set(entry.run.record) else ""
    rows = [[MAJORITY, written(figures.majority) + on_all, writer.dash, writer.dash]]
    if figures.baseline:
        rows.append([TEXT_BLIND, *(written(getattr(figures.baseline, f), f) for f in FIGURES)])
    return rows


def caption(entries: Sequence[Entry], markup: Markup, style: CellStyle, *, with_accuracy: bool) -> str:
    """`with_accuracy` also explains the accuracy column and the baselines, as a new table needs."""
    main = usual(entries, style)
    figures = main.run.record.figures
    sentences = [
        "Strict and lenient coherence (Storks and Chai, 2021) on "
        f"{count(figures.examples, 'annotated example')}; "
        "Δ, in parentheses, is coherence minus accuracy on the same examples."
    ]
    if with_accuracy and has_larger_set(main.run.record):
        sentences.append(
            f"Accuracy in parentheses is on all {count(figures.examples_all, 'labelled example')}."
        )
    if with_accuracy and figures.baseline:
        sentences.append("Text-blind is the best that each figure gets without reading the text.")
    if seeds := sorted({len(entry.runs) for entry in entries} - {1}):
        span = " to ".join(map(str, sorted({seeds[0], seeds[-1]})))
        sentences.append(f"Figures with ± are the mean and standard deviation of {span} runs.")
    if style.intervals:
        sentences.append("Square brackets hold 95% bootstrap intervals over examples.")
    if any(sampled(entry.signature) for entry in entries):
        sentences.append(SAMPLED_NOTE)
    sentences = [*map(markup.symbols, sentences), f"Signature: {markup.code(main.signature)}."]
    ours = parse(main.signature)
    for signature, mark in style.marks.items():
        if mark:
            theirs = parse(signature)
            parts = (f"{p}:{theirs.get(p, 'none')}" for p in ours | theirs if ours.get(p) != theirs.get(p))
            sentences.append(f"{markup.symbols(mark)}Not comparable: {markup.code('|'.join(parts))}.")
    return " ".join(sentences)
