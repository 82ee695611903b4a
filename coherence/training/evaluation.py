"""Evaluate a saved model on held-out examples, through the same code as `coherence score`."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

from coherence.data.dataset import Dataset
from coherence.metrics.evaluation import Evaluation, full_text_right
from coherence.models.huggingface.devices import explaining_out_of_memory
from coherence.options.settings import Settings
from coherence.options.training import Recipe
from coherence.schemas.arrays import Bools
from coherence.schemas.examples import Example
from coherence.scoring.plan import Plan, plan
from coherence.scoring.predict import Predictions, Predictor
from coherence.tasks.base import Task
from coherence.training.instances import shuffled_copy


def for_trained(settings: Settings) -> Settings:
    """The settings for scoring a trained model: no cache, and no `labels` or `revision` of the base."""
    return settings.model_copy(update={"labels": None, "revision": None, "cache": False})


class Evaluator:
    def __init__(self, folder: Path, task: Task[Any], settings: Settings) -> None:
        self.task, self.settings = task, for_trained(settings)
        self._predictor = Predictor(folder, self.settings, quiet=True)

    def _plan(self, examples: Sequence[Example]) -> Plan:
        return plan(Dataset("held out", examples, self.task), self.settings)

    def ask(self, examples: Sequence[Example]) -> Predictions:
        with explaining_out_of_memory(
            "while scoring the held-out data, for which `dev=` loads a second copy of the model. Run the "
            "same command with a lower `batch_tokens=` or another `device=`: it resumes"
        ):
            return self._predictor.predict(self._plan(examples))

    def right(self, examples: Sequence[Example]) -> Bools:
        """For each example, whether the answer on its full text is correct."""
        answers, _ = self.ask([example.unannotated() for example in examples])
        return full_text_right(self.task, examples, answers)

    def flagged(self, examples: Sequence[Example]) -> float | None:
        """The share of the shuffled copies that get the answer that Forced Invalidation teaches."""
        copies = [
            copy for example in examples if (copy := shuffled_copy(self.task, example, self.settings.seed))
        ]
        return float(self.right(copies).mean()) if copies else None

    def on_dev(self, examples: Sequence[Example], recipe: Recipe) -> dict[str, float | None]:
        """The `dev` and `flagged` fields of an `Epoch`."""
        if recipe.select == "accuracy":
            figure = float(self.right(examples).mean())
        else:
            probes = self._plan(examples).probes.values()
            evaluation = Evaluation.of(self.task, probes, self.ask(examples).answers, self.settings)
            figure = getattr(evaluation and evaluation.coherence, recipe.select)
        return {"dev": figure, "flagged": self.flagged(examples) if recipe.invalidate else None}
