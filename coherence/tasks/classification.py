"""Any other labelling of a text, such as sentiment. A span without evidence counts if there is a default."""

import math
from collections.abc import Iterable, Sequence
from typing import Annotated, Any, ClassVar, Literal, Self

from pydantic import BeforeValidator, Field

from coherence.errors import some
from coherence.options.settings import Settings
from coherence.schemas.examples import Annotation, TextExample, speaker_and_text
from coherence.schemas.fields import Text
from coherence.schemas.labels import INVALID, Label, as_digits, is_unlabelled, label_key
from coherence.schemas.predictions import Answer, UnitSet
from coherence.tasks.base import Classes, Task
from coherence.tasks.spans import SpanRanges, every_span, extents_of, full_span, spans_around


def _read_class(value: Any) -> Any:
    if is_unlabelled(value):
        return None
    if label_key(str(value)) == INVALID:
        raise ValueError("cannot be invalid, which stands for an answer that is always wrong; rename it")
    if isinstance(value, int | float):
        return as_digits(value) if math.isfinite(value) else None
    return value.strip() if isinstance(value, str) else value


GoldClass = Annotated[
    str | None, BeforeValidator(_read_class, json_schema_input_type=str | int | bool | None)
]


class ClassificationAnnotation(Annotation):
    """One annotator's own judgement of a classification example."""

    label: GoldClass = None


class ClassificationExample(TextExample):
    """A text with a label of any kind, and perhaps a question about it."""

    task: Literal["classification"]
    query: Text | None = None
    label: GoldClass = None
    default_label: GoldClass = Field(None, description="The label of a span that holds no evidence.")
    annotations: list[ClassificationAnnotation] | None = None

    question_names: ClassVar[tuple[str, ...]] = ("query",)

    def content(self) -> Any:
        return (
            tuple(map(speaker_and_text, self.units)),
            self.query,
            self.default_label and label_key(self.default_label),
        )

    def is_default(self, label: str) -> bool | None:
        return None if self.default_label is None else label_key(label) == label_key(self.default_label)


class Classification(Task[ClassificationExample]):
    kind = "classification"
    example_type = ClassificationExample

    def __init__(self, labels: set[str], more: Sequence[str]) -> None:
        """`more` are classes that a model may answer though no example has them."""
        self._labels, self._more = labels, more
        self._in_data = {label_key(label) for label in labels}
        self._spelling = {label_key(name): name for name in [*more, *sorted(labels, reverse=True)]}
        self._spelling.pop(INVALID, None)
        self.output = Classes(tuple(sorted(self._spelling.values())), is_open=True)

    @classmethod
    def for_examples(cls, examples: Sequence[ClassificationExample], settings: Settings) -> Self:
        return cls(_classes_in(examples), settings.labels or ())

    def with_classes_in(self, examples: Sequence[ClassificationExample], *others: Self) -> Self:
        return type(self)(_classes_in(examples).union(*(other._labels for other in others)), self._more)

    def default_of(self, example: ClassificationExample) -> Label:
        return example.default_label

    def spans(self, example: ClassificationExample) -> SpanRanges:
        if example.default_label is not None or not example.annotated:
            return every_span(example.size)
        return spans_around(extents_of(example.evidence or ()) or [full_span(example)], example.size)

    def gold(self, example: ClassificationExample, spans: Iterable[UnitSet]) -> list[Label]:
        return super().gold(example, spans) if example.evidence else [example.label for _ in spans]

    def check(self, example: ClassificationExample, answer: Answer) -> None:
        if isinstance(answer.probs, list):
            raise ValueError(f"probs must name their classes, which are {some(self.output.names)}")
        if answer.label is None:
            raise ValueError(
                f"label null means undecided between stories; give one of {some(self.output.names)}"
            )
        if answer.probs is not None:
            if lacking := self._in_data.difference(map(label_key, answer.probs)):
                raise ValueError(f"probs lack the data's class {self._spelling[min(lacking)]!r}")
        elif answer.label != INVALID and label_key(answer.label) not in self._spelling:
            raise ValueError(
                f"label {answer.label!r} is not one of the data's ({some(self.output.names)}); "
                "if it is a class that no example has, name it with `labels=`"
            )

    def adapt(self, example: ClassificationExample) -> ClassificationExample:
        """Labels that differ only in letter case are one class."""
        labels = {"label": example.label, "default_label": example.default_label}
        spelt = {key: self._spelling.get(label_key(name), name) for key, name in labels.items() if name}
        return example if spelt.items() <= labels.items() else example.model_copy(update=spelt)

    def top_class(self, answer: Answer) -> Label:
        return self._spelling.get(label_key(answer.label), answer.label)


def _classes_in(examples: Sequence[ClassificationExample]) -> set[str]:
    return {name for example in examples for name in (example.label, example.default_label) if name}
