"""What scoring needs of a model, and what the cache needs of a checkpoint or a server."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from enum import StrEnum
from typing import Any, NamedTuple, Protocol, Self

from coherence.errors import CoherenceError
from coherence.models.cache.store import Cache
from coherence.models.job import Job, Sample, Work
from coherence.models.precision import is_stable, may_cross
from coherence.options.settings import Settings
from coherence.schemas.labels import Label
from coherence.schemas.predictions import Answer, Request
from coherence.schemas.source import Source
from coherence.tasks.base import Task

FIRST_FEW = 8
"""If so many replies are all unparsed, the fault lies in how the model is asked, and no figure is given."""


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
        if self.task.output.cutoff and any(
            may_cross(p, error_bound, self.task.output.cutoff[1]) for p in probs
        ):
            return False
        return is_stable(probs, error_bound, self.thresholds)


class TooLongError(CoherenceError):
    """A text does not fit the model."""


class Limit(NamedTuple):
    """How long an input may be, and what happens to a longer one."""

    tokens: int | None
    may_cut: bool
    has_windows: bool = True
    """Whether the command offers `window=`."""
    window: int | None = None

    @classmethod
    def of(cls, model_limit: int | None, spec: TaskSpec, settings: Settings) -> Self:
        """The lowest of the model's own limit, the user's and the protocol's."""
        tokens = min(filter(None, (model_limit, settings.max_length, spec.cut_at)), default=None)
        return cls(tokens, settings.truncate or tokens == spec.cut_at, window=settings.window)

    def exceeded_by(self, length: int) -> bool:
        return self.tokens is not None and length > self.tokens

    def cut_for(self, request: Request, length: int) -> int | None:
        """The length to cut this input to, or None if it fits."""
        if not self.exceeded_by(length):
            return None
        if not self.may_cut:
            windows = " read long texts in windows with `window=` (in words, about half the limit),"
            windows = f" narrow `window=` from {self.window} words," if self.window else windows
            raise TooLongError(
                f"{request} is too long: it has {length:,} tokens, and the limit is {self.tokens:,}. "
                f"Use a model that takes more,{windows * self.has_windows} or pass `truncate=True` to cut "
                "the text"
            )
        return self.tokens


def answer_limit(settings: Settings, most: int) -> int:
    """How long a written reply may grow: to `most` tokens, unless the user has set a limit."""
    return settings.answer_tokens if "answer_tokens" in settings.model_fields_set else most


class Model(Protocol):
    def check(self, job: Job) -> None:
        """Refuse all that can be found wrong without loading or sending anything."""

    def cost(self, job: Job) -> Work:
        """What `predict` would take. Nothing is loaded or sent."""

    def predict(self, job: Job) -> tuple[list[Answer], Source]:
        """An answer to each request, in order, and what the run records. Equal requests are asked once."""


class Unparsed(StrEnum):
    """Why a written reply gives no answer."""

    UNCLEAR = "the reply could not be parsed"
    EMPTY = "the reply held no answer"
    FILTERED = "the server refused the prompt or the reply"
    CUT = "the reply was cut off (see `answer_tokens=`)"
    ENDLESS = "the model did not finish its reply"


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
    is_free_text: bool = False
    """Whether `label` answers a question. Any `probs` then only show how near another answer came."""
    unparsed: Unparsed | None = None
    served: str | None = None
    """The model that a server says it answered with."""


class ErrorBoundError(Exception):
    """Reduced precision proved less exact than its sample, so none of its replies can be relied on."""


class Backend(Protocol):
    """A checkpoint or a server. Its calls are costly, so `CachedModel` wraps it to make a `Model`."""

    name: str
    is_pinned: bool
    """Whether `identify` covers the weights. If not, a reply serves only the run that asked for it."""
    most_counted: int
    """The bytes whose tokens it can count in a second or two."""

    def identify(self, cache: Cache) -> Any:
        """Everything about the backend and its options that can change a reply, as JSON."""

    def key_of(self, request: Request) -> str:
        """Equal for two requests that put the same input to the model."""

    def check_start(self) -> None:
        """Refuse what would stop `start`, as far as that shows without loading or sending anything."""

    def check(self, requests: Iterable[Request]) -> None:
        """Refuse a request that cannot be answered, without loading or sending anything."""

    def start(self, cache: Cache, device: str | None) -> None:
        """Load or connect. A run that finds everything in the cache never calls this."""

    @property
    def source(self) -> Source:
        """Available after `start`. Its `truncation.limit` is the model's own limit."""

    def answer(self, requests: Sequence[Request], *, may_reduce: bool) -> Iterator[dict[int, Reply]]:
        """Replies by the index of their request, yielded every few seconds.

        `may_reduce` allows reduced precision, which may end in an `ErrorBoundError`.
        """

    def cost(self, sample: Sample) -> Work:
        """What the requests that these stand for would take."""
