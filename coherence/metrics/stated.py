"""The `stated` protocol: the definitions as they stand, with ρ fixed or cross-validated."""

import numpy as np

from coherence.errors import CoherenceError
from coherence.metrics import definitions
from coherence.metrics.coherence import Coherence, ExampleScores
from coherence.metrics.span_table import SpanTable
from coherence.schemas.arrays import Floats, Ints
from coherence.schemas.runs import Threshold
from coherence.stats.folds import hashed_folds
from coherence.stats.intervals import mean

GRID = tuple(step / 20 for step in range(1, 21))
FOLDS = 5
MIN_EXAMPLES = 10


def evaluate(table: SpanTable, threshold: float | None) -> Coherence:
    if not table.takes_threshold:
        return Coherence.of(at_threshold(table, 0.0))
    if threshold is not None:
        return Coherence.of(at_threshold(table, threshold), Threshold(method="fixed", values=[threshold]))
    check_can_cross_validate(len(table.examples))
    fold = hashed_folds([example.id for example in table.examples], FOLDS)
    rhos = _cross_validate(table, fold)
    per_example = at_threshold(table, np.array(rhos)[fold][table.example])
    return Coherence.of(per_example, Threshold(method="cross-validated", values=rhos))


def at_threshold(table: SpanTable, rho: float | Floats) -> ExampleScores:
    answers = table.answers(rho)
    right = table.is_correct(answers)
    return ExampleScores(
        definitions.strict(table, right), definitions.lenient(table, right), answers, np.ones_like(right)
    )


def check_can_cross_validate(annotated: int) -> None:
    if 0 < annotated < MIN_EXAMPLES:
        raise CoherenceError(
            f"cross-validating the threshold ρ needs {MIN_EXAMPLES} annotated examples, and the data has "
            f"{annotated}; fix it with --threshold, such as --threshold 0.5"
        )


def _cross_validate(table: SpanTable, fold: Ints) -> list[float]:
    """For each fold, the ρ that is best on the other folds: by strict, then lenient, then the smallest."""
    fold_scores: list[dict[float, tuple[float, float]]] = [{} for _ in range(FOLDS)]
    for rho in GRID:
        per_example = at_threshold(table, rho)
        for held_out, scores in enumerate(fold_scores):
            others = fold != held_out
            # Rounded, or the error in 1/3 + 2/3 against 1/2 + 1/2 could break a true tie.
            scores[rho] = (mean(per_example.strict[others]), round(mean(per_example.lenient[others]), 12))
    return [max(GRID, key=scores.__getitem__) for scores in fold_scores]
