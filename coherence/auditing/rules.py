"""Apply rules, alone and as a cascade in which the first match wins.

After Iazykova et al. (2021), "Unreasonable Effectiveness of Rule-Based Heuristics in Solving Russian
SuperGLUE Tasks", and Jiang and de Marneffe (2019), "Evaluating BERT for Natural Language Inference: A Case
Study on the CommitmentBank".
"""

from collections.abc import Collection
from dataclasses import dataclass
from typing import Any

import numpy as np

from coherence.auditing.conditions import Matcher
from coherence.auditing.corpus import NONE, Corpus
from coherence.auditing.rule_file import Rule, RuleFile
from coherence.auditing.scores import Contest, contest
from coherence.data.dataset import value_key
from coherence.errors import CoherenceError, some, warn
from coherence.schemas.arrays import Bools, Ints
from coherence.schemas.labels import NOT_ENTAILMENT, THREE_WAY_ONLY, label_key
from coherence.stats.intervals import Rate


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


def answers_of(rule: Rule, matcher: Matcher) -> tuple[Bools, Ints]:
    """By example: whether the rule covers it, and what it answers if so."""
    corpus = matcher.corpus
    rows = np.all([matcher.meets(condition) for condition in rule.when], axis=0)
    if rule.label is not None:
        return corpus.tally(rows) > 0, np.repeat(label_number(corpus, rule.label), len(corpus))
    return corpus.tally(rows) == 1, corpus.picked(rows, str(rule))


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
    rest, whole = corpus.rate(right[among & ~taken], among & ~taken), contest(corpus, answers, among)
    return Cascade(file, RuleResults(origin, results, otherwise, rest, whole), taken, taken & right)
