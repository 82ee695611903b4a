"""Turn what annotators agree on into an example's label and evidence, and keep what was corrected by hand."""

import shlex
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import groupby, product
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal, NamedTuple, TypeAlias, get_args

from coherence.annotation.judgements import (
    DERIVED,
    Judgement,
    extents,
    is_derived,
    judgements,
    same_label,
    warn_of_stale,
)
from coherence.annotation.open_examples import are_no_sample
from coherence.data.dataset import Dataset
from coherence.data.formats.base import Fields
from coherence.data.formats.label_studio.export import BEFORE, OUTCOME
from coherence.errors import CoherenceError, count, some
from coherence.options.annotation import MergeOptions
from coherence.options.settings import Settings
from coherence.reporting.display import Result, frame
from coherence.schemas.examples import Example, as_record
from coherence.schemas.labels import Label
from coherence.tasks import parse_example, task_for
from coherence.tasks.base import Task
from coherence.tasks.qa import References

if TYPE_CHECKING:
    import pandas as pd

MERGED_AS = "merged_as"
"""Where a pull changes the annotations of a merged example, it notes here what the merge had written."""

Outcome: TypeAlias = Literal[
    "unanimous",
    "majority",
    "adjudicated",
    "single",
    "disputed",
    "waiting",
    "unannotated",
    "corrected",
    "derived",
    "label_only",
]
ACCEPTED: tuple[Outcome, ...] = ("unanimous", "majority", "adjudicated", "single")
_DECIDED = (*ACCEPTED, "label_only", "disputed")


class Decision(NamedTuple):
    outcome: Outcome
    label: Label = None
    evidence: list[list[int]] | None = None


@dataclass(repr=False)
class Merge(Result):
    """The result of `merge`."""

    records: list[Fields]
    ids: dict[Outcome, list[str]]
    relabelled: list[str]
    """The examples whose label in the file is not the one that the annotators agree on."""
    are_open: bool = False
    """Whether these are only the examples that were open for some model."""
    output: str | Path | None = None

    @property
    def dataset(self) -> Dataset:
        """The merged examples, for `score` or `push`."""
        return Dataset.of(str(self.output or "merged"), list(map(parse_example, self.records)), Settings())

    def to_dict(self) -> Fields:
        return {**self.ids, "relabelled": self.relabelled}  # type: ignore[dict-item]

    def to_pandas(self) -> "pd.DataFrame":
        return frame({"id": name, "outcome": outcome} for outcome, ids in self.ids.items() for name in ids)

    def blocks(self) -> Iterator[str]:
        def listed(ids: list[str]) -> str:
            return f"{len(ids):,} ({some([repr(name) for name in ids])})"

        ids = self.ids
        by_outcome = ", ".join(f"{len(ids[outcome]):,} {outcome}" for outcome in ACCEPTED if ids[outcome])
        accepted = sum(len(ids[outcome]) for outcome in ACCEPTED)
        yield f"Accepted {accepted:,} of {count(len(self.records), 'example')}" + f": {by_outcome}" * bool(
            accepted
        )
        if ids["label_only"]:
            yield f"Given the agreed label alone, as too few marked evidence: {listed(ids['label_only'])}"
        if self.relabelled:
            yield f"Given a new label, with the file's kept in {BEFORE}: {listed(self.relabelled)}"
        if ids["corrected"]:
            yield f"Corrected by hand, and kept so: {listed(ids['corrected'])}"
            if bare := [
                r["id"] for r in self.records if r.get(OUTCOME) == "corrected" and r["evidence"] is None
            ]:
                yield f"  Of these, without evidence and so in no coherence figure: {listed(bare)}"
            yield f"  To decide one from its annotations again, remove its {OUTCOME}."
        if ids["derived"]:
            yield f"Evidence derived from the label, with no annotator: {len(ids['derived']):,}"
        if ids["waiting"]:
            yield f"Too few annotations, left as they were: {listed(ids['waiting'])}"
            if not accepted:
                yield "  If one annotation is enough, pass `min_annotators=1`."
        if ids["unannotated"]:
            yield f"No annotations, left as they were: {listed(ids['unannotated'])}"
        file = shlex.quote(str(self.output or "FILE"))
        if ids["disputed"]:
            yield f"Disputed, and given no evidence: {listed(ids['disputed'])}"
            cost = (
                "They stay open"
                if self.are_open
                else "Coherence without the disputed examples may be too high"
            )
            yield f"{cost}. To settle them:"
            yield f"  coherence studio push {file} --adjudicate"
        if self.are_open:
            yield "These are only the open examples. To narrow a run's bounds with them:"
            yield f"  coherence rescore RUN --evidence {file}"


def merge_annotations(
    examples: Sequence[Example], task: Task[Any], options: MergeOptions, replaced: Sequence[Example] = ()
) -> Merge:
    """Every example is kept. So are hand corrections, also those in `replaced`, an earlier merge's output."""
    warn_of_stale(task, examples)
    given = [judgement for example in examples for judgement in judgements(task, example)]
    people = {judgement.annotator for judgement in given if judgement.round == 1}
    if not given:
        raise CoherenceError("no example has annotations to merge; `coherence studio pull` writes them")
    annotated = [example for example in examples if example.annotations]
    were_singles = all(len(e.annotations or ()) == 1 and _extra(e, OUTCOME) in _DECIDED for e in annotated)
    needed = options.min_annotators or (1 if were_singles or len(people) < 2 else 2)
    corrections = _corrections(task, examples, replaced)
    earlier = {old.id: old for old in replaced if old.task == task.kind}
    merged = Merge([], {outcome: [] for outcome in get_args(Outcome)}, [], are_no_sample(examples))
    for example in examples:
        if corrected := corrections.get(example.id):
            decision = Decision("corrected", corrected.label, corrected.evidence)
        else:
            decision = decide(task, example, majority=options.majority, needed=needed)
        if decision == Decision("disputed"):
            old = earlier.get(example.id, example)
            same_text = (one for one in (example, old) if one.content() == example.content())
            decision = Decision(
                "disputed", next((one.label for one in same_text if _may_be_by_hand(task, one)), None)
            )
        merged.ids[decision.outcome].append(example.id)
        merged.records.append(_apply(example, decision))
        if decision.outcome != "corrected" and decision.label is not None:
            before = _before_merge(example).label
            if before is not None and not same_label(task, before, decision.label):
                merged.relabelled.append(example.id)
    return merged


def decide(
    task: Task[Any], example: Example, *, majority: bool, needed: int, last_round: int | None = None
) -> Decision:
    """The latest round decides, so an adjudicator overrules the annotators."""
    given = [one for one in judgements(task, example) if last_round is None or one.round <= last_round]
    if not given:
        return Decision("derived" if is_derived(example) else "unannotated")
    last = max(judgement.round for judgement in given)
    given = [judgement for judgement in given if judgement.round == last]
    votes = Counter(judgement.category for judgement in given)
    groups: dict[tuple[Label, object], list[Judgement]] = {}
    for judgement in given:
        if judgement.evidence is not None:
            groups.setdefault((judgement.category, extents(example, judgement.evidence)), []).append(
                judgement
            )
    largest = max(groups.values(), key=len, default=[])

    enough = needed if last == 1 else 1

    def label_alone(voters: list[Judgement]) -> Decision:
        if len(given) < enough:
            return Decision("waiting")
        label = _shared_label(task, example, voters)
        return Decision("label_only", label, _own_evidence(task, example, label))

    if len(groups) <= 1 and len(votes) == 1:
        if len(largest) < enough:
            return label_alone(given)
        outcome: Outcome = "unanimous" if len(largest) > 1 else "single"
    elif majority and 2 * len(largest) > len(given):
        if len(given) < enough:
            return Decision("waiting")
        outcome = "majority"
    else:
        category, most = votes.most_common(1)[0]
        if most < len(given) and not (majority and 2 * most > len(given)):
            return Decision("disputed")
        voters = [judgement for judgement in given if judgement.category == category]
        return Decision("disputed", _shared_label(task, example, voters)) if groups else label_alone(voters)
    label = _shared_label(task, example, largest)
    return Decision("adjudicated" if last > 1 else outcome, label, _commonest_ticks(largest))


def disputed(examples: Sequence[Example], task: Task[Any]) -> list[Example]:
    """The examples that need an adjudicator. One that a majority has settled does not."""
    warn_of_stale(task, examples)

    def outcome(example: Example) -> Outcome:
        by_majority = _extra(example, OUTCOME) in ("majority", "adjudicated", "label_only")
        return decide(task, example, majority=by_majority, needed=1).outcome

    return [e for e in examples if outcome(e) == "disputed" and not is_corrected(task, e)]


def _shared_label(task: Task[Any], example: Example, group: list[Judgement]) -> Any:
    """Matching answers all become references, beside those of the file if they match too."""
    labels = sorted((judgement.label for judgement in group), key=str)
    before = _before_merge(example).label
    if any(same_label(task, before, label) for label in labels):
        labels.insert(0, before)
    if isinstance(labels[0], References):
        return References(dict.fromkeys(text for label in labels for text in label.texts))
    return labels[0]


def _own_evidence(task: Task[Any], example: Example, label: Label) -> list[list[int]] | None:
    """What the file had before any merge, if that was for this label."""
    before = _before_merge(example)
    return before.evidence if same_label(task, before.label, label) else None


def _commonest_ticks(group: list[Judgement]) -> list[list[int]]:
    """These all give the same span labels, so the choice among them changes no figure."""
    votes = Counter(_sorted_ticks(judgement.evidence) for judgement in group)
    best = min(votes, key=lambda ticks: (-votes[ticks], sum(map(len, ticks)), ticks))
    return [list(alternative) for alternative in best]


def _apply(example: Example, decision: Decision) -> Fields:
    """What the file said before any merge is kept, so that merging again starts from it."""
    record = as_record(example)
    if decision.outcome in ("unannotated", "derived"):
        return record
    original = _before_merge(example)
    record = {key: value for key, value in record.items() if key not in (BEFORE, MERGED_AS)}
    if decision.outcome == "waiting":
        return record | answer_of(original) | {OUTCOME: "waiting"}
    # Disputed evidence is never filled from the file's own: that would break the tie.
    label = original.label if decision.label is None and decision.outcome == "disputed" else decision.label
    merged = example.model_copy(update={"label": label, "evidence": decision.evidence})
    record = {key: value for key, value in record.items() if (key, value) not in DERIVED.items()}
    record |= answer_of(merged) | {OUTCOME: decision.outcome}
    return record if original.label is None else record | {BEFORE: answer_of(original)}


def is_corrected(task: Task[Any], example: Example) -> bool:
    """Whether someone has edited the label or evidence since a merge wrote them.

    That is so if no merge of its annotations gives them. Annotations may have been added since.
    """
    outcome = _extra(example, OUTCOME)
    if outcome not in _DECIDED:
        return bool(outcome == "corrected")
    if (written := _extra(example, MERGED_AS)) is not None:
        return bool(written != answer_of(example))
    if not (given := judgements(task, example)):
        return False
    if outcome == "disputed":
        is_explained = example.label in _labels_if_disputed(task_for([example]), example, majority=False)
        return example.evidence is not None or not (is_explained or _may_be_by_hand(task, example))
    if outcome == "label_only":
        voters = [one for one in given if same_label(task, one.label, example.label)]
        has_votes = len(voters) >= min(2, len(given)) or any(one.round > 1 for one in voters)
        return not has_votes or example.evidence != _own_evidence(task, example, example.label)
    if example.evidence is None:
        return True
    agreeing = [
        judgement
        for judgement in given
        if judgement.evidence is not None
        and (judgement.round > 1) == (outcome == "adjudicated")
        and same_label(task, judgement.label, example.label)
        and extents(example, judgement.evidence) == extents(example, example.evidence)
    ]
    by_round = groupby(sorted(agreeing, key=lambda one: one.round), lambda one: one.round)
    return (
        len(agreeing) < (2 if outcome in ("unanimous", "majority") else 1)
        or _sorted_ticks(example.evidence) not in (_sorted_ticks(one.evidence) for one in agreeing)
        or example.label not in (_shared_label(task, example, [*group]) for _, group in by_round)
    )


def _may_be_by_hand(task: Task[Any], example: Example) -> bool:
    """Whether a disputed example has a label that only a laxer merge gives. A person may have set it too."""
    if _extra(example, OUTCOME) != "disputed" or _extra(example, MERGED_AS) is not None:
        return False
    if example.label in _labels_if_disputed(task_for([example]), example, majority=False):
        return False
    laxer = (Settings(match="f1"), Settings(normalize="0.2")) if isinstance(example.label, References) else ()
    rules = product((task, *(task_for([example], settings) for settings in laxer)), (False, True))
    return any(example.label in _labels_if_disputed(rule, example, majority=lax) for rule, lax in rules)


def _labels_if_disputed(task: Task[Any], example: Example, *, majority: bool) -> list[Label]:
    """What a merge wrote after each round that left the example disputed."""
    rounds = {judgement.round for judgement in judgements(task, example)}
    decisions = (decide(task, example, majority=majority, needed=1, last_round=n) for n in rounds)
    labels = [decision.label for decision in decisions if decision.outcome == "disputed"]
    return [_before_merge(example).label if label is None else label for label in labels]


def with_merge_noted(task: Task[Any], before: Example, record: Fields) -> Fields:
    """For an example whose annotations have changed: what the merge wrote must not look like a correction."""
    if OUTCOME not in record or is_corrected(task, before):
        return record
    after = parse_example(record)
    looks_edited = is_corrected(task, after) or _may_be_by_hand(task, after) > _may_be_by_hand(task, before)
    return record | {MERGED_AS: answer_of(before)} if looks_edited else record


def _corrections(
    task: Task[Any], examples: Sequence[Example], replaced: Sequence[Example]
) -> dict[str, Example]:
    """By id, the examples that were corrected by hand, in the input or in the output."""
    inputs = {example.id: example for example in examples}
    found = {name: one for name, one in inputs.items() if is_corrected(task, one)}
    lost, unclear = [], []
    for old in replaced:
        new = inputs.get(old.id)
        if new is None or new.task != old.task or new.content() != old.content():
            rule = task if old.task == task.kind else task_for([old])
            lost += [repr(old.id)] * is_corrected(rule, old)
        elif answer_of(old) == answer_of(new) and old.id in found:
            continue
        elif is_corrected(task, old):
            unclear += [repr(old.id)] * (old.id in found)
            found[old.id] = old
        elif old.id not in found and (changes := _changes_to_a_copy(old, new)):
            unclear += [repr(old.id)] * any(was is not None for was in changes)
            found[old.id] = old
    if lost:
        raise CoherenceError(
            f"the output has hand corrections of {some(lost)}, which the input lacks or has with another "
            "text; write to another file"
        )
    if unclear:
        raise CoherenceError(
            f"the input and the output have another label or evidence for {some(unclear)}, and either may "
            "be the correction; make them agree, or write to another file"
        )
    return found


def _changes_to_a_copy(old: Example, new: Example) -> list[Any]:
    """Where a merge only copied an example from the input, the input's values that the copy no longer has."""
    if _extra(old, OUTCOME) != "waiting" and (_extra(old, OUTCOME) or old.annotations):
        return []
    pairs = zip(answer_of(_before_merge(new)).items(), answer_of(old).values(), strict=True)
    return [
        was
        for (key, was), now in pairs
        if now not in (None, was) and not (key == "evidence" and is_derived(old))
    ]


def answer_of(example: Example) -> Fields:
    """The label and evidence, as a file has them."""
    record = example.model_dump(include={"label", "evidence"})
    return {key: record[key] for key in (example.label_name, "evidence")}


def _sorted_ticks(evidence: list[list[int]] | None) -> tuple[tuple[int, ...], ...]:
    return tuple(sorted({tuple(sorted(set(alternative))) for alternative in evidence or ()}))


def _extra(example: Example, key: str) -> Any:
    return (example.model_extra or {}).get(key)


def _before_merge(example: Example) -> Example:
    """The example with the label and evidence that it had before any merge."""
    outcome, before = _extra(example, OUTCOME), _extra(example, BEFORE)
    if outcome not in (*_DECIDED, "corrected"):
        return example
    before = before if isinstance(before, dict) else {}
    keys = (example.label_name, "evidence")
    try:
        return parse_example(as_record(example) | {key: before.get(key) for key in keys})
    except ValueError:
        raise CoherenceError(
            f"example {example.id!r}: its {BEFORE} no longer fits its text; correct or remove that key"
        ) from None
