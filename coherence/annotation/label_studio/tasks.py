"""Make a Label Studio task from an example: its page, any hints shown, and any answer filled in."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from statistics import median
from typing import Any, NamedTuple

from coherence.annotation.judgements import (
    DERIVED,
    Judgement,
    is_default,
    judgements,
    same_label,
    text_digest,
)
from coherence.annotation.label_studio.pages import Page, as_text
from coherence.data.formats.base import Fields
from coherence.data.formats.label_studio.codec import COLUMNS, KEY, Payload, Purpose
from coherence.errors import CoherenceError, count, some, warn
from coherence.schemas.examples import Example, as_record
from coherence.schemas.labels import INVALID, Label
from coherence.schemas.predictions import TOLERANCE, Answer, Span, UnitSet
from coherence.scoring.run import Run
from coherence.tasks.spans import full_span, minimal

DEFAULT_THRESHOLD = 0.5
"""The ρ for a run that has none, because its data had no evidence to tune one on."""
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
            result = self.payload.encode(self.payload.prefill)
            task["predictions"] = [{"model_version": PREFILL, "result": result}]
        return task


def new_task(example: Example, how: Presentation) -> NewTask:
    page = how.page
    earlier = [] if how.purpose == "annotation" else judgements(page.task, example)
    saw: list[str] = []
    lines: list[str] = []
    prefill: Fields | None = None
    if how.show_label and example.label is not None:
        saw.append("label")
        lines.append(f"Given label: <b>{page.caption(example.label)}</b>")
        # Label Studio fills a page in from a prediction, and a project of open examples holds none.
        prefill = None if example.chosen_among else {"label": page.stored(example.label)}
    if suggestion := how.suggestions.get(example.id):
        saw.append("suggestion")
        lines.append("Filled in from <b>a model's suggestion</b>, which may be wrong.")
        prefill = suggestion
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


def suggest(run: Run, examples: Sequence[Example], page: Page[Any], for_gold: bool) -> dict[str, Fields]:
    """By id, a model's answer and its shortest supporting span.

    `for_gold` seeks support for the example's own label, where it has one, and not for the model's.
    """
    task = page.task
    if run.plan.task.kind != task.kind:
        raise CoherenceError(f"the run to suggest from is of {run.plan.task.kind} data, and this is not")
    texts = {example.id: example.content() for example in run.plan.examples}
    threshold = run.record.figures.threshold
    rho = median(threshold.values) if threshold else DEFAULT_THRESHOLD
    found, missing = {}, []
    for example in examples:
        answers = run.answers.get(example.id, {})
        if texts.get(example.id) != example.content() or not answers.keys() >= set(
            task.spans(example.unannotated())
        ):
            missing.append(repr(example.id))
            continue
        try:
            task.check(example, answers[full_span(example)])
        except ValueError as error:
            raise CoherenceError(f"cannot suggest from this run: {error}") from None
        gold = example.label if for_gold else None
        if suggestion := _suggestion(page, example, answers, rho, gold):
            found[example.id] = suggestion | {"model": run.record.model.name}
    fix = "make the run from the same data with `coherence score --all-spans`"
    if len(missing) == len(examples):
        raise CoherenceError(f"the run has predictions on every span of none of these examples; {fix}")
    if missing:
        warn(f"no suggestion for {count(len(missing), 'example')} ({some(missing)}); {fix}")
    return found


def _suggestion(
    page: Page[Any], example: Example, answers: dict[UnitSet, Answer], rho: float, gold: Label
) -> Fields | None:
    task = page.task
    default = task.default_of(example)

    def answer(span: Span) -> Label:
        given = answers[span]
        label = task.top_class(given) if given.margin >= rho - TOLERANCE else default
        return label if label == INVALID else page.label_of(label)

    label = answer(full_span(example)) if gold is None else gold
    if label in (None, INVALID) or (task.output.names and label not in task.output.names):
        return None
    if is_default(example, label):
        return {"label": page.stored(label), "evidence": []} if gold is None else None
    by_span = {span: answer(span) for span in task.spans(example.unannotated())}
    supporting = [
        span for span, given in by_span.items() if given != INVALID and same_label(task, given, label)
    ]
    if not supporting:
        return None
    first, last = min(supporting, key=lambda span: (span.last - span.first, -_confidence(answers[span])))
    return {"label": page.stored(label), "evidence": [list(range(first, last + 1))]}


def _confidence(answer: Answer) -> float:
    return max(answer.probs.values() if isinstance(answer.probs, dict) else answer.probs or [1.0])
