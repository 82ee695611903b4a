"""A Python callable as a model, and what it may return."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from itertools import islice
from typing import Any, TypeAlias

from pydantic import ValidationError

from coherence.errors import CoherenceError, count, some
from coherence.models.progress import ProgressBar
from coherence.options.settings import Settings
from coherence.schemas.fields import explain
from coherence.schemas.labels import CLASSES, ENTAILMENT, NOT_ENTAILMENT, TWO_WAY, as_entailment_class
from coherence.schemas.predictions import Answer, Prediction, Request
from coherence.schemas.source import Source
from coherence.tasks.base import Classes, FreeText, Task

Function: TypeAlias = Callable[[list[dict[str, Any]]], Iterable[Any]]
"""Takes lines of `coherence spans`, and returns an answer for each."""


class FunctionModel:
    def __init__(self, function: Function, task: Task[Any], settings: Settings, quiet: bool = False) -> None:
        self.function, self.task, self.settings, self.quiet = function, task, settings, quiet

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
        returned: Any = self.function([self.task.line(request) for request in batch])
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
        place = {"id": request.id, **request.span._asdict()}
        try:
            fields = _prediction_fields(result, self.task, self.settings.labels)
            if any(fields.get(key, value) != value for key, value in place.items()):
                raise CoherenceError(f"the model's answer on {request} names another span; keep their order")
            prediction = Prediction.model_validate({**fields, **place})
            prediction.check_parts(may_have_several=self.task.answers_have_parts)
            return prediction.answer()
        except ValueError as error:
            fault = explain(error)[0] if isinstance(error, ValidationError) else error
            raise CoherenceError(f"the model's answer on {request}: {fault}") from None


def _prediction_fields(result: Any, task: Task[Any], labels: Sequence[str] | None) -> Mapping[str, Any]:
    """`labels` names the columns of an array. Raises ValueError."""
    result = _plain(result)
    if isinstance(task.output, FreeText):
        return result if isinstance(result, Mapping) else {"answer": result}
    if isinstance(result, list) and result and all(isinstance(item, Mapping) for item in result):
        result = _from_pipeline(result)
    if not isinstance(task.output, Classes):
        return _fields(result)
    if task.ways and isinstance(result, Mapping) and {"label", "score"} <= result.keys():
        result = _from_top_class(result, labels)
    if isinstance(result, list):
        result = result[0] if len(result) == 1 and task.ways else _by_class(result, labels)
    if task.ways:
        result = _as_entailment(result, labels)
    fields = dict(_fields(result))
    if isinstance(fields.get("probs"), Mapping):
        fields["probs"] = {_class(name, task, labels): p for name, p in fields["probs"].items()}
    if fields.get("label") is not None:
        fields["label"] = _class(fields["label"], task, labels)
    return fields


def _plain(value: Any) -> Any:
    """Without numpy's and torch's types."""
    if isinstance(value, Mapping):
        return {key: _plain(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return list(map(_plain, value))
    return value.tolist() if hasattr(value, "tolist") else value


def _fields(result: Any) -> Mapping[str, Any]:
    if not isinstance(result, Mapping):
        return {"probs" if isinstance(result, list) else "label": result}
    if "labels" in result and "scores" in result:  # a zero-shot pipeline
        return {"probs": dict(zip(result["labels"], result["scores"], strict=True))}
    return result if "label" in result or "probs" in result else {"probs": result}


def _from_pipeline(scored: Sequence[Mapping[str, Any]]) -> Mapping[str, Any]:
    """What a text-classification pipeline gives with `top_k`."""
    if not all("label" in item and "score" in item for item in scored):
        raise ValueError("a list of objects needs a label and a score in each, as a pipeline gives")
    return scored[0] if len(scored) == 1 else {"probs": {item["label"]: item["score"] for item in scored}}


def _from_top_class(top: Mapping[str, Any], labels: Sequence[str] | None) -> Any:
    """A pipeline names its head's only output as the top class, however low the score is."""
    if labels and len(labels) == 1:
        return float(top["score"])
    if isinstance(top["score"], float) and top["score"] < 1 / len(CLASSES):
        raise ValueError(
            f"a score of {top['score']:.2g} is too low for a top class; if the head has one output, name it "
            "with `labels=`"
        )
    return top


def _by_class(row: list[Any], labels: Sequence[str] | None) -> dict[str, Any]:
    if labels is None or len(labels) != len(row):
        raise ValueError(
            f"probs must name their classes: return them in a dictionary, or name these {len(row)} in order "
            f"with `labels=`{f', which has {some(labels)}' if labels else ''}"
        )
    return dict(zip(labels, row, strict=True))


def _as_entailment(result: Any, labels: Sequence[str] | None) -> Any:
    """True, and a number from 0 to 1, speak of entailment, or of the one class that `labels` names."""
    if isinstance(result, bool | float):
        named = [as_entailment_class(label) for label in labels or [ENTAILMENT]]
        if named not in ([ENTAILMENT], [NOT_ENTAILMENT]):
            raise ValueError(
                f"{result} could be a probability or an index into `labels=`; return a whole number for an "
                "index, or name only the class that it speaks of, entailment or not_entailment"
            )
        yes, no = TWO_WAY if named == [ENTAILMENT] else TWO_WAY[::-1]
        if isinstance(result, bool):
            return yes if result else no
        if not 0 <= result <= 1:
            raise ValueError(f"{result:.4g} is no probability of {yes}; put a logit through a sigmoid")
        return {yes: result, no: 1 - result}
    if isinstance(result, int) and not labels:
        raise ValueError(
            f"label {result} could be any class; return a name, True or False, or a float for the "
            "probability of entailment, or name the classes in order with `labels=`"
        )
    return result


def _class(name: Any, task: Task[Any], labels: Sequence[str] | None) -> Any:
    """`labels` also says what an index, or a pipeline's LABEL_0, stands for."""
    index = str(name).removeprefix("LABEL_")
    are_words = not any(label.isdecimal() for label in labels or ())
    is_index = task.ways or index != str(name) or (are_words and type(name) is int)
    if labels and is_index and index.isdecimal() and int(index) < len(labels) and name not in labels:
        name = labels[int(index)]
    return as_entailment_class(name) if task.ways and isinstance(name, str) else name
