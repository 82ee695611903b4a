"""N-grams that give the label away."""

import math
from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from coherence.auditing.corpus import Corpus, CueCounts
from coherence.auditing.words import MIN_COUNT, presence
from coherence.errors import CoherenceError
from coherence.options.auditing import AuditOptions
from coherence.perturbations.words import tokens
from coherence.schemas.arrays import Bools
from coherence.stats.intervals import Rate
from coherence.stats.significance import AUDIT_ALPHA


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


def _productivity(corpus: Corpus, cue: str, field: str, label: str, among: Bools) -> tuple[Rate, Bools]:
    """With the examples to which the cue applies."""
    rows = corpus.fields.words(field).holding(cue.split())
    applies = among & (corpus.rows_by_example(rows) == 1)
    return corpus.rate(corpus.cue_is_right(rows, label)[applies], applies), applies


class _Search:
    def __init__(self, corpus: Corpus, among: Bools) -> None:
        self.corpus, self.among, self.tests = corpus, among, 0

    def is_significant(self, log_p: Any) -> Any:
        return log_p + math.log(max(self.tests, 1)) < math.log(AUDIT_ALPHA)

    def cue(self, text: str, field: str, counted: CueCounts, index: int) -> Cue:
        counts = CueCounts(counted.label, *(values[index] for values in counted[1:]))
        n, pmi = int(counts.applicable), self.corpus.pmi(counts, self.among)
        productivity, applies = _productivity(self.corpus, text, field, counts.label, self.among)
        return Cue(
            cue=text,
            field=field,
            label=counts.label,
            applicability=n,
            productivity=productivity,
            coverage=self.corpus.rate(applies[self.among], self.among),
            chance=float(counts.expected / n) if n else None,
            pmi=None if pmi is None else float(pmi),
            p=min(1.0, math.exp(counts.log_p) * max(self.tests, 1)),
            significant=bool(self.is_significant(counts.log_p)),
        )

    def named(self, text: str, field: str) -> list[tuple[float, Cue]]:
        """One cue as a sign of each label, with the log of its p."""
        rows = np.flatnonzero(self.corpus.fields.words(field).holding(text.split()))
        found = presence(rows, np.zeros_like(rows), (len(self.corpus.owner), 1))
        return [
            (float(counts.log_p[0]), self.cue(text, field, counts, 0))
            for counts in self.corpus.count_cues(found, self.among)
        ]


def find_cues(corpus: Corpus, options: AuditOptions, among: Bools | None = None) -> Cues:
    search = _Search(corpus, np.ones(len(corpus), dtype=bool) if among is None else among)
    tested = []
    for field in corpus.cue_fields:
        for grams in corpus.fields.words(field).grams[: corpus.longest_cue]:
            for counted in corpus.count_cues(grams.found, search.among):
                # Which n-grams are tested must not depend on the labels, or the correction would not hold.
                enough = counted.applicable >= MIN_COUNT
                search.tests += int(enough.sum())
                kept = enough & (counted.log_p < (0 if options.weak else math.log(AUDIT_ALPHA)))
                kept_counts = CueCounts._make([counted.label, *(values[kept] for values in counted[1:])])
                tested.append((field, grams.length, grams.starts[kept], kept_counts))

    significant = 0
    groups: dict[tuple[str, str], list[tuple[float, int, Cue]]] = {}
    for field, length, starts, counted in tested:
        passing = search.is_significant(counted.log_p)
        significant += int(passing.sum())
        listed = np.flatnonzero(passing | options.weak)
        rank = counted.log_p if (pmi := corpus.pmi(counted, search.among)) is None else -pmi
        best = {
            *listed[np.argsort(rank[listed])[: options.top]],
            *listed[np.argsort(counted.log_p[listed])[:1]],
        }
        for index in best:
            cue = search.cue(corpus.fields.words(field).spell(starts[index], length), field, counted, index)
            groups.setdefault((field, cue.label), []).append((float(counted.log_p[index]), length, cue))

    def by_evidence(entry: tuple[float, int, Cue]) -> Any:
        return entry[:2], entry[2].cue, entry[2].field, entry[2].label

    chosen = []
    for group in groups.values():
        strongest, *others = sorted(group, key=by_evidence)
        chosen += [strongest, *sorted(others, key=lambda entry: -(entry[2].pmi or 0))[: options.top - 1]]
    found = [cue for _, _, cue in sorted(chosen, key=by_evidence)]
    return Cues(found, [c for text in options.cues for c in _asked(search, text)], search.tests, significant)


def _asked(search: _Search, given: str) -> Iterator[Cue]:
    if not (text := " ".join(tokens(given))):
        raise CoherenceError(f"the cue {given!r} holds no word, and punctuation is not counted")
    for field in search.corpus.cue_fields:
        yield min(search.named(text, field), key=lambda pair: pair[0])[1]


def carried_over(cues: Cues, corpus: Corpus) -> Cues:
    """The training data's cues, each with its productivity on `corpus`."""

    def judged(cue: Cue) -> Cue:
        if cue.field not in corpus.fields.texts:
            return replace(cue, held_out=Rate(None, None, 0, 0))
        everyone = np.ones(len(corpus), dtype=bool)
        return replace(cue, held_out=_productivity(corpus, cue.cue, cue.field, cue.label, everyone)[0])

    return replace(cues, found=list(map(judged, cues.found)), asked=list(map(judged, cues.asked)))
