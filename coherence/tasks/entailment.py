"""Entailment: every span is scored, and one without the evidence has the default label."""

from collections.abc import Sequence
from typing import Annotated, Any, ClassVar, Literal, get_args

from pydantic import BeforeValidator

from coherence.errors import CoherenceError
from coherence.options.settings import Settings
from coherence.schemas.examples import Annotation, TextExample
from coherence.schemas.fields import Text
from coherence.schemas.labels import (
    CLASSES,
    CONTRADICTION,
    DEFAULT_LABELS,
    ENTAILMENT,
    INVALID,
    NEUTRAL,
    NOT_ENTAILMENT,
    THREE_WAY,
    THREE_WAY_ONLY,
    TWO_WAY,
    EntailmentLabel,
    Label,
    as_digits,
    is_unlabelled,
    read_classes,
    spell,
)
from coherence.schemas.predictions import TOLERANCE, Answer
from coherence.tasks.base import Classes, Task


def _read_entailment_label(value: Any) -> Any:
    if is_unlabelled(value):
        return None
    if as_digits(value).isdecimal():
        raise ValueError(
            f"is the number {value}, and datasets number their labels differently; look up this one's order, "
            'and name its labels from 0 upwards with `data_labels="NAME0,NAME1,..."`'
        )
    if (name := spell(str(value))) not in get_args(EntailmentLabel):
        raise ValueError(
            f"must be entailment, not_entailment, neutral or contradiction (found {value!r:.40}); say what "
            'yours stand for with `data_labels="YOURS=OURS,..."`'
        )
    return name


GoldEntailment = Annotated[EntailmentLabel | None, BeforeValidator(_read_entailment_label)]
_TWO_WAY_SET = "a two-way label (not_entailment)"
_THREE_WAY_SET = "a three-way label (neutral, contradiction)"


class EntailmentAnnotation(Annotation):
    """One annotator's own judgement of an entailment example."""

    label: GoldEntailment = None


class EntailmentExample(TextExample):
    """A dialogue or text, and a hypothesis that it may entail."""

    task: Literal["entailment"]
    hypothesis: Text
    label: GoldEntailment = None
    annotations: list[EntailmentAnnotation] | None = None

    text_name: ClassVar[str] = "premise"
    question_names: ClassVar[tuple[str, ...]] = ("hypothesis",)
    question_comes_first: ClassVar[bool] = False

    def is_default(self, label: str) -> bool:
        return label in DEFAULT_LABELS

    def label_sets(self) -> set[str]:
        labels = {self.label, *(annotation.label for annotation in self.annotations or ())}
        sets = {_TWO_WAY_SET: NOT_ENTAILMENT in labels, _THREE_WAY_SET: not THREE_WAY_ONLY.isdisjoint(labels)}
        return {name for name, is_used in sets.items() if is_used}


class Entailment(Task[EntailmentExample]):
    kind = "entailment"
    example_type = EntailmentExample

    @classmethod
    def for_examples(cls, examples: Sequence[EntailmentExample], settings: Settings) -> "Entailment":
        ways = settings.ways
        used = {example.label for example in examples}
        used |= {annotation.label for example in examples for annotation in example.annotations or ()}
        if ways == 3 and NOT_ENTAILMENT in used:
            raise CoherenceError(
                "the data cannot be read as three-way: its not_entailment could be neutral or contradiction"
            )
        three_way = not THREE_WAY_ONLY.isdisjoint(used) if ways is None else ways == 3
        return ThreeWay() if three_way else TwoWay(settings.threshold)

    @property
    def name(self) -> str:
        return f"entailment-{self.output.ways}way"

    def check(self, example: EntailmentExample, answer: Answer) -> None:
        if isinstance(answer.probs, list):
            raise ValueError(
                'probs must name their classes, as in {"entailment": 0.9, "not_entailment": 0.1}'
            )
        if answer.probs is not None:
            read_classes(tuple(answer.probs))
        if answer.label not in CLASSES:
            raise ValueError(f"label {answer.label!r} is not one of {', '.join(sorted(CLASSES))}")


class TwoWay(Entailment):
    default = NOT_ENTAILMENT

    def __init__(self, threshold: float | None = None) -> None:
        self.output = Classes(TWO_WAY, ways=2, cutoff=None if threshold is None else (ENTAILMENT, threshold))

    def adapt(self, example: EntailmentExample) -> EntailmentExample:
        def two_way(judgement: Any) -> Any:
            if judgement.label not in THREE_WAY_ONLY:
                return judgement
            update: dict[str, Any] = {"label": NOT_ENTAILMENT}
            if judgement.label == CONTRADICTION and judgement.evidence:
                update["evidence"] = []
            return judgement.model_copy(update=update)

        adapted: EntailmentExample = two_way(example)
        if example.annotations:
            return adapted.model_copy(update={"annotations": [two_way(a) for a in example.annotations]})
        return adapted

    def top_class(self, answer: Answer) -> Label:
        if (cutoff := self.output.cutoff) and isinstance(answer.probs, dict) and answer.label != INVALID:
            is_entailed = answer.probs.get(ENTAILMENT, 0.0) >= cutoff[1] - TOLERANCE
            return ENTAILMENT if is_entailed else NOT_ENTAILMENT
        # The top class comes first: summing neutral and contradiction would be another classifier.
        return NOT_ENTAILMENT if answer.label in THREE_WAY_ONLY else answer.label


class ThreeWay(Entailment):
    output = Classes(THREE_WAY, ways=3)
    default = NEUTRAL

    def check(self, example: EntailmentExample, answer: Answer) -> None:
        super().check(example, answer)
        classes = answer.probs if isinstance(answer.probs, dict) else ()
        if answer.label == NOT_ENTAILMENT or NOT_ENTAILMENT in classes:
            raise ValueError("a two-way answer on three-way data; pass `ways=2` to read the data as two-way")
