"""What a model answers on the data, on perturbed copies of it, and on groups of its examples."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np

from coherence.auditing.corpus import NONE, Corpus
from coherence.auditing.model_answers import Members, output_of
from coherence.errors import CoherenceError, collecting_warnings, count, warn
from coherence.metrics.erasure import Erasure, mean_where_known
from coherence.perturbations.catalogue import Perturbation
from coherence.schemas.arrays import Bools, Labels
from coherence.schemas.examples import Example
from coherence.schemas.labels import INVALID
from coherence.schemas.predictions import Answer, Answers, unit_set
from coherence.scoring.pipeline import scored
from coherence.scoring.plan import plan
from coherence.scoring.predict import Predictor
from coherence.scoring.run import Run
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


class AuditedModel:
    """A model, with its answers on the unchanged examples."""

    def __init__(self, predictor: Predictor, corpus: Corpus, sample: int | None = None) -> None:
        self.corpus, self._predictor, self._output = corpus, predictor, output_of(corpus)
        self._warned = {"no example has its evidence annotated, so coherence cannot be computed"}
        self._has_invalid = self._has_run = False
        ranks = hashed_folds([example.id for example in corpus.examples], len(corpus), corpus.settings.seed)
        self.among: Bools = ranks < (sample or len(corpus))
        """The examples that it is asked about."""
        indices = np.flatnonzero(self.among).tolist()
        answers, labels = self._ask([corpus.examples[index].unannotated() for index in indices])
        self._answers = dict(zip(indices, answers, strict=True))
        self._gold = np.array([example.label for example in corpus.examples], dtype=object)
        self._labels = np.full(len(corpus), None, dtype=object)
        self._labels[indices] = labels

    def _run(self, examples: Sequence[Example]) -> Run:
        probes = plan(self.corpus.dataset.with_examples(examples), self.corpus.settings)
        with collecting_warnings(silently=True):  # most would be repeated for every perturbation
            run = scored(probes, self._predictor, check_leaks=not self._has_run)
        self._has_run = True
        for message in run.record.warnings:
            if message not in self._warned:
                self._warned.add(message)
                warn(message)
        return run

    def _ask(self, examples: Sequence[Example]) -> tuple[list[Answer], Labels]:
        """The answers on the full texts, and the same in the task's labels."""
        run = self._run(examples)
        answers = [run.answers[example.id][full_span(example)] for example in examples]
        labels = [self.corpus.task.top_class(answer) for answer in answers]
        self.name = run.record.model.name
        self._has_invalid |= INVALID in [
            *labels,
            *(run.record.model.classes or ()),
            *(answers[0].probs or ()),
        ]
        return answers, np.array(labels, dtype=object)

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

    def under(self, perturbation: Perturbation) -> PerturbationResult | None:
        """None where it applies to no example."""
        edited = {index: perturbation.apply(self.corpus.examples[index]) for index in self._answers}
        if not (changed := {index: example for index, example in edited.items() if example is not None}):
            return None
        indices, examples, is_correct = list(changed), list(changed.values()), self.corpus.task.is_correct
        try:
            answers, labels = self._ask(examples)
        except CoherenceError as error:
            raise CoherenceError(f"{perturbation.name}: {error}") from None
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
        annotated = {corpus.examples[i].id: i for i in self._answers if corpus.examples[i].annotated}
        run = self._run([corpus.examples[index] for index in annotated.values()]) if annotated else None
        if run and run.evaluation:
            indices = [annotated[example.id] for example in run.evaluation.table.examples]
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
