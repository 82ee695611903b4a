"""Which spans count, their gold labels and their text. Each task is one module. Pure, no I/O."""

from collections.abc import Callable, Sequence
from typing import Any

from coherence.schemas.examples import Example
from coherence.spans import choice, entailment
from coherence.spans.task import Task

_TASKS: dict[str, Callable[[Sequence[Any], int | None], Task[Any]]] = {
    "entailment": entailment.task_for,
    "choice": choice.task_for,
}


def task_for(examples: Sequence[Example], ways: int | None = None) -> Task[Any]:
    """The task of a dataset. `ways` overrides whether entailment data is two-way or three-way."""
    return _TASKS[examples[0].task](examples, ways)
