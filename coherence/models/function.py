"""A Python callable as a model."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any, TypeAlias

from pydantic import ValidationError

from coherence.errors import CoherenceError, count
from coherence.models.base import PLACE, Line, Output, name_of
from coherence.schemas.fields import explain
from coherence.schemas.predictions import Answer, Prediction
from coherence.schemas.runs import Source

Function: TypeAlias = Callable[[list[Line]], Iterable[Any]]
"""Takes every span at once, and returns a label or probabilities for each."""


class FunctionModel:
    def __init__(self, function: Function) -> None:
        self.function = function

    def predict(self, lines: Iterable[Line], total: int) -> Output:
        asked = list(lines)
        # Copies, so that a function which sorts or edits its argument cannot garble the messages below.
        returned = self.function([dict(line) for line in asked])
        if not isinstance(returned, Iterable) or isinstance(returned, str | Mapping):
            raise CoherenceError(
                f"the model returned {returned!r:.60}; it takes a list of spans and must return a list"
            )
        results = list(returned)
        if len(results) != len(asked):
            raise CoherenceError(
                f"the model returned {count(len(results), 'answer')} for {count(len(asked), 'span')}"
            )
        answers = [_answer(line, result) for line, result in zip(asked, results, strict=True)]
        name = getattr(self.function, "__qualname__", type(self.function).__qualname__)
        return Output(answers, Source(kind="callable", name=name))


def _answer(line: Line, result: Any) -> Answer:
    if hasattr(result, "tolist"):  # numpy and torch
        result = result.tolist()
    given: Mapping[str, Any]
    if isinstance(result, Mapping):
        given = result if "label" in result or "probs" in result else {"probs": dict(result)}
    else:
        given = {"probs" if isinstance(result, Sequence) and not isinstance(result, str) else "label": result}
    place = {key: line[key] for key in PLACE}
    if any(given.get(key, value) != value for key, value in place.items()):
        raise CoherenceError(f"the model's answer on {name_of(line)} names another span; keep their order")
    try:
        return Prediction.model_validate({**given, **place}).answer()
    except ValidationError as error:
        raise CoherenceError(f"the model's answer on {name_of(line)}: {explain(error)[0]}") from None
