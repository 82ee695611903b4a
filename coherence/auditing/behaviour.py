"""What a model answers on the data, on perturbed copies of it, and on groups of its examples."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from coherence.auditing.corpus import NONE, Corpus
from coherence.auditing.rules import Cascade
from coherence.auditing.scores import score
from coherence.errors import CoherenceError, collecting_warnings, count, warn
from coherence.models.function import Function
from coherence.perturbations.catalogue import Perturbation
from coherence.schemas.arrays import Bools, Ints
from coherence.schemas.examples import Example
from coherence.schemas.labels import INVALID
from coherence.scoring.pipeline import Scorer
from coherence.scoring.plan import SpanPlan
from coherence.scoring.run import Run
from coherence.stats.confusion import ClassScores
from coherence.stats.folds import hashed_folds
from coherence.stats.intervals import bootstrap, mean
from coherence.stats.rates import Rate, Statistic
from coherence.tasks.spans import full_span

CONSTANT_FROM = 0.95
MAX_GROUPS = 100


@dataclass(frozen=True)
class Overall:
    name: str
    scores: ClassScores
    answers: dict[str, Rate]
    """How often it gives each class."""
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

    def __init__(self, model: str | Path | Function, corpus: Corpus, sample: int | None = None) -> None:
        self.corpus, self._scorer = corpus, Scorer(model, corpus.settings)
        self._warned = {"no example has its evidence annotated, so coherence cannot be computed"}
        self._has_invalid = self._has_run = False
        ranks = hashed_folds([example.id for example in corpus.examples], len(corpus), corpus.settings.seed)
        self.among: Bools = ranks < (sample or len(corpus))
        """The examples that it is asked about."""
        plain = {i: corpus.examples[i].unannotated() for i in np.flatnonzero(self.among).tolist()}
        self.answers, _ = self._ask(plain)

    def _run(self, examples: Sequence[Example]) -> Run:
        plan = SpanPlan(self.corpus.dataset.with_examples(examples))
        with collecting_warnings(silently=True):  # most would be said again for every set
            run = self._scorer.score(plan, check_leaks=not self._has_run)
        self._has_run = True
        for message in run.record.warnings:
            if message not in self._warned:
                self._warned.add(message)
                warn(message)
        return run

    def _ask(self, examples: dict[int, Example]) -> tuple[Ints, Bools]:
        """By example of the corpus: the class that the model gives, and whether it says invalid."""
        run = self._run(list(examples.values()))
        given = [run.answers[example.id][full_span(example)] for example in examples.values()]
        labels = [self.corpus.task.top_class(answer) for answer in given]
        self.name = run.record.model.name
        known = [*labels, *(run.record.model.classes or ()), *(given[0].probs or ())]
        self._has_invalid |= INVALID in known
        answers, invalid = np.full(len(self.corpus), NONE), np.zeros(len(self.corpus), dtype=bool)
        answers[list(examples)] = self.corpus.number(labels)
        invalid[list(examples)] = [label == INVALID for label in labels]
        return answers, invalid

    def overall(self) -> Overall:
        corpus, given, gold = self.corpus, self.answers[self.among], self.corpus.gold[self.among]
        shares = {name: Rate.among(given == number) for number, name in enumerate(corpus.classes)}
        always = None
        for number, name in enumerate(corpus.classes):
            elsewhere = given[gold != number] == number
            if len(elsewhere) and min(elsewhere.mean(), (given == number).mean()) >= CONSTANT_FROM:
                always = name
                kind = "the majority class" if name == corpus.majority(self.among) else "one class"
                warn(
                    f"the model predicts almost only {kind}: {name} on {shares[name].count:,} of "
                    f"{count(len(given), 'example')}, so answers that stay the same say nothing about it"
                )
        return Overall(self.name, score(corpus, self.answers, self.among), shares, always)

    def under(self, perturbation: Perturbation) -> PerturbationResult | None:
        """None where it applies to no example."""
        corpus = self.corpus
        edited = ((i, perturbation.apply(corpus.examples[i])) for i in np.flatnonzero(self.among).tolist())
        if not (changed := {index: example for index, example in edited if example is not None}):
            return None
        try:
            answers, invalid = self._ask(changed)
        except CoherenceError as error:
            raise CoherenceError(f"{perturbation.name}: {error}") from None
        places = list(changed)
        gold, before, after = corpus.gold[places], self.answers[places], answers[places]
        # Options that were moved took the label with them, so move the answers back.
        moved = corpus.number(example.label for example in changed.values()) - gold
        after = np.where((after == NONE) | (moved == 0), after, (after - moved) % corpus.sizes[places])
        shares = (
            np.bincount(one - NONE, minlength=len(corpus.classes) + 1) / len(one) for one in (before, after)
        )
        return PerturbationResult(
            name=perturbation.name,
            family=perturbation.family,
            about=perturbation.about,
            accuracy_before=Rate.among(before == gold),
            accuracy=Rate.among(after == gold),
            same=Rate.among(before == after),
            same_by_chance=float(np.dot(*shares)),
            invalid=Rate.among(invalid[places]) if self._has_invalid else None,
        )

    def groups(self, members: Sequence[tuple[str, str, Bools]]) -> list[Subgroup]:
        corpus, seed = self.corpus, self.corpus.settings.seed
        strict, lenient = np.zeros(len(corpus), dtype=bool), np.full(len(corpus), np.nan)
        annotated = {one.id: i for i, one in enumerate(corpus.examples) if one.annotated and self.among[i]}
        if annotated and (
            evaluation := self._run([corpus.examples[i] for i in annotated.values()]).evaluation
        ):
            places, values = [annotated[one.id] for one in evaluation.table.examples], evaluation.by_example()
            strict[places], lenient[places] = values["strict"], values["lenient"]
        groups = []
        for by, name, inside in members:
            if not (inside := inside & self.among).any():
                continue
            known = inside & ~np.isnan(lenient)
            partly = Statistic(mean(lenient[known]), bootstrap(lenient[known], seed)) if known.any() else None
            wholly = Rate.among(strict[known]) if known.any() else None
            groups.append(Subgroup(by, name, score(corpus, self.answers, inside), wholly, partly))
        return groups


ALL, RULES, HANS = "all", "rules", "heuristic"
OBEY, BREAK = "obey the rules", "break the rules"


def members(corpus: Corpus, cascade: Cascade, by: Sequence[str]) -> list[tuple[str, str, Bools]]:
    """Each group of examples: what it is a group by, its name, and who is in it."""
    groups = [(ALL, "all", np.ones(len(corpus), dtype=bool))]
    if cascade.covered.any():
        groups += [(RULES, OBEY, cascade.obeys), (RULES, BREAK, cascade.covered & ~cascade.obeys)]
        groups += [(RULES, "no rule applies", ~cascade.covered)]
    hans = [name for name in corpus.columns if name.casefold() == HANS]
    for column in dict.fromkeys([*hans, *(corpus.dataset.column_named(name) for name in by)]):
        cells = corpus.dataset.column(column)
        if len(values := sorted(set(cells))) > MAX_GROUPS:
            raise CoherenceError(f"{column} makes {len(values):,} groups, and the limit is {MAX_GROUPS}")
        for value in values:
            inside, name = np.array([cell == value for cell in cells]), value or "(missing)"
            if column not in hans:
                groups.append((column, name, inside))
                continue
            # McCoy et al. (2019): a heuristic shows only in the gap between its two labels.
            for number, label in enumerate(corpus.classes):
                groups.append((HANS, f"{name}, {label}", inside & (corpus.gold == number)))
    return groups
