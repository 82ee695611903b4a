"""Apply rules, alone and as a cascade in which the first match wins.

After Iazykova et al. (2021), "Unreasonable Effectiveness of Rule-Based Heuristics in Solving Russian
SuperGLUE Tasks", and Jiang and de Marneffe (2019), "Evaluating BERT for Natural Language Inference: A Case
Study on the CommitmentBank".
"""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np

from coherence.auditing.corpus import NONE, Corpus
from coherence.auditing.rule_file import Condition, Rule, RuleFile
from coherence.auditing.scores import Contest, contest
from coherence.data.dataset import value_key
from coherence.errors import CoherenceError, some, warn
from coherence.perturbations.words import tokens
from coherence.schemas.arrays import Bools, Floats, Ints
from coherence.schemas.labels import NOT_ENTAILMENT, THREE_WAY_ONLY, label_key
from coherence.stats.rates import Rate

_COMPARE = {"above": np.greater, "at_least": np.greater_equal, "below": np.less, "at_most": np.less_equal}


@dataclass(frozen=True)
class RuleResult:
    rule: str
    label: str | None
    coverage: Rate
    correct: Rate
    correct_in_cascade: Rate
    """On the examples that no earlier rule took."""


@dataclass(frozen=True)
class RuleResults:
    origin: str
    """The rules' file, or what they were mined on."""
    rules: list[RuleResult]
    otherwise: str
    correct_otherwise: Rate
    cascade: Contest


class Matcher:
    """Tells which rows meet a condition, and keeps what it measured for the next one."""

    def __init__(self, corpus: Corpus, language: str) -> None:
        self.corpus, self.language = corpus, language
        self._lengths: dict[str, Floats] = {}
        self._columns: dict[str, tuple[list[str], Ints]] = {}

    def column(self, name: str) -> tuple[list[str], Ints]:
        """Its distinct values, and by row which of them it is."""
        if name not in self._columns:
            places: dict[str, int] = {}
            codes = np.array(
                [places.setdefault(cell, len(places)) for cell in self.corpus.dataset.column(name)]
            )
            self._columns[name] = list(places), codes[self.corpus.owner]
        return self._columns[name]

    def measure(self, condition: Condition) -> Floats:
        if condition.length is not None:
            if condition.length not in self._lengths:
                self._lengths[condition.length] = self.corpus.lengths(condition.length)
            return self._lengths[condition.length]
        if condition.overlap is not None:
            language = self.language if condition.lemmas else None
            return self.corpus.overlap(condition.overlap, str(condition.within), language)
        values, codes = self.column(str(condition.column))
        numbers: Floats = np.array([_number(value, str(condition.column)) for value in values])[codes]
        return numbers

    def meets(self, condition: Condition) -> Bools:
        corpus = self.corpus
        met = np.ones(len(corpus.owner), dtype=bool)
        if condition.words:
            words = corpus.words(str(condition.within))
            met = np.any([words.holding(tokens(text)) for text in condition.words], axis=0)
        if condition.values:
            values, codes = self.column(str(condition.column))
            wanted = set(map(value_key, condition.values))
            met = np.array([value in wanted for value in values])[codes]
        if not (condition.bounds or condition.pick):
            return met ^ condition.negated
        measured = self.measure(condition)
        for name, bound in condition.bounds.items():
            met &= _COMPARE[name](measured, bound)
        if condition.pick:
            met &= corpus.extremes(measured, condition.pick)
        known: Bools = ~np.isnan(measured)
        return (met ^ condition.negated) & known

    def answers(self, rule: Rule) -> tuple[Bools, Ints]:
        """By example: whether the rule covers it, and what it answers if so."""
        corpus = self.corpus
        rows = np.all([self.meets(condition) for condition in rule.when], axis=0)
        if rule.label is not None:
            return corpus.tally(rows) > 0, np.repeat(label_number(corpus, rule.label), len(corpus))
        return corpus.tally(rows) == 1, corpus.picked(rows, str(rule))


def _number(cell: str, column: str) -> float:
    try:
        return math.nan if cell in ("", "na", "n/a") else float(cell)
    except ValueError:
        raise CoherenceError(
            f"a rule compares the column {column!r} with a number, but it holds {cell!r:.40}; "
            "write numbers with a decimal point and no separators"
        ) from None


def label_number(corpus: Corpus, label: str) -> Any:
    coarser = NOT_ENTAILMENT in corpus.classes and label_key(label) in THREE_WAY_ONLY
    return corpus.number([NOT_ENTAILMENT if coarser else label])[0]


def check_against(file: RuleFile, corpus: Corpus, train: Corpus | None) -> None:
    """A misspelt label or value would only make the figures worse, and nobody would know."""
    known = [one for one in (corpus, train) if one]
    for label in filter(None, [file.otherwise, *(rule.label for rule in file.rules)]):
        if all(label_number(one, label) == NONE for one in known):
            raise CoherenceError(
                f"a rule has the label {label!r}, but {corpus.name} has {some(corpus.classes, 10)}"
            )
    for condition in (one for rule in file.rules for one in rule.when if one.values):
        cells = set(corpus.dataset.column(str(condition.column)))
        if absent := [repr(value) for value in condition.values or () if value_key(value) not in cells]:
            warn(f"no example of {corpus.name} has {some(absent)} in the column {condition.column}")


@dataclass(frozen=True)
class Cascade:
    file: RuleFile
    results: RuleResults
    covered: Bools
    """By example, whether some rule matches it."""
    obeys: Bools
    """By example, whether the first rule that matches it is right."""


def apply(file: RuleFile, origin: str, corpus: Corpus, train: Corpus | None, among: Bools) -> Cascade:
    """The results are those of the examples in `among`."""
    matcher = Matcher(corpus, file.language or corpus.settings.language)
    otherwise = file.otherwise or (train or corpus).majority()
    answers = np.repeat(label_number(corpus, otherwise), len(corpus))
    taken, results = np.zeros(len(corpus), dtype=bool), []
    for rule in file.rules:
        covers, own = matcher.answers(rule)
        right, first = own == corpus.gold, covers & ~taken
        rates = map(Rate.among, (covers[among], right[covers & among], right[first & among]))
        results.append(RuleResult(str(rule), rule.label, *rates))
        answers[first] = own[first]
        taken |= covers
    right = answers == corpus.gold
    rest, whole = Rate.among(right[among & ~taken]), contest(corpus, answers, among)
    return Cascade(file, RuleResults(origin, results, otherwise, rest, whole), taken, taken & right)
