"""A Python callable as a model, and what it may return."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from itertools import islice
from typing import Any, TypeAlias

from pydantic import ValidationError

from coherence.errors import CoherenceError, count
from coherence.models.outputs import adapter_for
from coherence.models.progress import ProgressBar
from coherence.options.settings import Settings
from coherence.schemas.fields import explain
from coherence.schemas.predictions import Answer, Prediction, Request
from coherence.schemas.source import Source
from coherence.tasks.base import Task

Function: TypeAlias = Callable[[list[dict[str, Any]]], Iterable[Any]]
"""Takes lines of `coherence spans`, and returns an answer for each."""


class FunctionModel:
    def __init__(self, function: Function, task: Task[Any], settings: Settings, quiet: bool = False) -> None:
        self.function, self.adapter, self.settings, self.quiet = function, adapter_for(task), settings, quiet

    def predict(self, requests: Iterable[Request], total: int) -> tuple[list[Answer], Source]:
        remaining, size = iter(requests), self.settings.batch_size
        answers: list[Answer] = []
        with ProgressBar(total, self.quiet or size is None) as bar:
            while batch := list(islice(remaining, size)):
                answers += map(self._answer, batch, self._call(batch))
                bar.reach(len(answers))
        name = getattr(self.function, "__qualname__", type(self.function).__qualname__)
        return answers, Source(kind="callable", name=name)

    def _call(self, batch: Sequence[Request]) -> list[Any]:
        returned: Any = self.function([request.line for request in batch])
        if isinstance(returned, Mapping) and len(batch) == 1:  # as a pipeline gives for a list of one
            returned = [returned]
        elif hasattr(returned, "columns") and hasattr(returned, "to_dict"):  # a DataFrame
            returned = returned.to_dict("records")
        if not isinstance(returned, Iterable) or isinstance(returned, str | Mapping):
            raise CoherenceError(
                f"the model returned {returned!r:.60}; it takes a list of spans and must return a list"
            )
        results = list(returned)
        if len(results) != len(batch):
            raise CoherenceError(
                f"the model returned {count(len(results), 'answer')} for {count(len(batch), 'span')}"
            )
        return results

    def _answer(self, request: Request, result: Any) -> Answer:
        place = request.place
        try:
            fields = self.adapter.prediction_fields(_plain(result), self.settings.labels)
            if any(fields.get(key, value) != value for key, value in place.items()):
                raise CoherenceError(f"the model's answer on {request} names another span; keep their order")
            prediction = Prediction.of_line({**fields, **place}, listed=request.listed)
            prediction.check_parts(may_have_several=self.adapter.task.output.has_parts)
            return prediction.answer()
        except ValueError as error:
            fault = explain(error)[0] if isinstance(error, ValidationError) else error
            raise CoherenceError(f"the model's answer on {request}: {fault}") from None


def _plain(value: Any) -> Any:
    """Without numpy's and torch's types."""
    if isinstance(value, Mapping):
        return {key: _plain(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return list(map(_plain, value))
    return value.tolist() if hasattr(value, "tolist") else value
