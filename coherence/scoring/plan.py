"""Which spans of a dataset are scored, and which a model must be asked about for that."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any, Self, TypeAlias

from coherence.data.dataset import Data, Dataset
from coherence.errors import CoherenceError
from coherence.metrics.span_table import SpanSample
from coherence.options.settings import Settings
from coherence.schemas.examples import Example
from coherence.schemas.predictions import Answers, Request, Span
from coherence.scoring.sampling import sample
from coherence.scoring.windows import Windows
from coherence.tasks import task_for
from coherence.tasks.spans import full_span, too_many_spans

SpansById: TypeAlias = dict[str, tuple[Example, Sequence[Span]]]


class SpanPlan:
    def __init__(self, dataset: Dataset, larger: Dataset | None = None) -> None:
        """`larger` is `full_set=` as it was read; `full_set` holds its examples as they are scored."""
        self.dataset, self.larger, self.settings = dataset, larger, dataset.settings
        self.task = dataset.task
        if self.task.has_open_classes and task_for(dataset.as_read, self.settings).output != self.task.output:
            self.settings = self.settings.model_copy(update={"classes": self.task.output.names})
        if larger and larger.task.kind == self.task.kind:
            self.task = self.task.with_classes_of(larger.task)
        self.examples: list[Example] = [self.task.adapt(example) for example in dataset.as_read]
        self._left_out_texts: set[Any] = set()
        self.left_out: list[str] = []
        """The ids of the examples whose evidence fits in no window."""
        if window := self.settings.window:
            self._leave_out(window)
        self.annotated = [example for example in self.examples if example.annotated]
        self.full_set = None if larger is None else self._join(larger)
        self.samples: dict[str, SpanSample] = {}
        self.scored = self._scored()
        """By id, each example that needs answers, and on which spans."""
        self.windowed: dict[str, tuple[Windows, list[Span]]] = {}
        """By id, the spans that are answered from windows."""
        self.wanted = self._in_windows(window) if window else self.scored
        """By id, each example that the model is asked about, and on which spans."""

    @classmethod
    def read(cls, data: Data, full_set: "Data | None", settings: Settings, **rows: Any) -> Self:
        """`rows` choose some of the data, as in `Dataset.read`."""
        dataset = whole = Dataset.read(data, settings)
        if any(value not in (None, ()) for value in rows.values()):
            dataset = Dataset.read(whole, settings, **rows)
            dataset = replace(dataset, task=dataset.task.with_classes_of(whole.task))
        return cls(dataset, None if full_set is None else Dataset.read(full_set, dataset.settings))

    @property
    def spans_wanted(self) -> int:
        return sum(len(spans) for _, spans in self.wanted.values())

    def requests(self) -> Iterator[Request]:
        return self.task.requests(self.wanted.values(), self.settings.template)

    def complete(self, answers: Answers) -> Answers:
        """Add to the model's answers those on the spans that were read in windows."""
        whole = dict(answers)
        for name, (windows, spans) in self.windowed.items():
            whole[name] = answers[name] | windows.combine(self.task, spans, answers[name])
        return whole

    def _leave_out(self, words: int) -> None:
        fits = {
            example.id: Windows(example, words, self.settings.plan_version).hold_evidence()
            for example in self.examples
        }
        if not any(fits.values()):
            raise CoherenceError(f"no example's evidence fits in a window of {words} words; widen `window=`")
        self.left_out = [name for name, fit in fits.items() if not fit]
        texts = {self.task.content(example) for example in self.examples if not fits[example.id]}
        self.examples = [example for example in self.examples if fits[example.id]]
        self._left_out_texts = texts - set(map(self.task.content, self.examples))

    def _join(self, larger: Dataset) -> list[Example]:
        """The labelled examples of the larger set, under the ids by which their predictions are found.

        One that the data also has takes the data's id, so that it is predicted once. One whose id the data
        uses for another text gets the prefix `full-set:`.
        """
        labelled = [example for example in larger.as_read if example.label is not None]
        if not labelled:
            raise CoherenceError(f"`full_set=` {larger.name} has no labels, so it gives no accuracy")
        if larger.task.kind != self.task.kind:
            raise CoherenceError(
                f"`full_set=` {larger.name} is {larger.task.kind} data, unlike {self.dataset.name}"
            )
        if larger.task.name != self.task.name:
            raise CoherenceError(
                f"only one of {self.dataset.name} and {larger.name} is three-way; pass `ways=2` or `ways=3`"
            )
        content = {example.id: self.task.content(example) for example in self.examples}
        by_content = {content[e.id]: e.id for e in self.examples if e.label is not None}
        renamed = []
        for example in labelled:
            name, text = example.id, self.task.content(example)
            if text in self._left_out_texts:
                continue
            if content.get(name) != text:
                name = by_content.get(text, f"full-set:{name}" if name in content else name)
            renamed.append(self.task.adapt(example).model_copy(update={"id": name}))
        return renamed

    def _spans_of(self, example: Example) -> Sequence[Span]:
        """The spans of an annotated example, the full text of one with a label alone, else none."""
        if not (example.annotated or self.settings.all_spans):
            return [] if example.label is None else [full_span(example)]
        spans, limit = self.task.spans(example), self.settings.max_spans
        if fault := too_many_spans(example, len(spans), limit):
            raise CoherenceError(f"example {example.id!r} {fault}")
        if limit and (
            drawn := sample(
                example,
                spans,
                limit,
                [self.settings.seed, self.task.content(example)],
                self.settings.plan_version,
            )
        ):
            self.samples[example.id] = drawn
            return drawn.spans
        return spans.listed

    def _in_windows(self, words: int) -> SpansById:
        wanted: SpansById = {}
        for name, (example, spans) in self.scored.items():
            windows = Windows(example, words, self.settings.plan_version)
            self.windowed[name] = windows, [span for span in spans if not windows.fits(span)]
            wanted[name] = example, windows.pieces_of_all(spans)
        return wanted

    def _scored(self) -> SpansById:
        pairs = ((example, self._spans_of(example)) for example in self.examples)
        wanted = {example.id: (example, spans) for example, spans in pairs if spans}
        if not wanted:
            raise CoherenceError(
                f"no example in {self.dataset.name} has a label, so there is nothing to score; "
                "add labels, or pass `all_spans=True` to predict its spans anyway"
            )
        for example in self.full_set or ():
            wanted.setdefault(example.id, (example, [full_span(example)]))
        return wanted
