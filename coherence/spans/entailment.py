"""Entailment: every span counts, and one without the evidence has the default label."""

from collections.abc import Sequence
from typing import Any

from coherence.errors import CoherenceError
from coherence.schemas.examples import EntailmentExample, speaker_and_text
from coherence.schemas.labels import (
    CLASSES,
    CONTRADICTION,
    NEUTRAL,
    NOT_ENTAILMENT,
    THREE_WAY,
    THREE_WAY_ONLY,
    TWO_WAY,
    Label,
    read_classes,
)
from coherence.schemas.predictions import Answer, Span
from coherence.spans.ranges import SpanRanges, every_span
from coherence.spans.task import Task, render


class _Entailment(Task[EntailmentExample]):
    def spans(self, example: EntailmentExample) -> SpanRanges:
        return every_span(example.size)

    def text(self, example: EntailmentExample, span: Span, template: str) -> dict[str, Any]:
        return {
            "premise": render(example.units, span, template, example.separator),
            "hypothesis": example.hypothesis,
        }

    def content(self, example: EntailmentExample) -> Any:
        return tuple(map(speaker_and_text, example.units)), example.hypothesis

    def check(self, example: EntailmentExample, answer: Answer) -> None:
        if isinstance(answer.probs, list):
            raise ValueError(
                'probs must name their classes, as in {"entailment": 0.9, "not_entailment": 0.1}'
            )
        if answer.probs is not None:
            read_classes(tuple(answer.probs))
        if answer.label not in CLASSES:
            raise ValueError(f"label {answer.label!r} is not one of {', '.join(sorted(CLASSES))}")


class TwoWay(_Entailment):
    name = "entailment-2way"
    default = NOT_ENTAILMENT
    classes = TWO_WAY

    def adapt(self, example: EntailmentExample) -> EntailmentExample:
        def two_way(judged: Any) -> Any:
            if judged.label not in THREE_WAY_ONLY:
                return judged
            dropped: dict[str, Any] = (
                {"evidence": []} if judged.label == CONTRADICTION and judged.evidence else {}
            )
            return judged.model_copy(update={"label": NOT_ENTAILMENT, **dropped})

        adapted: EntailmentExample = two_way(example)
        if example.annotations:
            return adapted.model_copy(update={"annotations": [two_way(a) for a in example.annotations]})
        return adapted

    def top_class(self, answer: Answer) -> Label:
        # The top class comes first: summing neutral and contradiction would be another classifier.
        return NOT_ENTAILMENT if answer.label in THREE_WAY_ONLY else answer.label


class ThreeWay(_Entailment):
    name = "entailment-3way"
    default = NEUTRAL
    classes = THREE_WAY

    def check(self, example: EntailmentExample, answer: Answer) -> None:
        super().check(example, answer)
        if answer.label == NOT_ENTAILMENT or (
            isinstance(answer.probs, dict) and NOT_ENTAILMENT in answer.probs
        ):
            raise ValueError("a two-way answer on three-way data; pass --two-way to read the data as two-way")


def task_for(
    examples: Sequence[EntailmentExample], ways: int | None, labels: Sequence[str]
) -> Task[EntailmentExample]:
    found = {example.label for example in examples}
    found |= {one.label for example in examples for one in example.annotations or ()}
    if ways == 3 and NOT_ENTAILMENT in found:
        raise CoherenceError(
            "the data cannot be read as three-way: its not_entailment could be neutral or contradiction"
        )
    three_way = not THREE_WAY_ONLY.isdisjoint(found) if ways is None else ways == 3
    return ThreeWay() if three_way else TwoWay()
