"""A Python callable as a model, and what it may return."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from itertools import islice
from typing import Any, TypeAlias

from pydantic import ValidationError

from coherence.errors import CoherenceError, count
from coherence.models.cache.store import key_of
from coherence.models.job import Job, Work, naming
from coherence.models.outputs import adapter_for
from coherence.models.progress import ProgressBar
from coherence.options.settings import Settings
from coherence.schemas.fields import explain
from coherence.schemas.predictions import Answer, Prediction, Request
from coherence.schemas.source import Source
from coherence.tasks.base import Task

Function: TypeAlias = Callable[[list[dict[str, Any]]], Iterable[Any]]
"""Takes lines of `coherence spans`, and returns an answer for each."""


def name_of(function: Function) -> str:
    return getattr(function, "__qualname__", type(function).__qualname__)


class FunctionModel:
    def __init__(self, function: Function, task: Task[Any], settings: Settings, quiet: bool = False) -> None:
        self.function, self.adapter, self.settings, self.quiet = function, adapter_for(task), settings, quiet

    def check(self, job: Job) -> None:
        """Only a call can tell."""

    def cost(self, job: Job) -> Work:
        return job.by_length(by_line=True)

    def predict(self, job: Job) -> tuple[list[Answer], Source]:
        """A function may go by the id and the units, so only a whole line that comes again is a repeat.

        That happens only from one part of a job to another. No call mixes two parts, so within a call the
        id and the units always name one text.
        """
        size = self.settings.batch_size
        answers: dict[str | int, Answer] = {}
        keys: list[str | int] = []

        def unanswered(requests: Iterable[Request]) -> Iterator[tuple[str | int, Request]]:
            for request in requests:
                keys.append(key_of(request.line) if len(job.parts) > 1 else len(keys))
                if keys[-1] not in answers:
                    yield keys[-1], request

        with ProgressBar(len(job), self.quiet or (size is None and len(job.parts) == 1)) as bar:
            for part in job.parts:
                remaining = unanswered(job.requests_of(part))
                with naming(part.name):
                    while batch := dict(islice(remaining, size)):
                        requests = list(batch.values())
                        results = self._call(requests, job.noun)
                        answers.update(zip(batch, map(self._answer, requests, results), strict=True))
                        bar.reach(len(keys))
        source = Source(kind="callable", name=name_of(self.function), computed=len(answers))
        return [answers[key] for key in keys], source

    def _call(self, batch: Sequence[Request], noun: str) -> list[Any]:
        returned: Any = self.function([request.line for request in batch])
        if isinstance(returned, Mapping) and len(batch) == 1:  # as a pipeline gives for a list of one
            returned = [returned]
        elif hasattr(returned, "columns") and hasattr(returned, "to_dict"):  # a DataFrame
            returned = returned.to_dict("records")
        if not isinstance(returned, Iterable) or isinstance(returned, str | Mapping):
            raise CoherenceError(
                f"the model returned {returned!r:.60}; it takes a list of {noun}s and must return a list"
            )
        results = list(returned)
        if len(results) != len(batch):
            raise CoherenceError(
                f"the model returned {count(len(results), 'answer')} for {count(len(batch), noun)}"
            )
        return results

    def _answer(self, request: Request, result: Any) -> Answer:
        place = request.place
        try:
            fields = self.adapter.prediction_fields(_plain(result), self.settings.labels)
            if any(fields.get(key, value) != value for key, value in place.items()):
                raise CoherenceError(f"the model's answer on {request} names other units; keep their order")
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
