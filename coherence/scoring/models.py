"""From what a user names as the model to something that predicts."""

from pathlib import Path
from typing import Any

from coherence.data.named import cache_folder
from coherence.errors import CoherenceError, warn
from coherence.metrics import protocols
from coherence.metrics.stated import GRID
from coherence.models.base import Model, Question
from coherence.models.cached import CachedModel
from coherence.models.function import Function, FunctionModel
from coherence.models.identity import stored_template
from coherence.models.origins import CheckpointOrigin, ServerOrigin
from coherence.models.prompts import server_prompt
from coherence.schemas.settings import Settings
from coherence.scoring.dataset import Dataset

_APPLIES_TO = {
    "labels": {"checkpoint"},
    "truncate": {"checkpoint"},
    "max_length": {"checkpoint"},
    "revision": {"checkpoint", "server"},
    "prompt": {"checkpoint", "server"},
    "label_words": {"checkpoint", "server"},
    "server": {"server"},
    "parameters": {"server"},
}
"""Options that would change a figure, and so may not be passed over in silence."""
_BYTES_PER_TOKEN = 4


def kind_of(model: str | Path | Function, settings: Settings) -> str:
    if callable(model):
        return "callable"
    if not isinstance(model, str | Path):
        raise CoherenceError(f"a model is a checkpoint's name, a folder or a function, not {model!r:.60}")
    return "server" if settings.server else "checkpoint"


def check_options(kind: str, dataset: Dataset) -> None:
    for name, kinds in _APPLIES_TO.items():
        names_classes = name == "labels" and dataset.task.name == "classification"
        if getattr(dataset.settings, name) and kind not in kinds and not names_classes:
            flag = "--" + name.replace("_", "-").removesuffix(
                "s" if name in ("label_words", "parameters") else ""
            )
            raise CoherenceError(f"{flag} applies only to a {' or '.join(sorted(kinds))} given with --model")


def question_of(dataset: Dataset) -> Question:
    settings, classes = dataset.settings, dataset.task.classes
    # The whole grid, so that the run can be scored again under cross-validation or the other protocol.
    thresholds = (*GRID, *filter(None, [settings.threshold])) if classes is None else ()
    return Question(dataset.examples[0].task, classes, thresholds, protocols.token_limit(settings))


def with_stored_template(name: str, settings: Settings) -> Settings:
    """A checkpoint from `coherence train` names the template that it learnt. The user's own comes first."""
    stored = stored_template(name, settings.revision)
    if stored is None or stored == settings.template:
        return settings
    if "template" in settings.model_fields_set:
        warn(f"--template overrides the one that {name} was trained with, {stored!r}")
        return settings
    return Settings.of(**settings.model_dump(exclude_unset=True), template=stored)


def model_for(
    model: str | Path | Function, question: Question, settings: Settings, *, quiet: bool = False
) -> Model:
    return FunctionModel(model) if callable(model) else _cached(str(model), question, settings, quiet)


def _cached(name: str, question: Question, settings: Settings, quiet: bool = False) -> CachedModel:
    origin = (ServerOrigin if settings.server else CheckpointOrigin)(name, question, settings)
    # Remote code can come from anywhere, so nothing identifies it.
    lasting = settings.cache and not settings.trust_remote_code
    return CachedModel(origin, question, settings, cache_folder() if lasting else None, quiet)


def dry_run(name: str, dataset: Dataset) -> dict[str, Any]:
    """What scoring through a server would cost. Nothing is sent, so the tokens are an estimate."""
    settings, question = dataset.settings, question_of(dataset)
    check_options("server", dataset)
    prompt = server_prompt(question, settings)
    sizes = [
        len(prompt.fill(line).encode()) for line in _cached(name, question, settings).missing(dataset.lines())
    ]
    return {
        "spans": dataset.spans_wanted,
        "requests": len(sizes),
        "prompt_tokens": round(sum(sizes) / _BYTES_PER_TOKEN),
        "answer_tokens": len(sizes) * settings.answer_tokens,
        "prompt": prompt.text,
    }
