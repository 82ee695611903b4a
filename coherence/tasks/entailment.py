"""Entailment: every span is scored, and one without the evidence has the default label."""

from collections.abc import Mapping, Sequence
from typing import Annotated, Any, ClassVar, Literal, get_args

from pydantic import BeforeValidator

from coherence.errors import CoherenceError, some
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
    as_entailment_class,
    is_unlabelled,
    read_classes,
    spell,
)
from coherence.schemas.predictions import TOLERANCE, Answer, Request
from coherence.tasks.base import Classes, Task


def _read_entailment_label(value: Any) -> Any:
    if is_unlabelled(value):
        return None
    if as_digits(value).isdecimal():
        raise ValueError(
            f"is the number {value}, and datasets number their labels differently; look up this one's order, "
            "and name its labels from 0 upwards with --data-labels NAME0,NAME1,..."
        )
    if (name := spell(str(value))) not in get_args(EntailmentLabel):
        raise ValueError(
            f"must be entailment, not_entailment, neutral or contradiction (found {value!r:.40}); say what "
            "yours stand for with --data-labels YOURS=OURS,..."
        )
    return name


GoldEntailment = Annotated[EntailmentLabel | None, BeforeValidator(_read_entailment_label)]
_TWO_WAY_SET = "a two-way label (not_entailment)"
_THREE_WAY_SET = "a three-way label (neutral, contradiction)"
_WORDS = {ENTAILMENT: "Yes", NOT_ENTAILMENT: "No", CONTRADICTION: "No", NEUTRAL: "Maybe"}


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

    def is_default(self, label: str) -> bool:
        return label in DEFAULT_LABELS

    def label_sets(self) -> set[str]:
        labels = {self.label, *(annotation.label for annotation in self.annotations or ())}
        sets = {_TWO_WAY_SET: NOT_ENTAILMENT in labels, _THREE_WAY_SET: not THREE_WAY_ONLY.isdisjoint(labels)}
        return {name for name, is_used in sets.items() if is_used}


class Entailment(Task[EntailmentExample]):
    kind = "entailment"
    example_type = EntailmentExample
    labelling_page = "entailment"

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
        return f"entailment-{self.ways}way"

    def check(self, example: EntailmentExample, answer: Answer) -> None:
        if isinstance(answer.probs, list):
            raise ValueError(
                'probs must name their classes, as in {"entailment": 0.9, "not_entailment": 0.1}'
            )
        if answer.probs is not None:
            read_classes(tuple(answer.probs))
        if answer.label not in CLASSES:
            raise ValueError(f"label {answer.label!r} is not one of {', '.join(sorted(CLASSES))}")

    def head_classes(
        self, model: str, outputs: Sequence[str], overrides: Sequence[str] | None
    ) -> tuple[str, ...]:
        names = tuple(map(as_entailment_class, overrides or outputs))
        if len(outputs) == 1:
            names = _classes_of_one_logit(model, names[0])
        try:
            classes = read_classes(names)
        except ValueError as error:
            raise CoherenceError(
                f"`labels=`: {error}"
                if overrides
                else f"{model} calls its outputs {some(outputs)}, which does not say which is entailment. "
                "Look up their order on the model's card, and name them in that order with `labels=`. "
                "The names are entailment and not_entailment; or contradiction, entailment "
                "and neutral"
            ) from None
        if ENTAILMENT not in classes or len(set(classes) - {INVALID}) < 2:
            raise CoherenceError(
                f"an entailment model needs entailment and another class, not {some(classes)}"
            )
        if self.ways == 3 and not set(THREE_WAY) <= set(classes):
            raise CoherenceError(
                f"{model} is a two-way model ({some(classes)}), and the data is three-way; "
                "pass `ways=2` to read the data as two-way"
            )
        return classes

    def default_prompt(self, words: Mapping[str, str]) -> str:
        if len(words) == 2:
            return "{premise}\n\nDoes the text above show that this is true?\n{hypothesis}\nAnswer <words>."
        return "{premise}\n\nGiven the text above, is this true?\n{hypothesis}\nAnswer <words>."

    def label_words(self, overrides: Mapping[str, str], labels: Sequence[str] | None) -> dict[str, str]:
        names = read_classes(tuple(overrides))
        if labels:
            raise CoherenceError(
                "`labels=` orders a classifier's outputs; a language model takes `label_words=`"
            )
        three_way = self.ways == 3 or not set(names) <= set(TWO_WAY)
        order = (ENTAILMENT, CONTRADICTION, NEUTRAL) if three_way else TWO_WAY
        if unknown := [name for name in names if name not in order]:
            raise ValueError(f"{unknown[0]} is not one of {some(order)}")
        return {name: _WORDS[name] for name in order} | dict(zip(names, overrides.values(), strict=True))


def _classes_of_one_logit(model: str, name: str) -> tuple[str, ...]:
    """The class whose probability is the logit's sigmoid, and then the other."""
    if name not in TWO_WAY:
        raise CoherenceError(
            f"{model} gives one score, called {name}, and does not say what it means. If a high score means "
            'entailment, pass `labels="entailment"`; if the opposite, `labels="not_entailment"`. A reranker '
            "needs `hypothesis_first=True`"
        )
    return TWO_WAY[::-1] if name == NOT_ENTAILMENT else TWO_WAY


class TwoWay(Entailment):
    ways = 2
    output = Classes(TWO_WAY)
    default = NOT_ENTAILMENT

    def __init__(self, threshold: float | None = None) -> None:
        self.cutoff = None if threshold is None else (ENTAILMENT, threshold)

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
        if self.cutoff and isinstance(answer.probs, dict) and answer.label != INVALID:
            is_entailed = answer.probs.get(ENTAILMENT, 0.0) >= self.cutoff[1] - TOLERANCE
            return ENTAILMENT if is_entailed else NOT_ENTAILMENT
        # The top class comes first: summing neutral and contradiction would be another classifier.
        return NOT_ENTAILMENT if answer.label in THREE_WAY_ONLY else answer.label

    def emnlp2021_fault(self, annotated: Sequence[EntailmentExample]) -> None:
        return None

    def outputs_to_train(self, known: Sequence[str], *, invalidate: bool) -> tuple[str, ...]:
        """A three-way head keeps its three outputs: the loss, like scoring, takes the top class first."""
        return (*(THREE_WAY if set(THREE_WAY) <= set(known) else TWO_WAY), *[INVALID] * invalidate)

    def logits_of(self, request: Request, outputs: Sequence[str]) -> dict[Label, tuple[int, int]]:
        logits = super().logits_of(request, outputs)
        if NOT_ENTAILMENT not in outputs:
            logits[NOT_ENTAILMENT] = logits.pop(CONTRADICTION)[0], logits.pop(NEUTRAL)[0]
        return logits


class ThreeWay(Entailment):
    ways = 3
    output = Classes(THREE_WAY)
    default = NEUTRAL

    def check(self, example: EntailmentExample, answer: Answer) -> None:
        super().check(example, answer)
        classes = answer.probs if isinstance(answer.probs, dict) else ()
        if answer.label == NOT_ENTAILMENT or NOT_ENTAILMENT in classes:
            raise ValueError("a two-way answer on three-way data; pass --two-way to read the data as two-way")

    def emnlp2021_fault(self, annotated: Sequence[EntailmentExample]) -> str:
        return "is defined for two-way entailment; pass --two-way, or use stated"
