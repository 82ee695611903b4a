"""A file's labels under our names: `data_labels=`, and gold answers that say that there is none."""

import re
from collections.abc import Iterator, Sequence
from functools import lru_cache
from typing import Any

from coherence.data.units import unit_text
from coherence.errors import CoherenceError, some
from coherence.io.frames import ClassName
from coherence.schemas.examples import Example
from coherence.schemas.labels import as_digits, is_unlabelled, label_key, read_classes
from coherence.tasks.qa import abstains

_NO_ANSWER = re.compile(
    r"\W*(?:cannot_?answer|no_?answer|no answer present|(?:insufficient|not enough) information)\W*",
    re.IGNORECASE,
)
"""How QuAC, MS MARCO and other datasets say it."""
_ADDED_TO_TEXTS = "CANNOTANSWER"
"""QuAC ends each text with it, so that it has an offset."""


def _is_number(label: Any) -> bool:
    return as_digits(label).isdecimal()


@lru_cache(maxsize=8)
def _mapping(names: tuple[str, ...]) -> dict[str, str]:
    pairs = [name.rpartition("=") for name in names]
    return {
        label_key(as_digits(label) if equals else i): name for i, (label, equals, name) in enumerate(pairs)
    }


def _look_up(label: Any, names: tuple[str, ...]) -> str | None:
    spellings = [label]
    if isinstance(label, ClassName):
        is_in_order = "=" not in names[0]
        spellings = [label.number] if is_in_order else [label] if _is_number(label) else [label, label.number]
    return next(filter(None, (_mapping(names).get(label_key(as_digits(s))) for s in spellings)), None)


def named_label(label: Any, names: tuple[str, ...] | None) -> Any:
    """The label under `data_labels=`: either names for 0, 1, ..., or pairs such as `SUPPORTS=entailment`."""
    return label if not names or label is None else _look_up(label, names) or label


def _checked_label(label: Any, names: tuple[str, ...]) -> Any:
    if _is_number(label) and _look_up(label, names) is None:
        named = some(names, 9) if "=" in names[0] else f"0 to {len(names) - 1}"
        raise ValueError(f"label: is {as_digits(label)}, but `data_labels=` names only {named}")
    return named_label(label, names)


def relabelled(example: dict[str, Any], names: tuple[str, ...] | None) -> dict[str, Any]:
    """A record of our own format, with its classes and those of its annotators under `data_labels=`."""
    task = str(example.get("task")).strip().casefold()
    if not names or task == "choice":  # a story's label is an index by now
        return example
    if task == "qa":
        raise CoherenceError("`data_labels=` names classes, and questions have none")
    if task == "entailment":
        _check_entailment_classes(names)

    def renamed(fields: Any, *keys: str) -> Any:
        if not isinstance(fields, dict):
            return fields
        return fields | {key: _checked_label(fields[key], names) for key in keys if key in fields}

    example = dict(renamed(example, "label", "default_label"))
    if isinstance(annotations := example.get("annotations"), list):
        example["annotations"] = [renamed(annotation, "label") for annotation in annotations]
    return example


def hints_on_labels(data: str, examples: Sequence[Example], names: tuple[str, ...] | None) -> Iterator[str]:
    labels = {str(example.label) for example in examples if example.label is not None}
    if not (names and labels) or (examples[0].task == "choice" and "=" in names[0]):
        return
    if set(map(label_key, labels)).isdisjoint(map(label_key, _mapping(names).values())):
        yield f"`data_labels=` changes nothing in {data}, whose labels are read as {some(sorted(labels))}"


@lru_cache(maxsize=8)
def _check_entailment_classes(names: tuple[str, ...]) -> None:
    classes = dict.fromkeys(name for name in _mapping(names).values() if not is_unlabelled(name))
    try:
        read_classes(tuple(classes))
    except ValueError as error:
        raise CoherenceError(f"`data_labels=`: this is entailment data, and {error}") from None


def means_no_answer(answer: Any, units: Any) -> bool:
    """Whether a gold answer is words for none, such as "Unanswerable", and not a quote from the text."""
    if not (
        isinstance(answer, str) and answer.strip() and (_NO_ANSWER.fullmatch(answer) or abstains(answer))
    ):
        return False
    text = " ".join(map(unit_text, units)) if isinstance(units, list) else ""
    return answer == _ADDED_TO_TEXTS or answer.strip().casefold() not in text.casefold()
