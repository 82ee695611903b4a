"""From data and a model to a run."""

from copy import copy
from datetime import UTC, datetime
from functools import cached_property
from pathlib import Path
from typing import Any

from coherence import __version__
from coherence.errors import CoherenceError, warn
from coherence.io.runs import RunRecord
from coherence.metrics import protocols
from coherence.metrics.figures import Evaluation, compute_figures
from coherence.metrics.groups import clusters_of, group_by
from coherence.metrics.signature import signature
from coherence.models.base import Model
from coherence.models.huggingface.in_memory import InMemory
from coherence.options.base import Affects
from coherence.options.settings import Settings
from coherence.schemas.predictions import Answers
from coherence.schemas.source import Source
from coherence.scoring.answers import ask, check_answers, from_file, select
from coherence.scoring.models import (
    AnyModel,
    check_options,
    cost_of,
    kind_of,
    model_for,
    resolve,
    spec_of,
    with_stored_template,
)
from coherence.scoring.plan import SpanPlan
from coherence.scoring.run import Run
from coherence.scoring.trained_on import leak_warnings
from coherence.scoring.warnings import run_warnings


def score_predictions(plan: SpanPlan, path: Path) -> Run:
    check_options("predictions", plan)
    _check(plan, gives_probs=False)
    return build_run(plan, *from_file(path, plan))


class Scorer:
    """Scores any number of datasets with one model, which is loaded once for each set of classes."""

    def __init__(
        self, model: AnyModel, settings: Settings, *, tokenizer: Any = None, quiet: bool = False
    ) -> None:
        self.model, self.settings, self.quiet = resolve(model, tokenizer, settings), settings, quiet
        self.kind = kind_of(self.model, settings)
        self._loaded: dict[object, Model] = {}

    @cached_property
    def _template(self) -> str:
        if callable(self.model) or self.kind == "server":
            return self.settings.template
        return with_stored_template(self.model, self.settings).template

    def _prepared(self, plan: SpanPlan) -> SpanPlan:
        check_options(self.kind, plan)
        _check(plan, gives_probs=self.kind == "checkpoint")
        if self.kind == "checkpoint":
            plan = copy(plan)  # the template changes the spans' text, and nothing else
            plan.settings = plan.settings.model_copy(update={"template": self._template})
        return plan

    def cost(self, plan: SpanPlan) -> dict[str, Any]:
        if callable(self.model):
            raise CoherenceError(
                "a dry run cannot tell what a function costs; coherence.spans lists its input"
            )
        return cost_of(self.model, self._prepared(plan))

    def ask(self, plan: SpanPlan) -> tuple[Answers, Source]:
        if (output := plan.task.output) not in self._loaded:
            self._loaded[output] = model_for(self.model, spec_of(plan), self.settings, quiet=self.quiet)
        return ask(self._loaded[output], plan)

    def score(self, plan: SpanPlan, *, check_leaks: bool = True) -> Run:
        """`check_leaks` warns of examples that the model was trained on."""
        plan = self._prepared(plan)
        leaks: list[str] = []
        folder = self.model.origin if isinstance(self.model, InMemory) else str(self.model)
        if check_leaks and self.kind == "checkpoint" and folder:
            leaks += leak_warnings(
                folder, (example for example, _ in plan.scored.values()), "the scored data"
            )
        answers, source = self.ask(plan)
        return build_run(plan, answers, source.with_warnings(leaks))


def score_again(run: Run, options: dict[str, Any]) -> Run:
    allowed, before = Settings.affecting(Affects.FIGURES), run.record.settings
    if others := [name for name in options if name not in allowed]:
        raise CoherenceError(f"rescore takes {', '.join(allowed)}; {others[0]} needs the model again")
    if options.get("protocol", before.protocol) != before.protocol:
        options.setdefault("threshold", None)
    if options.get("truncation") and run.record.model.truncation:
        raise CoherenceError("`truncation=` declares what an outside model cut, and this run records its own")
    plan = SpanPlan.read(run.plan.dataset, run.plan.larger, Settings.of(**before.model_dump() | options))
    _check(plan, gives_probs=False)
    if before.max_spans and plan.settings.seed != before.seed:
        raise CoherenceError(
            "`seed=` also chose this run's sample of spans, so another needs the model again"
        )
    answers = select(run.answers, plan, "the run")
    check_answers(plan, answers)
    return build_run(plan, answers, run.record.model)


def _check(plan: SpanPlan, *, gives_probs: bool) -> None:
    """Find the mistakes that need no prediction, before a model is loaded."""
    labelled = [example for example in plan.examples if example.label is not None]
    protocols.check(plan.task, plan.annotated, plan.settings, gives_probs=gives_probs)
    for field in plan.settings.by if labelled else ():
        group_by(labelled, field)
    if plan.settings.cluster and labelled:
        clusters_of(plan.annotated or labelled, plan.settings.cluster)


def build_run(plan: SpanPlan, answers: Answers, source: Source) -> Run:
    """Compute the figures, the signature and the warnings from a model's answers."""
    task, examples, settings = plan.task, plan.examples, plan.settings
    answers = plan.complete(answers)
    evaluation = Evaluation.of(task, examples, answers, settings, plan.samples)
    figures = compute_figures(task, examples, plan.full_set, answers, settings, evaluation)
    windowed = sum(len(spans) for _, spans in plan.windowed.values())
    figures = figures.model_copy(update={"windowed": windowed, "left_out": len(plan.left_out)})
    record = RunRecord(
        created=datetime.now(UTC),
        coherence_version=__version__,
        data=plan.dataset.name,
        full_set=plan.larger.name if plan.larger else None,
        reading=plan.dataset.reading,
        task=task.name,
        settings=settings,
        model=source,
        figures=figures,
        signature=signature(task, examples, plan.full_set, settings, figures, source.truncation),
        warnings=run_warnings(plan, answers, source, figures),
    )
    for message in record.warnings:
        warn(message)
    return Run(record, plan, answers)
