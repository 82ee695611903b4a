"""What scoring needs of a model."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple, Protocol, TypeAlias

from coherence.schemas.labels import Label
from coherence.schemas.predictions import Answer
from coherence.schemas.runs import Source

Line: TypeAlias = dict[str, Any]
"""One span as `coherence spans` writes it: id, first, last, and its texts."""
PLACE = ("id", "first", "last")


def name_of(line: Line) -> str:
    return f"example {line['id']!r}, span [{line['first']}, {line['last']}]"


def texts_of(line: Line) -> list[str]:
    return line.get("stories") or [text for key, text in line.items() if key not in PLACE]


def characters(line: Line) -> int:
    return sum(map(len, texts_of(line)))


@dataclass(frozen=True)
class Question:
    """What the data and the protocol ask of a model."""

    task: str
    classes: tuple[str, ...] | None
    """None for choice."""
    thresholds: tuple[float, ...] = ()
    """The values of ρ at which a choice may be read."""
    cut_at: int | None = None
    """The protocol's own limit in tokens."""


@dataclass(frozen=True)
class Output:
    answers: list[Answer]
    """One for each line, in order."""
    source: Source


class Model(Protocol):
    def predict(self, lines: Iterable[Line], total: int) -> Output: ...


class Reply(NamedTuple):
    """An engine's answer on one span, with what decides whether a later run may reuse it."""

    probs: list[float] | None
    """In the order of the engine's classes, or of the stories."""
    label: Label = None
    """Where there are no probabilities."""
    tokens: int = 0
    """The length of the input before any cut."""
    dtype: str | None = None
    doubt: float = 0.0
    """How far the difference of two logits may be from its value in fp32."""
    notes: Sequence[str] = ()
    """Warnings, each of which reads well before "in 3 spans"."""
    cacheable: bool = True


class Engine(Protocol):
    """A checkpoint or a server: it costs time or money, so `CachedModel` stands before it."""

    @property
    def source(self) -> Source:
        """The limit of its `truncation` is the model's own."""

    def answer(self, lines: Sequence[Line]) -> Iterator[dict[int, Reply]]:
        """Replies by the index of their line, a few seconds' worth at a time."""
