"""What a job would cost, what it would under `subsets`, and the question before a large one for a server."""

import math
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass, replace
from typing import Any, NamedTuple, Self

from coherence.errors import CoherenceError, count, note
from coherence.metrics.protocols import protocol_of
from coherence.models.job import BYTES_PER_TOKEN, Job, Part, Work, noun_for
from coherence.options.settings import Settings
from coherence.scoring.plan import Plan, plan

LARGE_REQUESTS, LARGE_TOKENS = 2_000, 1_000_000
"""A job for a server is large if it has more of either."""
DEAR = 10
"""The cost of any other job is given if it is so many times as large."""


class NamedPlan(NamedTuple):
    plan: Plan
    name: str = ""
    """That of the perturbation that changed its examples, if one did."""


class DeclinedError(CoherenceError):
    """The user was asked about a large job, and said no."""


@dataclass(frozen=True, repr=False)
class Cost:
    spans: int
    """The spans or probes that need an answer."""
    requests: int
    """Those of them that are neither cached nor repeats."""
    prompt_tokens: int
    answer_tokens: int = 0
    prompt: str | None = None
    seconds: float | None = None
    """Estimated for a model that runs here, without the time to load it."""
    sample: int | None = None
    """The number of requests that all this is estimated from, where counting would be slow."""
    protocol: str = "stated"
    subsets: "Cost | None" = None
    """The same under that protocol, if this job is large and that one would be much smaller."""

    @classmethod
    def total(cls, costs: Sequence["Cost"]) -> Self:
        def summed(name: str) -> Any:
            values = [value for cost in costs if (value := getattr(cost, name)) is not None]
            return sum(values) if values else None

        names = "spans", "requests", "prompt_tokens", "answer_tokens", "sample"
        cheaper = [cost.subsets or cost for cost in costs]
        return cls(
            **{name: summed(name) for name in names},
            seconds=summed("seconds") if all(cost.seconds is not None for cost in costs) else None,
            protocol=costs[0].protocol if len({cost.protocol for cost in costs}) == 1 else "stated",
            subsets=cls.total(cheaper) if any(cost.subsets for cost in costs) else None,
        )

    def to_dict(self) -> dict[str, Any]:
        return vars(self) | {"subsets": self.subsets and self.subsets.to_dict()}

    def lines(self) -> Iterator[str]:
        spans = count(self.spans, noun_for(listed=self.protocol == "subsets"))
        if self.seconds is None:
            spared = ", as the rest are cached or repeats" * (self.requests < self.spans)
            yield f"{count(self.requests, 'request')} for {spans}{spared}"
            text = "the prompts" if self.prompt else "the texts alone"
            yield f"About {self.prompt_tokens:,} prompt tokens, at {BYTES_PER_TOKEN} bytes of {text} each"
        else:
            yield f"{spans}, of which {self.requests:,} are neither cached nor repeats"
            yield "About " * bool(self.sample) + count(self.prompt_tokens, "token")
            yield f"About {_duration(self.seconds)}, roughly, from the model's size"
        if self.answer_tokens:
            yield f"{self.answer_tokens:,} answer tokens, or more if replies are cut off"
        if self.sample:
            yield f"The tokens, and what is cached, are estimated from a sample of {self.sample:,}"
        if self.subsets:
            yield _offer(self.subsets)


def _duration(seconds: float) -> str:
    for unit, length in (("day", 86_400), ("hour", 3_600), ("minute", 60)):
        if seconds >= 2 * length:
            return count(round(seconds / length), unit)
    return count(math.ceil(seconds), "second")


def _brief(work: Cost | Work) -> str:
    return f"{count(work.requests, 'request')} and about {work.prompt_tokens:,} tokens"


def _offer(subsets: Cost | Work) -> str:
    return f'With `protocol="subsets"` it takes {_brief(subsets)}, for figures that differ from stated\'s'


def is_large(work: Cost | Work, times: int = 1) -> bool:
    return work.requests > times * LARGE_REQUESTS or work.prompt_tokens > times * LARGE_TOKENS


def is_dear(work: Cost | Work) -> bool:
    return is_large(work, DEAR)


def job_of(plans: Sequence[NamedPlan], settings: Settings) -> Job:
    parts = [
        Part([(one.probes[id].example, unit_sets) for id, unit_sets in one.asked.items()], name)
        for one, name in plans
    ]
    return Job(parts, settings.template, protocol_of(settings).LISTS_UNITS)


def cost_of(plans: Sequence[NamedPlan], settings: Settings, measure: Callable[[Job], Work]) -> Cost:
    job = job_of(plans, settings)
    cost = Cost(len(job), *measure(job), settings.protocol)
    if not is_large(cost) or (other := _under_subsets(plans, settings)) is None:
        return cost
    try:
        subsets = Cost(len(other), *measure(other), "subsets")
    except CoherenceError:  # some probe does not fit the model, as may be with windows
        return cost
    return replace(cost, subsets=subsets) if 2 * subsets.requests <= cost.requests else cost


def cost_without_a_model(plans: Sequence[NamedPlan], settings: Settings) -> Cost:
    return cost_of(plans, settings, Job.by_length)


def if_too_long(plans: Sequence[NamedPlan], settings: Settings) -> str:
    """What to add to the message about a text that does not fit the model."""
    if (other := _under_subsets(plans, settings)) is None:
        return ""
    stated, subsets = job_of(plans, settings).by_length(), other.by_length()
    if subsets.requests >= stated.requests:
        return ""
    whole = "each window" if settings.window else "the full text"
    way = "" if settings.window else " or be read in windows"
    return (
        f'. This job has {_brief(stated)}. With `protocol="subsets"` it has {_brief(subsets)}, but {whole} '
        f"must still fit{way}"
    )


def _under_subsets(plans: Sequence[NamedPlan], settings: Settings) -> Job | None:
    """None where that protocol is no way to the same end."""
    wants_bounds = settings.all_spans or any(one.is_chosen for one, _ in plans)
    if settings.protocol != "stated" or wants_bounds or not any(one.annotated for one, _ in plans):
        return None
    other = settings.updated(protocol="subsets", max_spans=None)
    try:
        again = [
            NamedPlan(plan(one.dataset, other, one.full_dataset) if one.annotated else one, name)
            for one, name in plans
        ]
    except CoherenceError:  # it refuses a choice between stories, and evidence of too many units
        return None
    return job_of(again, other)


class Terminal(NamedTuple):
    """How the user is told of a cost. From Python, nobody is asked."""

    tell: Callable[[str], None] = note
    agrees: Callable[[], bool] = lambda: True


_terminal: ContextVar[Terminal | None] = ContextVar("terminal", default=None)


@contextmanager
def announcing_on(terminal: Terminal) -> Iterator[None]:
    token = _terminal.set(terminal)
    try:
        yield
    finally:
        _terminal.reset(token)


def announce(for_servers: Sequence[Cost], others: Sequence[Cost]) -> None:
    """Give each total that is large. Raises `DeclinedError` if the user stops the servers' part."""
    tell, agrees = _terminal.get() or Terminal()
    if others and is_dear(cost := Cost.total(others)):
        tell(_notice("This job takes", cost))
    if for_servers and is_large(cost := Cost.total(for_servers)):
        tell(_notice("This job sends the server", cost))
        if not agrees():
            raise DeclinedError("stopped; nothing was sent")


def _notice(start: str, cost: Cost) -> str:
    replies = f", and allows {cost.answer_tokens:,} in the replies" * bool(cost.answer_tokens)
    return f"{start} {_brief(cost)}{replies}." + (f"\n{_offer(cost.subsets)}." if cost.subsets else "")
