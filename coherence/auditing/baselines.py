"""The scores of answers that never read the text, and whether other answers beat them."""

import math
from dataclasses import dataclass, replace

import numpy as np

from coherence.auditing.corpus import NONE, Corpus
from coherence.metrics.official import POSITIVE, from_confusions
from coherence.schemas.arrays import Bools, Floats, Ints
from coherence.stats.confusion import DRAWS, ClassScores, confusion_matrix, expected_scores
from coherence.stats.intervals import Rate, Statistic, mean, middle_range
from coherence.stats.significance import AUDIT_ALPHA, log_p_binomial

_BATCH = 100
"""Draws at a time, which keeps memory low where there are many classes."""


@dataclass(frozen=True)
class Baselines:
    majority_label: str
    majority: ClassScores
    random: ClassScores
    by_frequency: ClassScores


def baselines(corpus: Corpus, train: Corpus | None) -> Baselines:
    """The majority and the frequencies are those of the training data, where there is some."""
    source = train or corpus
    label, k = source.majority(), len(corpus.classes)
    indices = corpus.number(source.classes)
    indices = np.where(indices == NONE, k, indices)
    frequencies = np.bincount(indices[source.gold], minlength=k + 1).astype(float)
    majority = score(corpus, np.repeat(corpus.number([label]), len(corpus)))
    uniform = _guessing(corpus, corpus.even_weights(indices))
    return Baselines(label, majority, uniform, _guessing(corpus, frequencies))


def _guessing(corpus: Corpus, weights: Floats) -> ClassScores:
    """The expected figures of answers drawn by these weights, and the range of 95% of seeded runs."""
    chances = {}
    for size in np.unique(corpus.sizes).tolist():
        possible = corpus.possible_answers(size)
        allowed = weights * possible if weights[possible].any() else possible
        chances[size] = allowed / allowed.sum()
    figures = _sampled(corpus, chances)
    if corpus.has_class_scores:
        scores = _from_confusions(corpus, chances)
        figures |= {"accuracy": scores.accuracy, "macro_f1": scores.macro_f1, "mcc": scores.mcc}
        figures["f1a"] = scores.f1.get(POSITIVE, Statistic(None, None))
    else:
        share, total = figures["accuracy"], len(corpus)
        accuracy = Rate(share.value, share.interval, (share.value or 0) * total, total)
        scores = ClassScores.without_classes(accuracy, {})
    return replace(scores, official={name: figures[name] for name in corpus.figures})


def _from_confusions(corpus: Corpus, chances: dict[int, Floats]) -> ClassScores:
    """Drawing confusion matrices costs the same for 400,000 examples as for 400."""
    k, rng = len(corpus.classes), np.random.default_rng(corpus.settings.seed)
    groups = [(np.bincount(corpus.gold[corpus.sizes == size], minlength=k), p) for size, p in chances.items()]
    expected = np.sum([np.outer(gold_counts, p) for gold_counts, p in groups], axis=0)
    draws = (
        np.sum([rng.multinomial(gold_counts, p, (_BATCH, k)) for gold_counts, p in groups], axis=0)
        for _ in range(DRAWS // _BATCH)
    )
    return expected_scores(expected, draws, corpus.classes)


def _sampled(corpus: Corpus, chances: dict[int, Floats]) -> dict[str, Statistic]:
    """The other figures, as the mean of runs that draw each example's answer."""
    if not corpus.sampled_figures(corpus.gold):
        return {}
    rng, runs = np.random.default_rng(corpus.settings.seed), []
    cumulative = np.array([chances[size].cumsum() for size in corpus.sizes.tolist()])
    for _ in range(DRAWS // 2):
        answers = (rng.random((len(corpus), 1)) >= cumulative).sum(axis=1)
        runs.append(corpus.sampled_figures(np.where(answers < len(corpus.classes), answers, NONE)))
    values = {name: np.array([run[name] for run in runs]) for name in runs[0]}
    return {name: Statistic(mean(drawn), middle_range(drawn)) for name, drawn in values.items()}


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
class AgainstBaseline:
    """A shallow method against answering without reading, on the same examples."""

    scores: ClassScores
    against: str
    floor: float
    """The accuracy of the baseline that `against` names, on those examples."""
    p: float
    """One-sided: McNemar's test against the most frequent label, the binomial test against a pick."""
    above_floor: bool
    figure_test: FigureTest | None = None


def against_baseline(corpus: Corpus, answers: Ints, among: Bools, against: str = MAJORITY) -> AgainstBaseline:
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
    return AgainstBaseline(score(corpus, answers, among), against, floor, p, p < AUDIT_ALPHA, test)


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
