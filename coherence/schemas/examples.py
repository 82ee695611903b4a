"""What the examples of every task share, format version 1. Each task's own keys are in `tasks/`."""

from collections import Counter
from collections.abc import Collection, Iterator, Mapping, Sequence
from typing import Annotated, Any, ClassVar, Literal, NamedTuple, Self

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, SerializeAsAny, Tag, model_validator

from coherence.schemas.fields import Index, Name, Text

SEPARATOR_KEY = "unit_separator"
"""Where an example has it as `""`, its units are joined with no space, as Chinese and Japanese are."""
CHOSEN_KEY = "open_among"
"""Marks an example that went to annotators as open for some model, among this many labelled ones."""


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


def with_text(unit: str | Turn, text: str) -> str | Turn:
    return text if isinstance(unit, str) else unit.model_copy(update={"text": text})


def _check_evidence_shape(value: Any) -> Any:
    if isinstance(value, list):
        if value and all(isinstance(item, int) for item in value):
            raise ValueError(f"must be a list of alternatives, each a list of indices: write [{value}]")
        if [] in value:
            raise ValueError("has an empty alternative; write [] where no evidence is needed")
    return value


Evidence = Annotated[
    list[Annotated[list[Index], Field(min_length=1)]] | None,
    BeforeValidator(_check_evidence_shape),
    Field(description="Alternatives, each a set of unit indices that is enough alone. Null: not annotated."),
]


class Annotation(_KeepsUnknownKeys):
    """One annotator's own judgement."""

    annotator: Name
    label: Any = None
    evidence: Evidence = None
    note: str | None = None


class Retrieval(NamedTuple):
    found: frozenset[int]
    """The units that are gold passages."""
    missing: list[str]
    """The ids of the gold passages that are no unit."""


class Example(_KeepsUnknownKeys):
    """One or more texts of equally many units, with a label and its evidence."""

    version: Literal[1] = 1
    task: str
    id: Name
    label: Any = None
    evidence: Evidence = None
    annotations: Sequence[Annotation] | None = None

    text_name: ClassVar[str] = "text"
    """What a span's text is called in prompts, rules and `coherence spans`."""
    question_names: ClassVar[tuple[str, ...]] = ()
    """The keys whose texts go with every span, such as a hypothesis."""
    label_name: ClassVar[str] = "label"
    """The key that holds the label in a file."""
    question_comes_first: ClassVar[bool] = True
    """Which of a pair a classifier reads first."""
    fields_are_units: ClassVar[bool] = False

    @property
    def texts(self) -> list[Units]:
        raise NotImplementedError

    def with_texts(self, texts: Sequence[Units]) -> Self:
        raise NotImplementedError

    def fields(self) -> dict[str, list[Units]]:
        """The input's named parts, such as premise and hypothesis. Each has a list of units per text."""
        raise NotImplementedError

    def with_fields(self, changed: Mapping[str, list[Units]]) -> Self:
        raise NotImplementedError

    def with_only(self, fields: Collection[str]) -> Self:
        raise NotImplementedError

    def with_units(self, order: Sequence[int]) -> Self:
        """Only these units of each text, in this order."""
        return self.with_texts([[units[index] for index in order] for units in self.texts])

    def with_last_unit(self, text: str) -> Self:
        return self.with_texts([[*units, text] for units in self.texts])

    def unannotated(self) -> Self:
        """Without evidence and annotations, which no longer apply once the text is changed."""
        stale = {key: None for key in ("evidence", "annotations") if getattr(self, key) is not None}
        return self.model_copy(update=stale) if stale else self

    @property
    def questions(self) -> dict[str, str]:
        return {name: text for name in self.question_names if (text := getattr(self, name)) is not None}

    @property
    def size(self) -> int:
        """The number of units."""
        return len(self.texts[0])

    def content(self) -> Any:
        """What the example says, as plain data. Signatures and Label Studio tasks store a hash of it."""
        asked = (getattr(self, name) for name in self.question_names)
        return tuple(map(speaker_and_text, self.texts[0])), *asked

    def label_sets(self) -> set[str]:
        """Which label sets (two-way, three-way) this example uses. A file may use only one."""
        return set()

    def is_valid(self) -> bool:
        """Whether an edited copy is still a valid example, which `model_copy` does not check."""
        return not any(self._text_faults()) and not any(self._judgement_faults(self.label, None))

    @property
    def label_group(self) -> Any:
        """What figures by label, and folds balanced by label, group this example under."""
        return self.label

    @property
    def annotated(self) -> bool:
        return self.label is not None and self.evidence is not None

    @property
    def evidence_units(self) -> frozenset[int]:
        """The units of all the alternatives."""
        return frozenset(unit for alternative in self.evidence or () for unit in alternative)

    @property
    def chosen_among(self) -> int:
        """If it was put to annotators for being open, the number of examples it was chosen from. Else 0."""
        number = str((self.model_extra or {}).get(CHOSEN_KEY))
        return int(number) if number.isdecimal() else 0

    @property
    def retrieval(self) -> Retrieval | None:
        """Where the example is from a retrieval log that names its gold passages."""
        return None

    @property
    def is_retrieval_miss(self) -> bool:
        """Whether it has an answer that its text does not support, as a gold passage was not retrieved."""
        return False

    def as_supported(self) -> Self:
        """With the label that its own text supports: a retrieval miss becomes an unanswerable question."""
        return self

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
    def _validate(self) -> Self:
        faults = list(self._text_faults())
        if not faults:
            faults += self._judgement_faults(self.label, self.evidence)
            for annotation in self.annotations or ():
                annotation_faults = self._judgement_faults(annotation.label, annotation.evidence)
                faults += [f"annotator {annotation.annotator!r}: {fault}" for fault in annotation_faults]
        if self.annotations:
            names = Counter(annotation.annotator for annotation in self.annotations)
            faults += [f"annotator {name!r} has {n} annotations" for name, n in names.items() if n > 1]
        if faults:
            raise ValueError("\n".join(faults))
        return self


class TextExample(Example):
    """An example with one text."""

    units: Units

    @property
    def texts(self) -> list[Units]:
        return [self.units]

    def with_texts(self, texts: Sequence[Units]) -> Self:
        return self.model_copy(update={"units": texts[0]})

    def fields(self) -> dict[str, list[Units]]:
        return {self.text_name: self.texts, **{name: [[text]] for name, text in self.questions.items()}}

    def with_fields(self, changed: Mapping[str, list[Units]]) -> Self:
        questions = {name: text_of(texts[0][0]) for name, texts in changed.items() if name != self.text_name}
        return self.with_texts(changed.get(self.text_name, self.texts)).model_copy(update=questions)

    def with_only(self, fields: Collection[str]) -> Self:
        """Replace every other field with a full stop, since no text may be empty."""
        return self.with_fields({name: [["."]] for name in self.fields() if name not in fields})

    def is_default(self, label: Any) -> bool | None:
        """None where there is no default label."""
        return None

    def _judgement_faults(self, label: str | None, evidence: list[list[int]] | None) -> Iterator[str]:
        yield from super()._judgement_faults(label, evidence)
        is_default = None if label is None else self.is_default(label)
        if is_default and evidence:
            yield f"{label} is the default label and takes no evidence; write []"
        elif is_default is False and evidence == []:
            yield f"{label} needs evidence, not []; list its units, or write null if it is not annotated yet"


def as_record(example: Example) -> dict[str, Any]:
    """The example as written to a file: only the keys that it came with, and the judgements last."""
    record = example.model_dump(exclude_unset=True)
    last = {key: record.pop(key) for key in (example.label_name, "evidence", "annotations") if key in record}
    return record | last
