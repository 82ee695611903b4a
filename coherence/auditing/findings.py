"""The few results that matter, in plain words. None is reported that chance would explain."""

import math
from collections.abc import Collection, Iterator

from coherence.auditing.answer_position import AnswerShortcuts
from coherence.auditing.baselines import AgainstBaseline
from coherence.auditing.behaviour import PerturbationResult
from coherence.auditing.corpus import Corpus
from coherence.auditing.cues import Cue
from coherence.auditing.model_answers import ANSWER, BREAK, FAR, HANS, NEAR, NO_ANSWER, OBEY, RULES
from coherence.auditing.pipeline import Audit
from coherence.auditing.words import MIN_COUNT
from coherence.metrics.official import TITLES
from coherence.perturbations.catalogue import field_names
from coherence.reporting.numbers import interval, percent
from coherence.stats.intervals import Rate
from coherence.stats.significance import AUDIT_ALPHA, log_p_binomial, log_p_fisher

MOST = 7
NOTHING = "Nothing stands out from chance. That does not rule out a shortcut that these checks cannot see."
_LOPSIDED = 0.25
"""A majority this far above an even share is worth knowing of."""
_NOTABLE = 0.05
"""A trivial way to answer questions is worth knowing of above this share."""
_KEPT = 0.9
"""A model should keep more of its answers than this where the meaning is kept."""

Finding = tuple[float, str]
"""Its weight, for sorting, and its text."""


def findings(audit: Audit) -> list[str]:
    """The most important first. Those about a model lead, but leave room for three about the data."""
    on_data, on_model = (
        sorted(part, key=lambda finding: -finding[0]) for part in (_data(audit), _model(audit))
    )
    on_model = on_model[: MOST - min(len(on_data), 3)]
    return [text for _, text in [*on_model, *on_data][:MOST]]


def _rate_text(rate: Rate) -> str:
    return f"{percent(rate.value)}% ({rate.count:,}/{rate.total:,}; {interval(rate.interval)})"


def _is_rare(log_p: float, tests: int = 1) -> bool:
    return log_p < math.log(AUDIT_ALPHA / tests)


def _exceeds(rate: Rate, other: Rate, tests: int = 1) -> bool:
    effect = max(rate.design_effect, other.design_effect)
    log_p = log_p_fisher(rate.count, rate.total, rate.count + other.count, rate.total + other.total, effect)
    return _is_rare(log_p[0], tests)


def _beats(what: str, tested: AgainstBaseline) -> Iterator[Finding]:
    if tested.above_floor:
        rate = tested.scores.accuracy
        text = f"{what} gets {_rate_text(rate)} right, where {tested.against} gets"
        yield (rate.value or 0) - tested.floor, f"{text} {percent(tested.floor)}% of the same examples."
    elif (test := tested.figure_test) and test.above_chance:
        figure = tested.scores.official[test.figure]
        yield (
            (figure.value or 0) - test.shuffled,
            f"{what} scores {percent(figure.value)} {interval(figure.interval)} in {TITLES[test.figure]}, "
            f"where the most frequent label scores {percent(test.majority)}, and the same answers in random "
            f"order {percent(test.shuffled)}.",
        )


def _cue(audit: Audit, cue: Cue) -> Finding:
    where = "In the training data, when" if cue.held_out else "When"
    text = f"{where} {audit.corpus.describe_cue(cue.cue, cue.field, cue.label)}"
    text += f" {_rate_text(cue.productivity)}, against {percent(cue.chance)}% by chance."
    text += f" That covers {percent(cue.coverage.value)}% of the examples."
    if cue.held_out and cue.held_out.total:
        text += f" In the audited data it is {_rate_text(cue.held_out)}."
    return abs((cue.productivity.value or 0) - (cue.chance or 0)) * (cue.coverage.value or 0), text


def _answers(answers: AnswerShortcuts) -> Iterator[Finding]:
    for guess in (guess for guess in answers.units if guess.above_chance):
        yield (
            (guess.has_answer.value or 0) - (guess.chance or 0),
            f"The answer is in {guess.unit} in {_rate_text(guess.has_answer)} of the texts that hold it, "
            f"against {percent(guess.chance)}% for a random unit.",
        )
    for rate, text in (
        (answers.in_question, "The question itself holds the answer in {} of the answerable questions."),
        (answers.most_frequent_right, 'Always answering "{1}" gets {0} of the answerable questions right.'),
    ):
        if rate.interval and rate.interval[0] > _NOTABLE and rate.count >= MIN_COUNT:
            yield rate.value or 0, text.format(_rate_text(rate), answers.most_frequent)


def _data(audit: Audit) -> Iterator[Finding]:
    corpus = audit.corpus
    for leak in audit.leaks or ():
        subject = "The columns {} and {} together give" if leak.columns[1:] else "The column {} gives"
        yield (
            1,
            (
                f"{subject.format(*leak.columns)} the label away in {_rate_text(leak.accuracy)} of the "
                "examples. That is a leak: keep it from any model. No mined rule uses it."
            ),
        )
    if audit.answers:
        yield from _answers(audit.answers)
    if audit.baselines:
        rate, label = audit.baselines.majority.accuracy, audit.baselines.majority_label
        answer = corpus.answer_prefix + label
        even = audit.baselines.random.accuracy
        gap = (rate.value or 0) - (even.value or 0)
        if gap >= _LOPSIDED and _is_rare(
            log_p_binomial(rate.count, rate.total, even.count, rate.design_effect)[0]
        ):
            yield (
                gap,
                f"{corpus.lead_in}Always answering {answer} gets {_rate_text(rate)} right.",
            )
    for cues in filter(None, (audit.cues, audit.train_cues)):
        reported: list[Cue] = []
        for cue in cues.found:  # a cue that shares a word with a stronger cue would repeat it
            words = set(cue.cue.split())
            if (
                cue.significant
                and len(reported) < 2
                and all(words.isdisjoint(c.cue.split()) for c in reported)
            ):
                reported.append(cue)
                yield _cue(audit, cue)
    if audit.cascade and (listed := audit.cascade.results.rules):
        first = f"({listed[0].rule}{', and so on' if listed[1:] else ''})"
        what = f"A cascade of {len(listed)} rules {first}" if listed[1:] else f"One rule {first}"
        yield from _beats(corpus.lead_in + what, audit.cascade.results.cascade)
    for field, tested in (audit.bag or {}).items():
        alone = " alone" if len(corpus.fields.texts) > 1 else ""
        yield from _beats(f"{corpus.lead_in}A bag of the words of the {field}{alone}", tested)


def _model(audit: Audit) -> Iterator[Finding]:
    if audit.model is None:
        return
    if always := audit.model.always:
        share = _rate_text(audit.model.answers[always])
        verb = (
            "abstains"
            if always == NO_ANSWER and audit.model.scores.mcc.value is None
            else f"answers {always}"
        )
        yield 3, f"The model {verb} on {share} of the examples, whatever their label."
        return
    yield from _groups(audit)
    yield from _perturbations(audit)
    for outcome in audit.evidence or ():
        before, after = outcome.accuracy_before, outcome.accuracy
        if outcome.name == "only-evidence" and _exceeds(before, after):
            text = f"Given only the evidence, the model gets {_rate_text(after)} right"
            yield (
                1 + (before.value or 0) - (after.value or 0),
                f"{text}, and {_rate_text(before)} on the full text.",
            )
        elif outcome.name == "without-evidence" and _is_still_right(outcome, audit.corpus):
            text = f"Without the evidence, the model still gives the label on {_rate_text(after)}"
            yield 1 + (after.value or 0), f"{text} of the examples, against {percent(before.value)}% with it."


def _is_still_right(outcome: PerturbationResult, corpus: Corpus) -> bool:
    """Whether it keeps over half of its accuracy, and more than guessing would where it has to guess."""
    bounds, before = outcome.accuracy.interval, outcome.accuracy_before.value or 0
    keeps_half = bounds is not None and bounds[0] > before / 2 > 0
    return keeps_half and (corpus.task.default is not None or _survives(outcome, 1))


def _groups(audit: Audit) -> Iterator[Finding]:
    accuracy = {(group.by, group.group): group.scores.accuracy for group in audit.groups or ()}
    contrasts = [
        (RULES, OBEY, BREAK, "The model gets {} right where the rules hold, and {} where they mislead."),
        (
            ANSWER,
            NEAR,
            FAR,
            f"The model gets {{}} right where the answer is {NEAR}, and {{}} where it is not.",
        ),
    ]
    for by, name in accuracy:
        if by == HANS and (heuristic := name.removesuffix(", entailment")) != name:
            subject = f"The model follows the {heuristic} heuristic".replace("{", "{{").replace("}", "}}")
            text = subject + ": it gets {} right where that holds, and {} where it misleads."
            contrasts.append((HANS, name, f"{heuristic}, not_entailment", text))
    for by, easy, hard, text in contrasts:
        holds, fails = accuracy.get((by, easy)), accuracy.get((by, hard))
        if (
            holds
            and fails
            and _exceeds(holds, fails, sum(key[0] == HANS for key in accuracy) if by == HANS else 1)
        ):
            yield (
                2 + (holds.value or 0) - (fails.value or 0),
                text.format(_rate_text(holds), _rate_text(fails)),
            )


def _perturbations(audit: Audit) -> Iterator[Finding]:
    outcomes, fields = audit.perturbations or [], field_names(audit.corpus.examples)
    ignored = [o for o in outcomes if _breaks_meaning(o, fields) and _survives(o, len(outcomes))]
    for family in dict.fromkeys(outcome.family for outcome in ignored):
        outcome = max((o for o in ignored if o.family == family), key=lambda o: (_by_word(o), _kappa(o)))
        yield (
            1 + _kappa(outcome),
            f"The model keeps {_rate_text(outcome.same)} of its answers {outcome.about}, against "
            f"{percent(outcome.same_by_chance)}% by chance; accuracy goes from "
            f"{percent(outcome.accuracy_before.value)}% to {percent(outcome.accuracy.value)}%.",
        )
    for outcome in outcomes:
        same = outcome.same
        if outcome.family == "agreement" and same.interval and same.interval[1] < _KEPT:
            changed = _rate_text(same.complement)
            yield 2 - (same.value or 0), f"The model changes {changed} of its answers {outcome.about}."


def _breaks_meaning(outcome: PerturbationResult, fields: Collection[str]) -> bool:
    """A text may well keep its label without one of its units, or with them in another order."""
    if outcome.family == "partial":
        return outcome.name.partition("-")[2] in fields
    return outcome.family != "agreement" and outcome.name != "shuffle-units"


def _by_word(outcome: PerturbationResult) -> bool:
    """Of the shuffles, the one by single words is reported first."""
    return outcome.name == "shuffle-1"


def _kappa(outcome: PerturbationResult) -> float:
    """Cohen's κ between the answers before and after."""
    room = 1 - outcome.same_by_chance
    return ((outcome.same.value or 0) - outcome.same_by_chance) / room if room > 1e-9 else 0


def _survives(outcome: PerturbationResult, tests: int) -> bool:
    same = outcome.same
    if _kappa(outcome) < 0.25 or outcome.same_by_chance == 0:
        return False
    return _is_rare(
        log_p_binomial(same.count, same.total, outcome.same_by_chance * same.total, same.design_effect)[0],
        tests,
    )
