"""Compute a run's explanatory figures. Nothing here needs the model or a figure stored with the run."""

from dataclasses import dataclass
from functools import cached_property
from statistics import median
from typing import NamedTuple

import numpy as np

from coherence.errors import collecting_warnings
from coherence.metrics import consistency, lengths, patterns, stated
from coherence.metrics.figures import Evaluation, full_text_right
from coherence.metrics.gap import Gap
from coherence.metrics.thresholds import Sweep
from coherence.schemas.arrays import Bools
from coherence.scoring.pipeline import score_again
from coherence.scoring.run import Run
from coherence.stats.paired import mcnemar
from coherence.stats.rates import Rate, Statistic
from coherence.stats.resampling import mean_of


def as_stated(run: Run) -> Run:
    """The figures are defined under `stated`, so a run under another protocol is scored again."""
    if run.record.settings.protocol == "stated":
        return run
    with collecting_warnings(silently=True):
        return score_again(run, {"protocol": "stated"})


class Consistency(NamedTuple):
    inconsistent: Rate
    strict_upper_bound: Rate
    """The examples that are not inconsistent, and whose full text is right or has no label."""


def consistency_of(run: Run) -> Consistency | None:
    """Over the examples whose spans were predicted. None if they have no default answer, or no ρ."""
    plan, task, threshold = run.plan, run.plan.task, run.record.figures.threshold
    examples = [e for e in plan.examples if e.annotated or plan.settings.all_spans]
    examples = [example for example in examples if consistency.has_default(task, example)]
    answers = [{span: run.answers[e.id][span] for span in plan.scored[e.id][1]} for e in examples]
    # An example with no annotation is in no fold, so it takes the median of the folds' ρ.
    usual = median(threshold.values) if threshold else plan.settings.threshold
    takes_rho = any(np.isfinite(task.margin(answer)) for spans in answers for answer in spans.values())
    if not examples or (takes_rho and usual is None):
        return None
    rhos = stated.rho_by_id(plan.annotated, threshold)
    inconsistent = np.array(
        [
            consistency.is_inconsistent(task, example, spans, rhos.get(example.id, usual or 0.0))
            for example, spans in zip(examples, answers, strict=True)
        ]
    )
    possible, labelled = ~inconsistent, [i for i, e in enumerate(examples) if e.label is not None]
    possible[labelled] &= full_text_right(task, [examples[i] for i in labelled], run.answers)
    return Consistency(Rate.among(inconsistent), Rate.among(possible))


class BestThreshold(NamedTuple):
    """The cross-validated threshold."""

    by_fold: list[float]
    figures: dict[str, Statistic]
    coherent: Bools
    """By example."""
    p: float
    """McNemar's, for its strict coherence against the run's."""


@dataclass(frozen=True)
class Analysis:
    """The figures of the annotated examples of a run under `stated`."""

    run: Run
    evaluation: Evaluation
    gap: Gap

    @classmethod
    def of(cls, run: Run) -> "Analysis | None":
        """None where nothing is annotated."""
        if not (evaluation := run.evaluation) or not (scores := evaluation.coherence.per_example):
            return None
        return cls(run, evaluation, Gap(evaluation.table, scores, evaluation.table.as_given(run.answers)))

    @property
    def seed(self) -> int:
        return self.run.record.settings.seed

    @cached_property
    def figures(self) -> dict[str, Statistic]:
        gap, seed, values = self.gap, self.seed, self.evaluation.by_example()
        ends = {f"follows_{end}_unit": mean_of(unit.misled, seed) for end, unit in self.end_units.items()}
        return {
            **{name: mean_of(array, seed) for name, array in values.items()},
            "gap": mean_of(gap.members, seed),
            **lengths.by_kind_of_span(gap.table, gap.right, np.ones_like(gap.right), seed),
            "strict_if_independent": gap.strict_if_independent(seed),
            "strict_above_independent": gap.strict_above_independent(seed),
            "strict_excusing_partial": mean_of(gap.strict_excusing_partial, seed),
            **ends,
        }

    @cached_property
    def counts(self) -> dict[str, Rate]:
        separable, applies = self.separable
        same_answer = patterns.same_answer_throughout(self.gap)[patterns.can_show_same_answer(self.gap)]
        return {"separable": Rate.among(separable[applies]), "same_answer": Rate.among(same_answer)}

    @cached_property
    def multi_span(self) -> dict[str, Statistic]:
        values = self.evaluation.by_example() | {"gap": self.gap.members}
        return {name: mean_of(array[self.gap.multi_span], self.seed) for name, array in values.items()}

    @cached_property
    def separable(self) -> tuple[Bools, Bools]:
        return self.gap.separable()

    @cached_property
    def end_units(self) -> dict[str, patterns.EndUnit]:
        return patterns.end_units(self.gap)

    @cached_property
    def by_span_length(self) -> list[lengths.Bin]:
        return lengths.by_span_length(self.gap.table, self.gap.right, self.seed)

    @cached_property
    def by_text_length(self) -> list[lengths.Bin]:
        return lengths.by_text_length(self.evaluation, self.seed)

    @cached_property
    def sweep(self) -> Sweep | None:
        return Sweep.of(self.gap.table, self.gap.predicted, self.run.record.settings)

    @cached_property
    def curve(self) -> dict[float, dict[str, float]]:
        return self.sweep.curve() if self.sweep else {}

    @cached_property
    def best_threshold(self) -> BestThreshold | None:
        if not (best := self.sweep and self.sweep.cross_validated()):
            return None
        by_fold, values = best
        coherent = values["strict"].astype(bool)
        figures = {name: mean_of(array, self.seed) for name, array in values.items()}
        return BestThreshold(by_fold, figures, coherent, mcnemar(1.0 * coherent - self.gap.scores.strict))
