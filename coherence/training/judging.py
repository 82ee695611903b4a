"""Judge a saved model on held-out examples, through the same code as `coherence score`."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np

from coherence.audit.perturbations import unannotated
from coherence.metrics.figures import Judged
from coherence.metrics.table import Bools
from coherence.models.base import Model, Question
from coherence.schemas.examples import Example
from coherence.schemas.labels import INVALID
from coherence.schemas.predictions import Answers
from coherence.schemas.runs import Source
from coherence.schemas.settings import Settings
from coherence.schemas.training import Recipe
from coherence.scoring.answers import ask
from coherence.scoring.dataset import Dataset, Named
from coherence.scoring.models import model_for, question_of
from coherence.spans.task import full_span
from coherence.training.lessons import shuffled_copy


def for_trained(settings: Settings) -> Settings:
    """Without what is about the base alone."""
    return settings.model_copy(update={"labels": None, "revision": None, "cache": False})


@dataclass
class Judge:
    folder: Path
    settings: Settings
    _loaded: dict[Question, Model] = field(default_factory=dict)

    def ask(self, examples: Sequence[Example]) -> tuple[Dataset, Answers, Source]:
        dataset = Dataset(Named("held out", examples), None, for_trained(self.settings))
        if (question := question_of(dataset)) not in self._loaded:
            self._loaded[question] = model_for(self.folder, question, dataset.settings, quiet=True)
        return dataset, *ask(self._loaded[question], dataset)

    def _top_classes(self, examples: Sequence[Example]) -> tuple[Dataset, list[object]]:
        dataset, answers, _ = self.ask(list(map(unannotated, examples)))
        return dataset, [dataset.task.top_class(answers[one.id][full_span(one)]) for one in examples]

    def right(self, examples: Sequence[Example]) -> Bools:
        """By example, whether its full text gets its label."""
        dataset, tops = self._top_classes(examples)
        return np.array([top == one.label for top, one in zip(tops, dataset.examples, strict=True)])

    def flagged(self, examples: Sequence[Example]) -> float | None:
        """The share of the shuffled copies that are called invalid, or that lose to another story."""
        pairs = [(one, copy) for one in examples if (copy := shuffled_copy(one, self.settings.seed))]
        if not pairs:
            return None
        if examples[0].task == "choice":
            return float(self.right([copy for _, copy in pairs]).mean())
        _, tops = self._top_classes([copy.model_copy(update={"label": one.label}) for one, copy in pairs])
        return tops.count(INVALID) / len(tops)

    def on_dev(self, examples: Sequence[Example], recipe: Recipe) -> dict[str, float | None]:
        """The fields of an `Epoch`."""
        if recipe.select == "accuracy":
            figure = float(self.right(examples).mean())
        else:
            dataset, answers, _ = self.ask(examples)
            judged = Judged.of(dataset.task, dataset.examples, answers, dataset.settings, {})
            figure = getattr(judged and judged.verdict, recipe.select)
        return {"dev": figure, "flagged": self.flagged(examples) if recipe.invalidate else None}
