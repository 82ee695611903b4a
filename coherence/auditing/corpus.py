"""The labelled examples of an audit, laid out for counting.

A *row* is one text that could be picked: each of an example's options, or else its one text.
"""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from functools import cached_property
from itertools import compress
from typing import Any, ClassVar, NamedTuple

import numpy as np

from coherence.auditing.fields import Fields, named_fields
from coherence.data.dataset import Dataset
from coherence.errors import CoherenceError, count, some, warn
from coherence.metrics import official
from coherence.metrics.groups import clusters_of, too_few
from coherence.options.settings import Settings
from coherence.schemas.arrays import Bools, Floats, Ints, Labels
from coherence.schemas.examples import Example
from coherence.schemas.labels import Label, label_key
from coherence.stats.confusion import ClassScores, class_scores
from coherence.stats.intervals import Rate, Statistic
from coherence.stats.significance import design_effect

MAX_CLASSES = 200
NONE = -1
"""The class index of a missing answer, or of one that is not among the classes."""
RIGHT, WRONG = "right", "wrong"
"""The label of a cue in an option: whether it points to the right option or to a wrong one."""


class CueCounts(NamedTuple):
    """The counts of each of a field's n-grams, as a cue for one label."""

    label: str
    applicable: Ints
    hits: Ints
    expected: Floats
    log_p: Floats


class Corpus(ABC):
    """What does not depend on the kind of output. The `*_corpus.py` modules have the rest."""

    longest_cue: ClassVar[int]
    """In words."""
    bag_floor: ClassVar[str]
    """The baseline that a bag of words is compared with."""
    answer_prefix: ClassVar[str]
    cue_heading: ClassVar[str]
    productivity: ClassVar[str]
    """The definition of a cue's productivity, for the report."""
    target: ClassVar[str] = ""
    """For the report: what baselines, cues and rules predict, where that is not the label itself."""
    lead_in: ClassVar[str] = ""
    """Starts a finding whose accuracy would otherwise be taken for one on the label."""
    has_class_scores: ClassVar[bool] = True
    are_questions: ClassVar[bool] = False

    def __init__(self, dataset: Dataset, settings: Settings, figures: Sequence[str] = ()) -> None:
        """Every example must have a label. `figures` are the official ones; mining aims at the first."""
        self.as_logged = dataset.examples
        """The examples, with the answers that a retrieval miss keeps for exact match and F1."""
        if any(example.is_retrieval_miss for example in self.as_logged):
            dataset = dataset.with_examples([example.as_supported() for example in dataset.original])
        self.dataset, self.name, self.settings = dataset, dataset.name, dataset.completing(settings)
        self.task, self.examples, self.columns = dataset.task, dataset.examples, dataset.columns
        self.figures = tuple(figures)
        self.sizes = np.array([self._size(example) for example in self.examples])
        """By example, its number of rows."""
        self.starts = np.cumsum(self.sizes) - self.sizes
        """By example, its first row."""
        self.owner = np.repeat(np.arange(len(self.examples)), self.sizes)
        """By row, its example."""
        self.position = np.arange(len(self.owner)) - self.starts[self.owner]
        """By row, which of its example's options it is."""
        self.classes = self._classes()
        if len(self.classes) > MAX_CLASSES:
            raise CoherenceError(
                f"{self.name} has {len(self.classes):,} different labels, and the limit is {MAX_CLASSES}; "
                "check which column is read as the label"
            )
        self.gold = self._gold()
        self.clusters = clusters_of(self.examples, self.settings.cluster)
        if self.clusters.are_too_few:
            warn(f"in {self.name}, {too_few(self.clusters.number, self.clusters.by)}")
        self._columns: dict[str, tuple[list[str], Ints]] = {}

    def _size(self, example: Example) -> int:
        return len(example.texts)

    def _classes(self) -> list[str]:
        return list(map(str, self.task.output.labels_for(self.examples[self.sizes.argmax()])))

    def _gold(self) -> Ints:
        return self.number(example.label_group for example in self.examples)

    def _row_texts(self, example: Example) -> dict[str, list[str]]:
        return named_fields(example)

    def __len__(self) -> int:
        return len(self.examples)

    def number(self, labels: Iterable[Label]) -> Ints:
        """Each label's index among the classes, or `NONE`."""
        indices = {label_key(name): index for index, name in enumerate(self.classes)}
        return np.array([NONE if label is None else indices.get(label_key(label), NONE) for label in labels])

    def labels_of(self, answers: Ints) -> Labels:
        """The inverse of `number`."""
        labels = self.task.output.labels_for(self.examples[self.sizes.argmax()])
        return np.array([*labels, None], dtype=object)[answers]

    def is_right(self, answers: Ints) -> Bools:
        right: Bools = answers == self.gold
        return right

    @cached_property
    def chance(self) -> Floats:
        """By example, the probability that a random row is a right one."""
        chance: Floats = 1 / self.sizes
        return chance

    def majority(self, among: Bools | None = None) -> str:
        """The most frequent label. A tie goes to the first."""
        return self.classes[np.bincount(self.gold if among is None else self.gold[among]).argmax()]

    def rows_by_example(self, rows: Bools) -> Ints:
        """By example, how many of its rows are among these."""
        return np.bincount(self.owner[rows], minlength=len(self))

    def rate(self, hits: Bools, among: Bools | Sequence[int] | slice = slice(None)) -> Rate:
        """`hits` has a value for each of the examples `among`."""
        return Rate.among(hits, self.clusters.numbers[among])

    def design_effect(self, errors: Floats, among: Bools | Sequence[int] | slice = slice(None)) -> float:
        """For a test on those examples. `errors` are how far each is from what chance would give."""
        return design_effect(errors, self.clusters.numbers[among])

    def score(self, answers: Ints, among: Bools) -> ClassScores:
        clusters, examples = self.clusters.numbers[among], list(compress(self.examples, among))
        scores = class_scores(self.gold[among], answers[among], self.classes, clusters)
        figures = official.official_scores(
            self.figures, self.task, examples, self.labels_of(answers)[among], clusters
        )
        if "question_em" in figures and np.isin(self._questions[~among], self._questions[among]).any():
            figures["question_em"] = Statistic(None, None)  # it needs every answer to a question
        return replace(scores, official=figures)

    @cached_property
    def _questions(self) -> Ints:
        return official.question_numbers(self.examples)

    def sampled_figures(self, answers: Ints) -> dict[str, float]:
        """The figures that no confusion matrix gives, for one run of a random baseline."""
        if "question_em" not in self.figures:
            return {}
        is_positive = self.gold == self.number([official.POSITIVE])
        counts = official.question_counts(self._questions, is_positive, self.is_right(answers))
        return {"question_em": float(counts[:, 2].mean())}

    @cached_property
    def fields(self) -> Fields:
        """A field's text is empty in the rows of an example that lacks it."""
        texts: dict[str, list[str]] = {}
        for example, start in zip(self.examples, self.starts.tolist(), strict=True):
            for name, by_row in self._row_texts(example).items():
                if name not in texts:
                    texts[name] = [""] * len(self.owner)
                texts[name][start : start + len(by_row)] = by_row
        return Fields(texts, self.name)

    @cached_property
    def cue_fields(self) -> list[str]:
        """The fields that could give the label away."""
        return list(self.fields.texts)

    def column(self, name: str) -> tuple[list[str], Ints]:
        """A column's distinct values, and each example's index among them."""
        if name not in self._columns:
            indices: dict[str, int] = {}
            codes = np.array([indices.setdefault(cell, len(indices)) for cell in self.dataset.column(name)])
            self._columns[name] = list(indices), codes
        return self._columns[name]

    def keys(self, fields: Iterable[str]) -> list[str]:
        """By example, the text of these fields, whatever the order of its options."""
        rows = ["\n".join(texts) for texts in zip(*(self.fields.texts[name] for name in fields), strict=True)]
        return [
            "\n".join(sorted(rows[start : start + size]))
            for start, size in zip(self.starts.tolist(), self.sizes.tolist(), strict=True)
        ]

    def fold_keys(self, fields: Iterable[str]) -> list[str]:
        """By example, a key that keeps equal texts in one fold, and the answers to one question too."""
        return list(map(str, self._questions)) if "question_em" in self.figures else self.keys(fields)

    def nothing_to_predict(self) -> str | None:
        """Why baselines, cues, rules and bags of words mean nothing on this data, if that is so."""
        return None

    def check_training(self, train: "Corpus") -> None:
        if train.task.name != self.task.name:
            ways = "; pass `ways=2`" if train.task.kind == self.task.kind else ""
            raise CoherenceError(
                f"{self.name} is {self.task.name} data, but {train.name} is {train.task.name}{ways}"
            )
        if (self.number(train.classes) == NONE).all():
            raise CoherenceError(
                f"{train.name} has the labels {some(train.classes)}, but {self.name} has {some(self.classes)}"
            )
        fields = self.fields.texts
        if lacking := [name for name in fields if name not in train.fields.texts]:
            raise CoherenceError(f"{train.name} lacks the field {lacking[0]!r}, which {self.name} has")
        train_keys = set(train.keys(fields))
        if shared := sum(key in train_keys for key in self.keys(fields)):
            warn(
                f"{shared:,} of the {count(len(self), 'example')} of {self.name} are in the training data "
                "too, which flatters whatever is learnt from it"
            )

    @abstractmethod
    def even_weights(self, train_classes: Ints) -> Floats:
        """The weight of each class in a uniformly random answer. The last entry is for any other class."""

    @abstractmethod
    def possible_answers(self, size: int) -> Bools:
        """For the same entries, whether each is a possible answer for an example with `size` rows."""

    @abstractmethod
    def count_cues(self, found: Any, among: Bools) -> Iterator[CueCounts]:
        """`found` is a sparse matrix that says which rows have which n-grams."""

    @abstractmethod
    def pmi(self, counts: CueCounts, among: Bools) -> Floats | None:
        """In bits. If it is None, cues are ranked by their p."""

    @abstractmethod
    def cue_is_right(self, rows: Bools, label: str) -> Bools:
        """By example, whether it counts towards the productivity of a cue that is in these rows."""

    @abstractmethod
    def describe_cue(self, cue: str, field: str, label: str) -> str:
        """The middle of a sentence that starts with "When" and ends with the cue's productivity."""

    @abstractmethod
    def fit_predict(
        self, features: Any, train_mask: Bools, test: "Corpus", test_features: Any, field: str
    ) -> Ints:
        """Fit a logistic regression to the examples in `train_mask`, and give its answers on `test`."""

    @abstractmethod
    def rule_tests(self, subject: dict[str, Any], bounds: Sequence[float]) -> Iterator[dict[str, Any]]:
        """The conditions that mining tries on a length, an overlap or a count."""

    @abstractmethod
    def best_answer(self, rows: Bools, remaining: Bools, *, any_class: bool) -> tuple[float, str | None]:
        """The log of the p, and the label, of a rule that these rows meet, on the remaining examples.

        With `any_class`, the label may be one that is unusually frequent there without being the majority.
        """

    @property
    @abstractmethod
    def answers_to_try(self) -> int:
        """The number of labels among which `best_answer` chooses, for Bonferroni's correction."""

    @abstractmethod
    def columns_to_mine(self, asked: Sequence[str], usable: Iterable[str]) -> Iterable[str]: ...

    @abstractmethod
    def extremes(self, measured: Floats, pick: str) -> Bools:
        """By row, whether it has the most, or the least, among its example's rows."""

    @abstractmethod
    def picked(self, rows: Bools, rule: str) -> Ints:
        """By example, the answer of a rule that has no label and that these rows meet."""
