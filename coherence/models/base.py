"""What scoring needs of a model, and what the cache needs of a checkpoint or a server."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple, Protocol

from coherence.models.cache.store import Cache
from coherence.models.precision import is_stable, may_cross
from coherence.schemas.labels import Label
from coherence.schemas.predictions import Answer, Request
from coherence.schemas.source import Source
from coherence.tasks.base import Task


@dataclass(frozen=True)
class TaskSpec:
    """What the data and the protocol ask of a model."""

    task: Task[Any]
    thresholds: tuple[float, ...] = ()
    """The values of ρ at which its answers may be read."""
    cut_at: int | None = None
    """The protocol's own limit in tokens."""

    def is_stable(self, probs: Sequence[float], error_bound: float) -> bool:
        """Whether no error within the bound can change what an answer counts as."""
        if self.task.cutoff and any(may_cross(p, error_bound, self.task.cutoff[1]) for p in probs):
            return False
        return is_stable(probs, error_bound, self.thresholds)


class Model(Protocol):
    def predict(self, requests: Iterable[Request], total: int) -> tuple[list[Answer], Source]:
        """An answer to each request, in order, and what the run records about the model."""


class Reply(NamedTuple):
    """A backend's answer on one span, with what decides whether a later run may reuse it."""

    probs: list[float] | None
    """In the order of the backend's classes, or of the example's options."""
    label: Label = None
    """Where there are no probabilities."""
    tokens: int = 0
    """The length of the input before any cut."""
    dtype: str | None = None
    error_bound: float = 0.0
    """How far the difference of two logits may be from its value in fp32."""
    notes: Sequence[str] = ()
    """Warnings. The run adds the number of spans, as in "... in 3 spans"."""
    cacheable: bool = True
    is_free_text: bool = False
    """Whether `label` answers a question. Any `probs` then only show how near another answer came."""


class Backend(Protocol):
    """A checkpoint or a server. Its calls are costly, so `CachedModel` wraps it to make a `Model`."""

    name: str

    def identify(self, cache: Cache) -> Any:
        """Everything about the backend and its options that can change a reply, as JSON."""

    def start(self, cache: Cache, device: str | None) -> None:
        """Load or connect. A run that finds everything in the cache never calls this."""

    @property
    def source(self) -> Source:
        """Available after `start`. Its `truncation.limit` is the model's own limit."""

    def answer(self, requests: Sequence[Request]) -> Iterator[dict[int, Reply]]:
        """Replies by the index of their request, yielded every few seconds."""

    def cost(self, requests: Iterable[Request]) -> dict[str, Any]:
        """What `--dry-run` reports about these requests."""
