"""The scores of some answers on a corpus, and whether they beat answering without reading."""

import math
from dataclasses import dataclass

from coherence.auditing.corpus import Corpus
from coherence.schemas.arrays import Bools, Ints
from coherence.stats.confusion import ClassScores, class_scores
from coherence.stats.rates import ALPHA, log_p_binomial

MAJORITY, PICK = "the most frequent label", "a random pick"


def score(corpus: Corpus, answers: Ints, among: Bools | None = None) -> ClassScores:
    gold, given = (corpus.gold, answers) if among is None else (corpus.gold[among], answers[among])
    return class_scores(gold, given, corpus.classes, corpus.settings.seed)


@dataclass(frozen=True)
class Contest:
    """A shallow method against answering without reading, on the same examples."""

    scores: ClassScores
    against: str
    floor: float
    """The accuracy of what it is set against, on those examples."""
    p: float
    """One-sided: McNemar's exact test against the most frequent label, the binomial test against a pick."""
    above_floor: bool


def contest(corpus: Corpus, answers: Ints, among: Bools, against: str = MAJORITY) -> Contest:
    right = (answers == corpus.gold)[among]
    if against == PICK:
        floor = float((1 / corpus.sizes[among]).mean())
        log_p = log_p_binomial(right.sum(), len(right), floor * len(right))
    else:
        usual = corpus.gold[among] == corpus.classes.index(corpus.majority(among))
        floor, differ = float(usual.mean()), (right != usual).sum()
        log_p = log_p_binomial((right & ~usual).sum(), differ, differ / 2)
    p = math.exp(log_p[0])
    return Contest(score(corpus, answers, among), against, floor, p, p < ALPHA)
