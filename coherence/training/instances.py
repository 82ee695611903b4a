"""The training instances of one example in one epoch: its full text, its spans, and a shuffled copy."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import partial
from itertools import pairwise
from random import Random
from typing import Any, NamedTuple

from coherence.metrics.protocols import protocol_of
from coherence.models.outputs import adapter_for
from coherence.options.scoring import ProtocolOptions
from coherence.options.training import Recipe, Sampling
from coherence.perturbations.edits import reword, shuffle_words
from coherence.schemas.examples import Example
from coherence.schemas.labels import Label
from coherence.schemas.predictions import Request, Span, UnitSet
from coherence.stats.folds import seeded
from coherence.tasks.base import Task
from coherence.tasks.spans import SpanRanges, extents_of, full_span, minimal, requests_for

EVEN_SPANS = 16
EACH_KIND = 2
"""The most spans that are drawn of the evidence, of the longest misses, or of an example with neither."""


class Instance(NamedTuple):
    example: Example
    request: Request
    """As scoring would give it to the model."""
    answer: Label
    """None: no story is better than another."""
    weight: float


def shuffled_copy(task: Task[Any], example: Example, seed: int) -> Example | None:
    """The example with one field's 1-, 2- or 3-grams shuffled, and the answer that it then needs.

    From Al-Negheimish et al. (2023), "Towards Preserving Word Order Importance through Forced Invalidation".
    None if every field is too short.
    """
    rng = seeded(seed, example.id)
    edit = partial(shuffle_words, n=rng.choice((1, 2, 3)), seed=seed)
    fields = list(example.fields())
    for name in rng.sample(fields, len(fields)):
        if (shuffled := reword(example, edit, name)) and (
            copy := adapter_for(task).invalidated(example, shuffled, rng)
        ):
            invalid: Example = copy.unannotated()
            return invalid
    return None


def _some(spans: Sequence[Span], most: int, rng: Random) -> list[Span]:
    return rng.sample(spans, min(len(spans), most))


def _any_but(taken: Sequence[Span], spans: SpanRanges, most: int, rng: Random) -> list[Span]:
    return _some([span for span in spans if span not in taken], most, rng)


def shortest_hits(example: Example) -> list[Span]:
    """In order, the spans that hold the evidence, and would not if they lost either end."""
    return [Span(*extent) for extent in extents_of(minimal(example.evidence or []))]


def longest_misses(example: Example) -> list[Span]:
    """The spans that lack the evidence, and would not if they gained a unit at either end."""
    bounds = [Span(-1, -1), *shortest_hits(example), Span(example.size, example.size)]
    misses = (Span(before.first + 1, after.last - 1) for before, after in pairwise(bounds))
    return [span for span in misses if span.first <= span.last]


def at_the_edges(example: Example, spans: SpanRanges, rng: Random) -> list[Span]:
    """Spans where one unit more or less changes the right answer, and one other.

    Without the other, a model can tell the evidence from the misses by their length.
    """
    hits, whole = shortest_hits(example), full_span(example)
    clipped = [span for first, last in hits for span in (Span(first + 1, last), Span(first, last - 1))]
    chosen: list[Span] = []
    for kind, most in ((hits, EACH_KIND), (longest_misses(example), EACH_KIND), (clipped, 1)):
        chosen += _some([span for span in kind if span in spans and span != whole], most, rng)
    others = _any_but([whole, *chosen], spans, 1 if chosen else EACH_KIND, rng)
    return [*dict.fromkeys(chosen), *others]


def evenly(example: Example, spans: SpanRanges, rng: Random) -> list[Span]:
    return _any_but([full_span(example)], spans, EVEN_SPANS, rng)


SAMPLERS: dict[Sampling, Callable[[Example, SpanRanges, Random], list[Span]]] = {
    "edges": at_the_edges,
    "even": evenly,
}


@dataclass(frozen=True)
class InstanceBuilder:
    task: Task[Any]
    template: str
    recipe: Recipe
    seed: int
    protocol: ProtocolOptions = field(default_factory=ProtocolOptions)

    def instances(self, example: Example, epoch: int) -> Iterator[Instance]:
        """An example has weight 1, shared equally by its full text and its other spans. A copy adds 1."""
        whole, rng = full_span(example), seeded(self.seed, epoch, example.id)
        parts = self._parts(example, rng) if self.recipe.spans and example.annotated else []
        yield Instance(example, self.request(example, whole), example.label, 0.5 if parts else 1)
        for span, answer in zip(parts, self.task.gold(example, parts), strict=True):
            yield Instance(example, self.request(example, span), answer, 0.5 / len(parts))
        if self.recipe.invalidate and (copy := shuffled_copy(self.task, example, rng.getrandbits(32))):
            yield Instance(copy, self.request(copy, full_span(copy)), copy.label, 1)

    def _parts(self, example: Example, rng: Random) -> Sequence[UnitSet]:
        if not (protocol := protocol_of(self.protocol)).LISTS_UNITS:
            return SAMPLERS[self.recipe.sampling](example, self.task.spans(example), rng)
        probes = protocol.probes(self.task, example, self.protocol).units
        others = [units for units in probes if units != full_span(example)]
        return rng.sample(others, min(len(others), EVEN_SPANS))

    def request(self, example: Example, span: UnitSet) -> Request:
        return next(requests_for([(example, [span])], self.template))
