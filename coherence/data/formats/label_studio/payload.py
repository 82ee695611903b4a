"""The data that our Label Studio tasks carry besides their page, format version 1."""

import base64
import json
from typing import Any, Final, Literal, Self, TypeAlias

from pydantic import BaseModel, ValidationError

from coherence.errors import CoherenceError

KEY: Final = "coherence_parcel"

Purpose: TypeAlias = Literal["annotation", "review", "adjudication"]


class Payload(BaseModel):
    """The whole example, and how it was put to the annotators.

    It travels as Base64. Label Studio's task table shows every key of a task, and would show the gold label.
    """

    version: Literal[1] = 1
    example: dict[str, Any]
    text: str
    """A digest of the text. An annotation applies only to a text with the same one."""
    position: float
    labels: dict[str, str | int]
    """The label behind each option of the page."""
    purpose: Purpose
    round: int = 1
    saw: list[str] = []
    """What the page showed that could bias the annotator: `label`, `suggestion`, `answers`."""
    prefill: dict[str, Any] | None = None

    @property
    def id(self) -> str:
        return str(self.example["id"])

    def pack(self) -> str:
        return base64.b64encode(json.dumps(dict(self), separators=(",", ":")).encode()).decode()

    @classmethod
    def unpack(cls, data: dict[str, Any]) -> Self | None:
        """None for a task that someone else made, or whose payload has been damaged."""
        try:
            fields = json.loads(base64.b64decode(data[KEY], validate=True))
            if fields["version"] > 1:
                raise CoherenceError("these tasks were pushed by a later release; upgrade coherence-eval")
            return cls.model_validate(fields)
        except (KeyError, TypeError, ValueError, ValidationError):
            return None
