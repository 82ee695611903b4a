"""How an audit counts where the answer is one of the example's own texts.

The cues are those of Niven and Kao (2019), "Probing Neural Network Comprehension of Natural Language
Arguments".
"""

from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property
from typing import Any

import numpy as np
from scipy.sparse import vstack

from coherence.auditing.bag_of_words import fit
from coherence.auditing.baselines import PICK
from coherence.auditing.corpus import NONE, RIGHT, WRONG, Corpus, CueCounts
from coherence.auditing.words import presence
from coherence.errors import CoherenceError
from coherence.schemas.arrays import Bools, Floats, Ints
from coherence.stats.folds import hashed_folds
from coherence.stats.significance import design_effects, log_p_binomial


class OptionCorpus(Corpus):
    longest_cue = 2
    bag_floor = PICK  # a story's words do not tell its place in the file
    answer_prefix = "story "
    cue_heading = "The story with it tends to be"
    productivity = "where just one story has the cue, how often that story is right"
    answers_to_try = 1

    @cached_property
    def right_rows(self) -> Bools:
        right: Bools = self.position == self.gold[self.owner]
        return right

    @cached_property
    def cue_fields(self) -> list[str]:
        """Not those that are the same in every story."""
        firsts = self.starts[self.owner].tolist()
        return [
            name for name, texts in self.fields.texts.items() if texts != [texts[first] for first in firsts]
        ]

    def even_weights(self, train_classes: Ints) -> Floats:
        return np.append(np.ones(len(self.classes)), 0)

    def possible_answers(self, size: int) -> Bools:
        return np.arange(len(self.classes) + 1) < size

    def count_cues(self, found: Any, among: Bools) -> Iterator[CueCounts]:
        alone = (self._by_example(among[self.owner]) @ found == 1).astype(np.int32)
        applicable, expected = alone.sum(axis=0), self.chance @ alone
        hits = alone.multiply(self._by_example(self.right_rows) @ found).sum(axis=0)
        effects = design_effects(alone, self.clusters.numbers)
        yield CueCounts(
            RIGHT, applicable, hits, expected, log_p_binomial(hits, applicable, expected, effects)
        )
        log_p = log_p_binomial(applicable - hits, applicable, applicable - expected, effects)
        yield CueCounts(WRONG, applicable, hits, expected, log_p)

    def _by_example(self, chosen: Bools) -> Any:
        """A sparse matrix that sums these rows by example."""
        rows = np.flatnonzero(chosen)
        return presence(self.owner[rows], rows, (len(self), len(self.owner))).astype(np.int32)

    def pmi(self, counts: CueCounts, among: Bools) -> None:
        return None

    def cue_is_right(self, rows: Bools, label: str) -> Bools:
        return self.rows_by_example(rows & self.right_rows) > 0

    def describe_cue(self, cue: str, field: str, label: str) -> str:
        return f'"{cue}" is in just one {field}, that choice is right in' + " only" * (label == WRONG)

    def fit_predict(
        self, features: Any, train_mask: Bools, test: Corpus, test_features: Any, field: str
    ) -> Ints:
        """It learns from the differences between each right story and the wrong ones."""
        wrong = np.flatnonzero((train_mask & (self.chance > 0))[self.owner] & ~self.right_rows)
        if not len(wrong):
            return np.zeros(len(test), dtype=int)
        gaps = features[(self.starts + self.gold)[self.owner[wrong]]] - features[wrong]
        weights = fit(vstack([gaps, -gaps]), np.repeat([1, 0], len(wrong)), intercept=False).coef_[0]
        scores, seed = (test_features @ weights).round(9), test.settings.seed
        # A tie is broken by lot, since a file may always list the right story first.
        lots, spare = (
            hashed_folds(test.fields.texts[field], len(scores), seed),
            np.random.default_rng(seed).random(len(scores)),
        )
        picked: Ints = test.position[np.lexsort((spare, lots, -scores, test.owner))[test.starts]]
        return picked

    def rule_tests(self, subject: dict[str, Any], bounds: Sequence[float]) -> Iterator[dict[str, Any]]:
        return (subject | {"pick": end} for end in ("most", "least"))

    def best_answer(self, rows: Bools, remaining: Bools, *, any_class: bool) -> tuple[float, None]:
        covered = remaining & (self.rows_by_example(rows) == 1)
        hits = self.rows_by_example(rows & self.right_rows)[covered].sum()
        return log_p_binomial(hits, covered.sum(), self.chance[covered].sum())[0], None

    def columns_to_mine(self, asked: Sequence[str], usable: Iterable[str]) -> Iterable[str]:
        if asked:
            raise CoherenceError("`mine=` does not apply to choice data, where a mined rule picks a story")
        return ()

    def extremes(self, measured: Floats, pick: str) -> Bools:
        extreme = (np.fmax if pick == "most" else np.fmin).reduceat(measured, self.starts)
        is_extreme: Bools = measured == extreme[self.owner]
        return is_extreme

    def picked(self, rows: Bools, rule: str) -> Ints:
        picked = np.full(len(self), NONE)
        picked[self.owner[rows]] = self.position[rows]
        return picked
