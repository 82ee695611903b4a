"""Get an answer on every wanted span: from a model, or from a predictions file."""

import hashlib
from pathlib import Path
from typing import Any

from coherence.data.predictions import read_predictions
from coherence.data.records import Problem, Record, problems_of, refuse
from coherence.errors import CoherenceError, count, some
from coherence.models.base import Model
from coherence.schemas.examples import Example
from coherence.schemas.predictions import Answer, Answers, Span
from coherence.schemas.source import Source
from coherence.scoring.plan import SpanPlan
from coherence.tasks.base import FreeText, Task


def ask(model: Model, plan: SpanPlan) -> tuple[Answers, Source]:
    predicted, source = model.predict(plan.requests(), plan.spans_wanted)
    remaining = iter(predicted)
    answers = {name: {span: next(remaining) for span in spans} for name, (_, spans) in plan.wanted.items()}
    check_answers(plan, answers)
    return answers, source


def check_answers(plan: SpanPlan, answers: Answers) -> None:
    for example, _ in plan.wanted.values():
        for span, answer in answers[example.id].items():
            try:
                _check(plan.task, example, answer)
            except ValueError as error:
                raise CoherenceError(
                    f"the model's answer on example {example.id!r}, span {span}: {error}"
                ) from None


def _check(task: Task[Any], example: Example, answer: Answer) -> None:
    if answer.is_free_text and not isinstance(task.output, FreeText):
        raise ValueError(f"needs either label or probs: an answer is for a question, not {task.kind} data")
    task.check(example, answer)


def from_file(path: Path, plan: SpanPlan) -> tuple[Answers, Source]:
    """Lines for spans that are not scored are passed over. A missing or contradictory line is an error."""
    problems: list[Problem] = []
    answers: Answers = {name: {} for name in plan.wanted}
    unwanted: dict[str, None] = {}
    for record, prediction in read_predictions(path, problems):
        if prediction.id not in answers:
            unwanted[prediction.id] = None
            continue
        span, answer = Span(prediction.first, prediction.last), prediction.answer()
        try:
            prediction.check_parts(may_have_several=plan.task.answers_have_parts)
            _check_line(plan, plan.wanted[prediction.id][0], span, answer, record)
            if answers[prediction.id].setdefault(span, answer) != answer:
                raise ValueError(f"contradicts an earlier line for span {span}; keep one of them")
        except ValueError as error:
            problems += problems_of(record, error)
    refuse(path, problems)

    known = {example.id for example in (*plan.dataset.as_read, *(plan.larger.as_read if plan.larger else ()))}
    unknown = [repr(name) for name in unwanted if name not in known]
    ignored = f"{path} has lines for {count(len(unknown), 'id')} not in the data: {some(unknown, 3)}"
    answers = select(answers, plan, str(path), f" ({ignored})" if unknown else "")
    warnings = [ignored] if unknown else []
    return answers, Source(kind="predictions", name=str(path), revision=_digest(path), warnings=warnings)


def select(answers: Answers, plan: SpanPlan, origin: str, clue: str = "") -> Answers:
    """The answers on the wanted spans, all of which must be there."""
    missing = [
        f"id {name!r} span {span}"
        for name, (_, spans) in plan.wanted.items()
        for span in spans
        if span not in answers.get(name, ())
    ]
    if missing:
        raise CoherenceError(
            f"{origin} is missing the prediction for {count(len(missing), 'span')}: {some(missing, 3)}. "
            f"`coherence spans` lists those that are needed{clue}"
        )
    return {name: {span: answers[name][span] for span in spans} for name, (_, spans) in plan.wanted.items()}


def _check_line(plan: SpanPlan, example: Example, span: Span, answer: Answer, record: Record) -> None:
    if not span.first <= span.last < example.size:
        raise ValueError(
            f"there is no span {span}: the units are numbered 0 to {example.size - 1}, both ends included"
        )
    _check(plan.task, example, answer)
    if example.text_name in record.fields or not record.fields.keys().isdisjoint(example.question_names):
        (request,) = plan.task.requests([(example, [span])], plan.settings.template)
        for key, text in plan.task.named_texts(request).items():
            if record.fields.get(key, text) != text:
                raise ValueError(
                    f"the {key} of span {span} is not the data's: the data or the `template=` has changed "
                    "since these predictions were made"
                )


def _digest(path: Path) -> str | None:
    if not path.is_file():  # a pipe cannot be read twice
        return None
    with path.open("rb") as file:
        return f"sha256:{hashlib.file_digest(file, 'sha256').hexdigest()}"
