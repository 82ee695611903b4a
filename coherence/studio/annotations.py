"""An example's annotations, in the form in which they are compared."""

from collections.abc import Sequence
from typing import Any, NamedTuple

from coherence.data.formats.label_studio.export import origin
from coherence.data.formats.label_studio.results import digest
from coherence.errors import CoherenceError, some, warn
from coherence.schemas.examples import Example
from coherence.schemas.labels import DEFAULT_LABELS, Label
from coherence.tasks import task_for
from coherence.tasks.base import Task
from coherence.tasks.spans import size_fault


class Judgement(NamedTuple):
    annotator: str
    label: Any
    evidence: list[list[int]] | None
    """None where the annotator gave only a label."""
    note: str | None
    round: int
    """1 for an independent annotation; higher for a review or an adjudication."""
    saw: list[str]

    def span_labels(self, task: Task[Any], example: Example) -> tuple[Label, ...]:
        """The gold labels that the example would have if this judgement were accepted."""
        judged = example.model_copy(update={"label": self.label, "evidence": self.evidence})
        return tuple(task.gold(judged, task.spans(example)))


def task_to_compare(examples: Sequence[Example]) -> Task[Any]:
    """The task by which judgements are compared. Warns of those that `judgements` leaves out."""
    if (task := task_for(examples)).labelling_page is None:
        # Which of its spans count may depend on the evidence, so two annotators would label different spans.
        raise CoherenceError(
            f"annotations of {task.kind} data cannot be compared, only of entailment and choice"
        )
    for example in examples:
        if example.annotations and (fault := size_fault(example)):
            raise CoherenceError(f"example {example.id!r} {fault}")
    stale = [
        repr(example.id)
        for example in examples
        if any(
            _is_stale(task, example, annotation.model_extra or {}) for annotation in example.annotations or ()
        )
    ]
    if stale:
        warn(f"not used: annotations that were made before the text was edited, of {some(stale)}")
    return task


def judgements(task: Task[Any], example: Example) -> list[Judgement]:
    """An annotation with no label says nothing. A default label needs no evidence, so it is complete."""
    found = []
    for annotation in example.annotations or ():
        more = annotation.model_extra or {}
        number, saw = more.get("round", 1), more.get("saw", [])
        if type(number) is not int or number < 1 or not isinstance(saw, list):
            raise CoherenceError(
                f"example {example.id!r}, annotator {annotation.annotator!r}: round must be a whole number from 1, "
                "and saw a list; if your keys mean something else, rename them"
            )
        if annotation.label is not None and not _is_stale(task, example, more):
            evidence = [] if annotation.label in DEFAULT_LABELS else annotation.evidence
            found.append(
                Judgement(annotation.annotator, annotation.label, evidence, annotation.note, number, saw)
            )
    return found


def text_digest(task: Task[Any], example: Example) -> str:
    return digest(task.content(example))


def _is_stale(task: Task[Any], example: Example, annotation: dict[str, Any]) -> bool:
    return "text" in origin(annotation) and origin(annotation)["text"] != text_digest(task, example)


def minimal(evidence: list[list[int]]) -> list[list[int]]:
    """Without the alternatives that change no span's label, because another lies within their extent."""
    by_extent = {(min(alternative), max(alternative)): alternative for alternative in reversed(evidence)}
    return [
        alternative
        for (low, high), alternative in sorted(by_extent.items())
        if not any(low <= a and b <= high and (a, b) != (low, high) for a, b in by_extent)
    ]
