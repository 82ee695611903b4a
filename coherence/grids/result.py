"""A grid's runs as one table with its caption, and one report."""

import shlex
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from hashlib import sha256
from importlib.resources import files
from typing import TYPE_CHECKING, Any

from coherence import __version__
from coherence.errors import CoherenceError, collecting_warnings, count, find_name, warn
from coherence.grids.cells import Cell, Name
from coherence.grids.folder import REPORT, TABLES, Folder
from coherence.grids.scoring import Outcome, Planned, message_of
from coherence.metrics.bounds import can_be_bounded
from coherence.options.tables import TableOptions
from coherence.reporting.display import Block, Result, frame
from coherence.reporting.entries import FIGURES, Entry, signature_marks
from coherence.schemas.figures import ERASURE_FIGURES
from coherence.scoring.run import Run
from coherence.tables.formats import FORMATS
from coherence.tables.headings import QUESTION_SCORES, TITLES, check_headings
from coherence.tables.markup import Markup
from coherence.tables.new_table import Group, NewTable
from coherence.tasks.base import FreeText

if TYPE_CHECKING:
    import pandas as pd


def table_options(options: TableOptions, cells: Sequence[Cell]) -> TableOptions:
    """With the grid's defaults, and with the baseline as its row is titled."""
    if options.format not in (None, *TABLES):
        raise CoherenceError(f"a grid's `format=` is one of {', '.join(TABLES)}")
    check_headings(options.headings)
    if unused := options.headings.keys() - (options.figures or FIGURES):
        raise CoherenceError(f"`headings=` names {min(unused)}, which is not among the table's `figures=`")
    titles = {name: cell.row.title for cell in cells for name in cell.row}
    if options.baseline is not None:
        options = options.updated(
            baseline=titles[find_name(options.baseline, titles, "model", "`baseline=`: the grid")]
        )
    has_several = len(set(titles.values())) > 1
    if options.asks_for_tests and not has_several:
        raise CoherenceError("a test of significance needs two models")
    return options if options.significance is not None else options.updated(significance=has_several)


def check_figures(options: TableOptions, plans: Mapping[Cell, Planned]) -> None:
    """Refuse a column that no dataset could fill, before any model runs."""
    for figure in options.figures:
        if figure in ERASURE_FIGURES and not any(one.plan.lists_units for one in plans.values()):
            raise CoherenceError(f'{TITLES[figure]} needs a dataset with `protocol="subsets"`')
        outputs = (one.plan.task.output for one in plans.values())
        if figure in QUESTION_SCORES and not any(isinstance(output, FreeText) for output in outputs):
            raise CoherenceError(f"{TITLES[figure]} needs a dataset of questions")


@dataclass(repr=False)
class Grid(Result):
    """The result of `grid`."""

    cells: Sequence[Cell]
    outcome: Outcome
    options: TableOptions
    files: list[str] = field(default_factory=list)
    """The table, its caption and the report, where they were written."""
    failed: list[dict[str, Any]] = field(default_factory=list)
    """Each has its `data`, `model` and `error`. The first two are None for a file that was not written."""

    def __post_init__(self) -> None:
        self.failed += [
            _names(cell) | {"error": message_of(self.outcome.errors[cell])}
            for cell in self.cells
            if cell in self.outcome.errors
        ]
        self._table = NewTable(
            list(dict.fromkeys(cell.row.title for cell in self.cells)), list(self._groups())
        )

    @property
    def _scored(self) -> list[tuple[Cell, Run]]:
        return [(cell, self.outcome.runs[cell]) for cell in self.cells if cell in self.outcome.runs]

    @property
    def runs(self) -> dict[str, dict[str, list[Run]]]:
        """By dataset and then by model, the runs of its seeds. `table` and `compare` take one dataset's."""
        found: dict[str, dict[str, list[Run]]] = {}
        for cell, run in self._scored:
            found.setdefault(cell.dataset.given, {}).setdefault(cell.row.given, []).append(run)
        return found

    def _groups(self) -> Iterator[Group]:
        rows: dict[Name, dict[Name, list[Cell]]] = defaultdict(lambda: defaultdict(list))
        for cell in self.cells:
            rows[cell.dataset][cell.row].append(cell)
        for dataset, by_row in rows.items():
            found = {row: self._entry(seeds) for row, seeds in by_row.items()}
            entries = [entry for entry in found.values() if entry]
            notes = [f"{row.title} has no figures, as its scoring failed." for row in found if not found[row]]
            figures = [
                figure
                for figure in self.options.figures
                if figure in FIGURES or any(entry.estimate(figure) for entry in entries)
            ]
            if entries and (figures or not self.options.figures):
                options, marks = self.options.updated(figures=figures), _marks(entries, dataset.title)
                testable = [e.name for e in entries if e.run.by_example and not marks[e.signature]]
                if options.baseline not in (None, *testable):
                    notes.append(f"Nothing could be tested against {options.baseline}.")
                    options = options.updated(baseline=None, significance=False)
                yield Group(entries, options, marks, dataset.title, notes)

    def _entry(self, seeds: Sequence[Cell]) -> Entry | None:
        """None unless every seed has its run: a mean of those that did not fail would be another figure."""
        if any(cell not in self.outcome.runs for cell in seeds):
            return None
        try:
            return Entry(seeds[0].row.title, [self.outcome.runs[cell] for cell in seeds])
        except CoherenceError as error:
            self.failed.append(_names(seeds[0]) | {"seed": None, "error": str(error)})
            warn(f"on {seeds[0].dataset.title}, {error}")
            return None

    @property
    def _markup(self) -> Markup:
        return FORMATS[self.options.format or "markdown"].markup

    @property
    def text(self) -> str:
        """The table, in the format that was asked for."""
        return self._table.text(self._markup) if self._table.groups else ""

    @property
    def caption(self) -> str:
        return self._table.caption(self._markup) if self._table.groups else ""

    @cached_property
    def html(self) -> str:
        """One file with the table and each dataset's report, in which every seed stands by itself."""
        from jinja2 import Environment, PackageLoader, StrictUndefined

        from coherence.reporting.page import render_report

        entries: dict[str, list[Entry]] = defaultdict(list)
        for cell, run in self._scored:
            entries[cell.dataset.title].append(Entry(cell.label, [run]))
        with collecting_warnings(silently=True):  # the table has warned of other signatures
            pages = {name: render_report(own, signature_marks(own, True)) for name, own in entries.items()}
        loader = PackageLoader(__package__, ".")
        environment = Environment(loader=loader, autoescape=True, undefined=StrictUndefined, trim_blocks=True)
        environment.policies["json.dumps_kwargs"] = {"ensure_ascii": False}
        return environment.get_template("report.html").render(
            names=list(pages),
            pages=list(pages.values()),
            tables={
                group.name: NewTable(self._table.names, [group]).blocks(Markup())
                for group in self._table.groups
            },
            caption=self._table.caption(Markup()) if self._table.groups else "",
            failed=[str(cell) for cell in self.cells if cell not in self.outcome.runs],
            style=files("coherence.reporting.page").joinpath("report.css").read_text("utf-8"),
        )

    def save(self, folder: Folder) -> None:
        """A file that cannot be written counts as a failure, so that the figures are still shown."""
        if not self._table.groups:
            return
        table, caption = TABLES[self.options.format or "markdown"]
        made_from = [__version__, self._table.blocks(Markup()), self._table.caption(Markup()), self.failed]
        made_from += [(str(cell), run.record.created.isoformat()) for cell, run in self._scored]
        source = sha256(repr(made_from).encode()).hexdigest()
        try:
            for name, text in ((table, self.text), (caption, f"{self.caption}\n")):
                folder.save_text(name, text)
                self.files.append(str(folder.path / name))
            folder.remove_tables_but([table, caption])
            if not folder.has(REPORT, source):
                folder.save_text(REPORT, self.html, source)
            self.files.append(str(folder.path / REPORT))
        except CoherenceError as error:
            self.failed.append({"data": None, "model": None, "seed": None, "error": str(error)})
            warn(str(error))

    def to_dict(self) -> dict[str, Any]:
        def entry(cell: Cell, run: Run) -> dict[str, Any]:
            scored, place = run.to_dict(), self.outcome.places.get(cell)
            records = {"data_file": scored["data"], "model_record": scored["model"]}
            return scored | _names(cell) | records | {"folder": place and str(place)}

        return {
            "runs": [entry(cell, run) for cell, run in self._scored],
            "failed": self.failed,
            "text": self.text,
            "caption": self.caption,
            "files": self.files,
        }

    def to_pandas(self) -> "pd.DataFrame":
        """One row for each run."""
        return frame(
            _names(cell)
            | run.record.figures.model_dump(include={"examples", *TITLES})
            | {"signature": run.signature}
            for cell, run in self._scored
        )

    def blocks(self) -> Iterator[Block]:
        for table in self._table.shown():
            yield from (table, "")
        if self._table.groups:
            yield self._table.caption(Markup())

    def next_steps(self) -> Iterator[str]:
        """For each dataset whose strict coherence is not yet known."""
        scored: dict[Name, dict[Cell, Run]] = defaultdict(dict)
        for cell, run in self._scored:
            scored[cell.dataset][cell] = run
        for dataset, runs in scored.items():
            record = next(iter(runs.values())).record
            figures = record.figures
            has_only_labels = figures.examples_all and not figures.examples
            if ids := {one.id for run in runs.values() if run.bounds for one in run.bounds.open}:
                place = next(filter(None, map(self.outcome.places.get, runs)), None)
                folders = shlex.quote(str(place.parent / "*")) if place else "RUN"
                yield (
                    f"{dataset.title}: annotating {count(len(ids), 'open example')} makes strict coherence "
                    f"exact: `coherence studio push {shlex.quote(record.data)} --open-for {folders}`"
                )
            elif has_only_labels and not figures.strict_bounds and can_be_bounded(record.settings):
                needs = "`all_spans=True`" + " and `threshold=`" * (record.task == "choice")
                yield f"{dataset.title}: the labels alone give bounds on strict coherence, with {needs}"


def _names(cell: Cell) -> dict[str, Any]:
    return {"data": cell.dataset.given, "model": cell.row.given, "seed": cell.seed}


def _marks(entries: Sequence[Entry], dataset: str) -> dict[str, str]:
    """Another signature shows only once the models have run, so its cells are marked, and not refused."""
    with collecting_warnings(silently=True) as messages:
        marks = signature_marks(entries, allow_mixed=True)
    for message in messages:
        hint = '. If an outside model cuts no text, say so with `truncation="none"`' * ("unknown" in message)
        warn(f"on {dataset}, {message}, and are marked{hint}")
    return marks
