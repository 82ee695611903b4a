"""What a model answers on the data, on perturbed copies of it, and on groups of its examples."""

import logging
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from coherence.audit.corpus import NONE, Corpus, folds, spelt
from coherence.audit.perturbations import Perturbation, unannotated
from coherence.audit.rates import Figure, Rate
from coherence.audit.rules import Cascade
from coherence.audit.scores import Scores, score
from coherence.audit.words import Counts
from coherence.errors import CoherenceError, count, warn
from coherence.metrics.intervals import bootstrap
from coherence.metrics.table import Bools
from coherence.metrics.verdict import mean
from coherence.models.function import Function
from coherence.schemas.examples import Example
from coherence.schemas.labels import INVALID
from coherence.scoring.dataset import Dataset, Named
from coherence.scoring.pipeline import Scorer
from coherence.scoring.run import Run
from coherence.spans.task import full_span

CONSTANT_FROM = 0.95
MAX_GROUPS = 100


@dataclass(frozen=True)
class Overall:
    name: str
    scores: Scores
    answers: dict[str, Rate]
    """How often it gives each class."""
    always: str | None
    """The class that it gives whatever the label, if there is one."""


@dataclass(frozen=True)
class Outcome:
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
class Group:
    by: str
    group: str
    scores: Scores
    strict: Rate | None
    lenient: Figure | None
    """Both over the group's annotated examples, whose number is the total of `strict`."""


@contextmanager
def _without_warnings() -> Iterator[None]:
    logger = logging.getLogger("coherence")

    def drop(record: logging.LogRecord) -> bool:
        return False

    logger.addFilter(drop)
    try:
        yield
    finally:
        logger.removeFilter(drop)


class Subject:
    """A model, with its answers on the unchanged examples."""

    def __init__(self, model: str | Path | Function, corpus: Corpus, sample: int | None = None) -> None:
        self.corpus, self._scorer = corpus, Scorer(model, corpus.settings)
        self._warned = {"no example has its evidence annotated, so coherence cannot be computed"}
        self._has_invalid = False
        ranks = folds([example.id for example in corpus.examples], len(corpus), corpus.settings.seed)
        self.among: Bools = ranks < (sample or len(corpus))
        """The examples that it is asked about."""
        plain = {i: unannotated(corpus.examples[i]) for i in np.flatnonzero(self.among).tolist()}
        self.answers, _ = self._ask(plain)

    def _run(self, examples: Sequence[Example]) -> Run:
        dataset = Dataset(Named(self.corpus.name, examples), None, self.corpus.settings)
        dataset.task = self.corpus.task  # a subset may lack some classes
        with _without_warnings():  # most would be said again for every set
            run = self._scorer.score(dataset)
        for message in run.record.warnings:
            if message not in self._warned:
                self._warned.add(message)
                warn(message)
        return run

    def _ask(self, examples: dict[int, Example]) -> tuple[Counts, Bools]:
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

    def under(self, perturbation: Perturbation) -> Outcome | None:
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
        if corpus.is_choice:  # stories that were moved took the label with them, so move the answers back
            moved = corpus.number(example.label for example in changed.values()) - gold
            after = np.where(after == NONE, NONE, (after - moved) % corpus.sizes[places])
        shares = (
            np.bincount(one - NONE, minlength=len(corpus.classes) + 1) / len(one) for one in (before, after)
        )
        return Outcome(
            name=perturbation.name,
            family=perturbation.family,
            about=perturbation.about,
            accuracy_before=Rate.among(before == gold),
            accuracy=Rate.among(after == gold),
            same=Rate.among(before == after),
            same_by_chance=float(np.dot(*shares)),
            invalid=Rate.among(invalid[places]) if self._has_invalid else None,
        )

    def groups(self, members: Sequence[tuple[str, str, Bools]]) -> list[Group]:
        corpus, seed = self.corpus, self.corpus.settings.seed
        strict, lenient = np.zeros(len(corpus), dtype=bool), np.full(len(corpus), np.nan)
        annotated = {one.id: i for i, one in enumerate(corpus.examples) if one.annotated and self.among[i]}
        if annotated and (judged := self._run([corpus.examples[i] for i in annotated.values()]).judged):
            places, values = [annotated[one.id] for one in judged.table.examples], judged.by_example()
            strict[places], lenient[places] = values["strict"], values["lenient"]
        groups = []
        for by, name, inside in members:
            if not (inside := inside & self.among).any():
                continue
            known = inside & ~np.isnan(lenient)
            partly = Figure(mean(lenient[known]), bootstrap(lenient[known], seed)) if known.any() else None
            wholly = Rate.among(strict[known]) if known.any() else None
            groups.append(Group(by, name, score(corpus, self.answers, inside), wholly, partly))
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
    for column in dict.fromkeys(
        [*hans, *(spelt(name, corpus.columns, "column", corpus.name) for name in by)]
    ):
        cells = corpus.column(column)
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
