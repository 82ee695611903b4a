"""What a checkpoint's outputs mean. Nothing here is guessed."""

from typing import Any

from coherence.errors import CoherenceError, some
from coherence.models.loading import has_head
from coherence.schemas.labels import ENTAILMENT, INVALID, THREE_WAY, read_classes, spell


def check_story_head(name: str, config: Any, given: tuple[str, ...] | None) -> None:
    """A choice task needs one score for each story."""
    if given is not None:
        raise CoherenceError("--labels names the classes of an entailment model, and this is choice data")
    if not has_head(config, "ForMultipleChoice") and config.num_labels != 1:
        raise CoherenceError(
            f"{name} has {config.num_labels} outputs ({some(_configured(config))}), so it cannot choose "
            "between stories; use a multiple-choice head, or a head that gives one plausibility score"
        )


def entailment_classes(
    name: str, config: Any, given: tuple[str, ...] | None, data_classes: tuple[str, ...]
) -> tuple[tuple[str, ...], list[str]]:
    """The class of each output, and warnings."""
    if has_head(config, "ForMultipleChoice") or config.num_labels == 1:
        raise CoherenceError(f"{name} gives one score for a text, not entailment classes; use an NLI model")
    configured = _configured(config)
    known = _as_classes(configured)
    warnings = []
    if given is not None:
        if len(given) != len(configured):
            raise CoherenceError(f"--labels names {len(given)} classes, but {name} has {len(configured)}")
        if known and known != given:
            warnings.append(f"--labels {','.join(given)} overrides {name}'s own order, {','.join(known)}")
        classes = given
    elif known is None:
        example = "contradiction,entailment,neutral" if len(configured) > 2 else "not_entailment,entailment"
        raise CoherenceError(
            f"{name} calls its outputs {some(configured)}, which does not say which is entailment. Name them "
            f"in order with --labels, in the form --labels {example}; the model's card should give the order"
        )
    else:
        by_name = {spell(label): int(index) for label, index in (config.label2id or {}).items()}
        if any(by_name.get(label, index) != index for index, label in enumerate(known)):
            raise CoherenceError(f"id2label and label2id of {name} disagree; give the order with --labels")
        classes = known
    if ENTAILMENT not in classes or len(set(classes) - {INVALID}) < 2:
        raise CoherenceError(f"an entailment model needs entailment and another class, not {some(classes)}")
    if data_classes == THREE_WAY and not set(THREE_WAY) <= set(classes):
        raise CoherenceError(
            f"{name} is a two-way model ({some(classes)}), and the data is three-way; "
            "pass --two-way to read the data as two-way"
        )
    return classes, warnings


def _configured(config: Any) -> list[str]:
    return [str(label) for _, label in sorted(config.id2label.items())]


def _as_classes(names: list[str]) -> tuple[str, ...] | None:
    try:
        return read_classes(tuple(names))
    except ValueError:
        return None
