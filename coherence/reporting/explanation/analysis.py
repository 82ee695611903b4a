"""Compute a run's explanatory figures. Nothing here needs the model or a figure stored with the run."""

from dataclasses import dataclass
from functools import cached_property
from itertools import compress
from statistics import median
from typing import NamedTuple

import numpy as np

from coherence.errors import collecting_warnings
from coherence.metrics import consistency, lengths, patterns, stated
from coherence.metrics.erasure import mean_where_known
from coherence.metrics.evaluation import Evaluation, full_text_right
from coherence.metrics.evidence_use import Count, evidence_use
from coherence.metrics.gap import Gap
from coherence.metrics.groups import clusters_of
from coherence.metrics.protocols import protocol_of
from coherence.metrics.thresholds import Sweep
from coherence.schemas.arrays import Bools, Ints
from coherence.scoring.pipeline import score_again
from coherence.scoring.run import Run
from coherence.stats.intervals import Rate, Statistic
from coherence.stats.significance import sign_flip


def as_stated(run: Run) -> Run:
    """The figures are defined under `stated`, so a run under another protocol is scored again."""
    if protocol_of(run.record.settings).FOLLOWS_DEFINITIONS:
        return run
    with collecting_warnings(silently=True):
        return score_again(run, {"protocol": "stated"})


class Consistency(NamedTuple):
    inconsistent: Rate
    strict_upper_bound: Rate
    """The examples that are not inconsistent, and whose full text is right or has no label."""
    inconsistent_ids: frozenset[str]


def consistency_of(run: Run) -> Consistency | None:
    """Over the examples whose spans were predicted. None if they have no default answer, or no ρ."""
    plan, task, threshold = run.plan, run.plan.task, run.record.figures.threshold
    examples = [e for e in plan.examples if e.annotated or run.record.settings.all_spans or plan.is_chosen]
    examples = [example for example in examples if consistency.has_default(task, example)]
    answers = [{span: run.answers[e.id][span] for span in plan.probes[e.id].units} for e in examples]
    # An example with no annotation is in no fold, so it takes the median of the folds' ρ.
    usual = median(threshold.values) if threshold else run.record.settings.threshold
    takes_rho = any(np.isfinite(answer.margin) for spans in answers for answer in spans.values())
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
    clusters = clusters_of(examples, run.record.settings.cluster).numbers
    ids = frozenset(example.id for example in compress(examples, inconsistent))
    return Consistency(Rate.among(inconsistent, clusters), Rate.among(possible, clusters), ids)


class BestThreshold(NamedTuple):
    """The cross-validated threshold."""

    by_fold: list[float]
    figures: dict[str, Statistic]
    coherent: Bools
    """By example."""
    p: float
    """Of its strict coherence against the run's."""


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
    def clusters(self) -> Ints:
        return self.evaluation.clusters.numbers

    @cached_property
    def figures(self) -> dict[str, Statistic]:
        gap, evaluation = self.gap, self.evaluation
        ends = {
            f"follows_{end}_unit": evaluation.mean(x, ~np.isnan(x)) for end, (x, _) in self.end_units.items()
        }
        return {
            **evaluation.figures(),
            "gap": evaluation.mean(gap.members),
            **evaluation.by_kind_of_span(gap.right),
            **gap.against_chance(self.clusters),
            "strict_excusing_partial": evaluation.mean(gap.strict_excusing_partial),
            **ends,
            **{name: mean_where_known(falls, self.clusters) for name, falls in evaluation.falls.items()},
        }

    @cached_property
    def evidence_use(self) -> dict[str, Count]:
        return evidence_use(self.gap)

    def rate(self, count: Count) -> Rate:
        return Rate.among(count.members[count.among], self.clusters[count.among])

    def ids(self, examples: Bools) -> list[str]:
        return [example.id for example in compress(self.gap.table.examples, examples)]

    @cached_property
    def counts(self) -> dict[str, Rate]:
        same_answer = patterns.same_answer_throughout(self.gap), patterns.can_show_same_answer(self.gap)
        found = {"separable": self.separable, "same_answer": same_answer}
        return {name: Rate.among(hits[among], self.clusters[among]) for name, (hits, among) in found.items()}

    @cached_property
    def multi_span(self) -> dict[str, Statistic]:
        among = self.gap.multi_span
        return self.evaluation.figures(among) | {"gap": self.evaluation.mean(self.gap.members, among)}

    @cached_property
    def separable(self) -> tuple[Bools, Bools]:
        return self.gap.separable()

    @cached_property
    def end_units(self) -> dict[str, patterns.EndUnit]:
        return {} if self.run.plan.lists_units else patterns.end_units(self.gap)

    @cached_property
    def by_span_length(self) -> list[lengths.Bin]:
        return list(lengths.by_span_length(self.evaluation, self.gap.right))

    @cached_property
    def by_text_length(self) -> list[lengths.Bin]:
        return list(lengths.by_text_length(self.evaluation))

    @cached_property
    def sweep(self) -> Sweep | None:
        return Sweep.of(self.gap.table, self.gap.predicted)

    @cached_property
    def curve(self) -> dict[float, dict[str, float]]:
        return self.sweep.curve() if self.sweep else {}

    @cached_property
    def best_threshold(self) -> BestThreshold | None:
        if not (best := self.sweep and self.sweep.cross_validated()):
            return None
        by_fold, values = best
        coherent = values["strict"].astype(bool)
        figures = {name: self.evaluation.mean(array) for name, array in values.items()}
        p = sign_flip(1.0 * coherent - self.gap.scores.strict, self.clusters, self.run.record.settings.seed)
        return BestThreshold(by_fold, figures, coherent, p)
