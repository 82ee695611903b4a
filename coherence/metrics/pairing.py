"""Match the examples of two runs."""

import json

import numpy as np

from coherence.metrics.signature import canonical_evidence
from coherence.metrics.span_table import SpanTable
from coherence.schemas.arrays import Ints


def pair_up(a: SpanTable, b: SpanTable) -> Ints | None:
    """For each example of `a`, its index in `b`. None unless they hold the same annotated examples.

    Examples are matched by what they say, as the signature's hash is, so ids and order may differ.
    """
    keys_a, keys_b = _sorted_by_content(a), _sorted_by_content(b)
    if [key for key, _, _ in keys_a] != [key for key, _, _ in keys_b]:
        return None
    partner = np.empty(len(keys_a), dtype=np.int64)
    partner[[index for _, _, index in keys_a]] = [index for _, _, index in keys_b]
    return partner


def _sorted_by_content(table: SpanTable) -> list[tuple[str, str, int]]:
    keys = []
    for index, example in enumerate(table.examples):
        evidence = canonical_evidence(example.evidence)
        keys.append((json.dumps([example.content(), example.label, evidence]), example.id, index))
    return sorted(keys)
