"""Accuracy, F1 and Matthews correlation, from a confusion matrix."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import numpy as np

from coherence.audit.corpus import NONE, Corpus
from coherence.audit.rates import ALPHA, Figure, Rate, log_p_binomial
from coherence.audit.words import Counts
from coherence.metrics.table import Bools, Floats

MAJORITY, PICK = "the most frequent label", "a random pick"
DRAWS = 100
BATCHES = 20
"""So many batches of `DRAWS`, which keeps memory low where there are many classes."""


@dataclass(frozen=True)
class Scores:
    accuracy: Rate
    macro_f1: Figure
    """Over the classes that some example has or is given."""
    f1: dict[str, Figure]
    mcc: Figure
    """0 where all labels or all answers are the same."""


def _figures(confusions: Floats) -> Floats:
    """By matrix: accuracy, macro F1, the correlation, then each class's F1.

    A matrix has a row for each gold class, and a last column for the answers that are no class.
    """
    gold, given = confusions.sum(axis=2), confusions.sum(axis=1)
    right, total = np.diagonal(confusions, axis1=1, axis2=2), gold.sum(axis=1)
    covariance = right.sum(axis=1) * total - (gold * given[:, :-1]).sum(axis=1)
    spread = (total**2 - (gold**2).sum(axis=1)) * (total**2 - (given**2).sum(axis=1))
    with np.errstate(invalid="ignore", divide="ignore"):
        f1 = 2 * right / (gold + given[:, :-1])
        mcc = np.where(spread > 1e-6, covariance / np.sqrt(spread), 0)
    return np.column_stack([right.sum(axis=1) / total, np.nanmean(f1, axis=1), mcc.round(12) + 0.0, f1])


def summarise(confusion: Floats, draws: Iterable[Counts], classes: Sequence[str]) -> Scores:
    """The figures of one matrix, each with the middle 95% of its values in the draws."""
    spread = np.concatenate([_figures(batch.astype(float)) for batch in draws])
    total, figures = round(confusion.sum()), []
    for value, drawn in zip(_figures(confusion[None])[0].tolist(), spread.T, strict=True):
        if math.isnan(value) or total < 2:
            figures.append(Figure(None if math.isnan(value) else value, None))
        else:
            low, high = np.nanquantile(drawn, [0.025, 0.975]).tolist()
            figures.append(Figure(value, (low, high)))
    accuracy, macro_f1, mcc, *f1 = figures
    rate = Rate(accuracy.value, accuracy.interval, float(np.trace(confusion)), total)
    return Scores(rate, macro_f1, dict(zip(classes, f1, strict=True)), mcc)


def score(corpus: Corpus, answers: Counts, among: Bools | None = None) -> Scores:
    """The intervals of F1 and the correlation resample examples."""
    gold, given = (corpus.gold, answers) if among is None else (corpus.gold[among], answers[among])
    k, n = len(corpus.classes), len(gold)
    cells = np.bincount(gold * (k + 1) + np.where(given == NONE, k, given), minlength=k * (k + 1))
    rng = np.random.default_rng(corpus.settings.seed)
    draws = (rng.multinomial(n, cells / n, DRAWS).reshape(DRAWS, k, k + 1) for _ in range(BATCHES))
    found = summarise(cells.reshape(k, k + 1).astype(float), draws, corpus.classes)
    return Scores(Rate.among(gold == given), found.macro_f1, found.f1, found.mcc)


@dataclass(frozen=True)
class Contest:
    """A shallow method against answering without reading, on the same examples."""

    scores: Scores
    against: str
    floor: float
    """The accuracy of what it is set against, on those examples."""
    p: float
    """One-sided: McNemar's exact test against the most frequent label, the binomial test against a pick."""
    above_floor: bool


def contest(corpus: Corpus, answers: Counts, among: Bools, against: str = MAJORITY) -> Contest:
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
