"""The labelled examples of an audit, laid out for counting.

A *row* is one text that could be picked: a story for choice data, and otherwise the example.
"""

import hashlib
import json
from collections.abc import Iterable, Sequence
from functools import cached_property
from typing import Self

import numpy as np

from coherence.audit import languages
from coherence.audit.fields import fields_of
from coherence.audit.words import Counts, Words
from coherence.data.examples import read_examples
from coherence.errors import CoherenceError, count, some, warn
from coherence.metrics.table import Bools, Floats
from coherence.schemas.examples import ChoiceExample, Example, text_of
from coherence.schemas.labels import Label, label_key
from coherence.schemas.settings import Settings
from coherence.spans import task_for

MAX_CLASSES = 200
NONE = -1
"""In place of a class's number: no answer, or one that is no class."""


def value_key(value: object) -> str:
    """Equal for two ways of writing one cell: letter case, spacing, and 1.0 for 1 make no difference."""
    text = "" if value is None else value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)
    text = text.strip().casefold()
    return text[:-2] if text.endswith(".0") and text[:-2].lstrip("-").isdecimal() else text


def spelt(name: str, names: Iterable[str], what: str, data: str) -> str:
    """The one of `names` that the user means, in whatever letter case they wrote it."""
    known = list(names)
    alike = [one for one in known if one.casefold() == name.strip().casefold()]
    if name not in known and len(alike) != 1:
        raise CoherenceError(f"{data} has no {what} {name!r}; it has {some(known, 30) or 'none'}")
    return name if name in known else alike[0]


def columns_of(examples: Iterable[Example]) -> list[str]:
    return list({key: None for example in examples for key in example.model_extra or ()})


def cells_of(examples: Sequence[Example], column: str) -> list[str]:
    return [value_key((example.model_extra or {}).get(column)) for example in examples]


def folds(keys: Sequence[str], number: int, seed: int) -> Counts:
    """A fold for each key. Equal keys share one, and the order of the file makes no difference."""
    ranked = sorted(set(keys), key=lambda key: hashlib.sha256(f"{seed}:{key}".encode()).digest())
    fold = {key: rank % number for rank, key in enumerate(ranked)}
    return np.array([fold[key] for key in keys])


def select(examples: list[Example], where: Sequence[str], data: str) -> list[Example]:
    wanted: dict[str, set[str]] = {}
    for condition in where:
        name, equals, value = condition.partition("=")
        if not equals:
            raise CoherenceError(f"rows are chosen by COLUMN=VALUE, not by {condition!r}")
        wanted.setdefault(spelt(name, columns_of(examples), "column", data), set()).add(value_key(value))
    for column, values in wanted.items():
        cells = cells_of(examples, column)
        if absent := values.difference(cells):
            there = some([repr(cell) for cell in sorted(set(cells))], 10)
            raise CoherenceError(f"no chosen row of {data} has {column}={min(absent)}; it is {there}")
        examples = [example for example, cell in zip(examples, cells, strict=True) if cell in values]
    return examples


class Corpus:
    def __init__(self, name: str, examples: Sequence[Example], settings: Settings) -> None:
        self.name, self.settings = name, settings
        self.task = task_for(examples, settings.ways, settings.labels or ())
        self.examples: list[Example] = [self.task.adapt(one) for one in examples if one.label is not None]
        if not self.examples:
            raise CoherenceError(f"no example in {name} has a label, and this needs labels")
        self.is_choice = self.task.classes is None
        self.sizes = np.array([len(e.stories) if isinstance(e, ChoiceExample) else 1 for e in self.examples])
        """By example, its number of rows."""
        self.starts = np.cumsum(self.sizes) - self.sizes
        """By example, its first row."""
        self.owner = np.repeat(np.arange(len(self.examples)), self.sizes)
        """By row, its example."""
        self.position = np.arange(len(self.owner)) - self.starts[self.owner]
        """By row, which story it is."""
        self.classes = list(self.task.classes or map(str, range(self.sizes.max())))
        if len(self.classes) > MAX_CLASSES:
            raise CoherenceError(
                f"{name} has {len(self.classes):,} different labels, and the limit is {MAX_CLASSES}; "
                "check which column is read as the label"
            )
        self.gold = self.number(example.label for example in self.examples)
        self._words: dict[str, Words] = {}
        self._overlaps: dict[tuple[str, str, str | None], Floats] = {}

    @classmethod
    def read(cls, data: str, settings: Settings, where: Sequence[str] = ()) -> Self:
        """`where` holds conditions such as `split=test`. Those on one column are alternatives."""
        examples = read_examples(data, settings)
        if settings.ways is None and task_for(examples).name == "entailment-3way":
            settings = settings.model_copy(update={"ways": 3})  # whichever labels the chosen rows have
        examples = select(examples, where, data)
        corpus = cls(f"{data} ({', '.join(where)})" if where else data, examples, settings)
        if unlabelled := len(examples) - len(corpus):
            warn(f"{count(unlabelled, 'unlabelled example')} of {corpus.name} left out")
        return corpus

    def __len__(self) -> int:
        return len(self.examples)

    def number(self, labels: Iterable[Label]) -> Counts:
        """Each label's place among the classes, or `NONE`."""
        places = {label_key(name): place for place, name in enumerate(self.classes)}
        return np.array([NONE if one is None else places.get(label_key(one), NONE) for one in labels])

    def majority(self, among: Bools | None = None) -> str:
        """The most frequent label. A tie goes to the first."""
        return self.classes[np.bincount(self.gold if among is None else self.gold[among]).argmax()]

    def tally(self, rows: Bools) -> Counts:
        """By example, how many of its rows these are."""
        return np.bincount(self.owner[rows], minlength=len(self))

    @cached_property
    def texts(self) -> dict[str, list[str]]:
        """By field, the text of each row, without speakers. It is empty where an example lacks the field."""
        texts: dict[str, list[str]] = {}
        for example, start in zip(self.examples, self.starts.tolist(), strict=True):
            for name, units in fields_of(example).items():
                if name not in texts:
                    texts[name] = [""] * len(self.owner)
                own = list(map(text_of, units)) if self.is_choice else [" ".join(map(text_of, units))]
                texts[name][start : start + len(own)] = own
        return texts

    @cached_property
    def telling(self) -> list[str]:
        """The fields that could give the label away: all, except those that are the same in every story."""
        firsts = self.starts[self.owner].tolist()
        return [
            name
            for name, texts in self.texts.items()
            if not self.is_choice or any(text != texts[i] for text, i in zip(texts, firsts, strict=True))
        ]

    @cached_property
    def columns(self) -> list[str]:
        return columns_of(self.examples)

    def field(self, name: str) -> str:
        return spelt(name, self.texts, "field", self.name)

    def column(self, name: str) -> list[str]:
        """By example."""
        return cells_of(self.examples, spelt(name, self.columns, "column", self.name))

    def keys(self, fields: Iterable[str]) -> list[str]:
        """By example, what these fields say, whatever the order of the stories."""
        rows = ["\n".join(texts) for texts in zip(*(self.texts[name] for name in fields), strict=True)]
        if not self.is_choice:
            return rows
        return ["\n".join(sorted(rows[i : i + n])) for i, n in zip(self.starts, self.sizes, strict=True)]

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
            forms = languages.lemmas(plain, language) if language else plain
            places: dict[str, int] = {}
            place = {w: places.setdefault(form, len(places)) for w, form in zip(plain, forms, strict=True)}
            ours, theirs = (one.bag([place.get(w, -1) for w in one.vocabulary], len(places)) for one in both)
            with np.errstate(invalid="ignore"):
                self._overlaps[key] = ours.multiply(theirs).sum(axis=1) / ours.sum(axis=1)
        return self._overlaps[key]

    def check_training(self, train: "Corpus") -> None:
        if train.task.name != self.task.name:
            ways = "; pass --two-way" if train.examples[0].task == self.examples[0].task else ""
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
