"""From what a user names as the model to something that predicts."""

from pathlib import Path
from typing import Any

from coherence.data.named import cache_folder
from coherence.errors import CoherenceError, warn
from coherence.metrics import protocols
from coherence.metrics.stated import GRID
from coherence.models.base import Backend, Model, TaskSpec
from coherence.models.cache.model import CachedModel
from coherence.models.chat.backend import ServerBackend
from coherence.models.function import Function, FunctionModel
from coherence.models.huggingface.backend import CheckpointBackend
from coherence.models.huggingface.files import stored_template
from coherence.schemas.settings import Settings
from coherence.scoring.plan import SpanPlan


def kind_of(model: str | Path | Function, settings: Settings) -> str:
    if callable(model):
        return "callable"
    if not isinstance(model, str | Path):
        raise CoherenceError(f"a model is a checkpoint's name, a folder or a function, not {model!r:.60}")
    return "server" if settings.server else "checkpoint"


def check_options(kind: str, plan: SpanPlan) -> None:
    for name, kinds in plan.settings.misplaced(kind).items():
        if not (name == "labels" and plan.task.has_open_classes):
            flag = {"label_words": "label-word", "parameters": "parameter"}.get(name, name.replace("_", "-"))
            raise CoherenceError(f"--{flag} applies only to a {' or '.join(kinds)} given with --model")


def spec_of(plan: SpanPlan) -> TaskSpec:
    # The whole grid, so that the run can be scored again under cross-validation or the other protocol.
    thresholds = (*GRID, *filter(None, [plan.settings.threshold])) if plan.task.output.takes_threshold else ()
    return TaskSpec(plan.task, thresholds, protocols.token_limit(plan.settings))


def with_stored_template(name: str, settings: Settings) -> Settings:
    """Use the template that `coherence train` stored with the checkpoint, unless the user gave one."""
    stored = stored_template(name, settings.revision)
    if stored is None or stored == settings.template:
        return settings
    if "template" in settings.model_fields_set:
        warn(f"--template overrides the one that {name} was trained with, {stored!r}")
        return settings
    return settings.updated(template=stored)


def model_for(
    model: str | Path | Function, spec: TaskSpec, settings: Settings, *, quiet: bool = False
) -> Model:
    if callable(model):
        return FunctionModel(model, spec.task)
    backend = (ServerBackend if settings.server else CheckpointBackend)(str(model), spec, settings)
    return _cached(backend, spec, settings, quiet)


def _cached(backend: Backend, spec: TaskSpec, settings: Settings, quiet: bool = False) -> CachedModel:
    # Remote code can come from anywhere, so nothing identifies it.
    lasting = settings.cache and not settings.trust_remote_code
    return CachedModel(backend, spec, settings, cache_folder() if lasting else None, quiet)


def server_cost(name: str, plan: SpanPlan) -> dict[str, Any]:
    """What scoring through a server would send, less what the cache already has."""
    check_options("server", plan)
    backend = ServerBackend(name, spec := spec_of(plan), plan.settings)
    uncached = _cached(backend, spec, plan.settings).missing(plan.requests())
    return {"spans": plan.spans_wanted, **backend.cost(uncached)}
