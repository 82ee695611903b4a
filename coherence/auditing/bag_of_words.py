"""Logistic regression on the words of one field alone, or of several.

This is the hypothesis-only baseline of Poliak et al. (2018), "Hypothesis Only Baselines in Natural Language
Inference", for any field.
"""

import warnings
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
from scipy.sparse import hstack

from coherence.auditing.baselines import AgainstBaseline, against_baseline
from coherence.auditing.corpus import Corpus
from coherence.schemas.arrays import Ints
from coherence.stats.folds import hashed_folds

FOLDS = 5
ONE_FOLD_FROM = 50_000
"""From this many examples, only one fold is evaluated."""


def bags_of_words(corpus: Corpus, train: Corpus | None) -> Iterator[tuple[str, AgainstBaseline]]:
    for field in corpus.cue_fields:
        if result := bag_of_words(corpus, train, [field]):
            yield field, result


def bag_of_words(corpus: Corpus, train: Corpus | None, fields: Sequence[str]) -> AgainstBaseline | None:
    """Without training data it is cross-validated, with equal texts in one fold. None if all are equal."""
    features = _features(corpus, train or corpus, fields)
    if train:
        train_mask = np.ones(len(train), dtype=bool)
        answers = train.fit_predict(_features(train, train, fields), train_mask, corpus, features, fields[0])
        return against_baseline(corpus, answers, np.ones(len(corpus), dtype=bool), corpus.bag_floor)
    if not (fold := hashed_folds(corpus.fold_keys(fields), FOLDS, corpus.settings.seed)).any():
        return None
    tested = fold < (1 if len(corpus) >= ONE_FOLD_FROM else FOLDS)
    answers = np.zeros(len(corpus), dtype=int)
    for number in np.unique(fold[tested]):
        held_out = fold == number
        answers[held_out] = corpus.fit_predict(features, ~held_out, corpus, features, fields[0])[held_out]
    return against_baseline(corpus, answers, tested, corpus.bag_floor)


def _features(corpus: Corpus, train: Corpus, fields: Sequence[str]) -> Any:
    """Sparse, with a column for each word of each field of `train`."""
    blocks = []
    for field in fields:
        words, columns = corpus.fields.words(field), train.fields.words(field).numbers
        blocks.append(words.bag([columns.get(word, -1) for word in words.vocabulary], max(len(columns), 1)))
    return hstack(blocks, format="csr").astype(float)


def fit(features: Any, labels: Ints, *, intercept: bool) -> Any:
    from sklearn.exceptions import ConvergenceWarning
    from sklearn.linear_model import LogisticRegression

    # Stopping early does no harm, since the model is evaluated on held-out examples.
    with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
        return LogisticRegression(fit_intercept=intercept).fit(features, labels)
