"""The `stated` protocol: the definitions as they stand, with ρ fixed or cross-validated."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from coherence.errors import CoherenceError
from coherence.metrics import definitions
from coherence.metrics.sampling import sample
from coherence.metrics.span_table import SpanTable
from coherence.options.scoring import MetricOptions, ProtocolOptions
from coherence.options.settings import Settings
from coherence.schemas.arrays import Bools, Floats, Labels
from coherence.schemas.examples import Example
from coherence.schemas.figures import Threshold
from coherence.stats.folds import hashed_folds
from coherence.stats.intervals import mean
from coherence.tasks.base import Probes, Task
from coherence.tasks.spans import too_many_spans

GRID = tuple(step / 20 for step in range(1, 21))
FOLDS = 5
MIN_EXAMPLES = 10
TOKEN_LIMIT: int | None = None
LISTS_UNITS = False
FOLLOWS_DEFINITIONS = True


@dataclass(frozen=True)
class ExampleScores:
    """Each example's coherence, with the span answers behind it."""

    strict: Bools
    """By example."""
    lenient: Floats
    """By example."""
    answers: Labels
    """By span, after the threshold."""
    counted: Bools
    """By span, whether the protocol looked at it."""


@dataclass(frozen=True)
class Coherence:
    strict: float
    lenient: float
    per_example: ExampleScores | None
    """None where the figures are not averages of independent examples."""
    threshold: Threshold | None = None

    @classmethod
    def of(cls, per_example: ExampleScores, threshold: Threshold | None = None) -> "Coherence":
        return cls(mean(per_example.strict), mean(per_example.lenient), per_example, threshold)


def probes(task: Task[Any], example: Example, options: ProtocolOptions) -> Probes:
    """Every span that the task scores, or a sample of them."""
    spans, number = task.spans(example), options.max_spans
    if fault := too_many_spans(example, len(spans), number):
        raise CoherenceError(f"example {example.id!r} {fault}")
    key = [options.seed, example.content()] if number else []
    if number and (weights := sample(example, spans, number, key, options.plan_version)):
        return Probes.of(task, example, list(weights), list(weights.values()))
    return Probes.of(task, example, spans.listed)


def check(task: Task[Any], annotated: Sequence[Example], settings: Settings, *, gives_probs: bool) -> None:
    if gives_probs and task.output.takes_threshold and settings.threshold is None:
        check_can_cross_validate(len(annotated))


def evaluate(table: SpanTable, options: MetricOptions) -> Coherence:
    threshold = options.threshold
    if not table.takes_threshold:
        return Coherence.of(at_threshold(table, 0.0))
    if threshold is not None:
        return Coherence.of(at_threshold(table, threshold), Threshold(method="fixed", values=[threshold]))
    check_can_cross_validate(len(table.examples))
    rhos, per_example = cross_validate(table, GRID)
    return Coherence.of(per_example, Threshold(method="cross-validated", values=rhos))


def at_threshold(table: SpanTable, rho: float | Floats) -> ExampleScores:
    answers = table.at_threshold(rho)
    right = table.is_correct(answers)
    return ExampleScores(
        definitions.strict(table, right), definitions.lenient(table, right), answers, np.ones_like(right)
    )


def undecided(table: SpanTable, scores: ExampleScores) -> Bools:
    """By span, whether ρ left it undecided."""
    is_default: Bools = scores.answers == table.task.default
    return is_default & np.isfinite(table.margin)


def is_nearly_all(undecided_spans: int, spans: int, with_evidence: float | None) -> bool:
    """Whether ρ leaves nearly every span undecided, most of those with the evidence included."""
    return undecided_spans >= 0.9 * spans and (with_evidence or 0) < 0.5


def rho_by_id(annotated: Sequence[Example], threshold: Threshold | None) -> dict[str, float]:
    """The threshold at which each example was scored: the fixed one, or its fold's."""
    ids = [example.id for example in annotated]
    if threshold is None or threshold.method == "emnlp2021":
        return {}
    folds = hashed_folds(ids, len(threshold.values))
    return {name: threshold.values[fold] for name, fold in zip(ids, folds, strict=True)}


def check_can_cross_validate(annotated: int) -> None:
    if 0 < annotated < MIN_EXAMPLES:
        raise CoherenceError(
            f"cross-validating the threshold ρ needs {MIN_EXAMPLES} annotated examples, and the data has "
            f"{annotated}; fix it with `threshold=`, such as `threshold=0.5`"
        )


def cross_validate(table: SpanTable, grid: Sequence[float]) -> tuple[list[float], ExampleScores]:
    """Score each fold at the ρ that is best on the others: by strict, then lenient, then the smallest."""
    fold = hashed_folds([example.id for example in table.examples], FOLDS)
    fold_scores: list[dict[float, tuple[float, float]]] = [{} for _ in range(FOLDS)]
    for rho in grid:
        per_example = at_threshold(table, rho)
        for held_out, scores in enumerate(fold_scores):
            others = fold != held_out
            # Rounded, or the error in 1/3 + 2/3 against 1/2 + 1/2 could break a true tie.
            scores[rho] = (mean(per_example.strict[others]), round(mean(per_example.lenient[others]), 12))
    rhos = [max(grid, key=scores.__getitem__) for scores in fold_scores]
    return rhos, at_threshold(table, np.array(rhos)[fold][table.example])
