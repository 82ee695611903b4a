"""`read`, `validate`, `convert` and `spans`."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any, Unpack

from coherence.api.keywords import public
from coherence.api.records import Records, records_file
from coherence.data.dataset import Data, Dataset
from coherence.data.examples import (
    Inspection,
    annotation_counts,
    describe,
    describe_counts,
    inspect_for_scoring,
)
from coherence.data.sources import name_of
from coherence.errors import count
from coherence.options.keywords import ReadKeywords, SpanKeywords, ValidateKeywords
from coherence.options.reading import SelectionOptions
from coherence.options.settings import Settings
from coherence.reporting.display import Block, Result, frame
from coherence.schemas.examples import Example, as_record
from coherence.schemas.predictions import Span
from coherence.scoring.plan import SpanPlan
from coherence.tasks.base import Classes, FreeText, Task
from coherence.tasks.spans import full_span

if TYPE_CHECKING:
    import pandas as pd


@dataclass(repr=False)
class Validation(Result):
    """The result of `validate`. It is true if the file has no problem."""

    name: str
    inspection: Inspection

    @property
    def problems(self) -> list[dict[str, Any]]:
        return [
            {p.place.kind: p.place.number, "id": p.id, "message": p.message} for p in self.inspection.problems
        ]

    def __bool__(self) -> bool:
        return not self.inspection.problems

    def to_dict(self) -> dict[str, Any]:
        return {
            "format": self.inspection.format,
            **annotation_counts(self.inspection.examples),
            "problems": self.problems,
        }

    def to_pandas(self) -> "pd.DataFrame":
        return frame(self.problems)

    def blocks(self) -> Iterator[Block]:
        if self:
            examples = describe(self.inspection.examples)
            yield f"{self.name} is valid ({self.inspection.format} format): {examples}"
        else:
            yield from (f"{self.name}, {problem}" for problem in self.inspection.problems)
            yield count(len(self.problems), "problem")


@public
def read(data: Data, **options: Unpack[ReadKeywords]) -> Dataset:
    """Read a file in any known format, a named dataset, a list of dicts, a DataFrame or a `datasets.Dataset`.

    `where` chooses rows, as in `"split=test"`. Of those, `sample` draws so many by `seed`, or `limit` takes
    the first.

    >>> coherence.read("starter-dialogues")
    Dataset('starter-dialogues', 40 entailment examples (40 annotated))
    >>> rows = [{"review": "It is long. I loved it.", "stars": 5, "why": "loved it"}]
    >>> coherence.read(rows, columns="text=review,label=stars,evidence=why").examples[0].evidence
    [[1]]
    """
    return Dataset.read(data, Settings.among(options), **dict(SelectionOptions.among(options)))


@public
def validate(data: Data, **options: Unpack[ValidateKeywords]) -> Validation:
    """List every problem in the data, where `read` would raise an error that names the first few.

    >>> coherence.validate("starter-stories").problems
    []
    """
    settings = Settings.among(options)
    if isinstance(data, Dataset):
        examples = Dataset.read(data, settings).as_read
        return Validation(
            data.name, inspect_for_scoring(list(examples), Settings(max_spans=settings.max_spans))
        )
    return Validation(name_of(data), inspect_for_scoring(data, settings))


@public
def convert(
    data: Data,
    output: str | Path | None = None,
    *,
    overwrite: bool = False,
    **options: Unpack[ReadKeywords],
) -> Records:
    """Give any data as our own JSON Lines, and write them to any `output`. It chooses rows as `read` does.

    >>> len(coherence.convert("starter-stories", "stories.jsonl").to_pandas())
    40
    """
    destination, dataset = records_file(output, overwrite), read(data, **options)
    return Records(
        lambda: map(as_record, dataset),
        f"{dataset.task.kind} example",
        f" ({describe_counts(dataset.examples)})",
    ).saved_to(destination)


@public
def spans(
    data: Data,
    output: str | Path | None = None,
    *,
    full_set: "Data | None" = None,
    gold: bool = False,
    overwrite: bool = False,
    **options: Unpack[SpanKeywords],
) -> Records:
    """Give the spans to predict, for a system that runs elsewhere, and write them to any `output`.

    `gold` adds each span's right answer. `where`, `sample` and `limit` choose examples as in `score`.

    >>> next(iter(coherence.spans("starter-dialogues")))["premise"]
    "SpeakerA: You're up early."
    >>> next(iter(coherence.spans("starter-dialogues", gold=True)))["gold"]
    'not_entailment'
    """
    destination = records_file(output, overwrite)
    plan = SpanPlan.read(data, full_set, Settings.among(options), **dict(SelectionOptions.among(options)))

    def lines() -> Iterator[dict[str, Any]]:
        for example, wanted in plan.wanted.values():
            requests = plan.task.requests([(example, wanted)], plan.settings.template)
            answers = _gold(plan.task, example, wanted) if gold else {}
            for request in requests:
                known = {"gold": answers[request.span]} if request.span in answers else {}
                yield plan.task.line(request) | known

    return Records(lines, "span", f" of {describe(plan.examples)}").saved_to(destination)


def _gold(task: Task[Any], example: Example, spans: Sequence[Span]) -> dict[Span, Any]:
    """The right answers that are known, as JSON. With a label and no evidence, that is the full text's."""
    if example.annotated:
        answers: dict[Span, Any] = dict(zip(spans, task.gold(example, spans), strict=True))
    else:
        answers = {} if example.label is None else {full_span(example): example.label}
    match task.output:
        case FreeText():
            return {span: list(answer.texts) for span, answer in answers.items()}
        case Classes():  # with no default class, a window that lacks the evidence has no right answer
            return {span: answer for span, answer in answers.items() if answer is not None}
    return answers
