"""Choose between the two protocols."""

from collections.abc import Sequence
from typing import Any

from coherence.errors import CoherenceError
from coherence.metrics import emnlp2021, stated
from coherence.metrics.table import SpanTable
from coherence.metrics.verdict import Verdict
from coherence.schemas.examples import Example
from coherence.schemas.settings import Settings
from coherence.spans.task import Task


def judge(table: SpanTable, settings: Settings) -> Verdict:
    if settings.protocol == "emnlp2021":
        return emnlp2021.judge(table)
    return stated.judge(table, settings.threshold)


def token_limit(settings: Settings) -> int | None:
    """The length at which the protocol itself cuts inputs."""
    return emnlp2021.MAX_TOKENS if settings.protocol == "emnlp2021" else None


def check(task: Task[Any], annotated: Sequence[Example], settings: Settings, *, gives_probs: bool) -> None:
    """Refuse what the protocol cannot score, before any time is spent on a model."""
    if settings.threshold is not None and task.classes:
        raise CoherenceError("--threshold applies to choice data; other tasks are read by their top class")
    if settings.protocol == "emnlp2021":
        if settings.threshold is not None:
            raise CoherenceError("emnlp2021 searches for its own threshold; drop --threshold, or use stated")
        if settings.max_spans or settings.window:
            raise CoherenceError("emnlp2021 has neither --max-spans nor --window; use --protocol stated")
        emnlp2021.check_applies(task, annotated)
    elif gives_probs and not task.classes and settings.threshold is None:
        stated.check_can_cross_validate(len(annotated))
