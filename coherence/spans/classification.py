"""Any other labelling of a text, such as sentiment. A span without evidence counts if there is a default."""

from collections.abc import Iterable, Sequence
from typing import Any

from coherence.errors import CoherenceError, some
from coherence.schemas.examples import ClassificationExample, speaker_and_text
from coherence.schemas.labels import INVALID, Label, label_key
from coherence.schemas.predictions import Answer, Span
from coherence.spans.ranges import SpanRanges, every_span, spans_around
from coherence.spans.task import Task, extents_of, full_span, render


class Classification(Task[ClassificationExample]):
    name = "classification"
    default = None
    classes: tuple[str, ...]

    def __init__(self, labels: set[str], more: Sequence[str]) -> None:
        """`more` are classes that a model may answer though no example has them."""
        self._in_data = {label_key(label) for label in labels}
        self._spelling = {label_key(name): name for name in [*more, *sorted(labels, reverse=True)]}
        self._spelling.pop(INVALID, None)
        self.classes = tuple(sorted(self._spelling.values()))

    def default_of(self, example: ClassificationExample) -> Label:
        return example.default_label

    def spans(self, example: ClassificationExample) -> SpanRanges:
        if example.default_label is not None or not example.annotated:
            return every_span(example.size)
        return spans_around(extents_of(example.evidence or ()) or [full_span(example)], example.size)

    def gold(self, example: ClassificationExample, spans: Iterable[Span]) -> list[Label]:
        return super().gold(example, spans) if example.evidence else [example.label for _ in spans]

    def text(self, example: ClassificationExample, span: Span, template: str) -> dict[str, Any]:
        query = {} if example.query is None else {"query": example.query}
        return {"text": render(example.units, span, template, example.separator), **query}

    def content(self, example: ClassificationExample) -> Any:
        default = example.default_label and label_key(example.default_label)
        return tuple(map(speaker_and_text, example.units)), example.query, default

    def check(self, example: ClassificationExample, answer: Answer) -> None:
        if isinstance(answer.probs, list):
            raise ValueError(f"probs must name their classes, which are {some(self.classes)}")
        if answer.label is None:
            raise ValueError(f"label null means undecided between stories; give one of {some(self.classes)}")
        if answer.probs is not None:
            if lacking := self._in_data.difference(map(label_key, answer.probs)):
                raise ValueError(f"probs lack the data's class {self._spelling[min(lacking)]!r}")
        elif answer.label != INVALID and label_key(answer.label) not in self._spelling:
            raise ValueError(
                f"label {answer.label!r} is not one of the data's ({some(self.classes)}); "
                "if it is a class that no example has, name it with --labels"
            )

    def adapt(self, example: ClassificationExample) -> ClassificationExample:
        """Labels that differ only in letter case are one class."""
        given = {"label": example.label, "default_label": example.default_label}
        spelt = {key: self._spelling.get(label_key(name), name) for key, name in given.items() if name}
        return example if spelt.items() <= given.items() else example.model_copy(update=spelt)

    def top_class(self, answer: Answer) -> Label:
        return self._spelling.get(label_key(answer.label), answer.label)


def task_for(
    examples: Sequence[ClassificationExample], ways: int | None, labels: Sequence[str]
) -> Task[ClassificationExample]:
    if ways is not None:
        raise CoherenceError("--two-way and --three-way apply to entailment data, not to classification")
    found = {name for example in examples for name in (example.label, example.default_label) if name}
    return Classification(found, labels)
