"""Make a Label Studio task from an example: its page, any hints shown, and any prefilled answer."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, NamedTuple

from coherence.annotation.annotations import DERIVED, Judgement, is_default, judgements, text_digest
from coherence.annotation.label_studio.pages import Page, as_text
from coherence.data.formats.base import Fields
from coherence.data.formats.label_studio.payload import KEY, Payload, Purpose
from coherence.data.formats.label_studio.results import COLUMNS, to_result
from coherence.errors import CoherenceError
from coherence.schemas.examples import Example, as_record
from coherence.tasks.spans import minimal, size_fault

PREFILL = "coherence"
"""Label Studio fills pages in from one model version only, the first that it is given."""


@dataclass(frozen=True)
class Presentation:
    """How a push puts its examples to people."""

    page: Page[Any]
    purpose: Purpose
    show_label: bool
    suggestions: Mapping[str, Fields]


class NewTask(NamedTuple):
    """A task that is ready to import."""

    page: Fields
    payload: Payload

    def for_import(self) -> Fields:
        task: Fields = {"data": self.page | {KEY: self.payload.pack()}}
        if self.payload.prefill:
            result = to_result(self.payload.prefill, self.payload.labels)
            task["predictions"] = [{"model_version": PREFILL, "result": result}]
        return task


def new_task(example: Example, how: Presentation) -> NewTask:
    if fault := size_fault(example):
        raise CoherenceError(f"example {example.id!r} {fault}")
    page = how.page
    earlier = [] if how.purpose == "annotation" else judgements(page.task, example)
    saw: list[str] = []
    lines: list[str] = []
    prefill: Fields | None = None
    if how.show_label and example.label is not None:
        saw.append("label")
        lines.append(f"Given label: <b>{page.caption(example.label)}</b>")
        prefill = {"label": page.stored(example.label)}
    if suggestion := how.suggestions.get(example.id):
        saw.append("suggestion")
        lines.append("Filled in from <b>a model's suggestion</b>, which may be wrong.")
        prefill = suggestion | {"label": page.stored(suggestion["label"])}
    if how.purpose == "review" and example.label is not None:
        evidence = example.evidence or []
        lines = [f"Under review: {_answer(page, example.label, evidence)}"]
        prefill = {"label": page.stored(example.label), "evidence": _fitting(example, evidence)}
    if how.purpose != "annotation":
        saw.append("answers")
        lines += [_competing(page, number, judgement) for number, judgement in enumerate(earlier, start=1)]
    payload = Payload(
        example={
            key: value for key, value in as_record(example).items() if (key, value) not in DERIVED.items()
        },
        text=text_digest(page.task, example),
        position=0,
        labels=page.labels(example),
        purpose=how.purpose,
        round=1
        if how.purpose == "annotation"
        else 1 + max((judgement.round for judgement in earlier), default=1),
        saw=saw,
        prefill=prefill,
    )
    return NewTask(page.data(example, "".join(f"<p>{line}</p>" for line in lines)), payload)


def with_derived_evidence(example: Example) -> Fields | None:
    """The example completed, if its label leaves only one possible evidence."""
    if example.label is None or not (is_default(example, example.label) or example.size == 1):
        return None
    return as_record(example) | {"evidence": [] if is_default(example, example.label) else [[0]]} | DERIVED


def _fitting(example: Example, evidence: list[list[int]]) -> list[list[int]]:
    if len(evidence) > len(COLUMNS) and len(evidence := minimal(evidence)) > len(COLUMNS):
        raise CoherenceError(
            f"example {example.id!r} has {len(evidence)} alternatives, and the page has room for "
            f"{len(COLUMNS)}: a review would lose the rest. Leave it out of the file"
        )
    return evidence


def _answer(page: Page[Any], label: Any, evidence: list[list[int]] | None) -> str:
    """The units are numbered from 1, as on the page."""
    sets = " or ".join(
        f"<b>{' + '.join(str(i + 1) for i in alternative)}</b>" for alternative in evidence or ()
    )
    return f"<b>{page.caption(label)}</b>" + (f", evidence {sets}" if sets else "")


def _competing(page: Page[Any], number: int, judgement: Judgement) -> str:
    """Without the annotator's name, which should not sway the adjudicator."""
    note = f' <q dir="auto">{as_text(judgement.note)}</q>' if judgement.note else ""
    return f"Answer {number}: {_answer(page, judgement.label, judgement.evidence)}{note}"
