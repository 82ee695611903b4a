"""The figures of a run, as `run.json` stores them."""

from typing import Any, Literal

from pydantic import Field, SerializerFunctionWrapHandler, model_serializer

from coherence.schemas.fields import Probability, Stored

Interval = tuple[Probability, Probability]
ERASURE_FIGURES = ("sufficiency", "comprehensiveness")


class Intervals(Stored):
    """95% intervals, with the cluster as their unit."""

    accuracy: Interval | None = None
    strict: Interval | None = None
    lenient: Interval | None = None


class RunIntervals(Intervals):
    """Only a run under subsets has the last two."""

    sufficiency: tuple[float, float] | None = None
    comprehensiveness: tuple[float, float] | None = None

    @model_serializer(mode="wrap")
    def _without_unset(self, serialise: SerializerFunctionWrapHandler) -> Any:
        unset = set(ERASURE_FIGURES) - self.model_fields_set
        return {name: value for name, value in serialise(self).items() if name not in unset}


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
    lenient: Probability | None = None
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
    right_answer_with_no_unit: int | None = Field(
        None, description="Those that give it with no unit of the evidence. The others needed a part of it."
    )


class Threshold(Stored):
    """How ρ was set for a choice task, or the threshold that was fixed for two-way entailment."""

    method: Literal["fixed", "cross-validated", "emnlp2021"]
    values: list[Probability] = Field(
        description="Fixed: ρ. Cross-validated: ρ by fold. emnlp2021: the ρ of strict, then that of lenient."
    )


class Estimate(Stored):
    value: float | None
    interval: tuple[float, float] | None


class Cuts(Stored):
    """What keeping some units alone, or removing them, does to the answer."""

    sufficiency: Estimate
    comprehensiveness: Estimate
    right_alone: Estimate = Field(
        description="The share that get the example's label from those units alone."
    )
    right_without: Estimate = Field(description="The share that get it from the other units.")


class Control(Stored):
    """The evidence beside as many random units from outside it."""

    examples: int = Field(description="Those with evidence, and at least as many other units.")
    evidence: Cuts
    random: Cuts


class AnswerCount(Stored):
    answer: str
    spans: int


class Figures(Scores):
    """Everything that is computed from the examples and the predictions."""

    intervals: RunIntervals = RunIntervals()
    spans: int = Field(ge=0, description="The number of scored spans in the annotated examples.")
    clusters: int | None = Field(None, description="The number of clusters among the annotated examples.")
    clustered_by: str | None = Field(None, description="The field that makes them. Null: the same text.")
    strict_bounds: Interval | None = Field(
        None, description="Over all labelled examples, if some lack evidence."
    )
    open_examples: int | None = Field(None, description="Those whose annotation would make the bounds meet.")
    chosen: bool = Field(
        False,
        description="Whether examples were annotated for being open. Figures are then over all.",
    )
    majority: Probability | None = None
    examples_all: int = Field(ge=0, description="The number of examples behind accuracy_all.")
    accuracy_all: Probability | None = None
    majority_all: Probability | None = None
    with_evidence: Probability | None = Field(None, description="Lenient, on the spans with the evidence.")
    without_evidence: Probability | None = Field(None, description="Lenient, on the other spans.")
    sufficiency: float | None = Field(None, description="Under subsets, p(ŷ | full) − p(ŷ | the evidence).")
    comprehensiveness: float | None = Field(None, description="Under subsets, p(ŷ | full) − p(ŷ | the rest).")
    control: Control | None = None
    exact_match: Probability | None = Field(None, description="For questions, over examples_all.")
    f1: Probability | None = Field(None, description="For questions, over examples_all.")
    answers_without_evidence: list[AnswerCount] | None = Field(
        None, description="For questions, the commonest answers on the spans where the model should abstain."
    )
    official: dict[str, Estimate] | None = Field(None, description="SuperGLUE's, over examples_all.")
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
