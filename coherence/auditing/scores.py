"""The scores of some answers on a corpus, and whether they beat answering without reading."""

import math
from dataclasses import dataclass

import numpy as np

from coherence.auditing.corpus import Corpus
from coherence.metrics.official import from_confusions
from coherence.schemas.arrays import Bools, Ints
from coherence.stats.confusion import DRAWS, ClassScores, confusion_matrix
from coherence.stats.significance import AUDIT_ALPHA, log_p_binomial

MAJORITY, PICK = "the most frequent label", "a random pick"


def score(corpus: Corpus, answers: Ints, among: Bools | None = None) -> ClassScores:
    return corpus.score(answers, np.ones(len(corpus), dtype=bool) if among is None else among)


@dataclass(frozen=True)
class FigureTest:
    """A permutation test of the task's main figure, where that is not accuracy."""

    figure: str
    majority: float
    """The figure of the most frequent label."""
    shuffled: float
    """The mean figure of the same answers, given to the examples in random order."""
    p: float
    above_chance: bool


@dataclass(frozen=True)
class Contest:
    """A shallow method against answering without reading, on the same examples."""

    scores: ClassScores
    against: str
    floor: float
    """The accuracy of the baseline that `against` names, on those examples."""
    p: float
    """One-sided: McNemar's test against the most frequent label, the binomial test against a pick."""
    above_floor: bool
    figure_test: FigureTest | None = None


def contest(corpus: Corpus, answers: Ints, among: Bools, against: str = MAJORITY) -> Contest:
    right = corpus.is_right(answers)[among]
    majority = np.repeat(corpus.number([corpus.majority(among)]), len(corpus))
    if against == PICK:
        floor = float(corpus.chance[among].mean())
        log_p = log_p_binomial(
            right.sum(),
            len(right),
            floor * len(right),
            corpus.design_effect(right - corpus.chance[among], among),
        )
    else:
        usual = corpus.is_right(majority)[among]
        floor, differ = float(usual.mean()), (right != usual).sum()
        log_p = log_p_binomial(
            (right & ~usual).sum(), differ, differ / 2, corpus.design_effect(1.0 * right - usual, among)
        )
    p, test = math.exp(log_p[0]), _figure_test(corpus, answers[among], majority[among], among)
    return Contest(score(corpus, answers, among), against, floor, p, p < AUDIT_ALPHA, test)


def _figure_test(corpus: Corpus, answers: Ints, majority: Ints, among: Bools) -> FigureTest | None:
    from scipy.stats import random_table

    if not corpus.has_class_scores or corpus.figures[:1] in ((), ("accuracy",)):
        return None
    gold = corpus.gold[among]
    confusion, constant = (
        confusion_matrix(gold, given, len(corpus.classes)) for given in (answers, majority)
    )
    margins = confusion.sum(axis=1), confusion.sum(axis=0)
    shuffled = random_table.rvs(*margins, size=DRAWS, method="boyett", random_state=corpus.settings.seed)
    matrices = np.array([confusion, constant, *shuffled], dtype=float)
    value, floor, *by_chance = from_confusions(corpus.figures[0], matrices, corpus.classes).tolist()
    # Shuffling breaks up the clusters, so the figure varies less than by chance it would.
    usual, expected = float(np.mean(by_chance)), margins[1][gold] / len(gold)
    widening = math.sqrt(corpus.design_effect((answers == gold) - expected, among))
    p = (1 + sum(usual + widening * (other - usual) >= value - 1e-9 for other in by_chance)) / (1 + DRAWS)
    return FigureTest(corpus.figures[0], floor, usual, p, p < AUDIT_ALPHA)
