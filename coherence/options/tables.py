"""Which table is extended, where its new cells go, how they are written, and which mismatches may stand."""

from collections.abc import Mapping, Sequence
from typing import Annotated, Any, Literal, Self, get_args

from pydantic import BeforeValidator, model_validator

from coherence.options.base import Options, option, split_commas
from coherence.schemas.figures import ERASURE_FIGURES

Format = Literal["latex", "markdown", "csv", "tsv", "model-index"]
_FIGURES = {"em": "exact_match"} | {
    name: name for name in ("accuracy", "exact_match", "f1", "strict", "lenient", *ERASURE_FIGURES)
}
_LISTED = "accuracy, em, f1, strict, lenient, sufficiency or comprehensiveness"


def _format(name: Any) -> str:
    if (key := str(name).casefold()) not in get_args(Format):
        raise ValueError(f"{name!r} is not one of {', '.join(get_args(Format))}")
    return key


def _figure(name: Any) -> str:
    if (key := str(name).strip().casefold()) not in _FIGURES:
        raise ValueError(f"{name!r} is no figure of a table; use {_LISTED}")
    return _FIGURES[key]


def _figures(given: Any) -> Any:
    names = split_commas(given or ())
    return tuple(dict.fromkeys(map(_figure, names))) if isinstance(names, Sequence) else given


def _headings(given: Any) -> Any:
    if isinstance(given, Mapping):
        given = [f"{name}={text or ''}" for name, text in given.items()]
    if not isinstance(given, Sequence):
        return given
    headings: dict[str, str] = {}
    for pair in [given] if isinstance(given, str) else given:
        name, _, text = " ".join(str(pair).split()).partition("=")
        if (first := headings.setdefault(_figure(name), text.strip())) != text.strip():
            raise ValueError(f"{name} has two headings, {first!r} and {text!r}")
    return headings


NameOrNumber = Annotated[str, BeforeValidator(str, json_schema_input_type=str | int)]
FigureNames = Annotated[
    tuple[str, ...], BeforeValidator(_figures, json_schema_input_type=str | Sequence[str])
]
Headings = Annotated[
    dict[str, str], BeforeValidator(_headings, json_schema_input_type=Mapping[str, str] | Sequence[str])
]


class MixingOptions(Options):
    topic = "Signatures"

    allow_mixed: bool = option(False, "Take figures whose signatures differ or are unknown, and say so.")


class StyleOptions(MixingOptions):
    """Those that a grid's table takes too."""

    topic = "The table"

    format: Annotated[Format, BeforeValidator(_format)] | None = option(
        None,
        "latex, markdown, csv or tsv; for `table`, also model-index for a Hugging Face model card.",
        value="NAME",
        unset="by the file's name, else markdown",
    )
    figures: FigureNames = option(
        (),
        f"The columns to write: {_LISTED}.",
        value="LIST",
        unset="strict,lenient; a new table also has accuracy",
    )
    headings: Headings = option(
        {},
        "A column's heading, as in strict=Consistency.",
        value="FIGURE=TEXT",
        unset="the figure's name",
        repeated=True,
    )
    compact: bool | None = option(None, "Short headings and no Δ.", unset="as in the table, else no")
    bold: bool = option(False, "Bold the best figure of each column that is written.")
    intervals: bool = option(False, "Add 95% intervals.")
    significance: bool | None = option(
        None,
        "Mark the figures that are significantly worse than the best of their column.",
        unset="only in a grid",
    )
    baseline: NameOrNumber | None = option(
        None, "Mark the figures that differ significantly from this row's instead.", value="ROW"
    )

    @model_validator(mode="after")
    def _check_baseline(self) -> Self:
        if self.baseline is not None and self.significance is False:
            raise ValueError("`baseline=` asks for tests, and `significance=False` for none; give one")
        return self

    @property
    def asks_for_tests(self) -> bool:
        return bool(self.significance) or self.baseline is not None


class TableOptions(StyleOptions):
    in_place: bool = option(False, "Change the table's own file.")
    label: NameOrNumber | None = option(
        None, "Which table: its \\label, the heading above it, or its number.", value="LABEL"
    )
    after: NameOrNumber | None = option(
        None,
        "The column that new ones follow: a heading, a number or `end`.",
        value="COLUMN",
        unset="the accuracy column",
    )
    below: str | None = option(None, "The row that new rows follow.", value="ROW", unset="the last")
    allow_mismatch: bool = option(
        False, "Take a run although its row shows another accuracy, EM or F1. That figure stays."
    )
    keep_marks: bool = option(False, "Keep what was added to a cell by hand, even if its figure changes.")
