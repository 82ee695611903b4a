"""`read`, `validate`, `convert` and `spans`."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any, Unpack

from rich.text import Text

from coherence.api.keywords import public
from coherence.api.records import Records, records_file
from coherence.data.dataset import Data, Dataset, counts_of, describe
from coherence.data.dataset import read as read_data
from coherence.data.joining import with_evidence
from coherence.data.reader import Inspection, annotation_counts, inspect
from coherence.data.selection import select
from coherence.errors import count
from coherence.io.records import Problem
from coherence.metrics.consistency import has_default
from coherence.metrics.protocols import protocol_of
from coherence.models.job import noun_for
from coherence.options.keywords import ReadKeywords, SpanKeywords, ValidateKeywords
from coherence.options.reading import EvidenceOptions, ReadingOptions, SelectionOptions
from coherence.options.settings import Settings
from coherence.reporting.display import Block, Result, Table, frame, printable
from coherence.schemas.examples import Example, as_record, speaker_and_text
from coherence.schemas.labels import Label
from coherence.schemas.predictions import UnitSet
from coherence.scoring.pipeline import planned
from coherence.tasks import task_for
from coherence.tasks.base import Task
from coherence.tasks.qa import as_json
from coherence.tasks.spans import MAX_UNITS, full_span, requests_for, too_many_spans

if TYPE_CHECKING:
    import pandas as pd

_UNITS_SHOWN = 12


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
            "reading": self.inspection.reading and self.inspection.reading.model_dump(),
        }

    def to_pandas(self) -> "pd.DataFrame":
        return frame(self.problems)

    def blocks(self) -> Iterator[Block]:
        if self:
            examples = self.inspection.examples
            yield from _shown(next((example for example in examples if example.evidence), examples[0]))
            yield f"{self.name} is valid ({self.inspection.format} format): {describe(examples)}"
        else:
            yield from (f"{self.name}, {problem}" for problem in self.inspection.problems)
            yield count(len(self.problems), "problem")


def _shown(example: Example) -> Iterator[Block]:
    """Its units, each marked with the alternatives that it is in. Of many, those around the evidence."""
    alternatives = dict(enumerate(example.evidence or (), start=1))
    near = {index + step for units in alternatives.values() for index in units for step in (-1, 0, 1)}
    chosen = sorted(sorted(range(example.size), key=lambda index: index not in near)[:_UNITS_SHOWN])

    def row(index: int) -> list[str]:
        own = [
            f"*{n}" if len(alternatives) > 1 else "*" for n, units in alternatives.items() if index in units
        ]
        texts = (": ".join(filter(None, speaker_and_text(units[index]))) for units in example.texts)
        return [" ".join(own), str(index), *(_shortened(text, 100) for text in texts)]

    names = (
        [example.text_name] if len(example.texts) == 1 else [f"story {n}" for n in range(len(example.texts))]
    )
    part = f", {len(chosen)} of its {example.size:,} units" * (len(chosen) < example.size)
    yield Text(f"Example {example.id!r}{part}")
    yield Table(["evidence", "unit", *names], list(map(row, chosen)), figures=False)
    for name, value in (example.questions | {example.label_name: example.label}).items():
        yield Text(f"{name}: {'none' if value is None else printable(_shortened(str(value), 200))}")


def _shortened(text: str, most: int) -> str:
    return text if len(text) <= most else f"{text[: most - 3]}..."


def _too_long(inspection: Inspection, max_spans: int | None) -> Iterator[Problem]:
    for place, example in zip(inspection.places, inspection.examples, strict=True):
        if example.annotated and example.size > MAX_UNITS:
            spans = len(task_for([example]).spans(example))
            if fault := too_many_spans(example, spans, max_spans):
                yield Problem(place, fault, example.id)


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
    settings = Settings.among(options)
    whole = with_evidence(read_data(data, settings), EvidenceOptions.among(options).evidence)
    return select(whole, SelectionOptions.among(options), settings.seed)


@public
def validate(data: Data, **options: Unpack[ValidateKeywords]) -> Validation:
    """List every problem in the data, where `read` would raise an error that names the first few.

    >>> coherence.validate("starter-stories").problems
    []
    """
    settings = Settings.among(options)
    if isinstance(data, Dataset):
        examples = list(read_data(data, settings).original)
        found = inspect(examples, ReadingOptions())._replace(name=data.name, reading=data.reading)
    else:
        found = inspect(data, settings).announced()
    too_long = () if protocol_of(settings).LISTS_UNITS else _too_long(found, settings.max_spans)
    problems = sorted([*found.problems, *too_long], key=lambda problem: problem.place)
    return Validation(found.name, found._replace(problems=problems))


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
        f" ({counts_of(dataset.examples)})",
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
    plan, settings = planned(data, full_set, options)

    def lines() -> Iterator[dict[str, Any]]:
        for name, asked in plan.asked.items():
            example = plan.probes[name].example
            answers = _gold(plan.task, example, asked) if gold else {}
            for request in requests_for([(example, asked)], settings.template, listed=plan.lists_units):
                yield request.line | (
                    {"gold": as_json(answers[request.units])} if request.units in answers else {}
                )

    return Records(lines, noun_for(listed=plan.lists_units), f" of {describe(plan.examples)}").saved_to(
        destination
    )


def _gold(task: Task[Any], example: Example, asked: Sequence[UnitSet]) -> dict[UnitSet, Label]:
    """The right answers that are known. With a label and no evidence, that is the full text's."""
    if not example.annotated:
        return {} if example.label is None else {full_span(example): example.label}
    # With no default class, a window that lacks the evidence has no right answer.
    pairs = zip(asked, task.gold(example, asked), strict=True)
    return {units: answer for units, answer in pairs if answer is not None or has_default(task, example)}
