"""Sort examples into groups: by a field, for a breakdown; and into clusters, for intervals and tests."""

import json
from collections import defaultdict
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from coherence.errors import CoherenceError, count, find_name, some
from coherence.schemas.arrays import Ints
from coherence.schemas.examples import Example, text_of
from coherence.stats.significance import MIN_CLUSTERS

MAX_GROUPS = 1000
MISSING = "(missing)"
_DOCUMENT_KEYS = {
    "dialog_source": "hypothesis",  # Conversational Entailment
    "document": "hypothesis_id",  # ContractNLI
    "doc_id": "claim_id",  # SciFact
    "title": "question",  # SQuAD
    "wiki_url": "question",  # DROP
}
"""The keys in which released layouts name the source document, each with another that tells the layout."""


class Clusters(NamedTuple):
    """Examples that are not independent of each other, as they come from one document."""

    numbers: Ints
    """By example, from 0. The order of the examples does not change them."""
    by: str | None
    """The field that makes them. None: examples with the same text."""

    @property
    def number(self) -> int:
        return int(self.numbers.max()) + 1

    @property
    def are_too_few(self) -> bool:
        """Whether no test can show a difference, where one between single examples might."""
        return self.number < min(MIN_CLUSTERS, len(self.numbers))


def clusters_of(examples: Sequence[Example], field: str | None) -> Clusters:
    """By `field`, or else by the source document. An example that has neither goes by its text."""
    known = {key: None for example in examples for key in example.model_extra or ()}
    known |= dict.fromkeys(["id", "label", *examples[0].question_names])
    if field is None:
        field = next((key for key, other in _DOCUMENT_KEYS.items() if known.keys() >= {key, other}), None)
    else:
        field = find_name(field, known, "column", "`cluster=`: the data")
    keys = [(field and _value(example, field)) or _text(example) for example in examples]
    numbers = {key: number for number, key in enumerate(sorted(set(keys)))}
    return Clusters(np.array([numbers[key] for key in keys]), field)


def describe(clusters: int, by: str | None) -> str:
    return f"{count(clusters, 'cluster')}, by {by or 'text'}"


def too_few(clusters: int, by: str | None) -> str:
    return (
        f"the examples form {describe(clusters, by)}, which is too few to tell a difference from chance; "
        'if they are independent of each other, pass `cluster="id"`'
    )


def _text(example: Example) -> str:
    """The same however the options are ordered."""
    return "\0".join(sorted("\0" + " ".join(map(text_of, units)) for units in example.texts))


def _value(example: Example, field: str) -> str | None:
    is_declared = field in type(example).model_fields
    value = getattr(example, field) if is_declared else (example.model_extra or {}).get(field)
    value = example.label_group if field == "label" else value
    return (
        value
        if isinstance(value, str | None)
        else json.dumps(value, ensure_ascii=False, sort_keys=True, default=dict)
    )


def group_by(examples: Sequence[Example], field: str) -> dict[str, list[int]]:
    """The indices of the examples that have each value of the field, with the values in order."""
    groups: defaultdict[str, list[int]] = defaultdict(list)
    for index, example in enumerate(examples):
        groups[_value(example, field) or MISSING].append(index)
    if list(groups) == [MISSING]:
        fields = sorted({"label", *(key for example in examples for key in example.model_extra or ())})
        raise CoherenceError(f"`by=`: no example has the field {field}; the data has {some(fields, 20)}")
    if len(groups) > MAX_GROUPS:
        raise CoherenceError(f"`by=`: {field} makes {len(groups):,} groups, and the limit is {MAX_GROUPS:,}")
    return dict(sorted(groups.items(), key=lambda item: (len(item[0]) * item[0].isdecimal(), item[0])))
