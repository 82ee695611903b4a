"""Examples with their task: what every command works on."""

import json
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from hashlib import sha256
from numbers import Integral
from pathlib import Path
from typing import TYPE_CHECKING, Any, Protocol, Self, TypeAlias

from coherence.data.reader import annotation_counts, inspect
from coherence.errors import CoherenceError, count, find_name, some, warn
from coherence.options.settings import Settings
from coherence.schemas.examples import Example, as_record
from coherence.schemas.reading import Reading, describe_counts
from coherence.tasks import task_for
from coherence.tasks.base import Task

if TYPE_CHECKING:
    import pandas as pd


class HuggingFaceDataset(Protocol):
    """A `datasets.Dataset`, for type checkers that may not have that package."""

    def to_list(self) -> list[Any]: ...


Data: TypeAlias = (
    "str | Path | Dataset | Sequence[Mapping[str, Any] | Example] | pd.DataFrame | HuggingFaceDataset"
)
"""What a user may give as data: a file, a dataset's name, what `read` returned, or rows in memory."""


def value_key(value: object) -> str:
    """Equal for two ways of writing one cell: letter case, spacing, and 1.0 for 1 make no difference."""
    text = "" if value is None else value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)
    text = text.strip().casefold()
    return text[:-2] if text.endswith(".0") and text[:-2].lstrip("-").isdecimal() else text


def counts_of(examples: Sequence[Example]) -> str:
    return describe_counts(**annotation_counts(examples))


def describe(examples: Sequence[Example]) -> str:
    """For instance, "3 choice examples (2 annotated, 1 unlabelled)"."""
    return f"{count(len(examples), f'{examples[0].task} example')} ({counts_of(examples)})"


def _check_size(option: str, n: object) -> None:
    if isinstance(n, bool) or not isinstance(n, Integral) or int(n) < 1:
        raise CoherenceError(f"{option} takes a number of examples, 1 or more, not {n!r:.40}")


@dataclass(frozen=True, eq=False, repr=False)
class Dataset:
    """The result of `read`. It can be iterated, and any function that takes data takes it."""

    name: str
    as_read: Sequence[Example]
    """The examples before `ways=2` changes any label. This is what a run stores."""
    settings: Settings
    task: Task[Any]
    reading: Reading | None = None

    @classmethod
    def of(
        cls, name: str, examples: Sequence[Example], settings: Settings, reading: Reading | None = None
    ) -> Self:
        return cls(name, examples, settings, task_for(examples, settings), reading)

    @classmethod
    def read(
        cls,
        data: Data,
        settings: Settings,
        where: Sequence[str] = (),
        sample: int | None = None,
        limit: int | None = None,
    ) -> "Dataset":
        """`where` holds conditions such as `split=test`. Those on one column are alternatives.

        Of the rows that meet them, `sample` draws some by the settings' seed, or `limit` takes the first.
        """
        if sample is not None and limit is not None:
            raise CoherenceError("`sample=` draws examples at random and `limit=` takes the first; give one")
        if isinstance(data, Dataset):
            data._refuse_rereading(settings)
            merged = data.settings.updated(**settings.model_dump(exclude_unset=True))
            dataset = cls.of(data.name, data.as_read, merged, data.reading)
            dataset = replace(dataset, task=dataset.task.with_classes_of(data.task))
        else:
            found = inspect(data, settings).checked().announced()
            dataset = cls.of(found.name, found.examples, settings, found.reading)
        if where:
            dataset = dataset._where([where] if isinstance(where, str) else where)
        if sample is not None:
            return dataset.sample(sample, dataset.settings.seed)
        return dataset if limit is None else dataset.limit(limit)

    def _refuse_rereading(self, settings: Settings) -> None:
        for option in (
            "context",
            "units",
            "offsets",
            "header",
            "quoting",
            *["data_labels"] * self.task.has_open_classes,
        ):
            if getattr(settings, option) not in (None, getattr(self.settings, option)):
                raise CoherenceError(
                    f"{self.name} has been read already; give `{option}=` to `coherence.read`"
                )

    @cached_property
    def examples(self) -> list[Example]:
        return [self.task.adapt(example) for example in self.as_read]

    def __len__(self) -> int:
        return len(self.as_read)

    def __iter__(self) -> Iterator[Example]:
        return iter(self.examples)

    def __repr__(self) -> str:
        return f"Dataset({self.name!r}, {describe(self.as_read)})"

    def to_dict(self) -> dict[str, Any]:
        return {"data": self.name, "task": self.task.name, "examples": list(map(as_record, self.examples))}

    def to_pandas(self) -> "pd.DataFrame":
        """One row for each example, with the keys of our own format."""
        import pandas as pd

        return pd.DataFrame(self.to_dict()["examples"], dtype=object)

    def _repr_html_(self) -> str:
        return self.to_pandas().to_html(max_rows=10, notebook=True)

    def with_examples(self, examples: Sequence[Example]) -> Self:
        """Other examples under the same task, though they may lack some of its classes."""
        return replace(self, as_read=examples)

    @property
    def fixed_settings(self) -> Settings:
        """The settings with `ways` fixed, so that a subset or other data gets the same label set."""
        return self.settings.model_copy(update={"ways": self.task.ways})

    @property
    def _subset_settings(self) -> Settings:
        return self.fixed_settings.model_copy(update={"subset": True})

    def sample(self, n: int, seed: int = 0) -> Self:
        """`n` examples drawn at random, in the file's order. A larger sample holds every smaller one."""
        _check_size("`sample=`", n)

        def rank(example: Example) -> tuple[bytes, str]:
            # An id that is a number may be the row's, and change with the file's order.
            key = (self.task.content(example), example.label) if example.id.isdecimal() else example.id
            return sha256(json.dumps([seed, key]).encode()).digest(), example.id

        drawn = {example.id for example in sorted(self.as_read, key=rank)[:n]}
        examples = [example for example in self.as_read if example.id in drawn]
        return self._subset(examples, f"sample of {n}, seed {seed}")

    def limit(self, n: int) -> Self:
        """The first `n` examples."""
        _check_size("`limit=`", n)
        return self._subset(self.as_read[:n], f"first {n}")

    def _subset(self, examples: Sequence[Example], description: str) -> Self:
        if len(examples) == len(self):
            return self
        name = f"{self.name} ({description})"
        return replace(self, name=name, as_read=examples, settings=self._subset_settings)

    def labelled(self) -> Self:
        """The examples that have a label, with a warning of any others."""
        examples = [example for example in self.examples if example.label is not None]
        if not examples:
            raise CoherenceError(f"no example in {self.name} has a label, and this needs labels")
        if unlabelled := len(self) - len(examples):
            warn(f"{count(unlabelled, 'unlabelled example')} of {self.name} left out")
        return self.with_examples(examples)

    @cached_property
    def columns(self) -> list[str]:
        """The keys of the examples that our format does not define."""
        return list({key: None for example in self.as_read for key in example.model_extra or ()})

    def column_named(self, name: str) -> str:
        return find_name(name, self.columns, "column", self.name)

    def column(self, name: str) -> list[str]:
        """Each example's cell, as `value_key` gives it."""
        name = self.column_named(name)
        return [value_key((example.model_extra or {}).get(name)) for example in self.as_read]

    def _where(self, conditions: Sequence[str]) -> "Dataset":
        wanted: dict[str, set[str]] = {}
        for condition in conditions:
            name, equals, value = condition.partition("=")
            if not equals:
                raise CoherenceError(f"rows are chosen by COLUMN=VALUE, not by {condition!r}")
            wanted.setdefault(self.column_named(name), set()).add(value_key(value))
        chosen: Sequence[int] = range(len(self))
        for column, values in wanted.items():
            cells = self.column(column)
            present = {cells[index] for index in chosen}
            if absent := values - present:
                have = some([repr(cell) for cell in sorted(present)], 10)
                raise CoherenceError(f"no chosen row of {self.name} has {column}={min(absent)}; it is {have}")
            chosen = [index for index in chosen if cells[index] in values]
        name = f"{self.name} ({', '.join(conditions)})"
        return Dataset.of(
            name, [self.as_read[index] for index in chosen], self._subset_settings, self.reading
        )
