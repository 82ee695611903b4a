"""A Python callable as a model."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any, TypeAlias

from pydantic import ValidationError

from coherence.errors import CoherenceError, count
from coherence.schemas.fields import explain
from coherence.schemas.predictions import Answer, Prediction, Request
from coherence.schemas.runs import Source
from coherence.tasks.base import FreeText, Task

Function: TypeAlias = Callable[[list[dict[str, Any]]], Iterable[Any]]
"""Takes all the lines of `coherence spans`, and returns a label or probabilities for each."""


class FunctionModel:
    def __init__(self, function: Function, task: Task[Any]) -> None:
        self.function, self.task = function, task

    def predict(self, requests: Iterable[Request], total: int) -> tuple[list[Answer], Source]:
        asked = list(requests)
        returned = self.function([self.task.line(request) for request in asked])
        if not isinstance(returned, Iterable) or isinstance(returned, str | Mapping):
            raise CoherenceError(
                f"the model returned {returned!r:.60}; it takes a list of spans and must return a list"
            )
        results = list(returned)
        if len(results) != len(asked):
            raise CoherenceError(
                f"the model returned {count(len(results), 'answer')} for {count(len(asked), 'span')}"
            )
        answers = [
            _answer(self.task, request, result) for request, result in zip(asked, results, strict=True)
        ]
        name = getattr(self.function, "__qualname__", type(self.function).__qualname__)
        return answers, Source(kind="callable", name=name)


def _answer(task: Task[Any], request: Request, result: Any) -> Answer:
    if hasattr(result, "tolist"):  # numpy and torch
        result = result.tolist()
    fields: Mapping[str, Any]
    if isinstance(task.output, FreeText):
        fields = result if isinstance(result, Mapping) else {"answer": result}
    elif isinstance(result, Mapping):
        fields = result if "label" in result or "probs" in result else {"probs": dict(result)}
    else:
        fields = {
            "probs" if isinstance(result, Sequence) and not isinstance(result, str) else "label": result
        }
    place = {"id": request.id, **request.span._asdict()}
    if any(fields.get(key, value) != value for key, value in place.items()):
        raise CoherenceError(f"the model's answer on {request} names another span; keep their order")
    try:
        return Prediction.model_validate({**fields, **place}).answer()
    except ValidationError as error:
        raise CoherenceError(f"the model's answer on {request}: {explain(error)[0]}") from None
