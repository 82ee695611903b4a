"""A span, the request for it, and a model's answer: predictions, format version 1."""

import math
from collections.abc import Iterable, Mapping, Sequence
from itertools import groupby
from typing import Annotated, Any, Literal, NamedTuple, Self, TypeAlias

from pydantic import BaseModel, Field, Strict, Tag, field_validator, model_validator

from coherence.schemas.fields import Index, Name, Probability
from coherence.schemas.labels import (
    INVALID,
    NOT_ENTAILMENT,
    THREE_WAY_ONLY,
    Label,
    label_key,
    read_names,
    spell,
)

SUM_TOLERANCE = 0.02
"""Wide enough for probabilities rounded to two decimals, or computed in bf16."""

TOLERANCE = 1e-9
"""A probability or a margin this close to a threshold reaches it."""
PART_SEPARATOR = " | "
"""Joins the parts of one answer, as when a question asks for several names."""

Probs: TypeAlias = dict[str, float] | list[float]


class Span(NamedTuple):
    """The units from `first` to `last`, both included."""

    first: int
    last: int

    @property
    def indices(self) -> Sequence[int]:
        return range(self.first, self.last + 1)

    def __str__(self) -> str:
        return f"[{self.first}, {self.last}]"


class Scattered(NamedTuple):
    """Units with a gap between them, in the text's order."""

    indices: tuple[int, ...]

    @property
    def first(self) -> int:
        return self.indices[0]

    @property
    def last(self) -> int:
        return self.indices[-1]

    def __str__(self) -> str:
        return f"{{{in_runs(self.indices)}}}"


UnitSet: TypeAlias = Span | Scattered
"""Some of an example's units. A set with no gap is always a `Span`, so equal sets are equal values."""


def unit_set(indices: Iterable[int]) -> UnitSet:
    ordered = tuple(sorted(set(indices)))
    return Span(ordered[0], ordered[-1]) if ordered[-1] - ordered[0] < len(ordered) else Scattered(ordered)


def in_order(units: UnitSet) -> tuple[int, int, Sequence[int]]:
    """A key that sorts by the first unit, and then by the last."""
    return units.first, units.last, units.indices if isinstance(units, Scattered) else ()


def place_of(units: UnitSet, *, listed: bool) -> dict[str, Any]:
    """As the lines of a file give it."""
    return {"units": list(units.indices)} if listed else {"first": units.first, "last": units.last}


def name_of(units: UnitSet, *, listed: bool) -> str:
    """For a message."""
    return f"units {{{in_runs(units.indices)}}}" if listed else f"span {units}"


def in_runs(indices: Sequence[int]) -> str:
    """Such as `0-3, 7`."""
    runs = ([index for _, index in run] for _, run in groupby(enumerate(indices), lambda at: at[1] - at[0]))
    return ", ".join(f"{run[0]}-{run[-1]}" if run[2:] else ", ".join(map(str, run)) for run in runs)


class Request(NamedTuple):
    """Some units of an example, as a model is asked about them."""

    id: str
    units: UnitSet
    texts: tuple[str, ...]
    """Those units in each of the example's texts."""
    questions: Mapping[str, str]
    """The inputs that accompany every span, such as the hypothesis, by name."""
    text_name: str = "text"
    listed: bool = False
    """Whether its line lists the units, in place of the first and the last."""

    @property
    def place(self) -> dict[str, Any]:
        return {"id": self.id, **place_of(self.units, listed=self.listed)}

    @property
    def named_texts(self) -> dict[str, Any]:
        return {self.text_name: list(self.texts) if self.texts[1:] else self.texts[0], **self.questions}

    @property
    def line(self) -> dict[str, Any]:
        """As `coherence spans` writes it, and as a Python function receives it."""
        return self.place | self.named_texts

    @property
    def strings(self) -> list[str]:
        return [*self.texts, *self.questions.values()]

    @property
    def characters(self) -> int:
        return sum(map(len, self.strings))

    def __str__(self) -> str:
        return f"example {self.id!r}, {name_of(self.units, listed=self.listed)}"


class Answer(NamedTuple):
    """A top class, with the probabilities behind it where the model gave them."""

    label: Label
    probs: Probs | None = None
    is_free_text: bool = False
    """Whether `label` is the answer to a question: a text, or None for an abstention."""

    @classmethod
    def from_text(cls, text: str | None) -> "Answer":
        """A blank text abstains. The word "invalid" gets a capital, to tell it from the class."""
        text = (text or "").strip() or None
        return cls(INVALID.capitalize() if text == INVALID else text, is_free_text=True)

    @classmethod
    def from_probs(cls, probs: Probs) -> "Answer":
        """A tie for the top class goes to the first."""
        if isinstance(probs, dict):
            return cls(max(probs, key=probs.__getitem__), probs)
        return cls(probs.index(max(probs)), probs)

    def probability_of(self, label: Label) -> float:
        """NaN where the model gave none."""
        if isinstance(self.probs, dict):
            return next(
                (p for name, p in self.probs.items() if label_key(name) == label_key(label)), math.nan
            )
        return self.probs[label] if self.probs and isinstance(label, int) else math.nan

    @property
    def margin(self) -> float:
        """The best option's lead over the next. Infinite where no threshold ρ applies, as to a class."""
        if not isinstance(self.probs, list):
            return math.inf
        second, highest = sorted(self.probs)[-2:]
        return highest - second


Answers: TypeAlias = dict[str, dict[UnitSet, Answer]]
"""By example id, then by the units."""

# Strict, or pydantic would ask Python whether a list is a mapping, and swallow a Ctrl-C meanwhile.
_ByClass = Annotated[dict[str, Probability], Strict(), Tag("<object>")]
_AnyProbs = Annotated[
    _ByClass | Annotated[list[Probability], Tag("<list>")], Field(union_mode="left_to_right")
]


class Prediction(BaseModel):
    """One line of a predictions file. It gives `label` or `probs`, or for a question `answer`."""

    version: Literal[1] = 1
    id: Name
    first: Index | None = None
    last: Index | None = None
    units: Annotated[list[Index], Field(min_length=1)] | None = Field(
        None, description="For the subsets protocol, in place of first and last."
    )
    label: str | int | None = Field(None, description="A class, a story's index, or null for undecided.")
    probs: _AnyProbs | None = Field(None, description="An object by class; for choice, a list by story.")
    text: Any = Field(
        None, alias="answer", description="For a question: a text, null to abstain, or for DROP a list."
    )

    @classmethod
    def of_line(cls, line: Mapping[str, Any], *, listed: bool) -> Self:
        """Of a line with both `units` and `first`, the protocol's own keys are read."""
        if "units" in line and "first" in line:
            unread = ("first", "last") if listed else ("units",)
            line = {key: value for key, value in line.items() if key not in unread}
        return cls.model_validate(line)

    @property
    def place(self) -> UnitSet:
        """Raises ValueError."""
        if self.units:
            return unit_set(self.units)
        if self.first is None or self.last is None:
            raise ValueError("needs first and last, or units, as `coherence spans` gives them")
        return Span(self.first, self.last)

    @field_validator("label", mode="before")
    @classmethod
    def _spell_label(cls, label: Any) -> Any:
        if isinstance(label, str):
            return int(label) if label.isdecimal() else spell(label)
        if label is None or type(label) is int or (isinstance(label, float) and label.is_integer()):
            return label
        if isinstance(label, bool | float) and math.isfinite(label):
            return str(label)  # as in the data
        raise ValueError(f"must be a class, a story's index or null, not {label!r:.60}")

    @field_validator("probs")
    @classmethod
    def _check_probs(cls, probs: Probs | None) -> Probs | None:
        if probs is None:
            return None
        total = sum(probs.values() if isinstance(probs, dict) else probs)
        if abs(total - 1) > SUM_TOLERANCE:
            raise ValueError(f"sum to {total:.4g}, not 1; give the probability of every class")
        if isinstance(probs, list):
            return probs
        keys = tuple(probs)
        names = read_names(keys)
        return probs if names == keys else dict(zip(names, probs.values(), strict=True))

    @model_validator(mode="after")
    def _check_answer(self) -> Self:
        has_label = "label" in self.model_fields_set
        if self.probs is None and not has_label:
            if "text" not in self.model_fields_set:
                raise ValueError("needs either label or probs, or for a question an answer")
            if not all(map(_is_text_or_number, self._parts)):
                raise ValueError(f"answer must be a text, or null to abstain, not {self.text!r:.60}")
        if self.probs is not None and has_label:
            top = self.answer().label
            coarser = self.label == NOT_ENTAILMENT and top in THREE_WAY_ONLY
            if label_key(self.label) != label_key(top) and not coarser:
                raise ValueError(
                    f"label {self.label!r} contradicts probs, whose top class is {top!r}; give only one"
                )
        return self

    def answer(self) -> Answer:
        if self.probs is not None:
            return Answer.from_probs(self.probs)
        if "label" in self.model_fields_set:
            return Answer(self.label)
        return Answer.from_text(PART_SEPARATOR.join(map(str, self._parts)))

    def check_parts(self, *, may_have_several: bool) -> None:
        """Raises ValueError. An n-best list, or a text and its score, must not be joined into one answer."""
        if self.probs is not None or "label" in self.model_fields_set or len(self._parts) < 2:
            return
        if not may_have_several or any(isinstance(part, float) for part in self._parts):
            raise ValueError(
                f"give one text or null, not {self.text!r:.60}; only DROP's answers may be a list of texts"
            )

    @property
    def _parts(self) -> list[Any]:
        return self.text if isinstance(self.text, list) else [] if self.text is None else [self.text]


def _is_text_or_number(value: Any) -> bool:
    return isinstance(value, str) or (type(value) in (int, float) and math.isfinite(value))
