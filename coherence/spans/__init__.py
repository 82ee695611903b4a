"""Which spans count, their gold labels and their text. Each task is one module. Pure, no I/O."""

from collections.abc import Callable, Sequence
from typing import Any

from coherence.schemas.examples import Example
from coherence.spans import choice, classification, entailment
from coherence.spans.task import Task

_TASKS: dict[str, Callable[[Sequence[Any], int | None, Sequence[str]], Task[Any]]] = {
    "entailment": entailment.task_for,
    "choice": choice.task_for,
    "classification": classification.task_for,
}


def task_for(examples: Sequence[Example], ways: int | None = None, labels: Sequence[str] = ()) -> Task[Any]:
    """The task of a dataset.

    `ways` overrides whether entailment data is two-way or three-way. `labels` are a model's classes, which
    for classification may be more than the data has.
    """
    return _TASKS[examples[0].task](examples, ways, labels)
