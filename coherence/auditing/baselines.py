"""What answers that never read the text score."""

from dataclasses import dataclass

import numpy as np

from coherence.auditing.corpus import NONE, Corpus
from coherence.auditing.scores import score
from coherence.schemas.arrays import Floats
from coherence.stats.confusion import DRAWS, ClassScores, summarise

_AT_A_TIME = 100
"""Draws, which keeps memory low where there are many classes."""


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
    places = corpus.number(source.classes)
    places = np.where(places == NONE, k, places)
    uniform = corpus.even_weights(places)
    frequencies = np.bincount(places[source.gold], minlength=k + 1).astype(float)
    majority = score(corpus, np.repeat(corpus.number([label]), len(corpus)))
    return Baselines(label, majority, _guessing(corpus, uniform), _guessing(corpus, frequencies))


def _guessing(corpus: Corpus, weights: Floats) -> ClassScores:
    """The figures of the expected confusion matrix, and the range in which 95% of seeded runs fall."""
    k, rng = len(corpus.classes), np.random.default_rng(corpus.settings.seed)
    kinds = []
    for size in np.unique(corpus.sizes):
        possible = corpus.possible_answers(size)
        own = weights * possible if weights[possible].any() else possible
        kinds.append((np.bincount(corpus.gold[corpus.sizes == size], minlength=k), own / own.sum()))
    expected = np.sum([np.outer(golds, chances) for golds, chances in kinds], axis=0)
    draws = (
        np.sum([rng.multinomial(golds, chances, (_AT_A_TIME, k)) for golds, chances in kinds], axis=0)
        for _ in range(DRAWS // _AT_A_TIME)
    )
    return summarise(expected, draws, corpus.classes)
