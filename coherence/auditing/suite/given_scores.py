"""The scores that a user gives: a table with a row for each model and a column for each task."""

import re
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import TypeAlias

from coherence.auditing.suite.benchmarks import Benchmark
from coherence.data.files import reading
from coherence.errors import CoherenceError, some, warn
from coherence.metrics.official import BY_TASK, TITLES
from coherence.reporting.tables import formats
from coherence.reporting.tables.grid import DASH

Score: TypeAlias = float | str | Sequence[float] | None
GivenScores: TypeAlias = dict[str, dict[str, dict[str, float]]]
"""By model, task and figure, as fractions."""

_NUMBER = re.compile(r"-?(?:\d+(?:[.,]\d+)?|\.\d+)")
_NEVER_NEAR_ZERO = ("accuracy", "macro_f1")


def read_scores(source: str | Path | Mapping[str, Mapping[str, Score]], benchmark: Benchmark) -> GivenScores:
    table = source if isinstance(source, Mapping) else _table(Path(source), benchmark)
    names = {name.casefold(): name for name in benchmark.tasks}
    if unknown := {
        str(task): None for row in table.values() for task in row if str(task).casefold() not in names
    }:
        warn(f"the scores' {some(list(map(repr, unknown)))} is no task of {benchmark.name}, and is left out")
    scores: GivenScores = {}
    for model, row in table.items():
        cells = {names[key]: cell for task, cell in row.items() if (key := str(task).casefold()) in names}
        try:
            values = {task: _values(cell, task, benchmark) for task, cell in cells.items()}
            scores[str(model)] = _as_fractions(
                {task: by_figure for task, by_figure in values.items() if by_figure}
            )
        except ValueError as error:
            raise CoherenceError(f"the scores of {model}: {error}") from None
    if not any(scores.values()):
        raise CoherenceError(
            f"the scores have none for a task of {benchmark.name}: {', '.join(benchmark.tasks)}"
        )
    return scores


def _table(path: Path, benchmark: Benchmark) -> dict[str, dict[str, Score]]:
    """The first table with a task's name in its header. Its first column names the models."""
    with reading(path) as file:
        text = file.read()
    try:
        grids = formats.find_tables(text, formats.by_suffix(path))
    except CoherenceError as error:
        raise CoherenceError(f"{path}: {error}") from None
    names = {name.casefold() for name in benchmark.tasks}
    for grid in grids:
        rows = [row.texts for row in grid.rows if not row.is_caption]
        for start, header in enumerate(rows):
            if names.intersection(map(str.casefold, header[1:])):
                return _rows(path, header, rows[start + 1 :])
    raise CoherenceError(
        f"{path} needs a row for each model, and a column for each task, such as {benchmark.averaged[1]}"
    )


def _rows(path: Path, header: list[str], rows: list[list[str]]) -> dict[str, dict[str, Score]]:
    for names in ([row[0] for row in rows], [name.casefold() for name in header[1:] if name]):
        if twice := [name for name in names if names.count(name) > 1]:
            raise CoherenceError(f"{path} has {twice[0]!r} twice; the first column must name the models")
    if long := [row[0] for row in rows if any(row[len(header) :])]:
        raise CoherenceError(f"{path}: the row {long[0]!r} has more cells than the header")
    return {
        row[0]: {task: cell for task, cell in zip(header[1:], row[1:], strict=False) if task} for row in rows
    }


def _values(cell: Score, task: str, benchmark: Benchmark) -> dict[str, float]:
    """A task with two figures has both, as `68.0/70.2`. A blank or a dash has none."""
    if cell is None or (isinstance(cell, str) and (not cell.strip() or DASH.fullmatch(cell.strip()))):
        return {}
    figures = BY_TASK[benchmark.tasks[task]]
    parts = cell.split("/") if isinstance(cell, str) else cell if isinstance(cell, Sequence) else [cell]
    texts = [str(part).strip().removesuffix("%").strip().replace("\u2212", "-") for part in parts]
    if len(texts) != len(figures) or not all(map(_NUMBER.fullmatch, texts)):
        raise ValueError(f"{task} is {cell!r:.40}; it must be {' / '.join(TITLES[name] for name in figures)}")
    return {name: float(text.replace(",", ".")) for name, text in zip(figures, texts, strict=True)}


def _as_fractions(scores: dict[str, dict[str, float]]) -> dict[str, dict[str, float]]:
    """A model's scores are percentages if any is above 1."""
    values = [(task, name, value) for task, by_figure in scores.items() for name, value in by_figure.items()]
    scale = 100 if any(abs(value) > 1 for _, _, value in values) else 1
    for task, name, value in values:
        if not (-scale if name == "mcc" else 0) <= value <= scale:
            raise ValueError(f"{task} is {value:g}, which no {TITLES[name]} can be")
        if scale == 100 and 0 < value <= 1 and name in _NEVER_NEAR_ZERO:
            raise ValueError(
                f"{task} is {value:g}, but others are above 1; give all percentages or all fractions"
            )
    return {task: {name: v / scale for name, v in by_figure.items()} for task, by_figure in scores.items()}
