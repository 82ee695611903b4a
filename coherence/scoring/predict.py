"""The fourth stage: an answer on everything that a plan asks, from a model."""

import os
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import closing, contextmanager
from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple, Self, TypeAlias

from coherence.data.catalog import cache_folder
from coherence.errors import CoherenceError, count, some, warn
from coherence.metrics.groups import clusters_of, group_by
from coherence.metrics.protocols import protocol_of
from coherence.metrics.stated import GRID
from coherence.models.base import Backend, Model, TaskSpec, TooLongError
from coherence.models.cache.model import CachedModel
from coherence.models.cache.store import Cache
from coherence.models.distributed import MainProcess
from coherence.models.function import Function, FunctionModel, name_of
from coherence.models.huggingface.backend import CheckpointBackend, Weights
from coherence.models.huggingface.files import stored_template, template_in
from coherence.models.huggingface.in_memory import InMemory, in_memory
from coherence.models.job import naming, noun_for
from coherence.models.outputs import adapter_for
from coherence.models.server.backend import ServerBackend
from coherence.options.settings import Settings
from coherence.schemas.examples import Example
from coherence.schemas.predictions import Answer, Answers, UnitSet
from coherence.schemas.source import Source
from coherence.scoring.cost import Cost, NamedPlan, announce, cost_of, if_too_long, is_dear, job_of
from coherence.scoring.plan import Plan
from coherence.scoring.trained_on import leak_warnings
from coherence.tasks.base import Task

AnyModel: TypeAlias = Any
"""A checkpoint's name or folder, a transformers or PEFT model, a pipeline, a CrossEncoder or a function."""

_KINDS = {
    "checkpoint": "a checkpoint given with `model=`",
    "server": "a model on a `server=`",
    "callable": "a Python function",
    "predictions": "`predictions=`",
}


class Predictions(NamedTuple):
    answers: Answers
    source: Source


class Identity(NamedTuple):
    """Which model is run, as a run's `Source` records it."""

    kind: str
    name: str
    revision: str | None = None
    """None where nothing identifies the model: a function, one in memory, a server without `revision=`."""
    base: str | None = None
    base_revision: str | None = None

    @classmethod
    def of(cls, source: Source) -> Self:
        return cls(*(getattr(source, name) for name in cls._fields))


class Predictor:
    """Answers any number of plans with one model. A checkpoint's weights are loaded once, if at all."""

    def __init__(
        self, model: AnyModel, settings: Settings, *, tokenizer: Any = None, quiet: bool = False
    ) -> None:
        self.model: str | InMemory | Function = in_memory(model, tokenizer) or (
            model if callable(model) else os.fspath(model)
        )
        if settings.server and isinstance(self.model, InMemory):
            raise CoherenceError("with `server=`, the model is its name on that server")
        self.kind = "callable" if callable(self.model) else "server" if settings.server else "checkpoint"
        self._given, self._quiet, self._is_confirmed = settings, quiet, False
        self._weights = None if callable(self.model) else Weights(self.model)

    def under(self, settings: Settings) -> "Predictor":
        """The same model under other settings. The two share one copy of the weights."""
        model, tokenizer = (
            (self.model.network, self.model.tokenizer)
            if isinstance(self.model, InMemory)
            else (self.model, None)
        )
        other = Predictor(model, settings, tokenizer=tokenizer, quiet=self._quiet)
        other._weights = self._weights
        return other

    def release(self) -> None:
        """Free the weights, for all that share them. They are loaded again if they are needed."""
        if self._weights:
            self._weights.release()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: object) -> None:
        self.release()

    @property
    def identity(self) -> Identity:
        """Found without loading or sending anything."""
        if callable(self.model):
            return Identity(self.kind, name_of(self.model))
        if self._weights is None or self.kind == "server":
            return Identity(self.kind, str(self.model), self._given.revision)
        with closing(Cache(self._cache_folder)) as cache:
            found = self._weights.identity(self._given.revision, cache)
        return Identity(self.kind, self._weights.name, **found)

    @cached_property
    def settings(self) -> Settings:
        """Those that were given, with any template that the checkpoint was trained with."""
        if callable(self.model) or self.kind == "server":
            return self._given
        return with_stored_template(self.model, self._given)

    def check(self, plan: Plan) -> None:
        """Find the mistakes that show without a look at the model."""
        check(plan, self._given, self.kind)

    def check_fully(self, plan: Plan) -> None:
        """Also those in its head's labels, the lengths, the device or the key. No weights are loaded."""
        self.check(plan)
        plans = [NamedPlan(plan)]
        with self._offering_subsets(plans):
            self._model_for(plan.task).check(job_of(plans, self.settings))

    def leaks(self, plan: Plan) -> list[str]:
        """Warnings of the examples that the model was trained on."""
        folder = self.model.origin if isinstance(self.model, InMemory) else str(self.model)
        examples = (one.example for one in plan.probes.values())
        return (
            list(leak_warnings(folder, examples, "the scored data"))
            if folder and self.kind == "checkpoint"
            else []
        )

    def predict(self, plan: Plan) -> Predictions:
        return self.predict_all([NamedPlan(plan)])[0]

    def predict_all(self, plans: Sequence[NamedPlan]) -> list[Predictions]:
        """Plans of one task, as one job: what they share is asked once, and they have one `Source`."""
        if not self._is_confirmed:
            _announce([(self, plans)])
        with self._offering_subsets(plans):
            predicted, source = self._model_for(plans[0].plan.task).predict(job_of(plans, self.settings))
        remaining, predictions = iter(predicted), []
        for plan, part in plans:
            answers = {name: {one: next(remaining) for one in asked} for name, asked in plan.asked.items()}
            with naming(part):
                predictions.append(Predictions(checked(plan, answers, outside=callable(self.model)), source))
        return predictions

    def cost(self, plans: Plan | Sequence[NamedPlan]) -> Cost:
        """What predicting would take, less repeats and what the cache has. Nothing is loaded or sent."""
        return self._cost(self._checked(plans))

    def _checked(self, plans: Plan | Sequence[NamedPlan]) -> Sequence[NamedPlan]:
        plans = [NamedPlan(plans)] if isinstance(plans, Plan) else plans
        for plan, name in plans:
            if not name:  # a perturbed copy has the options of its original
                self.check(plan)
        return plans

    def _cost(self, plans: Sequence[NamedPlan]) -> Cost:
        with self._offering_subsets(plans):
            return cost_of(plans, self.settings, self._model_for(plans[0].plan.task).cost)

    def _may_be_dear(self, plans: Sequence[NamedPlan]) -> bool:
        return not self._quiet and is_dear(
            job_of(plans, self.settings).by_length(by_line=callable(self.model))
        )

    @contextmanager
    def _offering_subsets(self, plans: Sequence[NamedPlan]) -> Iterator[None]:
        try:
            yield
        except TooLongError as error:
            raise CoherenceError(f"{error}{if_too_long(plans, self.settings)}") from None

    @property
    def _cache_folder(self) -> Path | None:
        """Remote code can come from anywhere, so nothing identifies it."""
        lasting = self._given.cache and not self._given.trust_remote_code and isinstance(self.model, str)
        return cache_folder() if lasting else None

    def _model_for(self, task: Task[Any]) -> Model:
        """A new one for each job, so that no choice of a fast path carries over to other data."""
        settings, spec = self.settings, spec_of(task, self.settings)
        if callable(self.model):
            return FunctionModel(self.model, task, settings, self._quiet)
        backend: Backend
        if self._weights is None or self.kind == "server":
            backend = ServerBackend(str(self.model), spec, settings)
        else:
            backend = CheckpointBackend(self._weights, spec, settings)
        return CachedModel(backend, spec, settings, self._cache_folder, self._quiet)


def confirm(jobs: Iterable[tuple[Predictor, Plan | Sequence[NamedPlan]]]) -> None:
    """Give the cost of several jobs at once, if it is large, and let the user stop those for servers.

    These predictors will not do so again.
    """
    checked_jobs = [(predictor, predictor._checked(plans)) for predictor, plans in jobs]
    _announce(checked_jobs)
    for predictor, _ in checked_jobs:
        predictor._is_confirmed = True


def _announce(jobs: Sequence[tuple[Predictor, Sequence[NamedPlan]]]) -> None:
    for_servers = [one._cost(plans) for one, plans in jobs if one.kind == "server"]
    others = [one._cost(plans) for one, plans in jobs if one.kind != "server" and one._may_be_dear(plans)]
    if for_servers or others:
        MainProcess(jobs[0][0].settings).run(lambda: announce(for_servers, others))


def spec_of(task: Task[Any], settings: Settings) -> TaskSpec:
    # The whole grid, so that the run can be scored again under cross-validation or the other protocol.
    thresholds = (*GRID, *filter(None, [settings.threshold])) if task.output.takes_threshold else ()
    return TaskSpec(task, thresholds, protocol_of(settings).TOKEN_LIMIT)


def with_stored_template(model: str | InMemory, settings: Settings) -> Settings:
    """Use the template that `coherence train` stored with the checkpoint, unless the user gave one."""
    if isinstance(model, InMemory):
        name, stored = model.name, template_in(vars(model.network.config), model.name)
    else:
        name, stored = model, stored_template(model, settings.revision)
    if stored is None or stored == settings.template:
        return settings
    if "template" in settings.model_fields_set:
        warn(f"`template=` overrides the one that {name} was trained with, {stored!r}")
        return settings
    return settings.updated(template=stored)


def check(plan: Plan, settings: Settings, kind: str | None) -> None:
    """Find the mistakes that need no prediction, before a model of this kind is loaded."""
    output = plan.task.output
    for name, kinds in settings.misplaced(kind).items() if kind else ():
        if not (name == "labels" and output.is_open):
            raise CoherenceError(f"`{name}=` applies only to {' or '.join(_KINDS[kind] for kind in kinds)}")
    check_threshold(plan.task, settings)
    protocol_of(settings).check(plan.task, plan.annotated, settings, gives_probs=kind == "checkpoint")
    if labelled := [example for example in plan.examples if example.label is not None]:
        for field in settings.by:
            group_by(labelled, field)
        if settings.cluster:
            clusters_of(plan.annotated or labelled, settings.cluster)


def check_threshold(task: Task[Any], settings: Settings) -> None:
    if settings.threshold is not None and not (task.output.takes_threshold or task.output.cutoff):
        hint = "; pass `ways=2` to read this data so" if task.output.ways else ""
        raise CoherenceError(f"`threshold=` applies to choice data and to two-way entailment{hint}")


def checked(plan: Plan, answers: Answers, *, outside: bool = False) -> Answers:
    """The answers, each of which must be a possible one. Those of an `outside` system are read as meant."""
    read = answer_reader(plan.task, outside)

    def one(name: str, units: UnitSet, answer: Answer) -> Answer:
        try:
            return read(plan.probes[name].example, answer)
        except ValueError as error:
            raise CoherenceError(
                f"the model's answer on example {name!r}, {plan.name_of(units)}: {error}"
            ) from None

    return {
        name: {units: one(name, units, answer) for units, answer in own.items()}
        for name, own in answers.items()
    }


def answer_reader(task: Task[Any], outside: bool) -> Callable[[Example, Answer], Answer]:
    adapter = adapter_for(task)

    def read(example: Example, answer: Answer) -> Answer:
        answer = adapter.as_meant(example, answer) if outside else answer
        task.check(example, answer)
        return answer

    return read


def only_asked(answers: Answers, plan: Plan, origin: str, clue: str = "") -> Answers:
    """The answers on what the plan asks, all of which must be there."""
    missing = [
        f"id {name!r} {plan.name_of(units)}"
        for name, asked in plan.asked.items()
        for units in asked
        if units not in answers.get(name, ())
    ]
    if missing:
        noun = noun_for(listed=plan.lists_units)
        raise CoherenceError(
            f"{origin} is missing the prediction for {count(len(missing), noun)}: {some(missing, 3)}. "
            f"`coherence spans{' --protocol subsets' * plan.lists_units}` lists those that are needed{clue}"
        )
    return {name: {units: answers[name][units] for units in asked} for name, asked in plan.asked.items()}
