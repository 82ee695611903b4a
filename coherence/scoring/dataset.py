"""The examples of a run, with their task, and the spans that must be predicted for them."""

from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any, NamedTuple, Self

from coherence.data.examples import read_examples
from coherence.errors import CoherenceError
from coherence.schemas.examples import Example
from coherence.schemas.predictions import Span
from coherence.schemas.settings import Settings
from coherence.spans import task_for
from coherence.spans.task import full_span


class Named(NamedTuple):
    """Examples as they were read, before `--two-way` changes any label. This is what a run stores."""

    name: str
    examples: Sequence[Example]


class Dataset:
    def __init__(self, data: Named, full_set: Named | None, settings: Settings) -> None:
        self.data, self.larger, self.settings = data, full_set, settings
        self.task = task_for(data.examples, settings.ways)
        self.examples: list[Example] = [self.task.adapt(example) for example in data.examples]
        self.annotated = [example for example in self.examples if example.annotated]
        self.full_set = None if full_set is None else self._join(full_set)
        self.wanted = self._wanted()
        """By id, each example that needs predictions, and on which spans."""

    @classmethod
    def read(cls, data: str | Path, full_set: str | Path | None, settings: Settings) -> Self:
        larger = None if full_set is None else Named(str(full_set), read_examples(full_set, settings))
        return cls(Named(str(data), read_examples(data, settings)), larger, settings)

    def lines(self) -> Iterator[dict[str, Any]]:
        return self.task.lines(self.wanted.values(), self.settings.template)

    def _join(self, larger: Named) -> list[Example]:
        """The labelled examples of the larger set, under the ids by which their predictions are found.

        One that the data also has takes the data's id, so that it is predicted once. One whose id the data
        uses for another text gets the prefix `full-set:`.
        """
        labelled = [example for example in larger.examples if example.label is not None]
        if not labelled:
            raise CoherenceError(f"--full-set {larger.name} has no labels, so it gives no accuracy")
        if labelled[0].task != self.examples[0].task:
            raise CoherenceError(
                f"--full-set {larger.name} is {labelled[0].task} data, unlike {self.data.name}"
            )
        if task_for(labelled, self.settings.ways).name != self.task.name:
            raise CoherenceError(
                f"only one of {self.data.name} and {larger.name} is three-way; pass --two-way or --three-way"
            )
        content = {example.id: self.task.content(example) for example in self.examples}
        by_content = {content[one.id]: one.id for one in self.examples if one.label is not None}
        renamed = []
        for example in labelled:
            name, own = example.id, self.task.content(example)
            if content.get(name) != own:
                name = by_content.get(own, f"full-set:{name}" if name in content else name)
            renamed.append(self.task.adapt(example).model_copy(update={"id": name}))
        return renamed

    def _wanted(self) -> dict[str, tuple[Example, Sequence[Span]]]:
        pairs = ((one, self.task.spans_to_predict(one, self.settings.all_spans)) for one in self.examples)
        wanted = {example.id: (example, spans) for example, spans in pairs if spans}
        if not wanted:
            raise CoherenceError(
                f"no example in {self.data.name} has a label, so there is nothing to score; "
                "add labels, or pass --all-spans to predict its spans anyway"
            )
        for example in self.full_set or ():
            wanted.setdefault(example.id, (example, [full_span(example)]))
        return wanted
