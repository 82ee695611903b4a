"""The scores of answers that never read the text."""

from dataclasses import dataclass, replace

import numpy as np

from coherence.auditing.corpus import NONE, Corpus
from coherence.auditing.scores import score
from coherence.metrics.official import POSITIVE
from coherence.schemas.arrays import Floats
from coherence.stats.confusion import DRAWS, ClassScores, expected_scores
from coherence.stats.intervals import Rate, Statistic, mean, middle_range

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
