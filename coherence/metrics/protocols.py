"""The protocols. Each is a module that says which probes an example gets, and how they make coherence."""

import typing
from collections.abc import Sequence
from typing import Any

from coherence.metrics import emnlp2021, stated, subsets
from coherence.metrics.span_table import SpanTable
from coherence.metrics.stated import Coherence
from coherence.options.scoring import MetricOptions, ProtocolOptions
from coherence.options.settings import Settings
from coherence.schemas.examples import Example
from coherence.tasks.base import Probes, Task


class Protocol(typing.Protocol):
    TOKEN_LIMIT: int | None
    """The length at which it cuts inputs."""
    LISTS_UNITS: bool
    """Whether its probes are any sets of units, which its lines list in place of `first` and `last`."""
    FOLLOWS_DEFINITIONS: bool
    """Whether strict and lenient coherence are those of `definitions.py`, over every probe."""

    def probes(self, task: Task[Any], example: Example, options: ProtocolOptions) -> Probes: ...

    def check(
        self, task: Task[Any], annotated: Sequence[Example], settings: Settings, *, gives_probs: bool
    ) -> None:
        """Refuse what it cannot score, before any time is spent on a model."""

    def evaluate(self, table: SpanTable, options: MetricOptions) -> Coherence: ...


_PROTOCOLS: dict[str, Protocol] = {"stated": stated, "subsets": subsets, "emnlp2021": emnlp2021}


def protocol_of(options: ProtocolOptions) -> Protocol:
    return _PROTOCOLS[options.protocol]
