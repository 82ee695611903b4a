"""The labelled examples of an audit, laid out for counting.

A *row* is one text that could be picked: each of an example's options, or else its one text.
"""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property
from typing import Any, ClassVar, NamedTuple

import numpy as np

from coherence.auditing.lemmas import lemmas
from coherence.auditing.words import Words
from coherence.data.dataset import Dataset
from coherence.errors import CoherenceError, count, find_name, some, warn
from coherence.schemas.arrays import Bools, Floats, Ints
from coherence.schemas.examples import text_of
from coherence.schemas.labels import Label, label_key

MAX_CLASSES = 200
NONE = -1
"""In place of a class's number: no answer, or one that is no class."""


RIGHT, WRONG = "right", "wrong"
"""What a cue may mark an option as. These stand where a cue of a class has its label."""


class CueCounts(NamedTuple):
    """Each of a field's n-grams, as a sign of one label."""

    label: str
    applicable: Ints
    hits: Ints
    expected: Floats
    log_p: Floats


class Corpus(ABC):
    """What does not depend on the kind of output. `by_class.py` and `by_option.py` have the rest."""

    longest_cue: ClassVar[int]
    """In words."""
    bag_floor: ClassVar[str]
    """What a bag of words has to beat."""
    answer_prefix: ClassVar[str]
    cue_heading: ClassVar[str]
    productivity: ClassVar[str]
    """What that word means here."""

    def __init__(self, dataset: Dataset) -> None:
        """Every example must have a label."""
        self.dataset, self.name, self.settings = dataset, dataset.name, dataset.settings
        self.task, self.examples, self.columns = dataset.task, dataset.examples, dataset.columns
        self.sizes = np.array([len(example.texts) for example in self.examples])
        """By example, its number of rows."""
        self.starts = np.cumsum(self.sizes) - self.sizes
        """By example, its first row."""
        self.owner = np.repeat(np.arange(len(self.examples)), self.sizes)
        """By row, its example."""
        self.position = np.arange(len(self.owner)) - self.starts[self.owner]
        """By row, which story it is."""
        self.classes = list(map(str, self.task.output.labels_for(self.examples[self.sizes.argmax()])))
        if len(self.classes) > MAX_CLASSES:
            raise CoherenceError(
                f"{self.name} has {len(self.classes):,} different labels, and the limit is {MAX_CLASSES}; "
                "check which column is read as the label"
            )
        self.gold = self.number(example.label for example in self.examples)
        self._words: dict[str, Words] = {}
        self._overlaps: dict[tuple[str, str, str | None], Floats] = {}

    def __len__(self) -> int:
        return len(self.examples)

    def number(self, labels: Iterable[Label]) -> Ints:
        """Each label's place among the classes, or `NONE`."""
        places = {label_key(name): place for place, name in enumerate(self.classes)}
        return np.array([NONE if one is None else places.get(label_key(one), NONE) for one in labels])

    def majority(self, among: Bools | None = None) -> str:
        """The most frequent label. A tie goes to the first."""
        return self.classes[np.bincount(self.gold if among is None else self.gold[among]).argmax()]

    def tally(self, rows: Bools) -> Ints:
        """By example, how many of its rows these are."""
        return np.bincount(self.owner[rows], minlength=len(self))

    @cached_property
    def texts(self) -> dict[str, list[str]]:
        """By field, the text of each row, without speakers. It is empty where an example lacks the field."""
        texts: dict[str, list[str]] = {}
        for example, start in zip(self.examples, self.starts.tolist(), strict=True):
            for name, by_row in example.fields().items():
                if name not in texts:
                    texts[name] = [""] * len(self.owner)
                texts[name][start : start + len(by_row)] = [" ".join(map(text_of, units)) for units in by_row]
        return texts

    @cached_property
    def telling(self) -> list[str]:
        """The fields that could give the label away."""
        return list(self.texts)

    def field(self, name: str) -> str:
        return find_name(name, self.texts, "field", self.name)

    def keys(self, fields: Iterable[str]) -> list[str]:
        """By example, what these fields say, whatever the order of the stories."""
        rows = ["\n".join(texts) for texts in zip(*(self.texts[name] for name in fields), strict=True)]
        return [
            "\n".join(sorted(rows[i : i + n]))
            for i, n in zip(self.starts.tolist(), self.sizes.tolist(), strict=True)
        ]

    def words(self, field: str) -> Words:
        if (field := self.field(field)) not in self._words:
            self._words[field] = Words(self.texts[field])
        return self._words[field]

    def lengths(self, field: str) -> Floats:
        """By row, the words between white space."""
        return np.array([len(text.split()) for text in self.texts[self.field(field)]], dtype=float)

    def overlap(self, field: str, other: str, language: str | None) -> Floats:
        """By row, the share of a field's distinct words that the other has too; with a language, of lemmas.

        Only words of letters count. Where the field has none, the share is NaN and meets no bound.
        """
        if (key := (field, other, language)) not in self._overlaps:
            both = self.words(field), self.words(other)
            every = dict.fromkeys(word for words in both for word in words.vocabulary)
            plain = [word for word in every if not any(c.isdigit() or c in "_'" for c in word)]
            forms = lemmas(plain, language) if language else plain
            places: dict[str, int] = {}
            place = {w: places.setdefault(form, len(places)) for w, form in zip(plain, forms, strict=True)}
            ours, theirs = (one.bag([place.get(w, -1) for w in one.vocabulary], len(places)) for one in both)
            with np.errstate(invalid="ignore"):
                self._overlaps[key] = ours.multiply(theirs).sum(axis=1) / ours.sum(axis=1)
        return self._overlaps[key]

    def check_training(self, train: "Corpus") -> None:
        if train.task.name != self.task.name:
            ways = "; pass --two-way" if train.task.kind == self.task.kind else ""
            raise CoherenceError(
                f"{self.name} is {self.task.name} data, but {train.name} is {train.task.name}{ways}"
            )
        if (self.number(train.classes) == NONE).all():
            raise CoherenceError(
                f"{train.name} has the labels {some(train.classes)}, but {self.name} has {some(self.classes)}"
            )
        if lacking := [name for name in self.texts if name not in train.texts]:
            raise CoherenceError(f"{train.name} lacks the field {lacking[0]!r}, which {self.name} has")
        seen = set(train.keys(self.texts))
        if shared := sum(key in seen for key in self.keys(self.texts)):
            warn(
                f"{shared:,} of the {count(len(self), 'example')} of {self.name} are in the training data "
                "too, which flatters whatever is learnt from it"
            )

    @abstractmethod
    def even_weights(self, known: Ints) -> Floats:
        """Of a random answer, by class, with a last place for any other. `known` are the training data's."""

    @abstractmethod
    def possible_answers(self, size: int) -> Bools:
        """Likewise by class, whether an example of so many rows could be given it."""

    @abstractmethod
    def count_cues(self, found: Any, among: Bools) -> Iterator[CueCounts]:
        """`found` is sparse, by row and n-gram."""

    @abstractmethod
    def pmi(self, counts: CueCounts, among: Bools) -> Floats | None:
        """In bits. Where there is none, cues are ranked by their p."""

    @abstractmethod
    def bears_out(self, rows: Bools, label: str) -> Bools:
        """By example, whether it counts towards the productivity of a cue that is in these rows."""

    @abstractmethod
    def describe_cue(self, cue: str, field: str, label: str) -> str:
        """The middle of a sentence that starts with "When" and ends with the cue's productivity."""

    @abstractmethod
    def fit_predict(
        self, features: Any, train_mask: Bools, test: "Corpus", test_features: Any, field: str
    ) -> Ints:
        """The answers on `test` of a logistic regression that is fitted to some of these examples."""

    @abstractmethod
    def rule_tests(self, subject: dict[str, Any], bounds: Sequence[float]) -> Iterator[dict[str, Any]]:
        """The conditions on a length or an overlap that mining tries."""

    @abstractmethod
    def best_answer(self, rows: Bools, left: Bools) -> tuple[float, str | None]:
        """For a rule that these rows meet: the log of its p on the examples left, and its label."""

    @property
    @abstractmethod
    def answers_to_try(self) -> int:
        """Among how many `best_answer` chooses, which is so many more tests."""

    @abstractmethod
    def columns_to_mine(self, asked: Sequence[str], usable: Iterable[str]) -> Iterable[str]: ...

    @abstractmethod
    def extremes(self, measured: Floats, pick: str) -> Bools:
        """By row, whether it has the most, or the least, among its example's rows."""

    @abstractmethod
    def picked(self, rows: Bools, rule: str) -> Ints:
        """By example, the answer of a rule that has no label and that these rows meet."""
