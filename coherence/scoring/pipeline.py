"""From data and a model to a run."""

from copy import copy
from datetime import UTC, datetime
from functools import cached_property
from pathlib import Path
from typing import Any

from coherence import __version__
from coherence.errors import CoherenceError, warn
from coherence.metrics import protocols
from coherence.metrics.figures import Judged, compute_figures
from coherence.metrics.groups import group_by
from coherence.metrics.signature import signature
from coherence.models.base import Model, Question
from coherence.models.function import Function
from coherence.schemas.predictions import Answers
from coherence.schemas.runs import RunRecord, Source
from coherence.schemas.settings import Settings
from coherence.scoring.answers import ask, check_answers, from_file, select
from coherence.scoring.cautions import cautions
from coherence.scoring.dataset import Dataset
from coherence.scoring.models import check_options, kind_of, model_for, question_of, with_stored_template
from coherence.scoring.run import Run, load_run
from coherence.scoring.trained_on import on_learnt

_FOR_FIGURES = ("protocol", "threshold", "ways", "by", "seed")


def score(
    data: str | Path,
    model: str | Path | Function | None = None,
    *,
    predictions: str | Path | None = None,
    full_set: str | Path | None = None,
    **options: Any,
) -> Run:
    """Score a model, or a file of predictions, on a file of examples or a named dataset.

    `model` is a checkpoint's name or folder, its name on a `server`, or a function from a list of spans
    to a list of answers.
    `options` are the fields of `Settings`, which are the flags of `coherence score`.

    >>> run = score("starter-dialogues", lambda spans: ["not_entailment"] * len(spans))
    >>> run.accuracy, run.strict
    (0.5, 0.5)
    """
    settings = Settings.of(**options)
    if (model is None) == (predictions is None):
        raise CoherenceError("give either --model or --predictions, and not both")
    dataset = Dataset.read(data, full_set, settings)
    if model is not None:
        return Scorer(model, settings).score(dataset)
    check_options("predictions", dataset)
    _check(dataset, gives_probs=False)
    return finish(dataset, *from_file(Path(str(predictions)), dataset))


class Scorer:
    """Scores any number of datasets with one model, loaded at most once for each kind of question."""

    def __init__(self, model: str | Path | Function, settings: Settings) -> None:
        self.model, self.settings = model, settings
        self._loaded: dict[Question, Model] = {}

    @cached_property
    def _template(self) -> str:
        return with_stored_template(str(self.model), self.settings).template

    def score(self, dataset: Dataset) -> Run:
        kind = kind_of(self.model, self.settings)
        check_options(kind, dataset)
        _check(dataset, gives_probs=kind == "checkpoint")
        if kind == "checkpoint" and dataset.settings.template != self._template:
            dataset = copy(dataset)  # the template changes the spans' text, and nothing else
            dataset.settings = dataset.settings.model_copy(update={"template": self._template})
        learnt: list[str] = []
        if (question := question_of(dataset)) not in self._loaded:
            self._loaded[question] = model_for(self.model, question, self.settings)
            if kind == "checkpoint":  # said once: an audit goes on to changed copies of the same examples
                asked = (example for example, _ in dataset.scored.values())
                learnt += on_learnt(str(self.model), asked, "the scored data")
        answers, source = ask(self._loaded[question], dataset)
        return finish(dataset, answers, source.with_warnings(learnt))


def rescore(run: Run | str | Path, **options: Any) -> Run:
    """Score a run's predictions again, without its model.

    `options` are `protocol`, `threshold`, `ways`, `by` and `seed`. Those not given stay as in the run, except
    that a fixed threshold is dropped with a change of protocol. `threshold=None` cross-validates.
    """
    if others := [name for name in options if name not in _FOR_FIGURES]:
        raise CoherenceError(f"rescore takes {', '.join(_FOR_FIGURES)}; {others[0]} needs the model again")
    old = run if isinstance(run, Run) else load_run(run)
    before = old.record.settings
    if options.get("protocol", before.protocol) != before.protocol:
        options.setdefault("threshold", None)
    dataset = Dataset(old.dataset.data, old.dataset.larger, Settings.of(**before.model_dump() | options))
    _check(dataset, gives_probs=False)
    if before.max_spans and dataset.settings.seed != before.seed:
        raise CoherenceError("--seed also chose this run's sample of spans, so another needs the model again")
    answers = select(old.answers, dataset, "the run")
    check_answers(dataset, answers)
    return finish(dataset, answers, old.record.model)


def _check(dataset: Dataset, *, gives_probs: bool) -> None:
    """Find the mistakes that need no prediction, before a model is loaded."""
    labelled = [example for example in dataset.examples if example.label is not None]
    protocols.check(dataset.task, dataset.annotated, dataset.settings, gives_probs=gives_probs)
    for field in dataset.settings.by if labelled else ():
        group_by(labelled, field)


def finish(dataset: Dataset, answers: Answers, source: Source) -> Run:
    task, examples, settings = dataset.task, dataset.examples, dataset.settings
    answers = dataset.complete(answers)
    judged = Judged.of(task, examples, answers, settings, dataset.samples)
    figures = compute_figures(task, examples, dataset.full_set, answers, settings, judged)
    windowed = sum(len(spans) for _, spans in dataset.windowed.values())
    figures = figures.model_copy(update={"windowed": windowed, "left_out": len(dataset.left_out)})
    record = RunRecord(
        created=datetime.now(UTC),
        coherence_version=__version__,
        data=dataset.data.name,
        full_set=dataset.larger.name if dataset.larger else None,
        task=task.name,
        settings=settings,
        model=source,
        figures=figures,
        signature=signature(task, examples, dataset.full_set, settings, figures, source.truncation),
        warnings=cautions(dataset, source, figures),
    )
    for message in record.warnings:
        warn(message)
    return Run(record, dataset, answers)
