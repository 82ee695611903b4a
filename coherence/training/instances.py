"""The training instances of one example in one epoch: its full text, its spans, and a shuffled copy."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial
from typing import Any, NamedTuple

from coherence.options.training import Recipe
from coherence.perturbations.edits import reword, shuffle_words
from coherence.schemas.examples import Example
from coherence.schemas.labels import Label
from coherence.schemas.predictions import Request, Span
from coherence.stats.folds import seeded
from coherence.tasks.base import Task
from coherence.tasks.spans import full_span
from coherence.training.sampling import SAMPLERS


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
    for field in rng.sample(fields, len(fields)):
        if (shuffled := reword(example, edit, field)) and (copy := task.invalidated(example, shuffled, rng)):
            invalid: Example = copy.unannotated()
            return invalid
    return None


@dataclass(frozen=True)
class InstanceBuilder:
    task: Task[Any]
    template: str
    recipe: Recipe
    seed: int

    def instances(self, example: Example, epoch: int) -> Iterator[Instance]:
        """An example has weight 1, shared equally by its full text and its other spans. A copy adds 1."""
        whole, rng = full_span(example), seeded(self.seed, epoch, example.id)
        by_span = self.recipe.spans and example.annotated
        parts = SAMPLERS[self.recipe.sampling](example, self.task.spans(example), rng) if by_span else []
        yield Instance(example, self.request(example, whole), example.label, 0.5 if parts else 1)
        for span, answer in zip(parts, self.task.gold(example, parts), strict=True):
            yield Instance(example, self.request(example, span), answer, 0.5 / len(parts))
        if self.recipe.invalidate and (copy := shuffled_copy(self.task, example, rng.getrandbits(32))):
            yield Instance(copy, self.request(copy, full_span(copy)), copy.label, 1)

    def request(self, example: Example, span: Span) -> Request:
        return next(self.task.requests([(example, [span])], self.template))
