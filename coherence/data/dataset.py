"""Examples with their task: what every command works on."""

import json
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any, Protocol, Self, TypeAlias

from coherence.data.reader import annotation_counts, inspect
from coherence.errors import CoherenceError, count, find_name, warn
from coherence.options.reading import ReadingOptions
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


@dataclass(frozen=True, eq=False, repr=False)
class Dataset:
    """The result of `read`. It can be iterated, and any function that takes data takes it."""

    name: str
    original: Sequence[Example]
    """The examples before `ways=2` changes any label. This is what a run stores."""
    task: Task[Any]
    options: ReadingOptions = field(default_factory=ReadingOptions)
    reading: Reading | None = None
    is_subset: bool = False
    """Whether these are some chosen rows of the data."""

    @classmethod
    def of(
        cls, name: str, examples: Sequence[Example], settings: Settings, reading: Reading | None = None
    ) -> Self:
        options = ReadingOptions.among(settings.model_dump(exclude_unset=True))
        return cls(name, examples, task_for(examples, settings), options, reading, settings.subset)

    def completing(self, settings: Settings) -> Settings:
        """The settings, with how this dataset was read wherever they leave that open."""
        return settings.updated(
            **self.options.model_dump(exclude_unset=True)
            | settings.model_dump(exclude_unset=True, exclude_none=True)
        )

    def with_classes_of(self, other: "Dataset") -> Self:
        return replace(self, task=self.task.with_classes_in([], self.task, other.task))

    @cached_property
    def examples(self) -> list[Example]:
        return [self.task.adapt(example) for example in self.original]

    def __len__(self) -> int:
        return len(self.original)

    def __iter__(self) -> Iterator[Example]:
        return iter(self.examples)

    def __repr__(self) -> str:
        return f"Dataset({self.name!r}, {describe(self.original)})"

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
        return replace(self, original=examples)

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
        return list({key: None for example in self.original for key in example.model_extra or ()})

    def column_named(self, name: str) -> str:
        return find_name(name, self.columns, "column", self.name)

    def column(self, name: str) -> list[str]:
        """Each example's cell, as `value_key` gives it."""
        name = self.column_named(name)
        return [value_key((example.model_extra or {}).get(name)) for example in self.original]


def read(data: Data, settings: Settings) -> Dataset:
    """The first stage. Besides the options of reading, it takes those that set up the task."""
    if not isinstance(data, Dataset):
        found = inspect(data, settings).checked().announced()
        return Dataset.of(found.name, found.examples, settings, found.reading)
    for name in (
        "context",
        "units",
        "offsets",
        "header",
        "quoting",
        *["data_labels"] * data.task.output.is_open,
    ):
        if getattr(settings, name) not in (None, getattr(data.options, name)):
            raise CoherenceError(f"{data.name} has been read already; give `{name}=` to `coherence.read`")
    again = Dataset.of(data.name, data.original, data.completing(settings), data.reading)
    return replace(again, is_subset=data.is_subset).with_classes_of(data)
