"""Mine a cascade of rules: a decision list (Rivest 1987), grown by the strongest evidence first.

The first rule must stand out after Bonferroni's correction, so nothing is found where labels are random.
Aimed at a figure, mining also takes rules that only make a class more likely, such as a rare one, and
corrects no later rule. Otherwise every rule is corrected, and has the label of most of its examples.
"""

import math
from collections.abc import Collection, Sequence
from itertools import product

import numpy as np

from coherence.auditing.by_class import ClassCorpus
from coherence.auditing.candidates import conditions_to_try
from coherence.auditing.conditions import Matcher
from coherence.auditing.corpus import Corpus
from coherence.auditing.rule_file import Rule, RuleFile
from coherence.auditing.rules import answers_of
from coherence.metrics.official import from_confusions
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
