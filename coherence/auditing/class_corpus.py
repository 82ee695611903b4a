"""How an audit counts where each example has one text and one of a set of classes.

Cues are ranked by smoothed PMI, after Gururangan et al. (2018), "Annotation Artifacts in Natural Language
Inference Data".
"""

from collections.abc import Iterable, Iterator, Sequence
from typing import Any

import numpy as np

from coherence.auditing.bag_of_words import fit
from coherence.auditing.baselines import MAJORITY
from coherence.auditing.corpus import Corpus, CueCounts
from coherence.errors import CoherenceError, some
from coherence.schemas.arrays import Bools, Floats, Ints
from coherence.stats.significance import design_effects, log_p_fisher

SMOOTHING = 100
"""The number of pseudo-examples, at the data's label frequencies, that are added to each n-gram's."""


class ClassCorpus(Corpus):
    longest_cue = 4
    bag_floor = MAJORITY
    answer_prefix = ""
    cue_heading = "Label"
    productivity = "how often an example with the cue has the label"

    def even_weights(self, train_classes: Ints) -> Floats:
        return np.bincount(train_classes, minlength=len(self.classes) + 1).astype(float)

    def possible_answers(self, size: int) -> Bools:
        return np.ones(len(self.classes) + 1, dtype=bool)

    def count_cues(self, found: Any, among: Bools) -> Iterator[CueCounts]:
        applicable, total = found[among].sum(axis=0), int(among.sum())
        for number, label in enumerate(self.classes):
            if marked := int((with_label := among & (self.gold == number)).sum()):
                hits = found[with_label].sum(axis=0)
                effects = design_effects(found[among], self.clusters.numbers[among], with_label[among])
                log_p = log_p_fisher(hits, applicable, marked, total, effects)
                yield CueCounts(label, applicable, hits, applicable * (marked / total), log_p)

    def pmi(self, counts: CueCounts, among: Bools) -> Floats:
        prior = float((self.gold[among] == self.classes.index(counts.label)).mean())
        pmi: Floats = np.log2((counts.hits + SMOOTHING * prior) / (counts.applicable + SMOOTHING) / prior)
        return pmi

    def cue_is_right(self, rows: Bools, label: str) -> Bools:
        has_label: Bools = self.gold == self.number([label])
        return has_label

    def describe_cue(self, cue: str, field: str, label: str) -> str:
        return f'the {field} has "{cue}", the label is {label} in'

    def fit_predict(
        self, features: Any, train_mask: Bools, test: Corpus, test_features: Any, field: str
    ) -> Ints:
        labels, places = self.gold[train_mask], test.number(self.classes)
        if len(np.unique(labels)) == 1:
            return np.repeat(places[labels[0]], len(test))
        answers: Ints = places[fit(features[train_mask], labels, intercept=True).predict(test_features)]
        return answers

    def rule_tests(self, subject: dict[str, Any], bounds: Sequence[float]) -> Iterator[dict[str, Any]]:
        for bound in sorted(set(bounds)):
            names = ("at_least", "below") if "overlap" in subject and bound == 1 else ("above", "at_most")
            yield from (subject | {name: bound} for name in names)

    def best_answer(self, rows: Bools, remaining: Bools, *, any_class: bool) -> tuple[float, str]:
        hits, totals = (
            np.bincount(self.gold[among], minlength=len(self.classes))
            for among in (rows & remaining, remaining)
        )
        log_p = log_p_fisher(hits, hits.sum(), totals, int(totals.sum()))
        label = int(log_p.argmin() if any_class else hits.argmax())
        return log_p[label], self.classes[label]

    @property
    def answers_to_try(self) -> int:
        return len(self.classes)

    def columns_to_mine(self, asked: Sequence[str], usable: Iterable[str]) -> Iterable[str]:
        return asked or usable

    def extremes(self, measured: Floats, pick: str) -> Bools:
        raise CoherenceError(f"pick compares stories, and {self.name} has none; give a bound")

    def picked(self, rows: Bools, rule: str) -> Ints:
        raise CoherenceError(f"the rule {rule!r} needs a label: {some(self.classes, 10)}")
