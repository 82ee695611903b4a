"""Examples and their annotations, format version 1."""

import math
from collections import Counter
from collections.abc import Iterator, Sequence
from typing import Annotated, Any, Literal, Self, TypeAlias, get_args

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, SerializeAsAny, Tag, model_validator

from coherence.schemas.fields import Index, Name, Text
from coherence.schemas.labels import (
    DEFAULT_LABELS,
    INVALID,
    EntailmentLabel,
    as_digits,
    is_unlabelled,
    label_key,
    spell,
)

SEPARATOR_KEY = "unit_separator"
"""Where an example has it as `""`, its units are joined with no space, as Chinese and Japanese are."""


class _KeepsUnknownKeys(BaseModel):
    model_config = ConfigDict(extra="allow")


class Turn(_KeepsUnknownKeys):
    """A unit that has a speaker."""

    speaker: Name | None = None
    text: Text


# pydantic swallows a Ctrl-C that arrives while it calls a `Discriminator`, or tries a union's serialisers.
Unit = SerializeAsAny[Annotated[Text, Tag("<text>")] | Annotated[Turn, Tag("<object>")]]
Units = Annotated[list[Unit], Field(min_length=1)]


def speaker_and_text(unit: str | Turn) -> tuple[str | None, str]:
    return (None, unit) if isinstance(unit, str) else (unit.speaker, unit.text)


def text_of(unit: str | Turn) -> str:
    return speaker_and_text(unit)[1]


def _check_evidence_shape(value: Any) -> Any:
    if isinstance(value, list):
        if value and all(isinstance(item, int) for item in value):
            raise ValueError(f"must be a list of alternatives, each a list of indices: write [{value}]")
        if [] in value:
            raise ValueError("has an empty alternative; write [] where no evidence is needed")
    return value


def _read_entailment_label(value: Any) -> Any:
    if is_unlabelled(value):
        return None
    if as_digits(value).isdecimal():
        raise ValueError(
            f"is the number {value}, and datasets number their labels differently; look up this one's order, "
            "and name its labels from 0 upwards with --data-labels NAME0,NAME1,..."
        )
    if (name := spell(str(value))) not in get_args(EntailmentLabel):
        raise ValueError(
            f"must be entailment, not_entailment, neutral or contradiction (found {value!r:.40}); say what "
            "yours stand for with --data-labels YOURS=OURS,..."
        )
    return name


def _read_class(value: Any) -> Any:
    if is_unlabelled(value):
        return None
    if label_key(str(value)) == INVALID:
        raise ValueError("cannot be invalid, which stands for an answer that is always wrong; rename it")
    if isinstance(value, int | float):
        return as_digits(value) if math.isfinite(value) else None
    return value.strip() if isinstance(value, str) else value


Evidence = Annotated[
    list[Annotated[list[Index], Field(min_length=1)]] | None,
    BeforeValidator(_check_evidence_shape),
    Field(description="Alternatives, each a set of unit indices that is enough alone. Null: not annotated."),
]
GoldEntailment = Annotated[EntailmentLabel | None, BeforeValidator(_read_entailment_label)]
GoldClass = Annotated[
    str | None, BeforeValidator(_read_class, json_schema_input_type=str | int | bool | None)
]
GoldChoice = Annotated[
    Index | None,
    BeforeValidator(lambda value: None if is_unlabelled(value) else value),
    Field(description="The index of the plausible story."),
]


class _Annotation(_KeepsUnknownKeys):
    annotator: Name
    label: Any = None
    evidence: Evidence = None
    note: str | None = None


class EntailmentAnnotation(_Annotation):
    """One annotator's own judgement of an entailment example."""

    label: GoldEntailment = None


class ChoiceAnnotation(_Annotation):
    """One annotator's own judgement of a choice example."""

    label: GoldChoice = None


class ClassificationAnnotation(_Annotation):
    """One annotator's own judgement of a classification example."""

    label: GoldClass = None


class _Example(_KeepsUnknownKeys):
    version: Literal[1] = 1
    task: str
    id: Name
    label: Any = None
    evidence: Evidence = None
    annotations: Sequence[_Annotation] | None = None

    @property
    def size(self) -> int:
        """The number of units."""
        raise NotImplementedError

    def words_by_unit(self) -> list[int]:
        raise NotImplementedError

    @property
    def annotated(self) -> bool:
        return self.label is not None and self.evidence is not None

    @property
    def separator(self) -> str:
        return "" if (self.model_extra or {}).get(SEPARATOR_KEY) == "" else " "

    def _text_faults(self) -> Iterator[str]:
        return iter(())

    def _judgement_faults(self, label: Any, evidence: list[list[int]] | None) -> Iterator[str]:
        if evidence and label is None:
            yield "has evidence but no label; add the label or remove the evidence"
        if evidence and (highest := max(map(max, evidence))) >= self.size:
            yield f"evidence index {highest} is out of range: the units are numbered 0 to {self.size - 1}"

    @model_validator(mode="after")
    def _refuse_what_cannot_be_right(self) -> Self:
        faults = list(self._text_faults())
        if not faults:
            faults += self._judgement_faults(self.label, self.evidence)
            for one in self.annotations or ():
                own = self._judgement_faults(one.label, one.evidence)
                faults += [f"annotator {one.annotator!r}: {fault}" for fault in own]
        if self.annotations:
            names = Counter(one.annotator for one in self.annotations)
            faults += [f"annotator {name!r} has {n} annotations" for name, n in names.items() if n > 1]
        if faults:
            raise ValueError("\n".join(faults))
        return self


class _OneText(_Example):
    units: Units

    @property
    def size(self) -> int:
        return len(self.units)

    def words_by_unit(self) -> list[int]:
        return [len(text.split()) for _, text in map(speaker_and_text, self.units)]

    def _is_default(self, label: str) -> bool | None:
        """None where there is no default label."""
        raise NotImplementedError

    def _judgement_faults(self, label: str | None, evidence: list[list[int]] | None) -> Iterator[str]:
        yield from super()._judgement_faults(label, evidence)
        is_default = None if label is None else self._is_default(label)
        if is_default and evidence:
            yield f"{label} is the default label and takes no evidence; write []"
        elif is_default is False and evidence == []:
            yield f"{label} needs evidence, not []; list its units, or write null if it is not annotated yet"


class EntailmentExample(_OneText):
    """A dialogue or text, and a hypothesis that it may entail."""

    task: Literal["entailment"]
    hypothesis: Text
    label: GoldEntailment = None
    annotations: list[EntailmentAnnotation] | None = None

    def _is_default(self, label: str) -> bool:
        return label in DEFAULT_LABELS


class ClassificationExample(_OneText):
    """A text with a label of any kind, and perhaps a question about it."""

    task: Literal["classification"]
    query: Text | None = None
    label: GoldClass = None
    default_label: GoldClass = Field(None, description="The label of a span that holds no evidence.")
    annotations: list[ClassificationAnnotation] | None = None

    def _is_default(self, label: str) -> bool | None:
        return None if self.default_label is None else label_key(label) == label_key(self.default_label)


class ChoiceExample(_Example):
    """Two or more stories of equal length, one of them plausible."""

    task: Literal["choice"]
    stories: Annotated[list[Units], Field(min_length=2)]
    label: GoldChoice = None
    annotations: list[ChoiceAnnotation] | None = None

    @property
    def size(self) -> int:
        return len(self.stories[0])

    def readings(self) -> list[list[tuple[str | None, list[str]]]]:
        """The stories as they read, for comparing them: spacing makes no difference."""
        pairs = [map(speaker_and_text, story) for story in self.stories]
        return [[(speaker, text.split()) for speaker, text in story] for story in pairs]

    def words_by_unit(self) -> list[int]:
        return [max(len(words) for _, words in units) for units in zip(*self.readings(), strict=True)]

    def _text_faults(self) -> Iterator[str]:
        lengths = [len(story) for story in self.stories]
        if len(set(lengths)) > 1:
            yield f"stories must have the same number of units, not {' and '.join(map(str, lengths))}"
        elif (stories := self.readings()).count(stories[0]) == len(stories):
            yield "the stories are the same, so there is nothing to choose"

    def _judgement_faults(self, label: int | None, evidence: list[list[int]] | None) -> Iterator[str]:
        shared = list(super()._judgement_faults(label, evidence))
        yield from shared
        if label is None:
            return
        if label >= len(self.stories):
            yield f"label {label} is out of range: the stories are numbered 0 to {len(self.stories) - 1}"
        elif evidence == []:
            yield "stories need evidence, not []; list the units that conflict, or write null"
        elif not shared:
            others = self.readings()
            plausible = others.pop(label)
            if plausible in others:
                yield "the plausible story is the same as another"
                return
            for alternative in evidence or ():
                if not any(all(other[i] != plausible[i] for other in others) for i in alternative):
                    yield (
                        f"evidence {alternative} must reach a unit at which the plausible story "
                        "differs from every other"
                    )


Example: TypeAlias = EntailmentExample | ChoiceExample | ClassificationExample
EXAMPLE_TYPES: dict[str, type[Example]] = {
    "entailment": EntailmentExample,
    "choice": ChoiceExample,
    "classification": ClassificationExample,
}


def texts_of(example: Example) -> list[Units]:
    """The stories of a choice example, or the one text of any other."""
    return example.stories if isinstance(example, ChoiceExample) else [example.units]


def as_record(example: Example) -> dict[str, Any]:
    """The example as it is written to a file: the keys that it came with, the text before the judgements."""
    record = example.model_dump(exclude_unset=True)
    last = {key: record.pop(key) for key in ("label", "evidence", "annotations") if key in record}
    return record | last
