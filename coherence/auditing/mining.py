"""Mine a cascade of rules: a decision list (Rivest 1987), grown by the strongest evidence first.

The first rule must stand out after Bonferroni's correction, so nothing is found where labels are random.
Aimed at a figure, mining also takes rules that only make a class more likely, such as a rare one, and
corrects no later rule. Otherwise every rule is corrected, and has the label of most of its examples.
"""

import math
from collections import Counter
from collections.abc import Collection, Iterator, Sequence
from itertools import combinations, compress, permutations, product
from typing import Any

import numpy as np

from coherence.auditing.class_corpus import ClassCorpus
from coherence.auditing.corpus import NONE, WRONG, Corpus
from coherence.auditing.cues import find_cues
from coherence.auditing.leaks import MAX_VALUES, categorical_columns
from coherence.auditing.rule_file import Condition, Rule, RuleFile
from coherence.auditing.rules import Matcher, answers_of, label_number
from coherence.auditing.words import MIN_COUNT, lemmas
from coherence.errors import CoherenceError, warn
from coherence.metrics.official import from_confusions
from coherence.options.auditing import AuditOptions
from coherence.schemas.arrays import Bools
from coherence.stats.significance import AUDIT_ALPHA

MAX_RULES = 10


def mine(
    train: Corpus, among: Bools, test: Corpus, columns: Sequence[str], leaking: Collection[str]
) -> RuleFile:
    """Only the examples in `among` are learnt from. `test` tells only its fields, columns and figures."""
    figure = test.figures[0] if test.figures and isinstance(train, ClassCorpus) else None
    matcher = Matcher(train, train.settings.language)
    conditions = conditions_to_try(matcher, among, test, columns, leaking)
    met = [matcher.meets(condition) for condition in conditions]
    log_alpha = math.log(AUDIT_ALPHA / max(1, len(conditions) * train.answers_to_try))
    rules: list[Rule] = []
    taken: list[Bools] = []
    remaining = among
    while conditions and len(rules) < MAX_RULES:
        trials = [train.best_answer(rows, remaining, any_class=bool(figure)) for rows in met]
        # A condition and its opposite tie. The narrower one leaves more examples for the next rule.
        open_rows = remaining[train.owner]
        coverage = [np.count_nonzero(rows & open_rows) for rows in met]
        best = int(np.lexsort((coverage, np.round([log_p for log_p, _ in trials], 6)))[0])
        log_p, label = trials[best]
        if log_p >= (math.log(AUDIT_ALPHA) if figure and rules else log_alpha):
            break
        rules.append(Rule(when=[conditions[best]], label=label))
        taken.append(remaining & answers_of(rules[-1], matcher)[0])
        remaining = remaining & ~taken[-1]
    otherwise = train.majority(remaining if remaining.any() else among)
    if figure and rules:
        *labels, otherwise = _best_labels(
            train, [*taken, remaining], [*(str(r.label) for r in rules), otherwise], figure
        )
        rules = [rule.model_copy(update={"label": label}) for rule, label in zip(rules, labels, strict=True)]
    while rules and rules[-1].label == otherwise and (figure or len(rules) > 1):
        rules.pop()  # it answers what the fallback would
    language = matcher.language if any(rule.when[0].lemmas for rule in rules) else None
    return RuleFile.model_validate({"language": language, "otherwise": otherwise, "rule": rules})


def _best_labels(train: Corpus, groups: Sequence[Bools], labels: Sequence[str], figure: str) -> list[str]:
    """A label for each group of examples. One label at a time is changed, while that raises the figure."""
    k = len(train.classes)
    counts = np.array([np.bincount(train.gold[group], minlength=k) for group in groups])
    chosen = train.number(labels).tolist()
    while True:
        changes = product(range(len(groups)), range(k))
        trials = [chosen, *([*chosen[:group], label, *chosen[group + 1 :]] for group, label in changes)]
        values = [
            from_confusions(figure, (counts.T @ np.eye(k + 1)[trial])[None], train.classes)[0]
            for trial in trials
        ]
        if (best := int(np.argmax(np.round(values, 12)))) == 0:
            return [train.classes[label] for label in chosen]
        chosen = trials[best]


MAX_FIELDS = 10
_FIRST_WORDS = 10
_MARKS = ',?!:("'
"""Cues drop punctuation, so it is tried as strings."""
_QUANTILES = (0.1, 0.25, 0.5, 0.75, 0.9)
_SHARES = (0, 0.25, 0.5, 0.75, 1)


def conditions_to_try(
    matcher: Matcher, among: Bools, test: Corpus, columns: Sequence[str], leaking: Collection[str]
) -> list[Condition]:
    """They are made from the examples in `among`. `test` tells only which fields and columns it has."""
    fields = [name for name in matcher.fields.texts if name in test.fields.texts][:MAX_FIELDS]
    conditions = [
        *(cue for cue in _cues(matcher.corpus, among) if cue["in"] in test.fields.texts),
        *_on_one_field(matcher, among, fields),
        *_on_two_fields(matcher, among, fields),
        *_on_columns(matcher.corpus, among, test, columns, leaking),
    ]
    return list(map(Condition.model_validate, conditions))


def _cues(train: Corpus, among: Bools) -> Iterator[dict[str, Any]]:
    for cue in find_cues(train, AuditOptions(top=20), among).found:
        yield {"words": [cue.cue], "in": cue.field, "not": cue.label == WRONG and WRONG not in train.classes}


def _at_quantiles(matcher: Matcher, among: Bools, subject: dict[str, Any]) -> Iterator[dict[str, Any]]:
    measured = matcher.measure(Condition.model_validate(subject | {"above": 0}))[among[matcher.corpus.owner]]
    return matcher.corpus.rule_tests(subject, np.quantile(measured, _QUANTILES, method="lower").tolist())


def _on_one_field(matcher: Matcher, among: Bools, fields: Sequence[str]) -> Iterator[dict[str, Any]]:
    train = matcher.corpus
    for field in (name for name in fields if name in train.cue_fields):
        yield from _at_quantiles(matcher, among, {"length": field})
        texts = list(compress(matcher.fields.lowered(field), among[train.owner]))
        first_words = Counter(text.split(maxsplit=1)[0] for text in texts if text)
        frequent = sorted(first_words, key=lambda word: (-first_words[word], word))[:_FIRST_WORDS]
        yield from ({"starts_with": word, "in": field} for word in frequent if first_words[word] >= MIN_COUNT)
        marks = (mark for mark in _MARKS if MIN_COUNT <= sum(mark in text for text in texts) < len(texts))
        yield from ({"contains": mark, "in": field} for mark in marks)


def _on_two_fields(matcher: Matcher, among: Bools, fields: Sequence[str]) -> Iterator[dict[str, Any]]:
    train = matcher.corpus
    pairs = [(field, other) for field, other in permutations(fields, 2) if field in train.cue_fields]
    with_lemmas = bool(pairs) and _has_lemmas(matcher, fields[0])
    for field, other in pairs:
        for by_lemma in (False, True) if with_lemmas else (False,):
            yield from train.rule_tests({"overlap": field, "in": other, "lemmas": by_lemma}, _SHARES)
        if matcher.fields.inside(field, other)[among[train.owner]].sum() >= MIN_COUNT:
            yield from ({"inside": field, "in": other, "not": negated} for negated in (False, True))
    for pair in combinations(fields, 2):
        for kind in ("shared", "unshared") if set(pair) & set(train.cue_fields) else ():
            yield from _at_quantiles(matcher, among, {kind: list(pair), "lemmas": with_lemmas})


def _has_lemmas(matcher: Matcher, field: str) -> bool:
    try:
        lemmas(matcher.fields.words(field).vocabulary[:200], matcher.language)
    except CoherenceError as error:
        warn(f"no rule on lemmas was mined: {error}")
        return False
    return True


def _on_columns(
    train: Corpus, among: Bools, test: Corpus, asked: Sequence[str], leaking: Collection[str]
) -> Iterator[dict[str, Any]]:
    for column in train.columns_to_mine(asked, _usable_columns(train, test)):
        if train.dataset.column_named(column) in leaking:
            if asked:
                warn(f"the column {column} gives the label away, so no rule is mined on it")
            continue
        values, codes = train.column(column)
        frequent = np.argsort(-np.bincount(codes[among]), kind="stable")[:MAX_VALUES]
        yield from ({"column": column, "is": value} for value in sorted(values[code] for code in frequent))


def _usable_columns(train: Corpus, test: Corpus) -> Iterator[str]:
    """Those with a few values, except copies of the label, such as each annotator's."""
    for column, values, _ in categorical_columns(train):
        # A yes-or-no column is no copy of the label just because the labels are true and false too.
        names = [value for value in values if not value.isdecimal() and value not in ("true", "false")]
        is_copy = "label" in column.casefold() or sum(label_number(train, name) != NONE for name in names) > 1
        if column in test.columns and not is_copy:
            yield column
