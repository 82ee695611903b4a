"""What scoring needs of a model."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any, Protocol, TypeAlias

from coherence.schemas.predictions import Answer
from coherence.schemas.runs import Source

Line: TypeAlias = dict[str, Any]
"""One span as `coherence spans` writes it: id, first, last, and premise and hypothesis, or stories."""


def name_of(line: Line) -> str:
    return f"example {line['id']!r}, span [{line['first']}, {line['last']}]"


@dataclass(frozen=True)
class Output:
    answers: list[Answer]
    """One for each line, in order."""
    source: Source


class Model(Protocol):
    def predict(self, lines: Iterable[Line]) -> Output: ...
