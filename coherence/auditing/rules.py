"""Apply rules, alone and as a cascade in which the first match wins.

After Iazykova et al. (2021), "Unreasonable Effectiveness of Rule-Based Heuristics in Solving Russian
SuperGLUE Tasks", and Jiang and de Marneffe (2019), "Evaluating BERT for Natural Language Inference: A Case
Study on the CommitmentBank".
"""

import math
from collections.abc import Collection
from dataclasses import dataclass
from functools import reduce
from typing import Any

import numpy as np

from coherence.auditing.baselines import AgainstBaseline, against_baseline
from coherence.auditing.corpus import NONE, Corpus
from coherence.auditing.fields import WordForm
from coherence.auditing.rule_file import Condition, Rule, RuleFile
from coherence.auditing.words import lemmas
from coherence.data.dataset import value_key
from coherence.errors import CoherenceError, some, warn
from coherence.perturbations.words import fold, tokens
from coherence.schemas.arrays import Bools, Floats, Ints
from coherence.schemas.labels import NOT_ENTAILMENT, THREE_WAY_ONLY, label_key
from coherence.stats.intervals import Rate


class Matcher:
    def __init__(self, corpus: Corpus, language: str) -> None:
        self.corpus, self.fields, self.language = corpus, corpus.fields, language

    def meets(self, condition: Condition) -> Bools:
        """By row. A row with nothing to measure meets no bound, negated or not."""
        met = self._has_text(condition) if condition.within and not condition.overlap else self._is(condition)
        if not (condition.bounds or condition.pick):
            return met ^ condition.negated
        measured = self.measure(condition)
        for name, bound in condition.bounds.items():
            met &= _COMPARE[name](measured, bound)
        if condition.pick:
            met &= self.corpus.extremes(measured, condition.pick)
        known: Bools = ~np.isnan(measured)
        return (met ^ condition.negated) & known

    def measure(self, condition: Condition) -> Floats:
        """By row, the number that the condition's bounds apply to."""
        if condition.length is not None:
            return self.fields.lengths(condition.length)
        if condition.overlap is not None:
            return self.fields.overlap(condition.overlap, str(condition.within), self._form(condition))
        if fields := condition.shared or condition.unshared:
            return self._count(condition, *fields)
        values, codes = self.corpus.column(str(condition.column))
        numbers = np.array([_number(value, str(condition.column)) for value in values])
        by_row: Floats = numbers[codes[self.corpus.owner]]
        return by_row

    def _form(self, condition: Condition) -> WordForm:
        return WordForm(self.language if condition.lemmas else None, condition.verbatim)

    def _spellings(self, text: str, condition: Condition) -> list[list[str]]:
        """A rule's words as the corpus spells them. A lemma may be given, or a word that has that lemma."""
        words = text.split() if condition.verbatim else tokens(text)
        return [words, lemmas(words, self.language, check_script=False)] if condition.lemmas else [words]

    def _count(self, condition: Condition, field: str, other: str) -> Floats:
        among = {words[0] for text in condition.among or () for words in self._spellings(text, condition)}
        part = condition.having or ""
        part = part if condition.verbatim else fold(part)
        counted = (lambda word: part in word and (not among or word in among)) if among or part else None
        counts = self.fields.word_counts(field, other, self._form(condition), counted)
        return counts.shared if condition.shared else counts.first + counts.second - 2 * counts.shared

    def _has_text(self, condition: Condition) -> Bools:
        field = str(condition.within)
        if condition.inside is not None:
            return self.fields.inside(condition.inside, field)
        if condition.words:
            words = self.fields.words(field, self._form(condition))
            phrases = (phrase for text in condition.words for phrase in self._spellings(text, condition))
            return reduce(np.logical_or, map(words.holding, phrases))
        texts = self.fields.lowered(field)
        if condition.starts_with:
            starts = tuple(map(fold, condition.starts_with))
            return np.array([text.startswith(starts) for text in texts])
        parts = list(map(fold, condition.contains or ()))
        return np.array([any(map(text.__contains__, parts)) for text in texts])

    def _is(self, condition: Condition) -> Bools:
        """Whether the column has one of the condition's values. True if it names none."""
        if not condition.values:
            return np.ones(len(self.corpus.owner), dtype=bool)
        values, codes = self.corpus.column(str(condition.column))
        wanted = set(map(value_key, condition.values))
        met: Bools = np.array([value in wanted for value in values])[codes[self.corpus.owner]]
        return met


def _number(cell: str, column: str) -> float:
    try:
        return math.nan if cell in ("", "na", "n/a") else float(cell)
    except ValueError:
        raise CoherenceError(
            f"a rule compares the column {column!r} with a number, but it holds {cell!r:.40}; "
            "write numbers with a decimal point and no separators"
        ) from None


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
    cascade: AgainstBaseline


def answers_of(rule: Rule, matcher: Matcher) -> tuple[Bools, Ints]:
    """By example: whether the rule covers it, and what it answers if so."""
    corpus = matcher.corpus
    rows = np.all([matcher.meets(condition) for condition in rule.when], axis=0)
    if rule.label is not None:
        return corpus.rows_by_example(rows) > 0, np.repeat(label_number(corpus, rule.label), len(corpus))
    return corpus.rows_by_example(rows) == 1, corpus.picked(rows, str(rule))


def label_number(corpus: Corpus, label: str) -> Any:
    coarser = NOT_ENTAILMENT in corpus.classes and label_key(label) in THREE_WAY_ONLY
    return corpus.number([NOT_ENTAILMENT if coarser else label])[0]


def check_against(file: RuleFile, corpus: Corpus, train: Corpus | None, leaking: Collection[str]) -> None:
    """Catch a misspelt label or value, which would silently lower the figures."""
    splits = list(filter(None, (corpus, train)))
    for label in filter(None, [file.otherwise, *(rule.label for rule in file.rules)]):
        if all(label_number(split, label) == NONE for split in splits):
            raise CoherenceError(
                f"a rule has the label {label!r}, but {corpus.name} has {some(corpus.classes, 10)}"
            )
    on_columns = [condition for rule in file.rules for condition in rule.when if condition.column]
    if used := {corpus.dataset.column_named(str(condition.column)) for condition in on_columns} & {*leaking}:
        warn(f"the rules use {some(sorted(used))}, a leak of the label, so their figures are no baseline")
    for condition in (condition for condition in on_columns if condition.values):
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
        covers, given = answers_of(rule, matcher)
        right, first = corpus.is_right(given), covers & ~taken
        rates = (
            corpus.rate(hits[of], of)
            for hits, of in ((covers, among), (right, covers & among), (right, first & among))
        )
        results.append(RuleResult(str(rule), rule.label, *rates))
        answers[first] = given[first]
        taken |= covers
    right = corpus.is_right(answers)
    rest, whole = corpus.rate(right[among & ~taken], among & ~taken), against_baseline(corpus, answers, among)
    return Cascade(file, RuleResults(origin, results, otherwise, rest, whole), taken, taken & right)


_COMPARE = {"above": np.greater, "at_least": np.greater_equal, "below": np.less, "at_most": np.less_equal}
