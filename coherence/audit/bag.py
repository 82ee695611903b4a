"""Logistic regression on the words of one field alone.

This is the hypothesis-only baseline of Poliak et al. (2018), "Hypothesis Only Baselines in Natural Language
Inference", for any field.
"""

import warnings
from collections.abc import Iterator
from typing import Any

import numpy as np
from scipy.sparse import vstack

from coherence.audit.corpus import Corpus, folds
from coherence.audit.scores import MAJORITY, PICK, Contest, contest
from coherence.audit.words import Counts
from coherence.metrics.table import Bools, Floats

FOLDS = 5
ONE_FOLD_FROM = 50_000
"""With so many examples, one fold is plenty to judge by."""


def bags(corpus: Corpus, train: Corpus | None) -> Iterator[tuple[str, Contest]]:
    """By field. With no training data it is cross-validated, with equal texts in one fold."""
    source = train or corpus
    against = PICK if corpus.is_choice else MAJORITY  # a story's words do not tell its place in the file
    for field in corpus.telling:
        known = source.words(field)
        width, own = max(len(known.vocabulary), 1), corpus.words(field)
        seen = known.bag(range(len(known.vocabulary)), width).astype(float)
        if train:
            unseen = own.bag([known.numbers.get(word, -1) for word in own.vocabulary], width).astype(float)
            answers = _answers(train, seen, np.ones(len(train), dtype=bool), corpus, unseen, field)
            yield field, contest(corpus, answers, np.ones(len(corpus), dtype=bool), against)
        elif (fold := folds(corpus.keys([field]), FOLDS, corpus.settings.seed)).any():
            judged = fold < (1 if len(corpus) >= ONE_FOLD_FROM else FOLDS)
            answers = np.zeros(len(corpus), dtype=int)
            for number in np.unique(fold[judged]):
                held = fold == number
                answers[held] = _answers(corpus, seen, ~held, corpus, seen, field)[held]
            yield field, contest(corpus, answers, judged, against)


def _fit(features: Any, labels: Counts, *, intercept: bool) -> Any:
    from sklearn.exceptions import ConvergenceWarning
    from sklearn.linear_model import LogisticRegression

    # A fit that stops early is still judged on examples that it has not seen.
    with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
        return LogisticRegression(fit_intercept=intercept).fit(features, labels)


def _answers(train: Corpus, seen: Any, among: Bools, corpus: Corpus, unseen: Any, field: str) -> Counts:
    if corpus.is_choice:
        return _pick(corpus, unseen @ _weights(train, seen, among), field)
    labels, places = train.gold[among], corpus.number(train.classes)
    if len(np.unique(labels)) == 1:
        return np.repeat(places[labels[0]], len(corpus))
    answers: Counts = places[_fit(seen[among], labels, intercept=True).predict(unseen)]
    return answers


def _weights(train: Corpus, seen: Any, among: Bools) -> Floats:
    """By word, learnt from the differences between each right story and the wrong ones."""
    wrong = np.flatnonzero(among[train.owner] & (train.position != train.gold[train.owner]))
    gaps = seen[(train.starts + train.gold)[train.owner[wrong]]] - seen[wrong]
    weights: Floats = _fit(vstack([gaps, -gaps]), np.repeat([1, 0], len(wrong)), intercept=False).coef_[0]
    return weights


def _pick(corpus: Corpus, merits: Floats, field: str) -> Counts:
    """A tie is broken by lot, since a file may always list the right story first."""
    lots = folds(corpus.texts[field], len(merits), corpus.settings.seed)
    spare = np.random.default_rng(corpus.settings.seed).random(len(merits))
    picked: Counts = corpus.position[np.lexsort((spare, lots, -merits.round(9), corpus.owner))[corpus.starts]]
    return picked
