"""Turn what annotators agree on into an example's label and evidence."""

from collections import Counter
from collections.abc import Sequence
from typing import Any, NamedTuple, get_args

from coherence.annotation.annotations import (
    DERIVED,
    Judgement,
    is_derived,
    judgements,
    same_label,
    task_to_compare,
)
from coherence.annotation.outcomes import (
    BEFORE,
    MERGED_AS,
    OUTCOME,
    Outcome,
    answer_of,
    before_merge,
    corrections_in,
    is_corrected,
    outcome_of,
    sorted_ticks,
)
from coherence.data.formats.base import Fields
from coherence.errors import CoherenceError, warn
from coherence.schemas.examples import Example, as_record
from coherence.schemas.labels import Label
from coherence.tasks.base import FreeText, Task
from coherence.tasks.qa import References


class Decision(NamedTuple):
    outcome: Outcome
    label: Label = None
    evidence: list[list[int]] | None = None


class Merged(NamedTuple):
    records: list[Fields]
    ids: dict[Outcome, list[str]]
    relabelled: list[str]
    """The examples whose label in the file is not the one that the annotators agree on."""


def merge_annotations(
    examples: Sequence[Example],
    *,
    majority: bool,
    min_annotators: int | None,
    match: str | None = None,
    replaced: Sequence[Example] = (),
) -> Merged:
    """Every example is kept. So are hand corrections, also those in `replaced`, the output's old content."""
    task = task_to_compare(examples, match)
    given = [judgement for example in examples for judgement in judgements(task, example)]
    people = {judgement.annotator for judgement in given if judgement.round == 1}
    if not given:
        raise CoherenceError("no example has annotations to merge; `coherence studio pull` writes them")
    needed = min_annotators or min(2, max(1, len(people)))
    corrections = corrections_in(replaced, task, examples)
    merged = Merged([], {outcome: [] for outcome in get_args(Outcome)}, [])
    for example in examples:
        if is_corrected(task, example) or example.id in corrections:
            corrected = example if is_corrected(task, example) else corrections[example.id]
            decision = Decision("corrected", corrected.label, corrected.evidence)
        else:
            decision = decide(task, example, majority=majority, needed=needed)
            if outcome_of(example) == decision.outcome == "disputed":
                _warn_if_relabelled(task, example, decision)
        merged.ids[decision.outcome].append(example.id)
        record = _apply(example, decision)
        merged.records.append(record)
        if decision.outcome != "corrected" and decision.label is not None:
            before = before_merge(example).label
            if before is not None and not same_label(task, before, decision.label):
                merged.relabelled.append(example.id)
    return merged


def decide(task: Task[Any], example: Example, *, majority: bool, needed: int) -> Decision:
    """The latest round decides, so an adjudicator overrules the annotators."""
    if not (given := judgements(task, example)):
        return Decision("derived" if is_derived(example) else "unannotated")
    last = max(judgement.round for judgement in given)
    given = [judgement for judgement in given if judgement.round == last]
    votes = Counter(judgement.category for judgement in given)
    groups: dict[tuple[Label, ...], list[Judgement]] = {}
    for judgement in given:
        if judgement.evidence is not None:
            groups.setdefault(judgement.span_labels(task, example), []).append(judgement)
    largest = max(groups.values(), key=len, default=[])

    if len(groups) <= 1 and len(votes) == 1:
        if len(largest) < (needed if last == 1 else 1):
            return Decision("waiting")
        outcome: Outcome = "unanimous" if len(largest) > 1 else "single"
    elif majority and 2 * len(largest) > len(given):
        if len(given) < needed and last == 1:
            return Decision("waiting")
        outcome = "majority"
    else:
        category, most = votes.most_common(1)[0]
        if most < len(given) and not (majority and 2 * most > len(given)):
            return Decision("disputed")
        voters = [judgement for judgement in given if judgement.category == category]
        return Decision("disputed", _shared_label(task, example, voters))
    label = _shared_label(task, example, largest)
    return Decision("adjudicated" if last > 1 else outcome, label, _commonest_ticks(largest))


def disputed(examples: Sequence[Example], match: str | None = None) -> list[Example]:
    """The examples that need an adjudicator. One that `merge --majority` has accepted does not."""
    task = task_to_compare(examples, match)

    def outcome(example: Example) -> Outcome:
        by_majority = outcome_of(example) in ("majority", "adjudicated")
        return decide(task, example, majority=by_majority, needed=1).outcome

    return [e for e in examples if outcome(e) == "disputed" and not is_corrected(task, e)]


def _warn_if_relabelled(task: Task[Any], example: Example, decision: Decision) -> None:
    label = before_merge(example).label if decision.label is None else decision.label
    if example.label is not None and not same_label(task, example.label, label):
        warn(
            f"{example.id!r} is still disputed, and loses its label {example.label}; "
            "to settle it by hand, give it evidence too"
        )


def _shared_label(task: Task[Any], example: Example, group: list[Judgement]) -> Any:
    """Matching answers all become references, beside those of the file if they match too."""
    labels = sorted((judgement.label for judgement in group), key=str)
    before = before_merge(example).label
    if any(same_label(task, before, label) for label in labels):
        labels.insert(0, before)
    if isinstance(task.output, FreeText):
        return References(dict.fromkeys(text for label in labels for text in label.texts))
    return labels[0]


def _commonest_ticks(group: list[Judgement]) -> list[list[int]]:
    """These all give the same span labels, so the choice among them changes no figure."""
    votes = Counter(sorted_ticks(judgement.evidence) for judgement in group)
    best = min(votes, key=lambda ticks: (-votes[ticks], sum(map(len, ticks)), ticks))
    return [list(alternative) for alternative in best]


def _apply(example: Example, decision: Decision) -> Fields:
    """What the file said before any merge is kept, so that merging again starts from it."""
    record = as_record(example)
    if decision.outcome in ("unannotated", "derived"):
        return record
    original = before_merge(example)
    record = {key: value for key, value in record.items() if key not in (BEFORE, MERGED_AS)}
    if decision.outcome == "waiting":
        return record | answer_of(original) | {OUTCOME: "waiting"}
    # Disputed evidence is never filled from the file's own: that would break the tie.
    label = original.label if decision.label is None and decision.outcome == "disputed" else decision.label
    merged = example.model_copy(update={"label": label, "evidence": decision.evidence})
    record = {key: value for key, value in record.items() if (key, value) not in DERIVED.items()}
    record |= answer_of(merged) | {OUTCOME: decision.outcome}
    return record if original.label is None else record | {BEFORE: answer_of(original)}
