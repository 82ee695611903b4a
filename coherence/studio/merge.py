"""Turn what annotators agree on into an example's label and evidence."""

from collections import Counter
from collections.abc import Sequence
from typing import Any, Literal, NamedTuple, TypeAlias

from coherence.data.formats.base import Fields
from coherence.errors import CoherenceError
from coherence.schemas.examples import Example, as_record
from coherence.schemas.labels import Label
from coherence.studio.annotations import Judgement, judgements, task_to_compare
from coherence.tasks.base import Task

OUTCOME = "merge_outcome"
BEFORE = "before_merge"

Outcome: TypeAlias = Literal[
    "unanimous", "majority", "adjudicated", "single", "disputed", "waiting", "unannotated"
]
ACCEPTED: tuple[Outcome, ...] = ("unanimous", "majority", "adjudicated", "single")


class Decision(NamedTuple):
    outcome: Outcome
    label: Label = None
    evidence: list[list[int]] | None = None


class Merged(NamedTuple):
    records: list[Fields]
    ids: dict[Outcome, list[str]]
    relabelled: list[str]
    """The examples whose label in the file is not the one that the annotators agree on."""


def merge_annotations(examples: Sequence[Example], *, majority: bool, min_annotators: int | None) -> Merged:
    """Every example is kept. Only an accepted one gets its annotators' evidence."""
    task = task_to_compare(examples)
    given = [judgement for example in examples for judgement in judgements(task, example)]
    people = {judgement.annotator for judgement in given if judgement.round == 1}
    if not given:
        raise CoherenceError("no example has annotations to merge; `coherence studio pull` writes them")
    needed = min_annotators or min(2, max(1, len(people)))
    merged = Merged([], {outcome: [] for outcome in (*ACCEPTED, "disputed", "waiting", "unannotated")}, [])
    for example in examples:
        decision = decide(task, example, majority=majority, needed=needed)
        merged.ids[decision.outcome].append(example.id)
        record = _apply(as_record(example), decision)
        merged.records.append(record)
        if record.get(BEFORE, {}).get("label") not in (None, record.get("label")):
            merged.relabelled.append(example.id)
    return merged


def decide(task: Task[Any], example: Example, *, majority: bool, needed: int) -> Decision:
    """The latest round decides, so an adjudicator overrules the annotators."""
    if not (given := judgements(task, example)):
        return Decision("unannotated")
    last = max(judgement.round for judgement in given)
    given = [judgement for judgement in given if judgement.round == last]
    labels = Counter(judgement.label for judgement in given)
    groups: dict[tuple[Label, ...], list[Judgement]] = {}
    for judgement in given:
        if judgement.evidence is not None:
            groups.setdefault(judgement.span_labels(task, example), []).append(judgement)
    largest = max(groups.values(), key=len, default=[])
    enough = len(largest) >= (needed if last == 1 else 1)

    if len(groups) <= 1 and len(labels) == 1:
        if not enough:
            return Decision("waiting")
        outcome: Outcome = "unanimous" if len(largest) > 1 else "single"
    elif majority and 2 * len(largest) > len(given):
        if len(given) < needed and last == 1:
            return Decision("waiting")
        outcome = "majority"
    else:
        label, votes = labels.most_common(1)[0]
        agreed = votes == len(given) or (majority and 2 * votes > len(given))
        return Decision("disputed", label if agreed else None)
    return Decision("adjudicated" if last > 1 else outcome, largest[0].label, _commonest_ticks(largest))


def disputed(examples: Sequence[Example]) -> list[Example]:
    """The examples that need an adjudicator. One that `merge --majority` has accepted does not."""
    task = task_to_compare(examples)

    def outcome(example: Example) -> Outcome:
        by_majority = (example.model_extra or {}).get(OUTCOME) in ("majority", "adjudicated")
        return decide(task, example, majority=by_majority, needed=1).outcome

    return [example for example in examples if outcome(example) == "disputed"]


def _commonest_ticks(group: list[Judgement]) -> list[list[int]]:
    """These all give the same span labels, so the choice among them changes no figure."""
    ticks = Counter(
        tuple(sorted({tuple(sorted(set(a))) for a in judgement.evidence or ()})) for judgement in group
    )
    best = min(ticks, key=lambda evidence: (-ticks[evidence], sum(map(len, evidence)), evidence))
    return [list(alternative) for alternative in best]


def _apply(record: Fields, decision: Decision) -> Fields:
    """What the file said before any merge is kept, so that merging again starts from it."""
    if decision.outcome == "unannotated":
        return record
    original, outcome, kept = record, record.get(OUTCOME), record.pop(BEFORE, None)
    if outcome in ACCEPTED or (outcome == "disputed" and record.get("evidence") is None):
        original = kept if isinstance(kept, dict) else {}
    before: Fields = {key: original.get(key) for key in ("label", "evidence")}
    if decision.outcome == "waiting":
        return record | before | {OUTCOME: "waiting"}
    # Disputed evidence is never filled from the file's own: that would break the tie.
    label = before["label"] if decision.label is None else decision.label
    record |= {"label": label, "evidence": decision.evidence, OUTCOME: decision.outcome}
    return record if before["label"] is None else record | {BEFORE: before}
