"""From what a user names as the model to something that predicts."""

import os
from typing import Any, TypeAlias

from coherence.data.named import cache_folder
from coherence.errors import CoherenceError, warn
from coherence.metrics import protocols
from coherence.metrics.stated import GRID
from coherence.models.base import Backend, Model, TaskSpec
from coherence.models.cache.model import CachedModel
from coherence.models.function import Function, FunctionModel
from coherence.models.huggingface.backend import CheckpointBackend
from coherence.models.huggingface.files import stored_template, template_in
from coherence.models.huggingface.in_memory import InMemory, in_memory
from coherence.models.server.backend import ServerBackend
from coherence.options.settings import Settings
from coherence.scoring.plan import SpanPlan

AnyModel: TypeAlias = Any
"""A checkpoint's name or folder, a transformers or PEFT model, a pipeline, a CrossEncoder or a function."""
Resolved: TypeAlias = str | InMemory | Function

_KINDS = {
    "checkpoint": "a checkpoint given with `model=`",
    "server": "a model on a `server=`",
    "callable": "a Python function",
    "predictions": "`predictions=`",
}


def resolve(model: AnyModel, tokenizer: Any, settings: Settings) -> Resolved:
    resolved: Resolved = in_memory(model, tokenizer) or (model if callable(model) else os.fspath(model))
    if settings.server and isinstance(resolved, InMemory):
        raise CoherenceError("with `server=`, the model is its name on that server")
    return resolved


def kind_of(model: Resolved, settings: Settings) -> str:
    return "callable" if callable(model) else "server" if settings.server else "checkpoint"


def check_options(kind: str, plan: SpanPlan) -> None:
    for name, kinds in plan.settings.misplaced(kind).items():
        if not (name == "labels" and plan.task.has_open_classes):
            raise CoherenceError(f"`{name}=` applies only to {' or '.join(_KINDS[kind] for kind in kinds)}")


def spec_of(plan: SpanPlan) -> TaskSpec:
    # The whole grid, so that the run can be scored again under cross-validation or the other protocol.
    thresholds = (*GRID, *filter(None, [plan.settings.threshold])) if plan.task.output.takes_threshold else ()
    return TaskSpec(plan.task, thresholds, protocols.token_limit(plan.settings))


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


def model_for(model: Resolved, spec: TaskSpec, settings: Settings, *, quiet: bool = False) -> Model:
    if callable(model):
        return FunctionModel(model, spec.task, settings, quiet)
    return _cached(model, spec, settings, quiet)


def _cached(model: str | InMemory, spec: TaskSpec, settings: Settings, quiet: bool = False) -> CachedModel:
    backend: Backend
    if settings.server and isinstance(model, str):
        backend = ServerBackend(model, spec, settings)
    else:
        backend = CheckpointBackend(model, spec, settings)
    # Remote code can come from anywhere, so nothing identifies it.
    lasting = settings.cache and not settings.trust_remote_code and isinstance(model, str)
    return CachedModel(backend, spec, settings, cache_folder() if lasting else None, quiet)


def cost_of(model: str | InMemory, plan: SpanPlan) -> dict[str, Any]:
    """What scoring would take, less what the cache already has."""
    return {"spans": plan.spans_wanted, **_cached(model, spec_of(plan), plan.settings).cost(plan.requests())}
