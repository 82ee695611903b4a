"""What every task must say about its spans, and what the tasks have in common."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator, Sequence
from typing import Any, Generic, TypeVar

from coherence.schemas.examples import Example, Turn, speaker_and_text
from coherence.schemas.labels import Label
from coherence.schemas.predictions import Answer, Span
from coherence.spans.ranges import SpanRanges, every_span

MAX_UNITS = 500
MAX_SPANS = MAX_UNITS * (MAX_UNITS + 1) // 2
"""The most that are scored of one example."""

E = TypeVar("E", bound=Example)


def size_fault(example: Example, spans: int | None = None, fix: str = "Split it") -> str | None:
    """Why so many of the example's spans, or else all, cannot be scored. None if they can."""
    spans = len(every_span(example.size)) if spans is None else spans
    if spans <= MAX_SPANS:
        return None
    return (
        f"has {example.size:,} units, which make {spans:,} spans; the limit is {MAX_UNITS} units "
        f"({MAX_SPANS:,} spans) an example. {fix}, or use larger units"
    )


def full_span(example: Example) -> Span:
    return Span(0, example.size - 1)


def extents_of(evidence: Sequence[Sequence[int]]) -> list[tuple[int, int]]:
    return [(min(alternative), max(alternative)) for alternative in evidence]


def holds_evidence(spans: Iterable[Span], evidence: Sequence[Sequence[int]]) -> list[bool]:
    """For each span, whether it holds every unit of some alternative."""
    extents = extents_of(evidence)
    return [any(first <= low and high <= last for low, high in extents) for first, last in spans]


def render_unit(unit: str | Turn, template: str) -> str:
    """A unit with no speaker stands bare if the template asks for one."""
    speaker, text = speaker_and_text(unit)
    return (
        text if speaker is None and "{speaker}" in template else template.format(speaker=speaker, text=text)
    )


def render(units: Sequence[str | Turn], span: Span, template: str, separator: str) -> str:
    """A span's text."""
    parts = [render_unit(unit, template) for unit in units[span.first : span.last + 1]]
    return separator.join(parts) if separator else "".join(parts).rstrip()


class Task(ABC, Generic[E]):
    """One task's rules."""

    name: str
    default: Label
    """The right answer on a span that holds no evidence."""
    classes: tuple[str, ...] | None = None
    """The labels, where a task has a fixed set. None where the model picks one of the example's texts."""

    @abstractmethod
    def spans(self, example: E) -> SpanRanges:
        """The spans that count, by `first` and then by `last`."""

    @abstractmethod
    def text(self, example: E, span: Span, template: str) -> dict[str, Any]:
        """What a model is shown."""

    @abstractmethod
    def content(self, example: E) -> Any:
        """The example's text as plain data: equal for two examples that pose the same question."""

    @abstractmethod
    def check(self, example: E, answer: Answer) -> None:
        """Raise ValueError if the answer is not one to this example."""

    def adapt(self, example: E) -> E:
        """The example with its label in this task's set."""
        return example

    def top_class(self, answer: Answer) -> Label:
        """The answer in this task's set of labels."""
        return answer.label

    def margin(self, answer: Answer) -> float:
        """The answer stands if this reaches the threshold ρ; otherwise it is the default."""
        return float("inf")

    def default_of(self, example: E) -> Label:
        """`default`, for a task in which an example may have its own."""
        return self.default

    def gold(self, example: E, spans: Iterable[Span]) -> list[Label]:
        """The right answer on each span of an annotated example."""
        held = holds_evidence(spans, example.evidence or [])
        default = self.default_of(example)
        return [example.label if holds else default for holds in held]

    def lines(self, wanted: Iterable[tuple[E, Sequence[Span]]], template: str) -> Iterator[dict[str, Any]]:
        """The spans as `coherence spans` writes them and as models receive them."""
        for example, spans in wanted:
            for span in spans:
                yield {"id": example.id, **span._asdict(), **self.text(example, span, template)}
