"""How a checkpoint is trained or probed."""

from collections.abc import Sequence
from typing import Annotated, Any, Literal, Self, TypeAlias

from pydantic import AfterValidator, BeforeValidator, Field, model_validator

from coherence.options.base import FLOAT_TYPES, Names, Options, Texts, also_spelt, option, split_commas
from coherence.schemas.fields import Probability, Text

MAX_TRIALS = 100
Sampling: TypeAlias = Literal["edges", "even"]
_GROUP_BY = "Keep each value of this column in one fold; id groups nothing."

_SHORT_NAMES = {long: short for short, long in FLOAT_TYPES.items()}


def _several(value: Any) -> Any:
    return [value] if isinstance(value, int | float) else split_commas(value)


def _distinct(values: tuple[Any, ...]) -> tuple[Any, ...]:
    return tuple(dict.fromkeys(values))


_Distinct = (AfterValidator(_distinct), Field(min_length=1))
_Reals = (BeforeValidator(_several, json_schema_input_type=float | Sequence[float] | str), *_Distinct)
_Wholes = (BeforeValidator(_several, json_schema_input_type=int | Sequence[int] | str), *_Distinct)


class Recipe(Options):
    """What is trained, and how. `Settings` says how the data is read and rendered."""

    topic = "Training"

    epochs: int = option(3, "Passes over the data.", value="N", ge=1)
    learning_rates: Annotated[tuple[Annotated[float, Field(gt=0, le=1)], ...], *_Reals] = option(
        (2e-5,), "Several make a grid: 1e-5,2e-5.", value="RATES", validation_alias="learning_rate"
    )
    batch_sizes: Annotated[tuple[Annotated[int, Field(ge=1)], ...], *_Wholes] = option(
        (16,),
        "Examples in one step, over all devices; one or several.",
        value="SIZES",
        validation_alias="batch_size",
    )
    seeds: Annotated[tuple[Annotated[int, Field(ge=0, lt=2**32)], ...], *_Wholes] = option(
        (0,), "Train once with each: 0,1,2.", value="LIST", unset="the seed"
    )
    schedule: Literal["linear", "constant"] = option("linear", "Whether the rate rises and falls, or stays.")
    select: Literal["accuracy", "strict", "lenient"] = option("accuracy", "The figure that chooses, on dev.")
    precision: Annotated[Literal["auto", "fp32", "bf16", "fp16"], also_spelt(_SHORT_NAMES)] = option(
        "auto", "Mixed precision. auto takes 16 bits where they are faster."
    )
    packed: bool = option(False, "Skip padding. For BERT and its kin.")
    new_head: bool = option(False, "Discard the base's last layer.")
    invalidate: bool = option(False, "Teach that shuffled text is invalid (Forced Invalidation).")
    spans: bool = option(False, "Also train on the labels of spans.")
    sampling: Sampling = option("edges", "Draw a few of those spans at the evidence's edges, or any 16.")
    folds: int | None = option(
        None, "Score the data by K models that each saw the rest.", value="K", ge=2, le=MAX_TRIALS
    )
    group_by: Text | None = option(None, _GROUP_BY, value="COLUMN", unset="the cluster")
    allow_leaks: bool = option(False, "Go on though the model has seen held-out examples.")
    ablate: Annotated[Names, AfterValidator(_distinct)] = option(
        (), "Also train on only-hypothesis, shuffle-1, random-labels...", value="NAME", repeated=True
    )
    share: Probability | None = option(
        None, "Of the labels that random-labels draws anew.", value="SHARE", unset="1"
    )

    @property
    def is_grid(self) -> bool:
        return len(self.learning_rates) * len(self.batch_sizes) > 1

    @model_validator(mode="after")
    def _check(self) -> Self:
        if (trials := len(self.learning_rates) * len(self.batch_sizes) * len(self.seeds)) > MAX_TRIALS:
            raise ValueError(f"`seeds=` and the grid make {trials:,} trials, and the limit is {MAX_TRIALS}")
        if self.group_by and not self.folds:
            raise ValueError("`group_by=` needs `folds=`")
        if self.folds and (self.seeds[1:] or self.ablate):
            raise ValueError("`folds=` takes one seed and no `ablate=`; run it once for each seed")
        if self.ablate and (self.spans or self.invalidate):
            raise ValueError(
                "`ablate=` compares with plain training, so it takes no `spans=True` or `invalidate=True`"
            )
        return self


class HeldOutOptions(Options):
    topic = "Choosing examples"

    dev_where: Texts = option((), "Take only these rows of the dev set.", value="COLUMN=VALUE", repeated=True)
    test_where: Texts = option(
        (), "Take only these rows of the test set.", value="COLUMN=VALUE", repeated=True
    )


class ProbingOptions(Options):
    topic = "Probing"

    pooling: Literal["mean", "first", "last"] = option("mean", "The tokens whose vectors are probed.")
    folds: int = option(5, "The number of folds.", value="K", ge=2, le=100)
    group_by: Text | None = option(None, _GROUP_BY, value="COLUMN", unset="the cluster")
