"""The record of a training: `training.json` in its folder, format version 1."""

from collections.abc import Sequence
from datetime import datetime
from typing import Any, Literal

from pydantic import BaseModel, ConfigDict, Field, field_validator

from coherence.options.settings import Settings
from coherence.options.training import Recipe
from coherence.schemas.fields import Probability, Stored
from coherence.schemas.figures import Interval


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

    @field_validator("recipe", mode="before")
    @classmethod
    def _name_sampling(cls, recipe: Any) -> Any:
        """Release 0.1 drew spans evenly, and did not record it."""
        return {"sampling": "even"} | recipe if isinstance(recipe, dict) else recipe


class TrainingRecord(TrainingPlan):
    """A finished training."""

    created: datetime
    packages: dict[str, str]
    trials: list[Trial]
    tests: Sequence[TestResult] = ()
    ablations: Sequence[AblationResult] = ()
    folds: dict[str, int] = Field({}, description="By id, the fold that held the example out.")
    warnings: Sequence[str] = ()
