"""N-grams that give the label away.

For choice data these are the cues of Niven and Kao (2019), "Probing Neural Network Comprehension of Natural
Language Arguments". For other tasks they are ranked by smoothed PMI, after Gururangan et al. (2018),
"Annotation Artifacts in Natural Language Inference Data".
"""

import math
from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np

from coherence.audit.corpus import Corpus
from coherence.audit.options import Options
from coherence.audit.rates import ALPHA, Rate, log_p_binomial, log_p_fisher
from coherence.audit.words import MIN_COUNT, Counts, presence, tokens
from coherence.errors import CoherenceError
from coherence.metrics.table import Bools, Floats

SMOOTHING = 100
"""So many imagined examples with the data's own label frequencies join each n-gram's."""
RIGHT, WRONG = "right", "wrong"


@dataclass(frozen=True)
class Cue:
    cue: str
    field: str
    label: str
    """The label that it points to; for choice, whether the story that has it is `right` or `wrong`."""
    applicability: int
    """The examples that have it; for choice, in exactly one story."""
    productivity: Rate
    """The share of those with the label; for choice, in which that story is the right one."""
    coverage: Rate
    chance: float | None
    """The productivity of a cue that says nothing."""
    pmi: float | None
    p: float
    """After Bonferroni's correction for every n-gram, field and label that was tested."""
    significant: bool
    held_out: Rate | None = None
    """For a cue of the training data, its productivity on the audited data."""


@dataclass(frozen=True)
class Cues:
    found: list[Cue]
    """Strongest evidence first."""
    asked: list[Cue]
    tests: int
    significant: int


class _Counted(NamedTuple):
    """Each of a field's n-grams, as a sign of one label."""

    label: str
    applicable: Counts
    hits: Counts
    expected: Floats
    log_p: Floats

    def pmi(self, prior: float) -> Floats:
        """In bits."""
        pmi: Floats = np.log2((self.hits + SMOOTHING * prior) / (self.applicable + SMOOTHING) / prior)
        return pmi


def _count_choice(corpus: Corpus, found: Any, among: Bools) -> Iterator[_Counted]:
    rows = np.flatnonzero(among[corpus.owner])
    stories = presence(corpus.owner[rows], rows, (len(corpus), len(corpus.owner))).astype(np.int32) @ found
    alone = (stories == 1).astype(np.int32)
    applicable, expected = alone.sum(axis=0), (1 / corpus.sizes) @ alone
    hits = alone.multiply(found[corpus.starts + corpus.gold]).sum(axis=0)
    yield _Counted(RIGHT, applicable, hits, expected, log_p_binomial(hits, applicable, expected))
    log_p = log_p_binomial(applicable - hits, applicable, applicable - expected)
    yield _Counted(WRONG, applicable, hits, expected, log_p)


def _count_labels(corpus: Corpus, found: Any, among: Bools) -> Iterator[_Counted]:
    applicable, total = found[among].sum(axis=0), int(among.sum())
    for number, label in enumerate(corpus.classes):
        if marked := int((own := among & (corpus.gold == number)).sum()):
            hits = found[own].sum(axis=0)
            log_p = log_p_fisher(hits, applicable, marked, total)
            yield _Counted(label, applicable, hits, applicable * (marked / total), log_p)


class _Search:
    def __init__(self, corpus: Corpus, among: Bools) -> None:
        self.corpus, self.among, self.tests = corpus, among, 0

    def count(self, found: Any) -> Iterator[_Counted]:
        return (_count_choice if self.corpus.is_choice else _count_labels)(self.corpus, found, self.among)

    def prior(self, label: str) -> float:
        return float((self.corpus.gold[self.among] == self.corpus.classes.index(label)).mean())

    def is_significant(self, log_p: Any) -> Any:
        return log_p + math.log(max(self.tests, 1)) < math.log(ALPHA)

    def cue(self, text: str, field: str, counted: _Counted, index: int) -> Cue:
        one = _Counted(counted.label, *(values[index] for values in counted[1:]))
        n = int(one.applicable)
        return Cue(
            cue=text,
            field=field,
            label=one.label,
            applicability=n,
            productivity=Rate.of(one.hits, n),
            coverage=Rate.of(n, self.among.sum()),
            chance=float(one.expected / n) if n else None,
            pmi=None if self.corpus.is_choice else float(one.pmi(self.prior(one.label))),
            p=min(1.0, math.exp(one.log_p) * max(self.tests, 1)),
            significant=bool(self.is_significant(one.log_p)),
        )

    def named(self, text: str, field: str) -> list[tuple[float, Cue]]:
        """One cue as a sign of each label, with the log of its p."""
        rows = np.flatnonzero(self.corpus.words(field).holding(text.split()))
        found = presence(rows, np.zeros_like(rows), (len(self.corpus.owner), 1))
        return [(float(one.log_p[0]), self.cue(text, field, one, 0)) for one in self.count(found)]


def find_cues(corpus: Corpus, options: Options, among: Bools | None = None) -> Cues:
    search = _Search(corpus, np.ones(len(corpus), dtype=bool) if among is None else among)
    tested = []
    for field in corpus.telling:
        for grams in corpus.words(field).grams[: 2 if corpus.is_choice else 4]:
            for counted in search.count(grams.found):
                # Which n-grams are tested must not depend on the labels, or the correction would not hold.
                enough = counted.applicable >= MIN_COUNT
                search.tests += int(enough.sum())
                kept = enough & (counted.log_p < (0 if options.weak else math.log(ALPHA)))
                few = _Counted._make([counted.label, *(values[kept] for values in counted[1:])])
                tested.append((field, grams.length, grams.starts[kept], few))

    significant = 0
    groups: dict[tuple[str, str], list[tuple[float, int, Cue]]] = {}
    for field, length, starts, counted in tested:
        passing = search.is_significant(counted.log_p)
        significant += int(passing.sum())
        listed = np.flatnonzero(passing | options.weak)
        rank = counted.log_p if corpus.is_choice else -counted.pmi(search.prior(counted.label))
        best = {
            *listed[np.argsort(rank[listed])[: options.top]],
            *listed[np.argsort(counted.log_p[listed])[:1]],
        }
        for index in best:
            cue = search.cue(corpus.words(field).spell(starts[index], length), field, counted, index)
            groups.setdefault((field, cue.label), []).append((float(counted.log_p[index]), length, cue))

    def by_evidence(entry: tuple[float, int, Cue]) -> Any:
        return entry[:2], entry[2].cue, entry[2].field, entry[2].label

    chosen = []
    for group in groups.values():
        strongest, *others = sorted(group, key=by_evidence)
        chosen += [strongest, *sorted(others, key=lambda entry: -(entry[2].pmi or 0))[: options.top - 1]]
    found = [cue for _, _, cue in sorted(chosen, key=by_evidence)]
    return Cues(found, [c for text in options.asked for c in _asked(search, text)], search.tests, significant)


def _asked(search: _Search, given: str) -> Iterator[Cue]:
    if not (text := " ".join(tokens(given))):
        raise CoherenceError(f"--cue {given!r} holds no word, and punctuation is not counted")
    for field in search.corpus.telling:
        yield min(search.named(text, field), key=lambda pair: pair[0])[1]


def carried_over(cues: Cues, corpus: Corpus) -> Cues:
    """The training data's cues, each with how it fares on other data."""

    def judged(cue: Cue) -> Cue:
        if cue.field not in corpus.texts:
            return replace(cue, held_out=Rate.of(0, 0))
        rows = corpus.words(cue.field).holding(cue.cue.split())
        right = (
            rows[corpus.starts + corpus.gold]
            if corpus.is_choice
            else corpus.gold == corpus.number([cue.label])
        )
        return replace(cue, held_out=Rate.among(right[corpus.tally(rows) == 1]))

    return replace(cues, found=list(map(judged, cues.found)), asked=list(map(judged, cues.asked)))
