"""What a merge leaves in a file, and how to tell a later hand correction from it."""

from collections.abc import Sequence
from typing import Any, Literal, TypeAlias

from coherence.annotation.annotations import Judgement, judgements, same_label
from coherence.data.formats.base import Fields
from coherence.errors import CoherenceError, some
from coherence.schemas.examples import Example, as_record
from coherence.tasks import parse_example
from coherence.tasks.base import FreeText, Task

OUTCOME = "merge_outcome"
BEFORE = "before_merge"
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
]
ACCEPTED: tuple[Outcome, ...] = ("unanimous", "majority", "adjudicated", "single")


def is_corrected(task: Task[Any], example: Example) -> bool:
    """Whether someone has edited the label or evidence since a merge wrote them."""
    outcome = outcome_of(example)
    if outcome not in (*ACCEPTED, "disputed"):
        return bool(outcome == "corrected")
    if (written := _extra(example, MERGED_AS)) is not None:
        return bool(written != answer_of(example))
    if not (given := judgements(task, example)):
        return False
    if outcome == "disputed":
        return example.evidence is not None
    if example.evidence is None or not _fits_a_label(task, example, given):
        return True
    agreeing = [
        judgement
        for judgement in given
        if judgement.evidence is not None
        and (judgement.round > 1) == (outcome == "adjudicated")
        and same_label(task, judgement.label, example.label)
        and judgement.span_labels(task, example)
        == judgement._replace(evidence=example.evidence).span_labels(task, example)
    ]
    if all(sorted_ticks(judgement.evidence) != sorted_ticks(example.evidence) for judgement in agreeing):
        return True
    return len(agreeing) < (2 if outcome in ("unanimous", "majority") else 1)


def answer_of(example: Example) -> Fields:
    """The label and evidence, as a file has them."""
    record = example.model_dump(include={"label", "evidence"})
    return {key: record[key] for key in (example.label_name, "evidence")}


def _fits_a_label(task: Task[Any], example: Example, given: list[Judgement]) -> bool:
    """Whether a merge could have written this label. It writes no answer text of its own."""
    if isinstance(task.output, FreeText) and example.label is not None:
        before = (_extra(example, BEFORE) or {}).get(example.label_name) or ()
        known = {text for judgement in given for text in judgement.label.texts}
        return set(example.label.texts) <= {*known, *before} and any(
            same_label(task, judgement.label, example.label) for judgement in given
        )
    return any(same_label(task, judgement.label, example.label) for judgement in given)


def corrections_in(
    replaced: Sequence[Example], task: Task[Any], examples: Sequence[Example]
) -> dict[str, Example]:
    corrected = {old.id: old for old in replaced if old.task == task.kind and is_corrected(task, old)}
    texts = {example.id: task.content(example) for example in examples if example.id in corrected}
    if lost := [repr(name) for name, old in corrected.items() if texts.get(name) != task.content(old)]:
        raise CoherenceError(
            f"the output has hand corrections of {some(lost)}, which the input lacks or has with another "
            "text; write to another file"
        )
    return corrected


def sorted_ticks(evidence: list[list[int]] | None) -> tuple[tuple[int, ...], ...]:
    return tuple(sorted({tuple(sorted(set(alternative))) for alternative in evidence or ()}))


def _extra(example: Example, key: str) -> Any:
    return (example.model_extra or {}).get(key)


def before_merge(example: Example) -> Example:
    """The example with the label and evidence that it had before any merge."""
    outcome, before = outcome_of(example), _extra(example, BEFORE)
    if outcome not in (*ACCEPTED, "disputed", "corrected"):
        return example
    before = before if isinstance(before, dict) else {}
    keys = (example.label_name, "evidence")
    try:
        return parse_example(as_record(example) | {key: before.get(key) for key in keys})
    except ValueError:
        raise CoherenceError(
            f"example {example.id!r}: its {BEFORE} no longer fits its text; correct or remove that key"
        ) from None


def outcome_of(example: Example) -> Any:
    return _extra(example, OUTCOME)
