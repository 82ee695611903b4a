"""Choose between the two protocols."""

from collections.abc import Sequence
from typing import Any

from coherence.errors import CoherenceError
from coherence.metrics import emnlp2021, stated
from coherence.metrics.coherence import Coherence
from coherence.metrics.span_table import SpanTable
from coherence.options.settings import Settings
from coherence.schemas.examples import Example
from coherence.tasks.base import Task


def evaluate(table: SpanTable, settings: Settings) -> Coherence:
    if settings.protocol == "emnlp2021":
        return emnlp2021.evaluate(table)
    return stated.evaluate(table, settings.threshold)


def token_limit(settings: Settings) -> int | None:
    """The length at which the protocol itself cuts inputs."""
    return emnlp2021.MAX_TOKENS if settings.protocol == "emnlp2021" else None


def check(task: Task[Any], annotated: Sequence[Example], settings: Settings, *, gives_probs: bool) -> None:
    """Refuse what the protocol cannot score, before any time is spent on a model."""
    if settings.threshold is not None and not (task.output.takes_threshold or task.cutoff):
        hint = "; pass `ways=2` to read this data so" if task.ways else ""
        raise CoherenceError(f"`threshold=` applies to choice data and to two-way entailment{hint}")
    if settings.protocol == "emnlp2021":
        if settings.threshold is not None:
            raise CoherenceError(
                "emnlp2021 has its own rule for the threshold; drop `threshold=`, or use stated"
            )
        if settings.max_spans or settings.window:
            raise CoherenceError('emnlp2021 has neither `max_spans=` nor `window=`; use `protocol="stated"`')
        if fault := task.emnlp2021_fault(annotated):
            raise CoherenceError(f"emnlp2021 {fault}")
    elif gives_probs and task.output.takes_threshold and settings.threshold is None:
        stated.check_can_cross_validate(len(annotated))
