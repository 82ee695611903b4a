"""Which spans are asked about, and how their answers become figures."""

from string import Formatter
from typing import Annotated, Literal, Self

from pydantic import AfterValidator, model_validator

from coherence.options.base import Affects, Names, Options, option
from coherence.schemas.fields import Probability, Text

DEFAULT_TEMPLATE = "Speaker{speaker}: {text}"
_SIGNATURE, _FIGURES = Affects.SIGNATURE, Affects.FIGURES


def _check_template(template: str) -> str:
    fields = {part[1:] for part in Formatter().parse(template) if part[1] is not None}
    if fields - {("speaker", "", None)} != {("text", "", None)}:
        raise ValueError("must hold {text}, may hold {speaker}, and takes no other field")
    return template


class ProtocolOptions(Options):
    topic = "Spans"

    protocol: Literal["stated", "subsets", "emnlp2021"] = option(
        "stated",
        "stated scores every span; subsets a few probes, for retrieval and long texts; and emnlp2021 has the "
        "arithmetic of the 2021 table.",
        _SIGNATURE | _FIGURES,
    )
    template: Annotated[str, AfterValidator(_check_template)] = option(
        DEFAULT_TEMPLATE, "How a turn is written.", _SIGNATURE
    )
    control: bool = option(
        False, "With subsets, also keep and remove as many random units as the evidence has."
    )
    all_spans: bool = option(False, "Include every span of unannotated examples.")
    max_spans: int | None = option(
        None,
        "Score N spans of each example at random, besides those at the evidence's edges.",
        _SIGNATURE,
        value="N",
        ge=2,
    )
    window: int | None = option(
        None, "Read longer spans in overlapping windows.", _SIGNATURE, value="WORDS", ge=1
    )
    seed: int = option(0, "Seeds whatever is random.", _SIGNATURE | _FIGURES, value="N", ge=0)
    plan_version: Literal[1, 2] = option(
        2, "How spans are sampled and windows measured. Releases 0.1 and 0.2 had version 1.", internal=True
    )

    @model_validator(mode="after")
    def _check_control(self) -> Self:
        if self.control and self.protocol != "subsets":
            raise ValueError('`control=True` needs `protocol="subsets"`')
        return self


class MetricOptions(Options):
    topic = "Figures"

    threshold: Probability | None = option(
        None,
        "For stories, fix ρ. For two-way entailment, the least probability that counts as entailed.",
        _SIGNATURE | _FIGURES,
        value="R",
    )
    cluster: Text | None = option(
        None,
        "The column that groups examples in intervals and tests. With id, each example stands alone.",
        _FIGURES,
        value="COLUMN",
        unset="the source document, else the text",
    )
    by: Names = option((), "Also give figures by this column.", _FIGURES, value="COLUMN", repeated=True)
