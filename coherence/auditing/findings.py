"""The few results that matter, in plain words. None is reported that chance would explain."""

import math
from collections.abc import Iterator

from coherence.auditing.behaviour import BREAK, HANS, OBEY, RULES, PerturbationResult
from coherence.auditing.cues import Cue
from coherence.auditing.pipeline import Audit
from coherence.auditing.scores import Contest
from coherence.reporting.numbers import interval, percent
from coherence.stats.rates import ALPHA, Rate, log_p_binomial, log_p_fisher

MOST = 7
NOTHING = "Nothing stands out from chance. That does not rule out a shortcut that these checks cannot see."
_LOPSIDED = 0.25
"""A majority this far above an even share is worth knowing of."""
_KEPT = 0.9
"""A model should keep more of its answers than this where the meaning is kept."""

Finding = tuple[float, str]
"""Led by its weight: from 0 to 1 for the data, and from 1 up for the model."""


def findings(audit: Audit) -> list[str]:
    """The weightiest first. Where there is a model, the data keeps its place too."""
    on_data, on_model = (sorted(part, key=lambda one: -one[0]) for part in (_data(audit), _model(audit)))
    on_model = on_model[: MOST - min(len(on_data), 3)]
    return [text for _, text in [*on_model, *on_data][:MOST]]


def _said(rate: Rate) -> str:
    return f"{percent(rate.value)}% ({rate.count:,}/{rate.total:,}; {interval(rate.interval)})"


def _is_rare(log_p: float, tests: int = 1) -> bool:
    return log_p < math.log(ALPHA / tests)


def _exceeds(one: Rate, other: Rate, tests: int = 1) -> bool:
    log_p = log_p_fisher(one.count, one.total, one.count + other.count, one.total + other.total)
    return _is_rare(log_p[0], tests)


def _beats(what: str, contest: Contest) -> Iterator[Finding]:
    if contest.above_floor:
        rate = contest.scores.accuracy
        text = f"{what} gets {_said(rate)} right, where {contest.against} gets {percent(contest.floor)}%."
        yield (rate.value or 0) - contest.floor, text


def _cue(audit: Audit, cue: Cue) -> Finding:
    where = "In the training data, when" if cue.held_out else "When"
    text = f"{where} {audit.corpus.describe_cue(cue.cue, cue.field, cue.label)}"
    text += f" {_said(cue.productivity)}, against {percent(cue.chance)}% by chance."
    text += f" That covers {percent(cue.coverage.value)}% of the examples."
    if cue.held_out and cue.held_out.total:
        text += f" In the audited data it is {_said(cue.held_out)}."
    return abs((cue.productivity.value or 0) - (cue.chance or 0)) * (cue.coverage.value or 0), text


def _data(audit: Audit) -> Iterator[Finding]:
    corpus = audit.corpus
    if audit.baselines:
        rate, label = audit.baselines.majority.accuracy, audit.baselines.majority_label
        even = audit.baselines.random.accuracy
        gap = (rate.value or 0) - (even.value or 0)
        if gap >= _LOPSIDED and _is_rare(log_p_binomial(rate.count, rate.total, even.count)[0]):
            yield gap, f"Always answering {corpus.answer_prefix}{label} gets {_said(rate)} right."
    for cues in filter(None, (audit.cues, audit.train_cues)):
        told: list[Cue] = []
        for cue in cues.found:  # one that shares a word with a stronger one would say the same again
            words = set(cue.cue.split())
            if cue.significant and len(told) < 2 and all(words.isdisjoint(c.cue.split()) for c in told):
                told.append(cue)
                yield _cue(audit, cue)
    if audit.cascade and (listed := audit.cascade.results.rules):
        first = f"({listed[0].rule}{', and so on' if listed[1:] else ''})"
        what = f"A cascade of {len(listed)} rules {first}" if listed[1:] else f"One rule {first}"
        yield from _beats(what, audit.cascade.results.cascade)
    for field, contest in (audit.bag or {}).items():
        alone = " alone" if len(corpus.texts) > 1 else ""
        yield from _beats(f"A bag of the words of the {field}{alone}", contest)


def _model(audit: Audit) -> Iterator[Finding]:
    if audit.model is None:
        return
    if always := audit.model.always:
        share = _said(audit.model.answers[always])
        yield 3, f"The model answers {always} on {share} of the examples, whatever their label."
        return
    groups = {one.group: one.scores.accuracy for one in audit.groups or () if one.by == RULES}
    if OBEY in groups and BREAK in groups and _exceeds(groups[OBEY], groups[BREAK]):
        yield (
            2 + (groups[OBEY].value or 0) - (groups[BREAK].value or 0),
            f"The model gets {_said(groups[OBEY])} right where the rules hold, "
            f"and {_said(groups[BREAK])} where they mislead.",
        )
    hans = {one.group: one.scores.accuracy for one in audit.groups or () if one.by == HANS}
    for name, holds in hans.items():
        heuristic = name.removesuffix(", entailment")
        fails = hans.get(f"{heuristic}, not_entailment")
        if fails and _exceeds(holds, fails, len(hans)):
            yield (
                2 + (holds.value or 0) - (fails.value or 0),
                f"The model follows the {heuristic} heuristic: it gets {_said(holds)} right where that "
                f"holds, and {_said(fails)} where it misleads.",
            )
    outcomes = audit.perturbations or []
    # A text may well keep its label without one of its units, or with them in another order.
    telling = [one for one in outcomes if _breaks_meaning(audit, one) and _survives(one, len(outcomes))]
    for family in dict.fromkeys(one.family for one in telling):
        one = max(
            (one for one in telling if one.family == family), key=lambda one: (_by_word(one), _kept(one))
        )
        yield (
            1 + _kept(one),
            f"The model keeps {_said(one.same)} of its answers {one.about}, against "
            f"{percent(one.same_by_chance)}% by chance; accuracy goes from "
            f"{percent(one.accuracy_before.value)}% to {percent(one.accuracy.value)}%.",
        )
    for one in outcomes:
        if one.family == "agreement" and one.same.interval and one.same.interval[1] < _KEPT:
            changed = Rate.of(one.same.total - one.same.count, one.same.total)
            yield 2 - (one.same.value or 0), f"The model changes {_said(changed)} of its answers {one.about}."


def _breaks_meaning(audit: Audit, outcome: PerturbationResult) -> bool:
    if outcome.family == "partial":
        return outcome.name.partition("-")[2] in audit.corpus.texts
    return outcome.family != "agreement" and outcome.name != "shuffle-units"


def _by_word(outcome: PerturbationResult) -> bool:
    """The harshest of the shuffles says the most."""
    return outcome.name == "shuffle-1"


def _kept(outcome: PerturbationResult) -> float:
    """Cohen's κ between the answers before and after."""
    room = 1 - outcome.same_by_chance
    return ((outcome.same.value or 0) - outcome.same_by_chance) / room if room > 1e-9 else 0


def _survives(outcome: PerturbationResult, tests: int) -> bool:
    same = outcome.same
    if _kept(outcome) < 0.25 or outcome.same_by_chance == 0:
        return False
    return _is_rare(log_p_binomial(same.count, same.total, outcome.same_by_chance * same.total)[0], tests)
