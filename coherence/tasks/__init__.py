"""One module for each task, with all that differs between tasks. Pure, no I/O. Start with `base.py`."""

from collections.abc import Mapping, Sequence
from typing import Any

from coherence.schemas.examples import Example
from coherence.tasks import choice, classification, entailment  # noqa: F401 (importing a task registers it)
from coherence.tasks.base import TASKS, Task


def task_for(examples: Sequence[Example], ways: int | None = None, labels: Sequence[str] = ()) -> Task[Any]:
    """The task of a dataset.

    `ways` overrides whether entailment data is two-way or three-way. `labels` are a model's classes, which
    for classification may be more than the data has.
    """
    return TASKS[examples[0].task].for_examples(examples, ways, labels)


def parse_example(record: Mapping[str, Any]) -> Example:
    """A record of our own format as an example of its task. Raises ValueError."""
    task = record.get("task")
    name = task.strip().casefold() if isinstance(task, str) else ""
    if name not in TASKS:
        fault = "is missing" if task is None else f"is {task!r:.40}"
        raise ValueError(f"task: {fault}; it must be {' or '.join(sorted(TASKS))}")
    example: Example = TASKS[name].example_type.model_validate({**record, "task": name})
    return example
