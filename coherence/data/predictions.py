"""Read and write predictions files."""

from collections.abc import Iterator
from itertools import chain, repeat
from pathlib import Path
from typing import Any

from coherence.data.cells import respell
from coherence.io.files import read_lines
from coherence.io.records import Problem, Record, Rows, json_lines, json_rows, problems_of
from coherence.schemas.predictions import Answers, Prediction, in_order, place_of

_KEYS = frozenset(field.alias or name for name, field in Prediction.model_fields.items())


def read_predictions(
    path: Path, problems: list[Problem], *, listed: bool
) -> Iterator[tuple[Record, Prediction]]:
    """The valid lines, one at a time: a file may have millions. The others are added to `problems`."""
    for row in _rows(path):
        if isinstance(row, Problem):
            problems.append(row)
            continue
        record = Record(row.place, respell(row.fields, _KEYS))
        try:
            prediction = Prediction.of_line(record.fields, listed=listed)
        except ValueError as error:
            problems += problems_of(record, error)
        else:
            yield record, prediction


def _rows(path: Path) -> Rows:
    lines = read_lines(path)
    blank, first = next(((n, line) for n, line in enumerate(lines) if line.strip()), (0, ""))
    every = chain(repeat("\n", blank), [first], lines)
    return json_rows(path, "".join(every))[1] if first.lstrip().startswith("[") else json_lines(every)


def prediction_lines(answers: Answers, *, listed: bool) -> Iterator[dict[str, Any]]:
    for name, by_units in answers.items():
        for units in sorted(by_units, key=in_order):
            label, probs, is_free_text = by_units[units]
            answer = {"answer" if is_free_text else "label": label} if probs is None else {"probs": probs}
            yield {"id": name, **place_of(units, listed=listed), **answer}
