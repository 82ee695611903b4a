"""An example's probes under subsets, each with the question that it asks."""

from collections.abc import Iterator
from enum import StrEnum
from typing import NamedTuple

from coherence.metrics.subsets import random_units
from coherence.reporting.outcomes import Outcome, Outcomes, marked_units
from coherence.schemas.examples import Example
from coherence.schemas.labels import Label
from coherence.schemas.predictions import Probs, UnitSet, in_runs, unit_set
from coherence.scoring.run import Run


class Role(StrEnum):
    """In the order in which they are shown. A probe that has several takes the first."""

    FULL = "full text"
    ALONE = "evidence alone"
    ALTERNATIVE = "one alternative"
    REMOVED = "evidence removed"
    ONE_REMOVED = "one unit removed"
    CONTROL = "control"


class Probe(NamedTuple):
    units: UnitSet
    role: Role
    title: str
    """The role, with what tells the probe from others that have it."""
    focus: int
    """The unit at which a reader should look first."""
    outcome: Outcome
    gold: Label
    """None where the data has no default label, and the probe lacks the evidence."""
    answer: Label
    probs: Probs | None

    @property
    def gold_name(self) -> str:
        return "(none)" if self.gold is None else str(self.gold)


def _roles(example: Example, seed: int) -> Iterator[tuple[frozenset[int], Role, str, int]]:
    full, union = frozenset(range(example.size)), example.evidence_units
    alternatives, start = list(map(frozenset, example.evidence or ())), min(marked_units(example), default=0)
    yield full, Role.FULL, "", start
    yield union, Role.ALONE, "", start
    for number, units in enumerate(alternatives, start=1):
        yield units, Role.ALTERNATIVE, f"number {number}", min(units)
    yield full - union, Role.REMOVED, "", start
    for number, units in enumerate(alternatives, start=1):
        among = f" of alternative {number}, and the other evidence" * (units != union)
        for unit in sorted(units):
            yield (full - union) | (units - {unit}), Role.ONE_REMOVED, f"unit {unit}{among}", unit
    if control := random_units(example, seed):
        yield control, Role.CONTROL, "random units alone", min(control)
        yield full - control, Role.CONTROL, "random units removed", min(control)


def probes_of(run: Run, outcomes: Outcomes, example: Example, first_row: int) -> Iterator[Probe]:
    """Those that count in no coherence are among them. `first_row` is the example's in the span table."""
    own, answers, task = run.plan.probes[example.id], run.answers[example.id], run.plan.task
    results = {
        units: (Outcome(outcomes.spans[row]), outcomes.answers[row])
        for row, units in enumerate(own.units, start=first_row)
    } | {units: (Outcome.UNCOUNTED, task.top_class(answers[units])) for units in own.unscored}
    gold = dict(zip(own.asked, task.gold(example, own.asked), strict=True))
    for indices, role, detail, focus in _roles(example, run.record.settings.seed):
        if indices and (units := unit_set(indices)) in results:
            title = ": ".join(filter(None, [role.capitalize(), detail]))
            outcome, answer = results.pop(units)
            yield Probe(units, role, title, focus, outcome, gold[units], answer, answers[units].probs)


def kept_in_words(units: UnitSet, size: int) -> str:
    """`0-3, 7` or `all but 5`, whichever names fewer units."""
    removed = sorted(set(range(size)).difference(units.indices))
    if len(removed) >= len(units.indices):
        return in_runs(units.indices)
    return f"all but {in_runs(removed)}" if removed else "all"
