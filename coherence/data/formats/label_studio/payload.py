"""The data that our Label Studio tasks carry besides their page.

Version 2 adds corrections, derived examples, classes and questions. A task with none of these is version 1.
"""

import base64
import json
from typing import Any, Final, Literal, NamedTuple, Self, TypeAlias

from pydantic import BaseModel, ValidationError

from coherence.errors import CoherenceError

KEY: Final = "coherence_parcel"

Purpose: TypeAlias = Literal["annotation", "review", "adjudication"]


Options: TypeAlias = dict[str, str | int | list[str]]
"""The label behind each option of a page, as a file has it."""


class Correction(NamedTuple):
    """Typos that were fixed in a task which kept its annotations."""

    text: str
    """The digest of the text before."""
    changes: list[dict[str, str]]
    annotations: list[int]
    """Those that had been made by then."""


class Derived(NamedTuple):
    """An example that needs no annotator. It has no task, and travels in a neighbour's."""

    example: dict[str, Any]
    position: float
    text: str
    earlier_texts: list[str]

    @property
    def id(self) -> str:
        return str(self.example["id"])


class Payload(BaseModel):
    """The whole example, and how it was put to the annotators.

    It travels as Base64. Label Studio's task table shows every key of a task, and would show the gold label.
    """

    example: dict[str, Any]
    text: str
    """A digest of the text. An annotation applies only to a text with the same one."""
    position: float
    labels: Options
    purpose: Purpose
    round: int = 1
    saw: list[str] = []
    """What the page showed that could bias the annotator: `label`, `suggestion`, `answers`."""
    prefill: dict[str, Any] | None = None
    earlier_texts: list[str] = []
    """Digests of the texts that the example had in earlier pushes."""
    corrections: list[Correction] = []
    derived: list[Derived] = []

    @property
    def id(self) -> str:
        return str(self.example["id"])

    @property
    def ids(self) -> list[str]:
        """Of every example that it carries."""
        return [self.id, *(derived.id for derived in self.derived)]

    def pack(self) -> str:
        is_new = self.corrections or self.derived or self.example["task"] not in ("entailment", "choice")
        fields = {"version": 2 if is_new else 1} | dict(self)
        return base64.b64encode(json.dumps(fields, separators=(",", ":")).encode()).decode()

    @classmethod
    def unpack(cls, data: dict[str, Any]) -> Self | None:
        """None for a task that someone else made, or whose payload has been damaged."""
        try:
            fields = json.loads(base64.b64decode(data[KEY], validate=True))
            if fields["version"] > 2:
                raise CoherenceError("these tasks were pushed by a later release; upgrade coherence-eval")
            return cls.model_validate(fields)
        except (KeyError, TypeError, ValueError, ValidationError):
            return None
