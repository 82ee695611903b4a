"""Mine a cascade of rules: a decision list (Rivest 1987), grown by the strongest evidence first."""

import math
from collections.abc import Iterator
from itertools import permutations
from typing import Any

import numpy as np

from coherence.audit import languages
from coherence.audit.corpus import NONE, Corpus
from coherence.audit.cues import WRONG, find_cues
from coherence.audit.options import Options
from coherence.audit.rates import ALPHA, log_p_binomial, log_p_fisher
from coherence.audit.rule_file import Condition, Rule, RuleFile
from coherence.audit.rules import Matcher, label_number
from coherence.errors import CoherenceError, warn
from coherence.metrics.table import Bools

MAX_RULES = 10
MAX_VALUES = 60
MAX_FIELDS = 10
_QUANTILES = (0.1, 0.25, 0.5, 0.75, 0.9)
_SHARES = (0, 0.25, 0.5, 0.75, 1)


def mine(train: Corpus, among: Bools, judged: Corpus, options: Options) -> RuleFile:
    """Only the examples in `among` are learnt from. `judged` tells only which fields and columns it has."""
    matcher = Matcher(train, train.settings.language)
    conditions = list(map(Condition.model_validate, _candidates(matcher, among, judged, options)))
    met = [matcher.meets(condition) for condition in conditions]
    bar = math.log(ALPHA / max(1, len(conditions) * (1 if train.is_choice else len(train.classes))))
    rules: list[Rule] = []
    left = among.copy()
    while conditions and len(rules) < MAX_RULES:
        trials = [(_try_choice if train.is_choice else _try_labels)(train, rows, left) for rows in met]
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


def _try_labels(train: Corpus, rows: Bools, left: Bools) -> tuple[float, str | None]:
    """The label that most of the covered examples have, and the log of the p of so many having it."""
    hits = np.bincount(train.gold[rows & left], minlength=len(train.classes))
    label = int(hits.argmax())
    marked = np.count_nonzero(left & (train.gold == label))
    return log_p_fisher(hits[label], hits.sum(), marked, int(left.sum()))[0], train.classes[label]


def _try_choice(train: Corpus, rows: Bools, left: Bools) -> tuple[float, str | None]:
    covered = left & (train.tally(rows) == 1)
    hits = rows[train.starts + train.gold][covered].sum()
    return log_p_binomial(hits, covered.sum(), (1 / train.sizes[covered]).sum())[0], None


def _candidates(matcher: Matcher, among: Bools, judged: Corpus, options: Options) -> Iterator[dict[str, Any]]:
    train = matcher.corpus
    for cue in find_cues(train, Options(top=20), among).found:
        if cue.field in judged.texts:
            yield {"words": [cue.cue], "in": cue.field, "not": train.is_choice and cue.label == WRONG}
    fields = [name for name in train.texts if name in judged.texts][:MAX_FIELDS]
    for field in (name for name in fields if name in train.telling):
        lengths = matcher.measure(Condition.model_validate({"length": field, "above": 0}))[among[train.owner]]
        yield from _tests(train, {"length": field}, np.quantile(lengths, _QUANTILES, method="lower").tolist())
    pairs = [(one, other) for one, other in permutations(fields, 2) if one in train.telling]
    with_lemmas = bool(pairs) and _has_lemmas(matcher, fields[0])
    for field, other in pairs:
        for lemmas in (False, True) if with_lemmas else (False,):
            yield from _tests(train, {"overlap": field, "in": other, "lemmas": lemmas}, _SHARES)
    if options.mine and train.is_choice:
        raise CoherenceError("--column does not apply to choice data, where a mined rule picks a story")
    for column in options.mine or ([] if train.is_choice else _usable_columns(matcher, judged)):
        values, codes = matcher.column(column)
        frequent = np.argsort(-np.bincount(codes[among]), kind="stable")[:MAX_VALUES]
        yield from (
            {"column": column, "is": values[code]} for code in sorted(frequent, key=values.__getitem__)
        )


def _tests(train: Corpus, subject: dict[str, Any], bounds: Any) -> Iterator[dict[str, Any]]:
    if train.is_choice:
        yield from (subject | {"pick": end} for end in ("most", "least"))
        return
    for bound in sorted(set(bounds)):
        whole = "overlap" in subject and bound == 1
        yield from (
            subject | {name: bound} for name in (("at_least", "below") if whole else ("above", "at_most"))
        )


def _has_lemmas(matcher: Matcher, field: str) -> bool:
    try:
        languages.lemmas(matcher.corpus.words(field).vocabulary[:200], matcher.language)
    except CoherenceError as error:
        warn(f"no rule on lemmas was mined: {error}")
        return False
    return True


def _usable_columns(matcher: Matcher, judged: Corpus) -> Iterator[str]:
    """Those with a few values, except copies of the label, such as each annotator's own."""
    train = matcher.corpus
    for column in train.columns:
        if column not in judged.columns or "label" in column.casefold():
            continue
        if len({str((one.model_extra or {}).get(column)) for one in train.examples[:2000]}) > MAX_VALUES:
            continue  # which spares reading a whole column of parse trees
        values, _ = matcher.column(column)
        names = [value for value in values if not value.isdecimal() and label_number(train, value) != NONE]
        if 1 < len(values) <= MAX_VALUES and len(names) < 2:
            yield column
