"""What a model answers on the data, on perturbed copies of it, and on groups of its examples."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property, partial
from typing import Self

import numpy as np

from coherence.auditing.corpus import NONE, Corpus
from coherence.auditing.model_answers import Members, output_of
from coherence.errors import CoherenceError, collecting_warnings, count, warn
from coherence.metrics.erasure import Erasure, mean_where_known
from coherence.metrics.protocols import protocol_of
from coherence.perturbations.catalogue import Perturbation
from coherence.schemas.arrays import Bools, Labels
from coherence.schemas.examples import Example
from coherence.schemas.labels import INVALID
from coherence.schemas.predictions import Answer, Answers, unit_set
from coherence.scoring.cost import NamedPlan
from coherence.scoring.pipeline import evaluate
from coherence.scoring.plan import Plan, has_only_chosen, plan
from coherence.scoring.predict import Predictions, Predictor
from coherence.scoring.warnings import NO_EVIDENCE
from coherence.stats.confusion import ClassScores
from coherence.stats.folds import hashed_folds
from coherence.stats.intervals import Rate, Statistic, mean_of
from coherence.tasks.spans import full_span

CONSTANT_FROM = 0.95


@dataclass(frozen=True)
class Overall:
    name: str
    scores: ClassScores
    answers: dict[str, Rate]
    """How often it gives each class; for questions, an answer or none."""
    always: str | None
    """The class that it gives whatever the label, if there is one."""


@dataclass(frozen=True)
class PerturbationResult:
    """All on the examples that the perturbation applies to."""

    name: str
    family: str
    about: str
    accuracy_before: Rate
    accuracy: Rate
    same: Rate
    same_by_chance: float
    """What `same` would be if the two sets of answers were unrelated."""
    invalid: Rate | None
    """None where the model has no such class."""
    abstains: Rate | None = None
    """For questions."""
    probability_drop: Statistic | None = None
    """The mean fall in the probability of the answer before, where the model gives probabilities."""


@dataclass(frozen=True)
class Subgroup:
    by: str
    group: str
    scores: ClassScores
    strict: Rate | None
    lenient: Statistic | None
    """Both over the group's annotated examples, whose number is the total of `strict`."""


@dataclass(frozen=True)
class Perturbed:
    perturbation: Perturbation
    indices: list[int]
    """In the corpus, of the examples that it applies to."""
    plan: Plan


@dataclass(frozen=True)
class Asking:
    """All that an audit asks of a model. It is known beforehand, so it can be priced, and sent as one job."""

    among: Bools
    """The examples that it is asked about."""
    unchanged: Plan
    """Of their full texts."""
    annotated: Plan | None
    """For coherence by group."""
    perturbed: list[Perturbed]

    @classmethod
    def of(
        cls, corpus: Corpus, perturbations: Sequence[Perturbation], sample: int | None, *, by_group: bool
    ) -> Self:
        """The perturbations that apply to no example are left out."""
        settings = corpus.settings
        if not protocol_of(settings).FOLLOWS_DEFINITIONS:
            raise CoherenceError(
                f'an audit takes `protocol="stated"` or `protocol="subsets"`, and not {settings.protocol}'
            )

        def plan_of(examples: Iterable[Example]) -> Plan:
            return plan(corpus.dataset.with_examples(list(examples)), settings)

        ranks = hashed_folds([example.id for example in corpus.examples], len(corpus), settings.seed)
        among = ranks < (sample or len(corpus))
        examples = {index: corpus.examples[index] for index in np.flatnonzero(among).tolist()}
        annotated = [one for one in examples.values() if one.annotated and by_group]
        perturbed = []
        for perturbation in perturbations:
            edited = ((index, perturbation.apply(example)) for index, example in examples.items())
            if changed := {index: example for index, example in edited if example is not None}:
                perturbed.append(Perturbed(perturbation, list(changed), plan_of(changed.values())))
        return cls(
            among,
            plan_of(example.unannotated() for example in examples.values()),
            plan_of(annotated) if annotated and not is_chosen(corpus.examples) else None,
            perturbed,
        )

    @cached_property
    def plans(self) -> list[NamedPlan]:
        own = [NamedPlan(one) for one in (self.unchanged, self.annotated) if one]
        return own + [NamedPlan(one.plan, one.perturbation.name) for one in self.perturbed]


def is_chosen(examples: Sequence[Example]) -> bool:
    """Whether the annotated examples are those that were open for some model, and so no sample."""
    is_whole = all(example.annotated for example in examples) and not has_only_chosen(examples)
    return not is_whole and any(example.chosen_among for example in examples)


class AuditedModel:
    """A model, with its answers on all that an audit asks."""

    def __init__(self, predictor: Predictor, corpus: Corpus, asking: Asking) -> None:
        self.corpus, self.among, self._output = corpus, asking.among, output_of(corpus)
        predictions = iter(predictor.predict_all(asking.plans))
        answers, source = next(predictions)
        source = source.with_warnings(predictor.leaks(asking.unchanged))
        self.name = source.name
        with collecting_warnings(silently=True) as warnings:  # the two runs would repeat each other's
            evaluate(asking.unchanged, Predictions(answers, source), predictor.settings)
            self._run = asking.annotated and evaluate(asking.annotated, next(predictions), predictor.settings)
        for message in dict.fromkeys(warnings):
            if message != NO_EVIDENCE:
                warn(message)
        self._perturbed = {
            one.perturbation.name: _on_full_texts(one.plan, predicted.answers)
            for one, predicted in zip(asking.perturbed, predictions, strict=True)
        }
        unchanged, indices = _on_full_texts(asking.unchanged, answers), np.flatnonzero(self.among).tolist()
        self._answers = dict(zip(indices, unchanged, strict=True))
        self._gold = np.array([example.label for example in corpus.examples], dtype=object)
        self._labels = np.full(len(corpus), None, dtype=object)
        self._labels[indices] = self._top_classes(unchanged)
        self._has_invalid = INVALID in (source.classes or ()) or any(
            INVALID in (*self._top_classes(given), *(given[0].probs or ()))
            for given in (unchanged, *self._perturbed.values())
        )

    def _top_classes(self, answers: Sequence[Answer]) -> Labels:
        return np.array([self.corpus.task.top_class(answer) for answer in answers], dtype=object)

    def overall(self) -> Overall:
        given, gold = (self._output.by_answer(labels[self.among]) for labels in (self._labels, self._gold))
        shares = {name: self.corpus.rate(mask, self.among) for name, mask in given.items()}
        always = None
        for name in self._output.uninformative():
            elsewhere = given[name][~gold[name]]
            if len(elsewhere) and min(elsewhere.mean(), given[name].mean()) >= CONSTANT_FROM:
                always = name
                is_majority = name == max(gold, key=lambda kind: gold[kind].sum())
                warn(
                    f"the model predicts almost only {'the majority class' if is_majority else 'one class'}: "
                    f"{name} on {shares[name].count:,} of {count(shares[name].total, 'example')}, "
                    "so answers that stay the same say nothing about it"
                )
        return Overall(self.name, self._output.score(self._labels, self.among), shares, always)

    def under(self, perturbed: Perturbed) -> PerturbationResult:
        perturbation, indices, examples = perturbed.perturbation, perturbed.indices, perturbed.plan.examples
        answers, is_correct = self._perturbed[perturbation.name], self.corpus.task.is_correct
        labels = self._top_classes(answers)
        before = self._output.codes(self._labels[indices])
        after = self._output.codes_after(labels, indices, examples)
        kinds = max(before.max(), after.max()) + 1 - NONE
        shares = (np.bincount(codes - NONE, minlength=kinds) / len(codes) for codes in (before, after))
        rate, no_answer = partial(self.corpus.rate, among=indices), self._output.abstains(labels)
        return PerturbationResult(
            name=perturbation.name,
            family=perturbation.family,
            about=perturbation.about,
            accuracy_before=rate(is_correct(self._labels[indices], self._gold[indices])),
            accuracy=rate(is_correct(labels, np.array([e.label for e in examples], dtype=object))),
            same=rate(before == after),
            same_by_chance=float(np.dot(*shares)),
            invalid=rate(labels == INVALID) if self._has_invalid else None,
            abstains=None if no_answer is None else rate(no_answer),
            probability_drop=self._drop(perturbation.name, indices, answers)
            if perturbation.family == "evidence"
            else None,
        )

    def _drop(self, name: str, indices: Sequence[int], answers: Sequence[Answer]) -> Statistic | None:
        """The sufficiency or comprehensiveness that a run under `subsets` has."""
        examples, is_alone = self.corpus.examples, name == "only-evidence"
        known: Answers = {examples[i].id: {full_span(examples[i]): one} for i, one in self._answers.items()}
        for example, answer in zip((examples[index] for index in indices), answers, strict=True):
            kept = (unit for unit in range(example.size) if (unit in example.evidence_units) == is_alone)
            known[example.id][unit_set(kept)] = answer
        erasure = Erasure.of_evidence([examples[index] for index in self._answers], known)
        falls = erasure.sufficiency if is_alone else erasure.comprehensiveness
        drop = mean_where_known(falls, self.corpus.clusters.numbers[self.among])
        return None if drop.value is None else drop

    def groups(self, members: Iterable[Members]) -> list[Subgroup]:
        corpus = self.corpus
        strict, lenient = np.zeros(len(corpus), dtype=bool), np.full(len(corpus), np.nan)
        places, run = {corpus.examples[index].id: index for index in self._answers}, self._run
        if run and run.evaluation:
            indices = [places[example.id] for example in run.evaluation.table.examples]
            values = run.evaluation.by_example
            strict[indices], lenient[indices] = values["strict"], values["lenient"]
        groups = []
        for by, name, mask in members:
            if not (mask := mask & self.among).any():
                continue
            known = mask & ~np.isnan(lenient)
            partly = mean_of(lenient[known], corpus.clusters.numbers[known]) if known.any() else None
            wholly = corpus.rate(strict[known], known) if known.any() else None
            groups.append(Subgroup(by, name, self._output.score(self._labels, mask), wholly, partly))
        return groups


def _on_full_texts(plan: Plan, answers: Answers) -> list[Answer]:
    complete = plan.complete(answers)
    return [complete[example.id][full_span(example)] for example in plan.examples]
