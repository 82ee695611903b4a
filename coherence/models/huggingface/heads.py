"""What a checkpoint's outputs mean. Nothing here is guessed."""

from typing import Any

from coherence.errors import CoherenceError
from coherence.models.huggingface.loading import has_head
from coherence.schemas.labels import CLASSES, SCORE, label_key, spell
from coherence.tasks.base import Task


def head_classes(
    name: str, config: Any, task: Task[Any], labels: tuple[str, ...] | None
) -> tuple[tuple[str, ...], list[str]]:
    """The class of each output, and warnings."""
    if task.output.names and has_head(config, "ForMultipleChoice"):
        raise CoherenceError(f"{name} has a multiple-choice head, which gives one score and no classes")
    outputs = [SCORE] if has_head(config, "ForMultipleChoice") else _configured(config)
    classes = task.head_classes(name, outputs, labels)
    if classes:
        output_names(name, config, labels)
    keys, label_keys = ([label_key(label) for label in names] for names in (outputs, labels or ()))
    if labels and keys != label_keys and (set(keys) == set(label_keys) or CLASSES.issuperset(keys)):
        return classes, [f"--labels {','.join(labels)} overrides {name}'s own order, {','.join(outputs)}"]
    return classes, []


def output_names(name: str, config: Any, labels: tuple[str, ...] | None) -> tuple[str, ...]:
    """The names of the head's outputs, from `--labels` or else the configuration, in our spelling."""
    if labels is None:
        _check_agreement(name, config)
        return tuple(map(spell, _configured(config)))
    if len(labels) != config.num_labels:
        raise CoherenceError(f"--labels names {len(labels)} classes, but {name} has {config.num_labels}")
    return labels


def _check_agreement(name: str, config: Any) -> None:
    by_name = {label_key(label): int(index) for label, index in (config.label2id or {}).items()}
    if any(by_name.get(label_key(label), index) != index for index, label in enumerate(_configured(config))):
        raise CoherenceError(f"id2label and label2id of {name} disagree; give the order with --labels")


def _configured(config: Any) -> list[str]:
    return [str(label) for _, label in sorted(config.id2label.items())]
