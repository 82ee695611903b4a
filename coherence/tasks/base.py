"""The interface of a task. The defaults suit a task that gives one text one of several classes."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from random import Random
from typing import Any, ClassVar, Generic, Self, TypeVar

import numpy as np

from coherence.errors import CoherenceError, some
from coherence.options.settings import Settings
from coherence.schemas.arrays import Bools, Floats, Labels
from coherence.schemas.examples import Example, speaker_and_text
from coherence.schemas.labels import INVALID, Label, label_key, read_names
from coherence.schemas.predictions import Answer, Request, Span
from coherence.tasks.spans import Positions, SpanRanges, every_span, holds_evidence, render

E = TypeVar("E", bound=Example)

TASKS: dict[str, type["Task[Any]"]] = {}
"""By the value of an example's `task` key. A subclass of `Task` that sets `kind` is registered here."""


@dataclass(frozen=True)
class Classes:
    """A kind of output: one of these classes, which are the same for every example."""

    names: tuple[str, ...]
    takes_threshold: ClassVar[bool] = False

    def labels_for(self, example: Example) -> Sequence[Label]:
        return self.names


@dataclass(frozen=True)
class Options:
    """A kind of output: the index of one of the example's own texts, or undecided."""

    names: ClassVar[tuple[str, ...]] = ()
    takes_threshold: ClassVar[bool] = True

    def labels_for(self, example: Example) -> Sequence[Label]:
        return range(len(example.texts))


@dataclass(frozen=True)
class FreeText:
    """A kind of output: any text, or an abstention."""

    names: ClassVar[tuple[str, ...]] = ()
    takes_threshold: ClassVar[bool] = False

    def labels_for(self, example: Example) -> Sequence[Label]:
        """Texts cannot be listed."""
        return ()


class Task(Generic[E]):
    """A task's rules, set up for one dataset. A subclass needs `kind`, `example_type` and `output`."""

    kind: ClassVar[str]
    """The value of an example's `task` key."""
    example_type: type[E]
    output: Classes | Options | FreeText
    default: Label = None
    """The right answer on a span that holds no evidence."""
    ways: int | None = None
    """For a task that can be read as two-way or three-way, which it is."""
    cutoff: tuple[str, float] | None = None
    """A class, and the probability from which it is the answer in place of the top class."""
    answers_have_parts: bool = False
    """Whether one answer may be several texts, such as the names that a question asks for."""
    has_open_classes: ClassVar[bool] = False
    """Whether the data's labels make the classes, so that `labels=` may add some."""
    hub_tag: ClassVar[str] = "text-classification"
    labelling_page: ClassVar[str | None] = None
    """The name of its layout in `schemas/label-studio/`."""

    def __init_subclass__(cls) -> None:
        super().__init_subclass__()
        if "kind" in vars(cls):
            TASKS[cls.kind] = cls

    @classmethod
    def for_examples(cls, examples: Sequence[E], settings: Settings) -> "Task[E]":
        cls._refuse_ways(settings.ways)
        return cls()

    @classmethod
    def _refuse_ways(cls, ways: int | None) -> None:
        if ways is not None:
            raise CoherenceError(
                f"--two-way and --three-way apply to entailment data, and this is {cls.kind} data"
            )

    @property
    def name(self) -> str:
        """The task's name in a signature."""
        return self.kind

    @property
    def signature_parts(self) -> dict[str, str]:
        """What else about the task's set-up changes its figures."""
        return {}

    def with_classes_of(self, other: Self) -> Self:
        """This task, extended with the classes of the larger set that its examples were drawn from."""
        return self

    # Spans and their right answers

    def adapt(self, example: E) -> E:
        """The example with its label mapped to this task's label set."""
        return example

    def spans(self, example: E) -> SpanRanges:
        """The spans that are scored."""
        return every_span(example.size)

    def default_of(self, example: E) -> Label:
        """The right answer on this example's spans that hold no evidence."""
        return self.default

    def gold(self, example: E, spans: Iterable[Span]) -> list[Label]:
        """The right answer on each span of an annotated example."""
        default = self.default_of(example)
        return [
            example.label if holds else default for holds in holds_evidence(spans, example.evidence or [])
        ]

    def content(self, example: E) -> Any:
        """What the example says, as plain data. Signatures and Label Studio tasks store a hash of it."""
        asked = (getattr(example, name) for name in example.question_names)
        return tuple(map(speaker_and_text, example.texts[0])), *asked

    # Requests

    def requests(
        self, spans_by_example: Iterable[tuple[E, Iterable[Span]]], template: str
    ) -> Iterator[Request]:
        for example, spans in spans_by_example:
            texts, questions, separator = example.texts, example.questions, example.separator
            for span in spans:
                rendered = tuple([render(units, span, template, separator) for units in texts])
                yield Request(example.id, span, rendered, questions)

    def named_texts(self, request: Request) -> dict[str, Any]:
        return {self.example_type.text_name: request.texts[0], **request.questions}

    def line(self, request: Request) -> dict[str, Any]:
        """The request as `coherence spans` writes it, and as a Python function receives it."""
        return {"id": request.id, **request.span._asdict(), **self.named_texts(request)}

    # Answers

    def check(self, example: E, answer: Answer) -> None:
        """Raise ValueError if the answer is not a possible one for this example."""
        if isinstance(answer.probs, list):
            raise ValueError(f"probs must name their classes, which are {some(self.output.names)}")
        if self.top_class(answer) not in (*self.output.names, INVALID):
            raise ValueError(f"label {answer.label!r} is not one of {some(self.output.names)}")

    def top_class(self, answer: Answer) -> Label:
        """The answer in this task's set of labels."""
        return answer.label

    def margin(self, answer: Answer) -> float:
        """The answer's margin. Below the threshold ρ, the default label replaces the answer."""
        return float("inf")

    def is_correct(self, answers: Labels, gold: Labels) -> Bools:
        """Whether each answer counts as right, given the gold answer at the same place."""
        right: Bools = answers == gold
        return right

    def usual_figures(self, answers: Labels, gold: Labels) -> dict[str, Floats]:
        """By figure, each full text's value, for what the task's papers report beside accuracy."""
        return {}

    def blind_answers(
        self, positions: Positions, gold: Labels, protocol: str
    ) -> Iterator[tuple[str, Labels]]:
        """Ways to answer every span without reading it, each with its description."""
        for label in self.output.names:
            yield f"always {label}", np.full(len(gold), label, dtype=object)

    def emnlp2021_fault(self, annotated: Sequence[E]) -> str | None:
        """Why that protocol is not defined for these examples, if it is not."""
        return "is defined for entailment and stories; use --protocol stated"

    # Classifiers

    def head_inputs(self, request: Request) -> list[tuple[str, ...]]:
        """What a classifier reads: for each of its inputs, one text or a pair."""
        return [(*request.texts, *request.questions.values())]

    def head_classes(
        self, model: str, outputs: Sequence[str], overrides: Sequence[str] | None
    ) -> tuple[str, ...]:
        """The class of each of a classifier's outputs, from their own names or those of `labels=`."""
        if len(outputs) == 1:
            raise CoherenceError(f"{model} gives one score for a text, not classes; use a classifier")
        classes = tuple(overrides or outputs)
        keys = set(map(label_key, classes))
        if len(keys) < len(classes) or not keys.issuperset(map(label_key, self.output.names)):
            raise CoherenceError(
                f"the outputs of {model} are called {some(classes)}, and the data has "
                f"{some(self.output.names)}. Name the outputs in order with `labels=`, in the data's terms"
            )
        return read_names(classes)

    # Language models

    prompt_defaults: ClassVar[Mapping[str, str]] = {}
    """By optional field of a prompt, its text where an example lacks it."""

    def default_prompt(self, words: Mapping[str, str]) -> str:
        """`<words>` stands for the label words. The span comes first, so that spans can share a prefix."""
        asked = "".join(f"{{{name}}}\n" for name in self.example_type.question_names)
        return f"{{{self.example_type.text_name}}}\n\n{asked}Answer <words>."

    def prompt_values(self, request: Request) -> dict[str, str]:
        return {**self.prompt_defaults, **self.named_texts(request)}

    def label_words(self, overrides: Mapping[str, str], labels: Sequence[str] | None) -> dict[str, str]:
        """By class, the word that stands for it. Raises ValueError for a bad class in `overrides`."""
        named = zip(read_names(tuple(overrides)), overrides.values(), strict=True)
        usual = {label_key(name): (name, name) for name in self.output.names}
        words = dict((usual | {label_key(name): (name, word) for name, word in named}).values())
        if len(words) < 2:
            raise CoherenceError(
                f"the data has only the class {some([*words])}; name the others with `label_words=`"
            )
        return words

    def reply_words(self, request: Request, words: Mapping[str, str]) -> dict[Label, str]:
        """By label, the word with which a chat model gives it."""
        return dict(words.items())

    # Training

    def outputs_to_train(self, known: Sequence[str], *, invalidate: bool) -> tuple[str, ...]:
        """The names of the new head's outputs. `known` are those of the base checkpoint's head."""
        return (*self.output.names, *[INVALID] * invalidate)

    def logits_of(self, request: Request, outputs: Sequence[str]) -> dict[Label, tuple[int, int]]:
        """For each label, the indices of two logits whose maximum is its score. Usually they are equal."""
        return {name: (index, index) for index, name in enumerate(outputs)}

    def invalidated(self, example: E, shuffled: E, rng: Random) -> E | None:
        """The Forced Invalidation training example for a word-shuffled copy, or None if it is unusable."""
        return shuffled.model_copy(update={"label": INVALID})
