"""Mine a cascade of rules: a decision list (Rivest 1987), grown by the strongest evidence first."""

import math
from collections.abc import Iterator
from itertools import permutations
from typing import Any

import numpy as np

from coherence.auditing.corpus import NONE, WRONG, Corpus
from coherence.auditing.cues import find_cues
from coherence.auditing.lemmas import lemmas
from coherence.auditing.options import AuditOptions
from coherence.auditing.rule_file import Condition, Rule, RuleFile
from coherence.auditing.rules import Matcher, label_number
from coherence.errors import CoherenceError, warn
from coherence.schemas.arrays import Bools
from coherence.stats.rates import ALPHA

MAX_RULES = 10
MAX_VALUES = 60
MAX_FIELDS = 10
_QUANTILES = (0.1, 0.25, 0.5, 0.75, 0.9)
_SHARES = (0, 0.25, 0.5, 0.75, 1)


def mine(train: Corpus, among: Bools, test: Corpus, options: AuditOptions) -> RuleFile:
    """Only the examples in `among` are learnt from. `test` tells only which fields and columns it has."""
    matcher = Matcher(train, train.settings.language)
    conditions = list(map(Condition.model_validate, _candidates(matcher, among, test, options)))
    met = [matcher.meets(condition) for condition in conditions]
    bar = math.log(ALPHA / max(1, len(conditions) * train.answers_to_try))
    rules: list[Rule] = []
    left = among.copy()
    while conditions and len(rules) < MAX_RULES:
        trials = [train.best_answer(rows, left) for rows in met]
        best = min(range(len(trials)), key=lambda index: trials[index][0])
        log_p, label = trials[best]
        if log_p >= bar:
            break
        rules.append(Rule(when=[conditions[best]], label=label))
        left &= ~matcher.answers(rules[-1])[0]
    otherwise = train.majority(left if left.any() else among)
    while rules and rules[-1].label == otherwise and len(rules) > 1:
        rules.pop()  # it answers what the fallback would
    uses_lemmas = any(rule.when[0].lemmas for rule in rules)
    language = matcher.language if uses_lemmas else None
    return RuleFile.model_validate({"language": language, "otherwise": otherwise, "rule": rules})


def _candidates(
    matcher: Matcher, among: Bools, test: Corpus, options: AuditOptions
) -> Iterator[dict[str, Any]]:
    train = matcher.corpus
    for cue in find_cues(train, AuditOptions(top=20), among).found:
        if cue.field in test.texts:
            yield {
                "words": [cue.cue],
                "in": cue.field,
                "not": cue.label == WRONG and WRONG not in train.classes,
            }
    fields = [name for name in train.texts if name in test.texts][:MAX_FIELDS]
    for field in (name for name in fields if name in train.telling):
        lengths = matcher.measure(Condition.model_validate({"length": field, "above": 0}))[among[train.owner]]
        yield from train.rule_tests(
            {"length": field}, np.quantile(lengths, _QUANTILES, method="lower").tolist()
        )
    pairs = [(one, other) for one, other in permutations(fields, 2) if one in train.telling]
    with_lemmas = bool(pairs) and _has_lemmas(matcher, fields[0])
    for field, other in pairs:
        for by_lemma in (False, True) if with_lemmas else (False,):
            yield from train.rule_tests({"overlap": field, "in": other, "lemmas": by_lemma}, _SHARES)
    for column in train.columns_to_mine(options.mine, _usable_columns(matcher, test)):
        values, codes = matcher.column(column)
        frequent = np.argsort(-np.bincount(codes[among]), kind="stable")[:MAX_VALUES]
        yield from (
            {"column": column, "is": values[code]} for code in sorted(frequent, key=values.__getitem__)
        )


def _has_lemmas(matcher: Matcher, field: str) -> bool:
    try:
        lemmas(matcher.corpus.words(field).vocabulary[:200], matcher.language)
    except CoherenceError as error:
        warn(f"no rule on lemmas was mined: {error}")
        return False
    return True


def _usable_columns(matcher: Matcher, test: Corpus) -> Iterator[str]:
    """Those with a few values, except copies of the label, such as each annotator's own."""
    train = matcher.corpus
    for column in train.columns:
        if column not in test.columns or "label" in column.casefold():
            continue
        if len({str((one.model_extra or {}).get(column)) for one in train.examples[:2000]}) > MAX_VALUES:
            continue  # which spares reading a whole column of parse trees
        values, _ = matcher.column(column)
        names = [value for value in values if not value.isdecimal() and label_number(train, value) != NONE]
        if 1 < len(values) <= MAX_VALUES and len(names) < 2:
            yield column
