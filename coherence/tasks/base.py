"""The interface of a task: its probes, their gold answers, and whether an answer is right.

The defaults suit a task that gives one text one of several classes.
"""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any, ClassVar, Generic, NamedTuple, Self, TypeVar

import numpy as np

from coherence.errors import some
from coherence.options.settings import Settings
from coherence.schemas.arrays import Bools, Floats, Labels
from coherence.schemas.examples import Example
from coherence.schemas.labels import INVALID, Label
from coherence.schemas.predictions import Answer, UnitSet
from coherence.tasks.spans import Positions, SpanRanges, every_span, holds_evidence

E = TypeVar("E", bound=Example)

TASKS: dict[str, type["Task[Any]"]] = {}
"""By the value of an example's `task` key. A subclass of `Task` that sets `kind` is registered here."""


@dataclass(frozen=True)
class OutputKind:
    """What a model gives. `models/outputs` has an adapter for each kind."""

    names: tuple[str, ...] = ()
    """The classes, if there are any."""
    is_open: bool = False
    """Whether the data's labels make the classes, so that `labels=` may add some."""
    ways: int | None = None
    """For entailment, whether it is two-way or three-way."""
    cutoff: tuple[str, float] | None = None
    """A class, and the probability from which it is the answer in place of the top class."""
    has_parts: bool = False
    """Whether one answer may be several texts, such as the names that a question asks for."""
    takes_threshold: ClassVar[bool] = False
    """Whether an answer needs a margin of ρ."""

    def labels_for(self, example: Example) -> Sequence[Label]:
        return self.names


class Classes(OutputKind):
    """One of some classes, which are the same for every example."""


class Options(OutputKind):
    """The index of one of the example's own texts, or undecided."""

    takes_threshold = True

    def labels_for(self, example: Example) -> Sequence[Label]:
        return range(len(example.texts))


class FreeText(OutputKind):
    """Any text, or an abstention."""


class Task(Generic[E]):
    """A task's rules, set up for one dataset. A subclass needs `kind`, `example_type` and `output`."""

    kind: ClassVar[str]
    """The value of an example's `task` key."""
    example_type: type[E]
    output: OutputKind
    default: Label = None
    """The right answer on a span that holds no evidence."""

    def __init_subclass__(cls) -> None:
        super().__init_subclass__()
        if "kind" in vars(cls):
            TASKS[cls.kind] = cls

    @classmethod
    def for_examples(cls, examples: Sequence[E], settings: Settings) -> "Task[E]":
        return cls()

    @property
    def name(self) -> str:
        """The task's name in a signature."""
        return self.kind

    @property
    def signature_parts(self) -> dict[str, str]:
        """What else about the task's set-up changes its figures."""
        return {}

    def with_classes_in(self, examples: Sequence[E], *others: Self) -> Self:
        """Where the data's labels make the classes: this task with those of the examples and other tasks."""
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

    def gold(self, example: E, spans: Iterable[UnitSet]) -> list[Label]:
        """The right answer on each span of an annotated example."""
        default = self.default_of(example)
        return [
            example.label if holds else default for holds in holds_evidence(spans, example.evidence or [])
        ]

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


class Probes(NamedTuple):
    """The probes of one example: each is a set of its units, with the gold answer and a sampling weight."""

    example: Example
    units: Sequence[UnitSet]
    """By first unit, and then by last."""
    gold: Sequence[Label] | None
    """None where the example is not annotated."""
    weights: Sequence[float] | None = None
    """How many probes each stands for. None: only itself."""
    unscored: Sequence[UnitSet] = ()
    """Sets that are asked about too, and count in neither strict nor lenient coherence."""

    @property
    def asked(self) -> Sequence[UnitSet]:
        return [*self.units, *self.unscored] if self.unscored else self.units

    @classmethod
    def of(
        cls,
        task: Task[Any],
        example: Example,
        units: Sequence[UnitSet],
        weights: Sequence[float] | None = None,
    ) -> Self:
        return cls(example, units, task.gold(example, units) if example.annotated else None, weights)
