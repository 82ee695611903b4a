"""Train on partial or shuffled input, or on random labels, and set the result beside the full model's."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from coherence.data.dataset import Dataset
from coherence.errors import CoherenceError
from coherence.metrics.groups import clusters_of
from coherence.models.outputs import adapter_for
from coherence.options.settings import Settings
from coherence.options.training import Recipe
from coherence.perturbations.catalogue import (
    RANDOM_LABELS,
    Perturbation,
    PerturbationOptions,
    choose,
    random_labels,
)
from coherence.schemas.arrays import Bools
from coherence.schemas.examples import Example
from coherence.stats.intervals import DIFFERENCE, mean_of
from coherence.stats.significance import sign_flip
from coherence.training.evaluation import Evaluator
from coherence.training.record import AblationResult
from coherence.training.trial import Variant


@dataclass(frozen=True)
class Ablation:
    variant: Variant
    held_out: Sequence[Example]
    """With the same perturbation as the training data. Empty for random labels."""

    def compare(
        self, evaluator: Evaluator, intact: Sequence[Example], full: Bools
    ) -> Iterator[AblationResult]:
        """`full` says which of the intact examples the full model gets right."""
        index_of = {example.id: index for index, example in enumerate(intact)}
        for kind, examples in (("ablated", self.held_out), ("intact", intact)):
            if examples:
                rows = [index_of[example.id] for example in examples]
                ablated_right, full_right = evaluator.right(examples), full[rows]
                gaps = ablated_right.astype(float) - full_right
                clusters = clusters_of(intact, evaluator.settings.cluster).numbers[rows]
                yield AblationResult(
                    name=self.variant.name,
                    input=kind,
                    examples=len(examples),
                    accuracy=ablated_right.mean(),
                    accuracy_interval=mean_of(ablated_right, clusters).interval,
                    full=full_right.mean(),
                    interval=mean_of(gaps, clusters, DIFFERENCE).interval,
                    p=sign_flip(gaps, clusters, evaluator.settings.seed),
                )


def plan(
    train: Dataset, dev: Sequence[Example], held_out: Sequence[Example], recipe: Recipe, settings: Settings
) -> list[Ablation]:
    names = [name.strip().casefold() for name in recipe.ablate]
    if recipe.share is not None and RANDOM_LABELS not in names:
        raise CoherenceError(f"`share=` applies only to `ablate=` {RANDOM_LABELS}")
    if names and not held_out:
        raise CoherenceError("`ablate=` needs `test=` or `dev=`, on which to compare")
    if names and recipe.select != "accuracy":
        raise CoherenceError('ablated text has no evidence, so `ablate=` needs `select="accuracy"`')
    ablations = []
    others = [name for name in names if name != RANDOM_LABELS]
    for perturbation in choose(train, PerturbationOptions(only=others, seed=settings.seed)) if others else ():
        changed = [_apply(perturbation, examples) for examples in (train.examples, dev, held_out)]
        if not any(map(perturbation.apply, train.examples)) or not changed[2] or (dev and not changed[1]):
            raise CoherenceError(
                f"`ablate=` {perturbation.name} applies to no example of the training or held-out data"
            )
        about = f"{train.name} under `ablate=` {perturbation.name}"
        examples = adapter_for(train.task).learnable(changed[0], settings.template, about)
        ablations.append(Ablation(Variant(perturbation.name, examples, changed[1]), changed[2]))
    if RANDOM_LABELS in names:
        if not train.task.output.labels_for(train.examples[0]):
            raise CoherenceError(f"`ablate=` {RANDOM_LABELS} draws from classes, and questions have none")
        examples = list(random_labels(train, 1 if recipe.share is None else recipe.share, settings.seed))
        ablations.append(Ablation(Variant(RANDOM_LABELS, examples, dev), ()))
    return ablations


def _apply(perturbation: Perturbation, examples: Sequence[Example]) -> list[Example]:
    """A text too short to shuffle is kept unchanged. An example that lacks the kept part is dropped."""
    pairs = [(perturbation.apply(example), example) for example in examples]
    return [
        new or old.as_supported().unannotated()
        for new, old in pairs
        if new or perturbation.family != "partial"
    ]
