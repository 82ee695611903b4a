"""The options of a training, and its record: `training.json` in its folder, format version 1."""

from collections.abc import Sequence
from datetime import datetime
from typing import Annotated, Any, Literal, Self, TypeAlias

from pydantic import AfterValidator, BaseModel, BeforeValidator, ConfigDict, Field, model_validator

from coherence.schemas.fields import Probability, Text
from coherence.schemas.runs import Interval, Stored
from coherence.schemas.settings import Names, OptionSet, Settings, split_commas

MAX_TRIALS = 100
Sampling: TypeAlias = Literal["edges", "even"]


def _several(value: Any) -> Any:
    return [value] if isinstance(value, int | float) else split_commas(value)


def _distinct(values: tuple[Any, ...]) -> tuple[Any, ...]:
    return tuple(dict.fromkeys(values))


_Several = (BeforeValidator(_several), AfterValidator(_distinct), Field(min_length=1))


class Recipe(OptionSet):
    """What is trained, and how. `Settings` says how the data is read and rendered."""

    epochs: int = Field(3, ge=1)
    learning_rates: Annotated[tuple[Annotated[float, Field(gt=0, le=1)], ...], *_Several] = (2e-5,)
    batch_sizes: Annotated[tuple[Annotated[int, Field(ge=1)], ...], *_Several] = Field(
        (16,), description="Examples in one step, over all devices."
    )
    seeds: Annotated[tuple[Annotated[int, Field(ge=0, lt=2**32)], ...], *_Several] = (0,)
    select: Literal["accuracy", "strict", "lenient"] = Field("accuracy", description="On the dev set.")
    precision: Literal["auto", "fp32", "bf16", "fp16"] = "auto"
    packed: bool = Field(False, description="Lay a micro-batch's inputs end to end, without padding.")
    new_head: bool = Field(False, description="Keep nothing of the base's last layer.")
    invalidate: bool = Field(False, description="Forced Invalidation.")
    spans: bool = Field(False, description="Also train on the labels of spans.")
    sampling: Sampling = Field("even", description="How `spans` draws them.")
    folds: int | None = Field(None, ge=2, le=MAX_TRIALS)
    group_by: Text | None = Field(None, description="A column whose values each stay within one fold.")
    ablate: Annotated[Names, AfterValidator(_distinct)] = ()
    share: Probability | None = Field(None, description="Of the labels that random-labels draws anew.")

    @property
    def is_grid(self) -> bool:
        return len(self.learning_rates) * len(self.batch_sizes) > 1

    @model_validator(mode="after")
    def _check(self) -> Self:
        if (trials := len(self.learning_rates) * len(self.batch_sizes) * len(self.seeds)) > MAX_TRIALS:
            raise ValueError(f"--seeds and the grid make {trials:,} trials, and the limit is {MAX_TRIALS}")
        if self.sampling != "even" and not self.spans:
            raise ValueError("--sampling needs --spans")
        if self.group_by and not self.folds:
            raise ValueError("--group-by needs --folds")
        if self.folds and (self.seeds[1:] or self.ablate):
            raise ValueError("--folds takes one seed and no --ablate; run it once for each seed")
        if self.ablate and (self.spans or self.invalidate):
            raise ValueError("--ablate compares with plain training, so it takes no --spans or --invalidate")
        return self


class Hyperparameters(BaseModel):
    """One point of the grid, with one seed."""

    model_config = ConfigDict(frozen=True)

    learning_rate: float
    batch_size: int
    seed: int


class Epoch(Stored):
    loss: float
    dev: float | None = Field(None, description="The figure that `select` names.")
    flagged: float | None = Field(None, description="The share of the dev set's shuffled copies told apart.")

    @property
    def selection_score(self) -> float | None:
        """Under Forced Invalidation, the shuffled copies count as much as the dev set itself."""
        return self.dev if self.dev is None or self.flagged is None else (self.dev + self.flagged) / 2


class Trial(Stored):
    """One model, trained from the base."""

    variant: str = Field(description="full, an ablation's name, or fold-N.")
    choices: Hyperparameters
    examples: int
    epochs: list[Epoch]
    best_epoch: int = Field(description="Counted from 1.")
    precision: str
    device: str
    outputs: tuple[str, ...]
    head: str = Field(description="What was kept of the base's head.")
    kept_in: str | None = Field(None, description="The model's folder, within this one. Null: not kept.")

    @property
    def best(self) -> Epoch:
        return self.epochs[self.best_epoch - 1]


class TestResult(Stored):
    """A kept model on the test set."""

    seed: int
    run: str = Field(description="The run's folder, within this one.")
    accuracy_all: Probability | None
    accuracy: Probability | None
    strict: Probability | None
    lenient: Probability | None
    signature: str


class AblationResult(Stored):
    """A model trained on ablated data, beside the full one, on the same held-out examples."""

    name: str
    input: Literal["ablated", "intact"] = Field(description="What it was shown. The full model: intact.")
    examples: int
    accuracy: Probability
    full: Probability
    interval: tuple[float, float] | None = Field(description="Of accuracy minus full.")
    p: Probability = Field(description="Exact McNemar, uncorrected.")
    accuracy_interval: Interval | None


class Split(Stored):
    name: str
    examples: int
    digest: str = Field(description="A SHA-256 of the examples.")


class TrainingPlan(Stored):
    """Everything that decides the result. A killed training resumes only under the same plan."""

    version: Literal[1] = 1
    base: str
    base_revision: str
    task: str
    splits: dict[str, Split] = Field(description="train, and any of dev and test.")
    recipe: Recipe
    settings: Settings


class TrainingRecord(TrainingPlan):
    """A finished training."""

    created: datetime
    packages: dict[str, str]
    trials: list[Trial]
    tests: Sequence[TestResult] = ()
    ablations: Sequence[AblationResult] = ()
    folds: dict[str, int] = Field({}, description="By id, the fold that held the example out.")
    warnings: Sequence[str] = ()
