"""The record of a run: `run.json` in its folder, format version 1."""

from collections.abc import Iterable
from datetime import datetime
from typing import Any, Literal, Self

from pydantic import BaseModel, ConfigDict, Field

from coherence.schemas.fields import Probability
from coherence.schemas.settings import Settings

Interval = tuple[Probability, Probability]


class Stored(BaseModel):
    model_config = ConfigDict(extra="allow", frozen=True)


class Intervals(Stored):
    """95% bootstrap intervals over examples."""

    accuracy: Interval | None = None
    strict: Interval | None = None
    lenient: Interval | None = None


class Scores(Stored):
    """The three figures, as fractions, over a set of annotated examples. Null where one is undefined."""

    examples: int = Field(ge=0, description="The number of annotated examples.")
    accuracy: Probability | None = None
    strict: Probability | None = None
    lenient: Probability | None = None
    intervals: Intervals = Intervals()


class GroupScores(Scores):
    """The figures of the examples that share a label, or a value of some field."""

    examples_all: int = Field(ge=0, description="The number of labelled examples, annotated or not.")
    accuracy_all: Probability


class Baseline(Stored):
    """The highest value of each figure that an answer blind to the text reaches."""

    accuracy: Probability
    strict: Probability
    lenient: Probability
    rules: dict[str, str] = Field(description="By figure, the rule that reaches it.")


class Failures(Stored):
    """Why examples are not strictly coherent. The last two kinds are among those with the full text right."""

    total: int
    full_text_wrong: int
    label_without_evidence: int
    missed_evidence: int
    both: int = Field(description="Examples counted in both of the last two kinds.")
    right_answer_without_evidence: int | None = Field(
        None, description="Those of label_without_evidence that give the full text's right answer there."
    )


class Threshold(Stored):
    """How ρ was set for a choice task, or the threshold that was fixed for two-way entailment."""

    method: Literal["fixed", "cross-validated", "emnlp2021"]
    values: list[Probability] = Field(
        description="Fixed: ρ. Cross-validated: ρ by fold. emnlp2021: the ρ of strict, then that of lenient."
    )


class OfficialFigure(Stored):
    """A figure by which a benchmark ranks its task. Only a correlation can be below 0."""

    value: float | None
    interval: tuple[float, float] | None


class Figures(Scores):
    """Everything that is computed from the examples and the predictions."""

    spans: int = Field(ge=0, description="The number of scored spans in the annotated examples.")
    majority: Probability | None = None
    examples_all: int = Field(ge=0, description="The number of examples behind accuracy_all.")
    accuracy_all: Probability | None = None
    majority_all: Probability | None = None
    with_evidence: Probability | None = Field(None, description="Lenient, on the spans with the evidence.")
    without_evidence: Probability | None = Field(None, description="Lenient, on the other spans.")
    exact_match: Probability | None = Field(None, description="For questions, over examples_all.")
    f1: Probability | None = Field(None, description="For questions, over examples_all.")
    official: dict[str, OfficialFigure] | None = Field(None, description="SuperGLUE's, over examples_all.")
    undecided: int | None = Field(None, description="For choice, the spans that ρ leaves undecided.")
    unlabelled: int = Field(ge=0, description="Examples with no label, which count in no figure.")
    invalid: int = Field(ge=0, description="Predictions of the class invalid.")
    sampled: int = Field(0, description="Examples scored on a sample of their spans.")
    windowed: int = Field(0, description="Spans answered from windows.")
    left_out: int = Field(0, description="Examples left out, as their evidence fits in no window.")
    threshold: Threshold | None = None
    baseline: Baseline | None = None
    failures: Failures | None = None
    by: dict[str, dict[str, GroupScores]] = Field(
        description="By field, `label` included, and then by value."
    )


class Truncation(Stored):
    """What a checkpoint's tokenizer did to the spans."""

    limit: int | None = Field(description="The most tokens that an input could have.")
    cut: int = Field(ge=0, description="The number of spans that were cut.")
    longest: int = Field(ge=0, description="The tokens in the longest input, before any cut.")


class PathTried(Stored):
    """A fast path, in one precision."""

    name: str
    dtype: str
    dropped: str | None = Field(None, description="Why it was not used. Null: it was.")


class Source(Stored):
    """Where the predictions came from."""

    kind: Literal["checkpoint", "server", "predictions", "callable"]
    name: str
    revision: str | None = Field(None, description="The hub's commit, or a SHA-256 of the local files.")
    base: str | None = Field(None, description="For an adapter, the checkpoint that it was applied to.")
    base_revision: str | None = None
    classes: list[str] | None = None
    prompt: str | None = Field(None, description="A language model's prompt, with its chat template.")
    label_words: dict[str, str] | None = None
    device: str | None = None
    dtype: str | None = Field(None, description="Two types joined by + where there was a second pass.")
    settled_at: float | None = Field(None, description="A fixed ρ near which the second pass also looked.")
    path: str | None = Field(None, description="stock, or the fast path that was taken.")
    paths: list[PathTried] = Field([], description="Every fast path that was tried, in order.")
    parameters: dict[str, Any] | None = Field(None, description="What a server was sent with each prompt.")
    computed: int | None = Field(None, description="Spans given to the model. The rest were reused.")
    unparsed: int = Field(0, description="A server's answers that could not be parsed, which are wrong.")
    truncation: Truncation | None = Field(None, description="Null: unknown.")
    packages: dict[str, str] = Field({}, description="The versions of the packages that ran the model.")
    warnings: list[str] = []

    def with_warnings(self, more: Iterable[str]) -> Self:
        return self.model_copy(update={"warnings": [*self.warnings, *more]})


class RunRecord(Stored):
    """A run's figures, and what is needed to repeat it."""

    version: Literal[1] = 1
    created: datetime
    coherence_version: str
    data: str
    full_set: str | None = None
    task: str
    settings: Settings
    model: Source
    figures: Figures
    signature: str
    warnings: list[str] = []
