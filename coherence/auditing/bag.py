"""Logistic regression on the words of one field alone.

This is the hypothesis-only baseline of Poliak et al. (2018), "Hypothesis Only Baselines in Natural Language
Inference", for any field.
"""

import warnings
from collections.abc import Iterator
from typing import Any

import numpy as np

from coherence.auditing.corpus import Corpus
from coherence.auditing.scores import Contest, contest
from coherence.schemas.arrays import Ints
from coherence.stats.folds import hashed_folds

FOLDS = 5
ONE_FOLD_FROM = 50_000
"""With so many examples, one fold is plenty to judge by."""


def bags(corpus: Corpus, train: Corpus | None) -> Iterator[tuple[str, Contest]]:
    """By field. With no training data it is cross-validated, with equal texts in one fold."""
    source = train or corpus
    for field in corpus.telling:
        train_words, words = source.words(field), corpus.words(field)
        width = max(len(train_words.vocabulary), 1)
        train_features = train_words.bag(range(len(train_words.vocabulary)), width).astype(float)
        if train:
            features = words.bag([train_words.numbers.get(word, -1) for word in words.vocabulary], width)
            everything = np.ones(len(train), dtype=bool)
            answers = train.fit_predict(train_features, everything, corpus, features.astype(float), field)
            yield field, contest(corpus, answers, np.ones(len(corpus), dtype=bool), corpus.bag_floor)
        elif (fold := hashed_folds(corpus.keys([field]), FOLDS, corpus.settings.seed)).any():
            tested = fold < (1 if len(corpus) >= ONE_FOLD_FROM else FOLDS)
            answers = np.zeros(len(corpus), dtype=int)
            for number in np.unique(fold[tested]):
                held_out = fold == number
                predicted = corpus.fit_predict(train_features, ~held_out, corpus, train_features, field)
                answers[held_out] = predicted[held_out]
            yield field, contest(corpus, answers, tested, corpus.bag_floor)


def fit(features: Any, labels: Ints, *, intercept: bool) -> Any:
    from sklearn.exceptions import ConvergenceWarning
    from sklearn.linear_model import LogisticRegression

    # A fit that stops early is still judged on examples that it has not seen.
    with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
        return LogisticRegression(fit_intercept=intercept).fit(features, labels)
