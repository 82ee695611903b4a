"""Columns that give the label away, alone or in pairs, as RUSSE's two gold senses do."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import combinations

import numpy as np

from coherence.auditing.corpus import Corpus
from coherence.schemas.arrays import Ints
from coherence.stats.intervals import Rate
from coherence.stats.significance import log_p_binomial

MAX_VALUES = 60
"""A column with more distinct values is neither checked nor mined."""
_MAX_COLUMNS = 40
"""Pairs are formed among the first columns only."""
_ERRORS_LEFT = 0.05
"""A leak leaves at most this share of the majority label's errors."""
_LOG_ALPHA = np.log(0.001)


@dataclass(frozen=True)
class Leak:
    columns: tuple[str, ...]
    accuracy: Rate
    """Of giving each example the most frequent label among the other examples with the same values."""


def categorical_columns(corpus: Corpus) -> Iterator[tuple[str, list[str], Ints]]:
    """Each column that has a few values: its name, those values, and each example's index among them."""
    for column in corpus.columns:
        sample = {str((example.model_extra or {}).get(column)) for example in corpus.examples[:2000]}
        if len(sample) <= MAX_VALUES:  # which spares reading a whole column of parse trees
            values, codes = corpus.column(column)
            if 1 < len(values) <= MAX_VALUES:
                yield column, values, codes


def find_leaks(corpus: Corpus) -> list[Leak]:
    if not corpus.has_class_scores:
        return []
    codes = {column: codes for column, _, codes in categorical_columns(corpus)}
    leaks = [leak for column in codes if (leak := _leak(corpus, (column,), codes[column], len(codes)))]
    others = [column for column in codes if all(column not in leak.columns for leak in leaks)]
    pairs = list(combinations(others[:_MAX_COLUMNS], 2))
    for first, second in pairs:
        # Whether the two are equal is tried first, since it also holds for values that occur only once.
        cells = [np.array(values)[codes] for values, codes in map(corpus.column, (first, second))]
        for cell in ((cells[0] == cells[1]).astype(int), codes[first] * MAX_VALUES + codes[second]):
            if leak := _leak(corpus, (first, second), cell, 2 * len(pairs)):
                leaks.append(leak)
                break
    return leaks


def _leak(corpus: Corpus, columns: tuple[str, ...], cells: Ints, tests: int) -> Leak | None:
    gold, k = corpus.gold, len(corpus.classes)
    counts = np.bincount(cells * k + gold, minlength=(cells.max() + 1) * k).reshape(-1, k)
    # Leave one out: an example is right if its label still leads its cell without it.
    runner_up = np.sort(np.pad(counts, ((0, 0), (1, 0))), axis=1)[:, -2:-1]
    hits, majority = int(counts[counts - 1 > runner_up].sum()), int(np.bincount(gold).max())
    if len(gold) - hits > _ERRORS_LEFT * (len(gold) - majority):
        return None
    right = (counts - 1 > runner_up)[cells, gold]
    effect = corpus.design_effect((gold == np.bincount(gold).argmax()) - majority / len(gold))
    by_chance = log_p_binomial(hits, len(gold), majority, effect)[0] + np.log(tests) >= _LOG_ALPHA
    return None if by_chance else Leak(columns, corpus.rate(right))
