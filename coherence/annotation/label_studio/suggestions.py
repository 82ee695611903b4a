"""A model's shortest supporting span, as an answer to fill a page in with."""

from collections.abc import Sequence
from statistics import median
from typing import Any

from coherence.annotation.annotations import is_default, same_label
from coherence.data.formats.base import Fields
from coherence.errors import CoherenceError, count, some, warn
from coherence.schemas.examples import Example
from coherence.schemas.labels import INVALID, Label
from coherence.schemas.predictions import TOLERANCE, Answer, Span
from coherence.scoring.run import Run
from coherence.tasks.base import FreeText, Task
from coherence.tasks.qa import References
from coherence.tasks.spans import full_span

DEFAULT_THRESHOLD = 0.5
"""The ρ for a run that has none, because its data had no evidence to tune one on."""


def suggest(run: Run, examples: Sequence[Example], task: Task[Any], for_gold: bool) -> dict[str, Fields]:
    """By id. `for_gold` seeks support for the example's own label, where it has one, not for the model's."""
    if run.plan.task.kind != task.kind:
        raise CoherenceError(f"the run to suggest from is of {run.plan.task.kind} data, and this is not")
    texts = {example.id: task.content(example) for example in run.plan.examples}
    threshold = run.record.figures.threshold
    rho = median(threshold.values) if threshold else DEFAULT_THRESHOLD
    found, missing = {}, []
    for example in examples:
        answers = run.answers.get(example.id, {})
        if texts.get(example.id) != task.content(example) or not answers.keys() >= set(
            task.spans(example.unannotated())
        ):
            missing.append(repr(example.id))
            continue
        try:
            task.check(example, answers[full_span(example)])
        except ValueError as error:
            raise CoherenceError(f"cannot suggest from this run: {error}") from None
        gold = example.label if for_gold else None
        if suggestion := _suggestion(task, example, answers, rho, gold):
            found[example.id] = suggestion | {"model": run.record.model.name}
    fix = "make the run from the same data with `coherence score --all-spans`"
    if len(missing) == len(examples):
        raise CoherenceError(f"the run has predictions on every span of none of these examples; {fix}")
    if missing:
        warn(f"no suggestion for {count(len(missing), 'example')} ({some(missing)}); {fix}")
    return found


def _suggestion(
    task: Task[Any], example: Example, answers: dict[Span, Answer], rho: float, gold: Label
) -> Fields | None:
    default = task.default_of(example)

    def answer(span: Span) -> Label:
        given = answers[span]
        label = task.top_class(given) if task.margin(given) >= rho - TOLERANCE else default
        is_text = isinstance(task.output, FreeText) and label != INVALID and not isinstance(label, References)
        return References([str(label)]) if is_text else label

    label = answer(full_span(example)) if gold is None else gold
    if label in (None, INVALID) or (task.output.names and label not in task.output.names):
        return None
    if is_default(example, label):
        return {"label": label, "evidence": []} if gold is None else None
    by_span = {span: answer(span) for span in task.spans(example.unannotated())}
    supporting = [
        span for span, given in by_span.items() if given != INVALID and same_label(task, given, label)
    ]
    if not supporting:
        return None
    first, last = min(supporting, key=lambda span: (span.last - span.first, -_confidence(answers[span])))
    return {"label": label, "evidence": [list(range(first, last + 1))]}


def _confidence(answer: Answer) -> float:
    return max(answer.probs.values() if isinstance(answer.probs, dict) else answer.probs or [1.0])
