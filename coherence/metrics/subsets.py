"""The `subsets` protocol: only the questions that the evidence poses, however long the text.

It joins ERASER's sufficiency and comprehensiveness (DeYoung et al. 2020) with the probes for disconnected
reasoning of Trivedi et al. (2020).
"""

import json
from collections.abc import Iterable, Sequence
from typing import Any

from coherence.errors import CoherenceError
from coherence.metrics import stated
from coherence.metrics.sampling import draw
from coherence.options.scoring import ProtocolOptions
from coherence.options.settings import Settings
from coherence.schemas.examples import Example
from coherence.schemas.predictions import UnitSet, in_order, unit_set
from coherence.tasks.base import Probes, Task

TOKEN_LIMIT: int | None = None
LISTS_UNITS = True
FOLLOWS_DEFINITIONS = True
MAX_LISTED = 10_000_000
"""The most units that the probes of one example may list between them."""
evaluate = stated.evaluate


def probes(task: Task[Any], example: Example, options: ProtocolOptions) -> Probes:
    if len(example.texts) > 1:
        raise CoherenceError('subsets is not defined for a choice between stories; use `protocol="stated"`')
    if options.max_spans or options.all_spans:
        raise CoherenceError(
            "subsets takes its probes from the evidence, so it has neither `max_spans=` nor `all_spans=`"
        )
    alternatives = list(map(frozenset, example.evidence or ()))
    full, union = frozenset(range(example.size)), example.evidence_units
    rest, has_default = full - union, task.default_of(example) is not None
    # With no default label, a probe that lacks the evidence has no right answer.
    pairs = [
        (units, unit)
        for units in alternatives
        for unit in units
        if has_default or any(other <= units - {unit} for other in alternatives)
    ]
    if (len(pairs) + len(alternatives)) * example.size > MAX_LISTED:
        raise CoherenceError(
            f"example {example.id!r} has {example.size:,} units and {len(union):,} in its evidence, so its "
            f"probes would list over {MAX_LISTED:,}; split it, or use larger units"
        )
    parts = (rest | (units - {unit}) for units, unit in pairs)
    scored = _distinct([full, union, *alternatives, *[rest] * has_default, *parts])
    control = random_units(example, options.seed) if options.control else None
    unscored = [rest, *((control, full - control) if control else ())]
    return Probes.of(task, example, scored)._replace(unscored=_distinct(unscored, without=scored))


def _distinct(sets: Iterable[frozenset[int]], without: Sequence[UnitSet] = ()) -> list[UnitSet]:
    return sorted({unit_set(units) for units in sets if units}.difference(without), key=in_order)


def random_units(example: Example, seed: int) -> frozenset[int] | None:
    """As many units as the evidence has, from outside it. None where there are too few."""
    union = example.evidence_units
    others = [index for index in range(example.size) if index not in union]
    if not 0 < len(union) <= len(others):
        return None
    key = json.dumps(["control", seed, example.content()])
    return frozenset(others[index] for index in draw(len(others), len(union), key))


def check(task: Task[Any], annotated: Sequence[Example], settings: Settings, *, gives_probs: bool) -> None:
    """`probes` has refused all that it cannot score."""
