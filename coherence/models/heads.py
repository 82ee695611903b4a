"""What a checkpoint's outputs mean. Nothing here is guessed."""

from typing import Any

from coherence.errors import CoherenceError, some
from coherence.models.loading import has_head
from coherence.schemas.labels import (
    ENTAILMENT,
    INVALID,
    THREE_WAY,
    label_key,
    read_classes,
    read_names,
    spell,
)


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
        try:
            classes = read_classes(given)
        except ValueError as error:
            raise CoherenceError(f"--labels: {error}") from None
        warnings = _check_given(name, configured, given, known is not None)
    elif known is None:
        raise CoherenceError(
            f"{name} calls its outputs {some(configured)}, which does not say which is entailment. Look up "
            "their order on the model's card, and name them in that order with --labels NAME0,NAME1,... "
            "The names are entailment and not_entailment; or contradiction, entailment and neutral"
        )
    else:
        _check_agreement(name, config)
        classes = known
    if ENTAILMENT not in classes or len(set(classes) - {INVALID}) < 2:
        raise CoherenceError(f"an entailment model needs entailment and another class, not {some(classes)}")
    if data_classes == THREE_WAY and not set(THREE_WAY) <= set(classes):
        raise CoherenceError(
            f"{name} is a two-way model ({some(classes)}), and the data is three-way; "
            "pass --two-way to read the data as two-way"
        )
    return classes, warnings


def classification_classes(
    name: str, config: Any, given: tuple[str, ...] | None, data_classes: tuple[str, ...]
) -> tuple[tuple[str, ...], list[str]]:
    """The class of each output, and warnings. The outputs must include every class of the data."""
    if has_head(config, "ForMultipleChoice") or config.num_labels == 1:
        raise CoherenceError(f"{name} gives one score for a text, not classes; use a classifier")
    configured, needed = _configured(config), set(map(label_key, data_classes))
    classes = given or tuple(configured)
    if len(set(map(label_key, classes))) < len(classes) or not needed <= set(map(label_key, classes)):
        raise CoherenceError(
            f"the outputs of {name} are called {some(classes)}, and the data has {some(data_classes)}. "
            "Name the outputs in order with --labels, in the data's terms"
        )
    if given is None:
        _check_agreement(name, config)
        return read_names(classes), []
    same_names = set(map(label_key, configured)) == set(map(label_key, given))
    return given, _check_given(name, configured, given, same_names)


def output_names(name: str, config: Any, given: tuple[str, ...] | None) -> tuple[str, ...]:
    """Whatever the task, in our spelling where we have one."""
    if given is None:
        _check_agreement(name, config)
        return tuple(map(spell, _configured(config)))
    _check_given(name, _configured(config), given, own_are_known=False)
    return given


def _check_given(name: str, configured: list[str], given: tuple[str, ...], own_are_known: bool) -> list[str]:
    if len(given) != len(configured):
        raise CoherenceError(f"--labels names {len(given)} classes, but {name} has {len(configured)}")
    if own_are_known and list(map(label_key, configured)) != list(map(label_key, given)):
        return [f"--labels {','.join(given)} overrides {name}'s own order, {','.join(configured)}"]
    return []


def _check_agreement(name: str, config: Any) -> None:
    by_name = {label_key(label): int(index) for label, index in (config.label2id or {}).items()}
    if any(by_name.get(label_key(label), index) != index for index, label in enumerate(_configured(config))):
        raise CoherenceError(f"id2label and label2id of {name} disagree; give the order with --labels")


def _configured(config: Any) -> list[str]:
    return [str(label) for _, label in sorted(config.id2label.items())]


def _as_classes(names: list[str]) -> tuple[str, ...] | None:
    try:
        return read_classes(tuple(names))
    except ValueError:
        return None
