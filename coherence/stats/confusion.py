"""Accuracy, F1 and Matthews correlation with intervals.

scikit-learn's functions take one list of answers at a time, and an interval needs hundreds.
"""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field

import numpy as np

from coherence.schemas.arrays import Bools, Floats, Ints
from coherence.stats.intervals import DIFFERENCE, SHARE, Rate, Statistic, estimate, mean_of, middle_range

DRAWS = 2000


@dataclass(frozen=True)
class ClassScores:
    accuracy: Rate
    macro_f1: Statistic
    """Over the classes that occur as a gold label or a prediction."""
    f1: dict[str, Statistic]
    mcc: Statistic
    """0 where all labels or all answers are the same."""
    official: dict[str, Statistic] = field(default_factory=dict)
    """The figures by which the task's benchmark ranks it, if any."""

    @classmethod
    def without_classes(cls, accuracy: Rate, official: dict[str, Statistic]) -> "ClassScores":
        """For answers that are texts."""
        return cls(accuracy, Statistic(None, None), {}, Statistic(None, None), official)


def class_figures(confusions: Floats) -> Floats:
    """By matrix: accuracy, macro F1, the correlation, then each class's F1.

    A matrix has a row for each gold class, and a last column for the answers that are no class.
    """
    return _from_totals(
        confusions.sum(axis=2), confusions.sum(axis=1), np.diagonal(confusions, axis1=1, axis2=2)
    )


def _from_totals(gold: Floats, predicted: Floats, right: Floats) -> Floats:
    total = gold.sum(axis=1)
    covariance = right.sum(axis=1) * total - (gold * predicted[:, :-1]).sum(axis=1)
    spread = (total**2 - (gold**2).sum(axis=1)) * (total**2 - (predicted**2).sum(axis=1))
    with np.errstate(invalid="ignore", divide="ignore"):
        f1 = 2 * right / (gold + predicted[:, :-1])
        mcc = np.where(spread > 1e-6, covariance / np.sqrt(spread), 0)
    return np.column_stack([right.sum(axis=1) / total, np.nanmean(f1, axis=1), mcc.round(12) + 0.0, f1])


def confusion_matrix(gold: Ints, predicted: Ints, classes: int) -> Ints:
    """A row for each gold class. The last column counts the negative predictions, which are no class."""
    return np.bincount(_cells(gold, predicted, classes), minlength=classes * (classes + 1)).reshape(
        classes, -1
    )


def _cells(gold: Ints, predicted: Ints, classes: int) -> Ints:
    return gold * (classes + 1) + np.where(predicted < 0, classes, predicted)


def expected_scores(confusion: Floats, draws: Iterable[Ints], classes: Sequence[str]) -> ClassScores:
    """The figures of random answers, each with the middle 95% of its values in the draws."""
    spread = np.concatenate([class_figures(batch.astype(float)) for batch in draws])
    total, figures = round(confusion.sum()), []
    for value, drawn in zip(class_figures(confusion[None])[0].tolist(), spread.T, strict=True):
        figures.append(Statistic(None, None) if math.isnan(value) else Statistic(value, middle_range(drawn)))
    accuracy, macro_f1, mcc, *f1 = figures
    rate = Rate(accuracy.value, accuracy.interval, float(np.trace(confusion)), total)
    return ClassScores(rate, macro_f1, dict(zip(classes, f1, strict=True)), mcc)


def class_scores(gold: Ints, predicted: Ints, classes: Sequence[str], clusters: Ints) -> ClassScores:
    """From each example's gold and predicted class index. A negative prediction is no class."""
    k = len(classes)

    def figures(counts: Floats, cells: Floats) -> Floats:
        golds, given = (np.eye(k + 1)[index] for index in np.divmod(cells[:, 0].astype(int), k + 1))
        return _from_totals(counts @ golds[:, :k], counts @ given, counts @ (golds * given)[:, :k])[:, :3]

    cells = _cells(gold, predicted, k)[:, np.newaxis].astype(np.float64)
    _, macro_f1, mcc = estimate(figures, cells, clusters, SHARE, SHARE, DIFFERENCE)
    f1 = {name: _f1(gold == index, predicted == index, clusters) for index, name in enumerate(classes)}
    return ClassScores(Rate.among(gold == predicted, clusters), macro_f1, f1, mcc)


def _f1(is_gold: Bools, is_predicted: Bools, clusters: Ints) -> Statistic:
    """F1 is 2J / (1 + J), where J is the share that are right among the examples that bear on the class."""
    among = is_gold | is_predicted
    share = mean_of((is_gold & is_predicted)[among], clusters[among])
    if share.value is None:
        return share
    value, *ends = (2 * j / (1 + j) for j in (share.value, *(share.interval or ())))
    return Statistic(value, (ends[0], ends[1]) if ends else None)
