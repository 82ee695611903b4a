"""Match the examples of two runs."""

import json
from collections.abc import Sequence

import numpy as np

from coherence.metrics.signature import canonical_evidence
from coherence.schemas.arrays import Ints
from coherence.schemas.examples import Example


def pair_up(a: Sequence[Example], b: Sequence[Example]) -> Ints | None:
    """For each example of `a`, its index in `b`. None unless they are the same, with the same evidence.

    Examples are matched by what they say, as the signature's hash is, so ids and order may differ.
    """
    keys_a, keys_b = _sorted_by_content(a), _sorted_by_content(b)
    if [key for key, _, _ in keys_a] != [key for key, _, _ in keys_b]:
        return None
    partner = np.empty(len(keys_a), dtype=np.int64)
    partner[[index for _, _, index in keys_a]] = [index for _, _, index in keys_b]
    return partner


def _sorted_by_content(examples: Sequence[Example]) -> list[tuple[str, str, int]]:
    keys = []
    for index, example in enumerate(examples):
        evidence = canonical_evidence(example.evidence)
        keys.append((json.dumps([example.content(), example.label, evidence]), example.id, index))
    return sorted(keys)
