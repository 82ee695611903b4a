"""The suite's table, and what it says about the models that the user gave."""

from collections.abc import Iterator
from dataclasses import asdict, dataclass
from functools import cached_property
from statistics import fmean
from typing import TYPE_CHECKING, Any, TypeAlias

from coherence.auditing.suite.benchmarks import METHODS, Benchmark, TaskAudit
from coherence.auditing.suite.given_scores import GivenScores
from coherence.errors import count
from coherence.metrics.official import TITLES
from coherence.reporting.display import Block, Result, Table, frame, printable
from coherence.reporting.numbers import percent
from coherence.tables import formats
from coherence.tables.markup import Markup

if TYPE_CHECKING:
    import pandas as pd

Column: TypeAlias = dict[str, dict[str, float]]
"""By task and figure."""
_UNOFFICIAL = "(Accuracy)"
_FEW = 100
"""Below this many examples, a task's figures get a caution."""


@dataclass(repr=False)
class SuiteResult(Result):
    """The result of `audit_suite`."""

    benchmark: Benchmark
    tasks: list[TaskAudit]
    models: GivenScores
    seed: int
    warnings: list[str]

    @cached_property
    def methods(self) -> dict[str, Column]:
        columns = {
            method: {
                task.name: {
                    name: figure.value or 0.0 for name, figure in task.scores[method].official.items()
                }
                for task in self.tasks
                if method in task.scores
            }
            for method in METHODS
        }
        return {method: column for method, column in columns.items() if column}

    @property
    def averaged(self) -> list[str]:
        return [task.name for task in self.tasks if task.name in self.benchmark.averaged]

    def average(self, column: Column) -> float | None:
        """A task counts once, with the mean of its figures. None if the column lacks a task."""
        if not self.averaged or not column.keys() >= set(self.averaged):
            return None
        return fmean(fmean(column[name].values()) for name in self.averaged)

    @property
    def findings(self) -> list[str]:
        return [*self._on_models(), *self._on_tasks()]

    def _on_models(self) -> Iterator[str]:
        """A model called Majority stands for the majority, as scores from a test set need."""
        given = next((name for name in self.models if name.casefold() == "majority"), None)
        for model, column in self.models.items():
            verdicts: dict[str, list[str]] = {}
            for task in (task for task in self.tasks if task.name in column and model != given):
                value = _points(column[task.name])
                if verdict := self._verdict(task, column[task.name], given):
                    verdicts.setdefault(verdict[0], []).append(f"{task.name} ({value} against {verdict[1]})")
            yield from (f"{model} {verdict} on {', '.join(tasks)}." for verdict, tasks in verdicts.items())

    def _verdict(
        self, task: TaskAudit, scores: dict[str, float], majority: str | None
    ) -> tuple[str, float] | None:
        floor = self.models[majority].get(task.name) if majority else self.methods["majority"][task.name]
        if floor and _points(scores) <= _points(floor):
            return "is no better than the majority", _points(floor)
        if majority or not floor:
            return None  # our figures are from another split
        bounds = {name: figure.interval for name, figure in task.scores["majority"].official.items()}
        if all(interval and scores[name] <= interval[1] for name, interval in bounds.items()):
            return "is within the majority's 95% interval", _points(floor)
        shallow = [name for name in ("bag_of_words", "mined_rules") if name in task.scores]
        best = max(shallow, key=lambda method: _points(self.methods[method][task.name]))
        if _points(scores) <= (points := _points(self.methods[best][task.name])):
            return f"is no better than the {METHODS[best].lower()}", points
        return None

    def _on_tasks(self) -> Iterator[str]:
        for task in self.tasks:
            for leak in task.leaks:
                columns, share = " and ".join(leak.columns), percent(leak.accuracy.value)
                yield f"{task.name} has a leak, which no rule uses: {columns} give {share}% of its labels."
            if task.train_examples is None:
                yield f"{task.name} has no training split here, so its rules are judged on one half of it."
            if task.examples < _FEW:
                yield f"{task.name} has only {count(task.examples, 'example')}, so its figures say little."
        if names := [task.name for task in self.tasks if not task.rules.rules]:
            yield f"No rule stands out from chance on {', '.join(names)}, so mining gives the majority label."
        if missing := [name for name in self.benchmark.averaged if name not in self.averaged]:
            yield f"The average lacks {', '.join(missing)}, so it is not the benchmark's."

    def _lines(self, task: TaskAudit) -> dict[str, list[float | None]]:
        """By figure, the value in each column. Accuracy is added where no official figure is that."""
        columns = (*self.methods.values(), *self.models.values())
        lines = {
            TITLES[name]: [column.get(task.name, {}).get(name) for column in columns] for name in task.figures
        }
        if {"accuracy", "exact_match"}.isdisjoint(task.figures):
            accuracies = [task.scores[m].accuracy.value if m in task.scores else None for m in self.methods]
            lines[_UNOFFICIAL] = [*accuracies, *[None] * len(self.models)]
        return lines

    def _headings(self, markup: Markup) -> list[str]:
        return ["Task", "Figure", *map(METHODS.__getitem__, self.methods), *map(markup.escape, self.models)]

    def _average_row(self, markup: Markup) -> list[str]:
        averages = map(self.average, (*self.methods.values(), *self.models.values()))
        cells = (markup.dash if value is None else percent(value) for value in averages)
        return ["Average", count(len(self.averaged), "task"), *cells]

    def table(self, format: str = "markdown") -> str:
        """As `latex`, `markdown`, `csv` or `tsv`, with one row for each task."""
        markup, rows = formats.FORMATS[format].markup, []
        for task in self.tasks:
            lines = self._lines(task)
            accuracies = lines.pop(_UNOFFICIAL, None)
            row = [task.name, " / ".join(lines) + f" {_UNOFFICIAL}" * bool(accuracies)]
            for index, values in enumerate(zip(*lines.values(), strict=True)):
                cell = markup.dash if None in values else " / ".join(map(percent, values))
                accuracy = accuracies[index] if accuracies else None
                row.append(cell if accuracy is None else f"{cell} ({percent(accuracy)})")
            rows.append(row)
        return markup.table([[self._headings(markup)], rows, [self._average_row(markup)]])

    def blocks(self) -> Iterator[Block]:
        """A line for each figure, which fits a narrow terminal."""
        rows = [
            ["" if number else task.name, title, *map(percent, values)]
            for task in self.tasks
            for number, (title, values) in enumerate(self._lines(task).items())
        ]
        yield f"{self.benchmark.name}: percentages on the validation sets; seed {self.seed}\n"
        yield Table(self._headings(Markup()), [*rows, self._average_row(Markup())])
        yield ""
        yield from map(printable, self.findings)

    def to_dict(self) -> dict[str, Any]:
        return {
            "findings": self.findings,
            "version": 1,
            "benchmark": self.benchmark.name,
            "seed": self.seed,
            "warnings": self.warnings,
            "tasks": list(map(asdict, self.tasks)),
            "averaged": self.averaged,
            "average": {method: self.average(column) for method, column in self.methods.items()},
            "models": {
                name: {"tasks": column, "average": self.average(column)}
                for name, column in self.models.items()
            },
        }

    def to_pandas(self) -> "pd.DataFrame":
        """One row for each task, method or model, and official figure."""
        return frame(
            {"task": task.name, "system": system, "figure": figure, "value": value}
            for task in self.tasks
            for system, column in (*self.methods.items(), *self.models.items())
            for figure, value in column.get(task.name, {}).items()
        )


def _points(scores: dict[str, float]) -> float:
    """A task's score as it is printed, so that 55.4 is no better than 113 of 204."""
    return round(fmean(round(100 * value, 1) for value in scores.values()), 1)
