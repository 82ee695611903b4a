"""The second stage: choose some of a dataset's examples."""

import json
from collections.abc import Sequence
from dataclasses import replace
from hashlib import sha256

from coherence.data.dataset import Dataset, value_key
from coherence.errors import CoherenceError, some
from coherence.options.reading import SelectionOptions
from coherence.schemas.examples import Example


def select(dataset: Dataset, options: SelectionOptions, seed: int = 0) -> Dataset:
    """Of the rows that meet `where`, `sample` draws some by the seed, or `limit` takes the first."""
    if options.where:
        chosen = _where(dataset, options.where)
        dataset = replace(
            _subset(dataset, chosen, ", ".join(options.where)), task=dataset.task.with_classes_in(chosen)
        )
    if options.sample and options.sample < len(dataset):
        return _subset(
            dataset,
            _drawn(dataset.original, options.sample, seed),
            f"sample of {options.sample}, seed {seed}",
        )
    if options.limit and options.limit < len(dataset):
        return _subset(dataset, dataset.original[: options.limit], f"first {options.limit}")
    return dataset


def _subset(dataset: Dataset, examples: Sequence[Example], description: str) -> Dataset:
    """It stays two-way or three-way, though its own labels may no longer show which."""
    options = dataset.options.updated(ways=dataset.task.output.ways)
    return replace(
        dataset, name=f"{dataset.name} ({description})", original=examples, options=options, is_subset=True
    )


def _drawn(examples: Sequence[Example], number: int, seed: int) -> list[Example]:
    """In the file's order. A larger sample holds every smaller one."""

    def rank(example: Example) -> tuple[bytes, str]:
        # An id that is a number may be the row's, and change with the file's order.
        key = (example.content(), example.label) if example.id.isdecimal() else example.id
        return sha256(json.dumps([seed, key]).encode()).digest(), example.id

    drawn = {example.id for example in sorted(examples, key=rank)[:number]}
    return [example for example in examples if example.id in drawn]


def _where(dataset: Dataset, conditions: Sequence[str]) -> list[Example]:
    """Conditions such as `split=test`. Those on one column are alternatives."""
    wanted: dict[str, set[str]] = {}
    for condition in conditions:
        name, equals, value = condition.partition("=")
        if not equals:
            raise CoherenceError(f"rows are chosen by COLUMN=VALUE, not by {condition!r}")
        wanted.setdefault(dataset.column_named(name), set()).add(value_key(value))
    chosen: Sequence[int] = range(len(dataset))
    for column, values in wanted.items():
        cells = dataset.column(column)
        present = {cells[index] for index in chosen}
        if absent := values - present:
            have = some([repr(cell) for cell in sorted(present)], 10)
            raise CoherenceError(f"no chosen row of {dataset.name} has {column}={min(absent)}; it is {have}")
        chosen = [index for index in chosen if cells[index] in values]
    return [dataset.original[index] for index in chosen]
