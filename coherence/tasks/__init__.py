"""One module for each task, with all that differs between tasks. Pure, no I/O. Start with `base.py`."""

from collections.abc import Mapping, Sequence
from typing import Any

from coherence.errors import CoherenceError
from coherence.options.answers import AnswerOptions
from coherence.options.settings import Settings
from coherence.schemas.examples import Example
from coherence.tasks import choice, classification, entailment, qa  # noqa: F401 (importing registers a task)
from coherence.tasks.base import TASKS, Task


def task_for(examples: Sequence[Example], settings: Settings | None = None) -> Task[Any]:
    """The task of a dataset, as options such as `ways` and `match` set it up."""
    task_type, settings = TASKS[examples[0].task], settings or Settings()
    if settings.classes:
        settings = settings.model_copy(update={"labels": (*(settings.labels or ()), *settings.classes)})
    task = task_type.for_examples(examples, settings)
    if settings.ways and not task.output.ways:
        raise CoherenceError(f"`ways=` applies to entailment data, and this is {task.kind} data")
    for name in AnswerOptions.model_fields:
        if getattr(settings, name) and "match" not in task.signature_parts:
            raise CoherenceError(f"`{name}=` applies to questions, and this is {task.kind} data")
    return task


def parse_example(record: Mapping[str, Any]) -> Example:
    """A record of our own format as an example of its task. Raises ValueError."""
    task = record.get("task")
    name = task.strip().casefold() if isinstance(task, str) else ""
    if name not in TASKS:
        fault = "is missing" if task is None else f"is {task!r:.40}"
        raise ValueError(f"task: {fault}; it must be {' or '.join(sorted(TASKS))}")
    example: Example = TASKS[name].example_type.model_validate({**record, "task": name})
    return example
