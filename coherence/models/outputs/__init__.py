"""One adapter for each kind of output. It serves a task's heads, prompts, replies and training."""

from typing import Any

from coherence.models.outputs.base import Adapter
from coherence.models.outputs.classes import ClassAdapter, EntailmentAdapter
from coherence.models.outputs.free_text import FreeTextAdapter
from coherence.models.outputs.options import OptionAdapter
from coherence.tasks.base import Classes, FreeText, Options, OutputKind, Task

_ADAPTERS: dict[type[OutputKind], type[Adapter]] = {
    Classes: ClassAdapter,
    Options: OptionAdapter,
    FreeText: FreeTextAdapter,
}


def adapter_for(task: Task[Any]) -> Adapter:
    return (EntailmentAdapter if task.output.ways else _ADAPTERS[type(task.output)])(task)
