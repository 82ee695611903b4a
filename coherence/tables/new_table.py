"""Runs as a new table, or as the `model-index` block of a Hugging Face model card."""

from collections.abc import Collection, Sequence
from pathlib import PurePath
from typing import Any

import yaml

from coherence.errors import CoherenceError
from coherence.models.outputs import adapter_for
from coherence.reporting.entries import FIGURES, Entry, Estimate, data_name, has_larger_set, qualifier
from coherence.tables.caption import Contents
from coherence.tables.cells import CellWriter

MAJORITY, TEXT_BLIND = BASELINES = "Majority", "Text-blind"


def possible(figures: Sequence[str], entries: Collection[Entry]) -> list[str]:
    """Without lenient coherence, where all that is known of strict is from the labels and open examples."""
    lack_it = all(entry.is_chosen or entry.bounds("strict") for entry in entries)
    return [figure for figure in figures if not (lack_it and figure == "lenient")]


def contents(writer: CellWriter, entries: Sequence[Entry] = ()) -> Contents:
    figures = writer.options.figures or (possible(FIGURES, entries) if entries else FIGURES)
    has_delta = "accuracy" in figures and not writer.options.compact
    return Contents(figures, has_delta, has_baselines=True)


def blocks(entries: Sequence[Entry], writer: CellWriter) -> list[list[list[str]]]:
    """The headings, the baselines and the systems."""
    figures, delta, *_ = contents(writer, entries)
    bests = {figure: writer.best(entries, figure) for figure in figures}
    return [
        [["Model", *(writer.heading(figure, delta=delta, percent=True) for figure in figures)]],
        _baselines(writer.unmarked(entries)[0], figures, writer),
        [
            [
                writer.markup.escape(entry.name),
                *(writer.cell(entry, *pair, delta=delta) for pair in bests.items()),
            ]
            for entry in entries
        ],
    ]


def _baselines(entry: Entry, shown: Sequence[str], writer: CellWriter) -> list[list[str]]:
    """Those that have a figure in one of the columns."""

    def written(value: float | None, figure: str = "accuracy") -> str:
        return writer.estimate(None if value is None else Estimate(value), qualifier(entry.signature, figure))

    figures = entry.run.record.figures
    on_all = f" ({written(figures.majority_all)})" if has_larger_set(entry.run.record) else ""
    rows = {MAJORITY: {"accuracy": written(figures.majority) + on_all}}
    if figures.baseline:
        blind = {figure: getattr(figures.baseline, figure) for figure in FIGURES}
        rows[TEXT_BLIND] = {figure: written(x, figure) for figure, x in blind.items() if x is not None}
    return [
        [name, *(cells.get(figure, writer.dash) for figure in shown)]
        for name, cells in rows.items()
        if cells.keys() & shown
    ]


_METRICS = {
    "accuracy": ("accuracy", "Accuracy"),
    "strict": ("strict_coherence", "Strict Coherence"),
    "lenient": ("lenient_coherence", "Lenient Coherence"),
}
_QUALIFIERS = {"≤": " (upper bound)", "≈": " (estimate)", "": ""}


def model_index(entries: Sequence[Entry]) -> str:
    """Seeds give their mean. The figures are fractions."""
    if len(entries) > 1:
        raise CoherenceError("a model card describes one model; give one name with `rows=`")
    (entry,) = entries
    record = entry.run.record
    metrics: list[dict[str, Any]] = []
    for figure, (metric, title) in _METRICS.items():
        if estimate := entry.estimate(figure):
            arguments: dict[str, Any] = {"signature": entry.signature, "examples": record.figures.examples}
            if estimate.deviation is not None:
                arguments |= {"runs": len(entry.runs), "standard_deviation": round(estimate.deviation, 6)}
            if unparsed := sum(run.record.figures.invalid for run in entry.runs if run.record.model.unparsed):
                arguments["unparsed_replies"] = unparsed
            title += _QUALIFIERS[qualifier(entry.signature, figure)]
            metrics.append(
                {"type": metric, "name": title, "value": round(estimate.value, 6), "args": arguments}
            )
    if not metrics:
        raise CoherenceError(f"{entry.name!r} has no example with annotated evidence, so it has no coherence")
    name = PurePath(data_name(record)).stem
    result = {
        "task": {"type": adapter_for(entry.run.plan.task).hub_tag},
        "dataset": {"type": name, "name": name},
        "metrics": metrics,
    }
    block = {"model-index": [{"name": entry.name, "results": [result]}]}
    return yaml.safe_dump(block, sort_keys=False, allow_unicode=True, width=1000)
