"""The scores that a user gives: a table with a row for each model and a column for each task."""

import re
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import TypeAlias

from coherence.auditing.suite.benchmarks import Benchmark
from coherence.errors import CoherenceError, some, warn
from coherence.io.files import reading
from coherence.metrics.official import BY_TASK, TITLES
from coherence.tables import formats
from coherence.tables.layout import DASH

Score: TypeAlias = float | str | Sequence[float] | None
GivenScores: TypeAlias = dict[str, dict[str, dict[str, float]]]
"""By model, task and figure, as fractions."""

_NUMBER = re.compile(r"-?(?:[0-9]+(?:[.,][0-9]+)?|\.[0-9]+)(?:[eE][-+]?[0-9]+)?")
_MISSING = ("", "n/a", "na", "nan", "none")
_NEVER_NEAR_ZERO = ("accuracy", "macro_f1")


def read_scores(source: str | Path | Mapping[str, Mapping[str, Score]], benchmark: Benchmark) -> GivenScores:
    table = source if isinstance(source, Mapping) else _table(Path(source), benchmark)
    unknown = {repr(name): None for row in table.values() for name in row if not _task(name, benchmark)}
    if unknown:
        warn(f"left out of the scores, as no task of {benchmark.name}: {some(list(unknown))}")
    scores: GivenScores = {}
    for model, row in table.items():
        cells = {task: cell for name, cell in row.items() if (task := _task(name, benchmark))}
        try:
            values = {task: _values(cell, task, benchmark) for task, cell in cells.items()}
            if given := {task: by_figure for task, by_figure in values.items() if by_figure}:
                scores[str(model)] = _as_fractions(given)
        except ValueError as error:
            raise CoherenceError(f"the scores of {model}: {error}") from None
    if not scores:
        raise CoherenceError(
            f"the scores have none for a task of {benchmark.name}: {', '.join(benchmark.tasks)}"
        )
    return scores


def _task(heading: object, benchmark: Benchmark) -> str | None:
    """The task of this name, whatever its case, spaces and hyphens."""
    spellings = {re.sub(r"\W|_", "", name).casefold(): name for name in benchmark.tasks}
    return spellings.get(re.sub(r"\W|_", "", str(heading)).casefold())


def _table(path: Path, benchmark: Benchmark) -> dict[str, dict[str, Score]]:
    """The first table with a task's name in its header."""
    with reading(path) as file:
        text = file.read()
    try:
        for layout in formats.find_tables(text, formats.by_suffix(path)):
            rows = [row.texts for row in layout.rows if not row.is_caption]
            for start, header in enumerate(rows):
                if any(_task(text, benchmark) for text in header) and not any(map(_NUMBER.match, header)):
                    return _by_model(header, rows[start + 1 :], benchmark)
    except CoherenceError as error:
        raise CoherenceError(f"{path}: {error}") from None
    raise CoherenceError(
        f"{path} needs a row for each model, and a column for each task, such as {benchmark.averaged[1]}"
    )


def _by_model(header: list[str], rows: list[list[str]], benchmark: Benchmark) -> dict[str, dict[str, Score]]:
    """The models are named by the first column that has words, so a leaderboard's rank may come before it."""
    if long := [row[0] for row in rows if any(row[len(header) :])]:
        raise CoherenceError(f"the row {long[0]!r} has more cells than the header")
    # A row of units or metrics may stand under the header.
    rows = [
        [*row, *[""] * len(header)][: len(header)] for row in rows if any(_NUMBER.match(cell) for cell in row)
    ]
    others = (index for index, heading in enumerate(header) if not _task(heading, benchmark))
    naming = next((i for i in others if all(any(map(str.isalpha, row[i])) for row in rows)), None)
    if naming is None:
        raise CoherenceError("no column has a name for every model")
    tasks = [task for heading in header if (task := _task(heading, benchmark))]
    for names in ([row[naming] for row in rows], tasks):
        if twice := [name for name in names if names.count(name) > 1]:
            raise CoherenceError(f"it has {twice[0]!r} twice")
    scored = [index for index, heading in enumerate(header) if heading and index != naming]
    return {row[naming]: {header[index]: row[index] for index in scored} for row in rows}


def _values(cell: Score, task: str, benchmark: Benchmark) -> dict[str, float]:
    """A task with two figures has both, as `68.0/70.2`. A blank or a dash has none."""
    if (text := str(cell).strip()).casefold() in _MISSING or DASH.fullmatch(text):
        return {}
    figures = BY_TASK[benchmark.tasks[task]]
    parts = cell.split("/") if isinstance(cell, str) else cell if isinstance(cell, Sequence) else [cell]
    texts = [str(part).strip().removesuffix("%").strip().replace("\u2212", "-") for part in parts]
    if len(texts) != len(figures) or not all(map(_NUMBER.fullmatch, texts)):
        raise ValueError(
            f"{task} is {cell!r:.40}; it must be a number for {' / '.join(TITLES[name] for name in figures)}"
        )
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
