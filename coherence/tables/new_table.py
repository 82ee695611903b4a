"""Runs as a new table, or as the `model-index` block of a Hugging Face model card."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import chain
from pathlib import PurePath
from typing import Any, NamedTuple

import yaml

from coherence.errors import CoherenceError
from coherence.models.outputs import adapter_for
from coherence.options.tables import TableOptions
from coherence.reporting.display import Table
from coherence.reporting.entries import FIGURES, Entry, Estimate, data_name, has_larger_set, qualifier
from coherence.tables.caption import Columns, Contents, joint_caption
from coherence.tables.cells import CellWriter
from coherence.tables.markup import Markup
from coherence.tables.significance import Significance, significance_of
from coherence.tables.updates import with_arrow

MAJORITY, TEXT_BLIND = BASELINES = "Majority", "Text-blind"


def possible(figures: Sequence[str], entries: Collection[Entry]) -> list[str]:
    """Without lenient coherence, where all that is known of strict is from the labels and open examples."""
    lack_it = all(entry.is_chosen or entry.bounds("strict") for entry in entries)
    return [figure for figure in figures if not (lack_it and figure == "lenient")]


def contents(writer: CellWriter, entries: Sequence[Entry] = ()) -> Contents:
    figures = writer.options.figures or (possible(FIGURES, entries) if entries else FIGURES)
    is_known = not entries or any(entry.estimate("strict") for entry in entries)
    has_delta = is_known and "accuracy" in figures and not writer.options.compact
    return Contents(figures, has_delta, has_baselines=True)


def blocks(entries: Sequence[Entry], writer: CellWriter) -> list[list[list[str]]]:
    """The headings, the baselines and the systems."""
    return NewTable([entry.name for entry in entries], [Group(entries, writer.options, writer.marks)]).blocks(
        writer.markup
    )


@dataclass(frozen=True)
class Group:
    """The runs on one dataset, which has a name where the table has a group of columns for each."""

    entries: Sequence[Entry]
    options: TableOptions
    marks: Mapping[str, str]
    name: str = ""
    notes: Sequence[str] = ()

    @cached_property
    def significance(self) -> Significance | None:
        if not self.options.asks_for_tests:
            return None
        writer = CellWriter(Markup(), self.options, self.marks)
        figures = contents(writer, self.entries).figures
        return significance_of(writer.unmarked(self.entries), figures, self.options.baseline)

    def columns(self, markup: Markup) -> Columns:
        writer = CellWriter(markup, self.options, self.marks)
        written, notes = contents(writer, self.entries), list(self.notes)
        if self.significance:
            notes += self.significance.sentences(self.entries, written.figures, are_all=True)
        return Columns(self.entries, writer, written._replace(notes=notes), self.name)

    def headings(self, markup: Markup) -> list[str]:
        """Short ones beside other groups, so that the table fits a page."""
        _, writer, (figures, delta, *_), _ = self.columns(markup)
        if self.name and self.options.compact is None:
            writer = replace(writer, options=self.options.updated(compact=True))
        return [writer.heading(figure, delta=delta, percent=True) for figure in figures]

    def systems(self, markup: Markup) -> dict[str, list[str]]:
        _, writer, (figures, delta, *_), _ = self.columns(markup)
        bests = {figure: writer.best(self.entries, figure) for figure in figures}

        def cell(entry: Entry, figure: str) -> str:
            arrow = self.significance.mark(entry, figure) if self.significance else ""
            return with_arrow(writer.cell(entry, figure, bests[figure], delta=delta), arrow, markup)

        return {entry.name: [cell(entry, figure) for figure in figures] for entry in self.entries}

    def baselines(self, markup: Markup) -> dict[str, list[str]]:
        columns = self.columns(markup)
        return _baselines(columns.main, columns.contents.figures, columns.writer)


class NewTable(NamedTuple):
    names: Sequence[str]
    """Of the systems. One that a group lacks has dashes there."""
    groups: Sequence[Group]

    def blocks(self, markup: Markup) -> list[list[list[str]]]:
        """The headings, the baselines and the systems."""
        headings = [group.headings(markup) for group in self.groups]

        def row(name: str, parts: Sequence[Mapping[str, list[str]]]) -> list[str]:
            cells = (
                own.get(name, [markup.dash] * len(one)) for own, one in zip(parts, headings, strict=True)
            )
            return [markup.escape(name), *chain.from_iterable(cells)]

        baselines = [group.baselines(markup) for group in self.groups]
        systems = [group.systems(markup) for group in self.groups]
        return [
            [["Model", *chain.from_iterable(headings)]],
            [row(name, baselines) for name in BASELINES if any(name in own for own in baselines)],
            [row(name, systems) for name in self.names],
        ]

    def text(self, markup: Markup) -> str:
        if not self.groups[0].name:
            return markup.table(self.blocks(markup))
        sizes = {group.name: len(group.headings(markup)) for group in self.groups}
        return markup.grouped_table(self.blocks(markup), sizes)

    def caption(self, markup: Markup) -> str:
        return joint_caption([group.columns(markup) for group in self.groups])

    def shown(self) -> Iterator[Table]:
        """For a terminal or a notebook: a table for each group, since side by side they would not fit."""
        for group in self.groups:
            ((_, *headings),), baselines, systems = NewTable(self.names, [group]).blocks(Markup())
            yield Table([group.name or "Model", *headings], [*baselines, *systems], ruled=True)


def _baselines(entry: Entry, shown: Sequence[str], writer: CellWriter) -> dict[str, list[str]]:
    """Those that have a figure in one of the columns."""

    def written(value: float | None, figure: str = "accuracy") -> str:
        return writer.estimate(None if value is None else Estimate(value), qualifier(entry.signature, figure))

    figures = entry.run.record.figures
    on_all = f" ({written(figures.majority_all)})" if has_larger_set(entry.run.record) else ""
    rows = {MAJORITY: {"accuracy": written(figures.majority) + on_all}}
    if figures.baseline:
        blind = {figure: getattr(figures.baseline, figure) for figure in FIGURES}
        rows[TEXT_BLIND] = {figure: written(x, figure) for figure, x in blind.items() if x is not None}
    return {
        name: [cells.get(figure, writer.dash) for figure in shown]
        for name, cells in rows.items()
        if cells.keys() & shown
    }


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
