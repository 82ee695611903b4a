"""The third stage: which probes of a dataset are scored, and what a model must be asked for that."""

import shlex
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from coherence.data.dataset import Dataset
from coherence.errors import CoherenceError
from coherence.metrics.bounds import settled
from coherence.metrics.protocols import protocol_of
from coherence.options.scoring import ProtocolOptions
from coherence.schemas.examples import CHOSEN_KEY, Example
from coherence.schemas.predictions import Answers, Request, UnitSet, name_of
from coherence.scoring.windows import Windows
from coherence.tasks.base import Probes, Task
from coherence.tasks.spans import full_span, requests_for


@dataclass(frozen=True)
class Plan:
    dataset: Dataset
    full_dataset: Dataset | None
    """The larger set that the dataset was drawn from, as it was read."""
    task: Task[Any]
    examples: Sequence[Example]
    full_set: Sequence[Example] | None
    """The larger set's labelled examples, as they are scored."""
    left_out: Sequence[str]
    """The ids of the examples whose evidence fits in no window."""
    probes: Mapping[str, Probes]
    """By id, for each example that needs answers."""
    windows: Mapping[str, Windows]
    """By id, if long probes are read in windows."""
    lists_units: bool
    is_chosen: bool
    """Whether only some examples are annotated, for being open for some model. They are then no sample."""

    @cached_property
    def labelled(self) -> list[Example]:
        return [example for example in self.examples if example.label is not None]

    @cached_property
    def annotated(self) -> list[Example]:
        return [example for example in self.examples if example.annotated]

    @cached_property
    def asked(self) -> dict[str, Sequence[UnitSet]]:
        """By id, what the model is asked about: the probes, or their pieces in the windows."""
        return {
            name: self.windows[name].pieces_of_all(one.asked) if self.windows else one.asked
            for name, one in self.probes.items()
        }

    @property
    def number_asked(self) -> int:
        return sum(map(len, self.asked.values()))

    @cached_property
    def windowed(self) -> dict[str, list[UnitSet]]:
        """By id, the probes that are too long for a window."""
        return {
            name: [units for units in self.probes[name].asked if not windows.fits(units)]
            for name, windows in self.windows.items()
        }

    def name_of(self, units: UnitSet) -> str:
        return name_of(units, listed=self.lists_units)

    def complete(self, answers: Answers) -> Answers:
        """Add to the model's answers those on the probes that were read in windows."""
        return answers | {
            name: answers[name] | self.windows[name].combine(self.task, long, answers[name])
            for name, long in self.windowed.items()
        }


@dataclass(frozen=True)
class Requests:
    """A plan's requests. Their texts are written as they are iterated, so a million take no memory."""

    plan: Plan
    template: str

    def __iter__(self) -> Iterator[Request]:
        wanted = ((self.plan.probes[name].example, units) for name, units in self.plan.asked.items())
        return requests_for(wanted, self.template, listed=self.plan.lists_units)


def plan(dataset: Dataset, options: ProtocolOptions, full_dataset: Dataset | None = None) -> Plan:
    task, protocol = dataset.task, protocol_of(options)
    if full_dataset:
        _check_full_set(dataset, full_dataset)
        task = dataset.with_classes_of(full_dataset).task

    def windows(example: Example) -> Windows:
        return Windows(example, options.window or 0, options.plan_version)

    every = [task.adapt(example) for example in dataset.original]
    if is_chosen := any(example.chosen_among and example.annotated for example in every):
        every = [settled(task, example) for example in every]
        is_chosen = has_only_chosen(every) or any(e.label is not None and not e.annotated for e in every)
    left_out = {e.id: e for e in every if options.window and not windows(e).hold_evidence()}
    if not (examples := [example for example in every if example.id not in left_out]):
        raise CoherenceError(
            f"no example's evidence fits in a window of {options.window} words; widen `window=`"
        )
    probes = {}
    for example in examples:
        if example.annotated or options.all_spans or (is_chosen and not protocol.LISTS_UNITS):
            probes[example.id] = protocol.probes(task, example, options)
        elif example.label is not None:
            probes[example.id] = Probes(example, [full_span(example)], None)
    if not probes and any(example.annotations for example in examples):
        raise CoherenceError(
            f"{dataset.name} has annotations that are not merged yet; run `coherence merge "
            f"{shlex.quote(dataset.name)} -o gold.jsonl`, and score that"
        )
    if not probes:
        raise CoherenceError(
            f"no example in {dataset.name} has a label, so there is nothing to score; add labels, or pass "
            "`all_spans=True` to predict its spans anyway"
        )
    joined = None if full_dataset is None else _joined(full_dataset, examples, list(left_out.values()))
    full_set = None if joined is None else list(map(task.adapt, joined))
    for example in full_set or ():
        probes.setdefault(example.id, Probes(example, [full_span(example)], None))
    by_id = {name: windows(one.example) for name, one in probes.items()} if options.window else {}
    return Plan(
        dataset,
        full_dataset,
        task,
        examples,
        full_set,
        list(left_out),
        probes,
        by_id,
        protocol.LISTS_UNITS,
        is_chosen,
    )


def has_only_chosen(examples: Sequence[Example]) -> bool:
    """Whether these are examples that were open for some model, without the others of their data."""
    among = max(example.chosen_among for example in examples)
    labelled = [example for example in examples if example.label is not None]
    return len(labelled) < among and all(CHOSEN_KEY in (example.model_extra or {}) for example in labelled)


def _check_full_set(dataset: Dataset, full: Dataset) -> None:
    if all(example.label is None for example in full.original):
        raise CoherenceError(f"`full_set=` {full.name} has no labels, so it gives no accuracy")
    if full.task.kind != dataset.task.kind:
        raise CoherenceError(f"`full_set=` {full.name} is {full.task.kind} data, unlike {dataset.name}")
    if full.task.name != dataset.task.name:
        raise CoherenceError(
            f"only one of {dataset.name} and {full.name} is three-way; pass `ways=2` or `ways=3`"
        )


def _joined(full: Dataset, examples: Sequence[Example], left_out: Sequence[Example]) -> Iterator[Example]:
    """The labelled examples of the larger set, under the ids by which their predictions are found.

    One that the data also has takes the data's id, so that it is predicted once. One whose id the data uses
    for another text gets the prefix `full-set:`.
    """
    content = {example.id: example.content() for example in examples}
    by_content = {content[example.id]: example.id for example in examples if example.label is not None}
    left_out_texts = {example.content() for example in left_out} - set(content.values())
    for example in full.original:
        name, text = example.id, example.content()
        if example.label is not None and text not in left_out_texts:
            if content.get(name) != text:
                name = by_content.get(text, f"full-set:{name}" if name in content else name)
            yield example.model_copy(update={"id": name})
