"""The fourth stage: an answer on everything that a plan asks, from a model or from a file of predictions."""

import hashlib
import os
from collections.abc import Callable
from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple, TypeAlias

from coherence.data.catalog import cache_folder
from coherence.data.predictions import read_predictions
from coherence.errors import CoherenceError, count, some, warn
from coherence.io.records import Problem, Record, problems_of, refuse
from coherence.metrics.groups import clusters_of, group_by
from coherence.metrics.protocols import protocol_of
from coherence.metrics.stated import GRID
from coherence.models.base import Backend, Model, TaskSpec
from coherence.models.cache.model import CachedModel
from coherence.models.function import Function, FunctionModel
from coherence.models.huggingface.backend import CheckpointBackend
from coherence.models.huggingface.files import stored_template, template_in
from coherence.models.huggingface.in_memory import InMemory, in_memory
from coherence.models.outputs import adapter_for
from coherence.models.server.backend import ServerBackend
from coherence.options.settings import Settings
from coherence.schemas.examples import Example
from coherence.schemas.predictions import Answer, Answers, UnitSet
from coherence.schemas.source import Source
from coherence.scoring.plan import Plan, Requests
from coherence.scoring.trained_on import leak_warnings
from coherence.tasks.base import Task
from coherence.tasks.spans import requests_for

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


class Predictor:
    """Answers any number of plans with one model, which is loaded once for each set of classes."""

    def __init__(
        self, model: AnyModel, settings: Settings, *, tokenizer: Any = None, quiet: bool = False
    ) -> None:
        self.model: str | InMemory | Function = in_memory(model, tokenizer) or (
            model if callable(model) else os.fspath(model)
        )
        if settings.server and isinstance(self.model, InMemory):
            raise CoherenceError("with `server=`, the model is its name on that server")
        self.kind = "callable" if callable(self.model) else "server" if settings.server else "checkpoint"
        self._given, self._quiet = settings, quiet
        self._loaded: dict[object, Model] = {}

    @cached_property
    def settings(self) -> Settings:
        """Those that were given, with any template that the checkpoint was trained with."""
        if callable(self.model) or self.kind == "server":
            return self._given
        return with_stored_template(self.model, self._given)

    def check(self, plan: Plan) -> None:
        check(plan, self._given, self.kind)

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
        if (output := plan.task.output) not in self._loaded:
            self._loaded[output] = (
                FunctionModel(self.model, plan.task, self.settings, self._quiet)
                if callable(self.model)
                else self._cached(self.model, plan)
            )
        predicted, source = self._loaded[output].predict(
            Requests(plan, self.settings.template), plan.number_asked
        )
        remaining = iter(predicted)
        answers = {name: {units: next(remaining) for units in asked} for name, asked in plan.asked.items()}
        return Predictions(checked(plan, answers, outside=callable(self.model)), source)

    def cost(self, plan: Plan) -> dict[str, Any]:
        """What predicting would take, less what the cache already has."""
        if callable(self.model):
            raise CoherenceError(
                "a dry run cannot tell what a function costs; coherence.spans lists its input"
            )
        self.check(plan)
        return {
            "spans": plan.number_asked,
            **self._cached(self.model, plan).cost(Requests(plan, self.settings.template)),
        }

    def _cached(self, model: str | InMemory, plan: Plan) -> CachedModel:
        settings, spec = self.settings, spec_of(plan.task, self.settings)
        backend: Backend
        if settings.server and isinstance(model, str):
            backend = ServerBackend(model, spec, settings)
        else:
            backend = CheckpointBackend(model, spec, settings)
        # Remote code can come from anywhere, so nothing identifies it.
        lasting = settings.cache and not settings.trust_remote_code and isinstance(model, str)
        return CachedModel(backend, spec, settings, cache_folder() if lasting else None, self._quiet)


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
    texts = {example.content() for example in plan.full_set or ()}
    if (
        kind
        and plan.full_dataset
        and plan.annotated
        and texts.isdisjoint(e.content() for e in plan.annotated)
    ):
        raise CoherenceError(
            f"`full_set=` {plan.full_dataset.name} has none of the annotated examples, so its accuracy "
            "cannot stand beside theirs; give the set that they were drawn from, read in the same way"
        )


def check_threshold(task: Task[Any], settings: Settings) -> None:
    if settings.threshold is not None and not (task.output.takes_threshold or task.output.cutoff):
        hint = "; pass `ways=2` to read this data so" if task.output.ways else ""
        raise CoherenceError(f"`threshold=` applies to choice data and to two-way entailment{hint}")


def checked(plan: Plan, answers: Answers, *, outside: bool = False) -> Answers:
    """The answers, each of which must be a possible one. Those of an `outside` system are read as meant."""
    read = _reader(plan.task, outside)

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


def _reader(task: Task[Any], outside: bool) -> Callable[[Example, Answer], Answer]:
    adapter = adapter_for(task)

    def read(example: Example, answer: Answer) -> Answer:
        answer = adapter.as_meant(example, answer) if outside else answer
        task.check(example, answer)
        return answer

    return read


def from_file(path: Path, plan: Plan, template: str, *, outside: bool = True) -> Predictions:
    """Lines for spans that are not scored are passed over. A missing or contradictory line is an error."""
    problems: list[Problem] = []
    answers: Answers = {name: {} for name in plan.asked}
    unwanted: dict[str, None] = {}
    read = _reader(plan.task, outside)
    for record, prediction in read_predictions(path, problems, listed=plan.lists_units):
        if prediction.id not in answers:
            unwanted[prediction.id] = None
            continue
        try:
            example, units = plan.probes[prediction.id].example, prediction.place
            prediction.check_parts(may_have_several=plan.task.output.has_parts)
            _check_line(example, units, plan.name_of(units), record, template)
            answer = read(example, prediction.answer())
            if answers[prediction.id].setdefault(units, answer) != answer:
                raise ValueError(f"contradicts an earlier line for {plan.name_of(units)}; keep one of them")
        except ValueError as error:
            problems += problems_of(record, error)
    refuse(path, problems)

    known = {example.id for data in (plan.dataset, plan.full_dataset) if data for example in data.original}
    unknown = [repr(name) for name in unwanted if name not in known]
    ignored = f"{path} has lines for {count(len(unknown), 'id')} not in the data: {some(unknown, 3)}"
    answers = only_asked(answers, plan, str(path), f" ({ignored})" if unknown else "")
    source = Source(
        kind="predictions", name=str(path), revision=_digest(path), warnings=[ignored] * bool(unknown)
    )
    return Predictions(answers, source)


def only_asked(answers: Answers, plan: Plan, origin: str, clue: str = "") -> Answers:
    """The answers on what the plan asks, all of which must be there."""
    missing = [
        f"id {name!r} {plan.name_of(units)}"
        for name, asked in plan.asked.items()
        for units in asked
        if units not in answers.get(name, ())
    ]
    if missing:
        raise CoherenceError(
            f"{origin} is missing the prediction for {count(len(missing), 'span')}: {some(missing, 3)}. "
            f"`coherence spans{' --protocol subsets' * plan.lists_units}` lists those that are needed{clue}"
        )
    return {name: {units: answers[name][units] for units in asked} for name, asked in plan.asked.items()}


def _check_line(example: Example, units: UnitSet, name: str, record: Record, template: str) -> None:
    if not units.first <= units.last < example.size:
        raise ValueError(
            f"there is no {name}: the units are numbered 0 to {example.size - 1}, both ends included"
        )
    if example.text_name in record.fields or not record.fields.keys().isdisjoint(example.question_names):
        (request,) = requests_for([(example, [units])], template)
        for key, text in request.named_texts.items():
            if record.fields.get(key, text) != text:
                raise ValueError(
                    f"the {key} of {name} is not the data's: the data or the `template=` has changed "
                    "since these predictions were made"
                )


def _digest(path: Path) -> str | None:
    if not path.is_file():  # a pipe cannot be read twice
        return None
    with path.open("rb") as file:
        return f"sha256:{hashlib.file_digest(file, 'sha256').hexdigest()}"
