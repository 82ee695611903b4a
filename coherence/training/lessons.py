"""What one example teaches in one epoch: its full text, its spans, and a shuffled copy."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial
from typing import Any, NamedTuple

from coherence.audit.edits import chance, reword, shuffle_words
from coherence.audit.fields import fields_of
from coherence.audit.perturbations import unannotated
from coherence.models.base import Line
from coherence.schemas.examples import ChoiceExample, Example
from coherence.schemas.labels import INVALID, Label
from coherence.schemas.predictions import Span
from coherence.schemas.training import Recipe
from coherence.spans.task import Task, full_span

SPANS_A_STEP = 16
"""An example with more has so many drawn anew in each epoch."""


class Lesson(NamedTuple):
    line: Line
    """As scoring would give it to the model."""
    answer: Label
    """None: no story is better than another."""
    weight: float


def shuffled_copy(example: Example, seed: int) -> Example | None:
    """The example with one field's 1-, 2- or 3-grams shuffled, and the answer that it then needs.

    From Al-Negheimish et al. (2023), "Towards Preserving Word Order Importance through Forced Invalidation".
    A head that scores stories has no class for it. There the plausible story is shuffled, and loses even to
    an implausible one. None if every field is too short.
    """
    rng = chance(seed, example.id)
    edit = partial(shuffle_words, n=rng.choice((1, 2, 3)), seed=seed)
    fields = list(fields_of(example))
    for field in rng.sample(fields, len(fields)):
        changed = reword(example, edit, field)
        if isinstance(example, ChoiceExample) and isinstance(changed, ChoiceExample):
            others = list(example.stories)
            plausible, shuffled = others.pop(example.label or 0), changed.stories[example.label or 0]
            if shuffled != plausible and shuffled != (other := rng.choice(others)):
                return unannotated(example).model_copy(update={"stories": [shuffled, other], "label": 1})
        elif changed is not None:
            return unannotated(changed).model_copy(update={"label": INVALID})
    return None


@dataclass(frozen=True)
class Teacher:
    task: Task[Any]
    template: str
    recipe: Recipe
    seed: int

    def lessons(self, example: Example, epoch: int) -> Iterator[Lesson]:
        """An example weighs 1, however long: half its full text, half its other spans. So does a copy."""
        whole, rng = full_span(example), chance(self.seed, epoch, example.id)
        spans = self.task.spans(example) if self.recipe.spans and example.annotated else ()
        parts = [span for span in spans if span != whole]
        parts = rng.sample(parts, min(len(parts), SPANS_A_STEP))
        yield Lesson(self.line(example, whole), example.label, 0.5 if parts else 1)
        for span, answer in zip(parts, self.task.gold(example, parts), strict=True):
            yield Lesson(self.line(example, span), answer, 0.5 / len(parts))
        if self.recipe.invalidate and (copy := shuffled_copy(example, rng.getrandbits(32))):
            yield Lesson(self.line(copy, full_span(copy)), copy.label, 1)

    def line(self, example: Example, span: Span) -> Line:
        return next(self.task.lines([(example, [span])], self.template))
