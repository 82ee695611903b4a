"""Read and write predictions files."""

from collections.abc import Iterator
from itertools import chain
from pathlib import Path
from typing import Any

from coherence.data.records import Problem, Record, json_array, json_lines, problems_of, respell
from coherence.io.files import reading
from coherence.schemas.predictions import Answers, Prediction

_KEYS = frozenset(field.alias or name for name, field in Prediction.model_fields.items())


def read_predictions(path: Path, problems: list[Problem]) -> Iterator[tuple[Record, Prediction]]:
    """The valid lines, one at a time: a file may have millions. The others are added to `problems`."""
    with reading(path) as file:
        first = file.readline()
        if first.lstrip().startswith("["):
            records = json_array(first + file.read(), problems)
        else:
            records = json_lines(chain([first], file), problems)
        for place, fields in records:
            record = Record(place, respell(fields, _KEYS))
            try:
                prediction = Prediction.model_validate(record.fields)
            except ValueError as error:
                problems += problems_of(record, error)
            else:
                yield record, prediction


def prediction_lines(answers: Answers) -> Iterator[dict[str, Any]]:
    for name, by_span in answers.items():
        for (first, last), (label, probs, is_free_text) in sorted(by_span.items()):
            answer = {"answer" if is_free_text else "label": label} if probs is None else {"probs": probs}
            yield {"id": name, "first": first, "last": last, **answer}
