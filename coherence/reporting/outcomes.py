"""The outcome of each span and each example, as span maps show them."""

from collections.abc import Iterator
from dataclasses import dataclass
from enum import StrEnum
from heapq import nlargest

import numpy as np

from coherence.metrics.figures import Evaluation
from coherence.reporting.entries import SAMPLED_NOTE, Entry, evaluation_of, sampled
from coherence.schemas.arrays import Labels
from coherence.schemas.examples import Example
from coherence.schemas.labels import Label
from coherence.schemas.predictions import Probs


class Outcome(StrEnum):
    """A span's outcome. The value is its symbol on a map."""

    FOUND = "+"
    WITHHELD = "."
    UNFOUNDED = "!"
    MISSED = "x"
    UNCOUNTED = "~"


OUTCOMES = {
    Outcome.FOUND: "right, with the evidence",
    Outcome.WITHHELD: "right, without the evidence",
    Outcome.UNFOUNDED: "wrong: a label without the evidence",
    Outcome.MISSED: "wrong: missed the evidence",
    Outcome.UNCOUNTED: "not counted by the protocol",
}
NOT_SCORED = "not scored"


class Kind(StrEnum):
    """An example's outcome. Each example has exactly one."""

    COHERENT = "coherent"
    UNFOUNDED = "unfounded"
    MISSED = "missed"
    BOTH = "both"
    WRONG = "wrong"
    UNJUDGED = "unjudged"


KINDS = {
    Kind.COHERENT: "Right answer, coherent",
    Kind.UNFOUNDED: "Right answer, but a label without the evidence",
    Kind.MISSED: "Right answer, but missed the evidence",
    Kind.BOTH: "Right answer, but both faults",
    Kind.WRONG: "Wrong answer",
    Kind.UNJUDGED: "Right answer",
}
MAX_CLASSES = 6
"""The most probabilities that are shown for a span."""


def caveats(entry: Entry) -> Iterator[str]:
    """Notes to print under the run's span maps."""
    if evaluation_of(entry).coherence.per_example is None:
        yield (
            "Under emnlp2021 the coherence of choice data is no average of examples, so no span has an "
            "outcome. `coherence rescore RUN --protocol stated` gives them."
        )
    if sampled(entry.signature):
        yield f"{SAMPLED_NOTE} An example may fail on a span that was not scored."
    if entry.run.record.figures.windowed:
        yield "A span that was read in windows shows the probabilities of the window that decided it."


@dataclass(frozen=True)
class Outcomes:
    spans: str
    """One sign for each row of the span table."""
    answers: Labels
    """By row, after the threshold."""
    kinds: list[Kind]
    """By example."""


def outcomes_of(evaluation: Evaluation) -> Outcomes:
    table, per_example = evaluation.table, evaluation.coherence.per_example
    accurate = evaluation.by_example()["accuracy"].astype(bool)
    if per_example is None:
        kinds = [Kind.UNJUDGED if right else Kind.WRONG for right in accurate]
        return Outcomes(Outcome.UNCOUNTED * len(table.gold), table.top, kinds)
    right = table.is_correct(per_example.answers)
    signs = np.select(
        [~per_example.counted, right & table.holds, right, table.holds],
        [Outcome.UNCOUNTED, Outcome.FOUND, Outcome.WITHHELD, Outcome.MISSED],
        Outcome.UNFOUNDED,
    )
    unfounded, missed = (table.count(signs == sign) > 0 for sign in (Outcome.UNFOUNDED, Outcome.MISSED))
    named = np.select(
        [~accurate, unfounded & missed, unfounded, missed],
        [Kind.WRONG, Kind.BOTH, Kind.UNFOUNDED, Kind.MISSED],
        Kind.COHERENT,
    )
    return Outcomes("".join(signs.tolist()), per_example.answers, list(map(Kind, named.tolist())))


def question_of(example: Example) -> tuple[str, str] | None:
    """The name and text of what is asked about the example, such as its hypothesis."""
    return next(((name.capitalize(), text) for name, text in example.questions.items()), None)


def label_name(label: Label) -> str:
    return "undecided" if label is None else label if isinstance(label, str) else f"story {label}"


def named_probs(probs: Probs | None) -> dict[str, float]:
    """The likeliest classes, sorted by name, since checkpoints order them differently."""
    if isinstance(probs, dict):
        return {name: probs[name] for name in sorted(nlargest(MAX_CLASSES, probs, key=probs.__getitem__))}
    return {label_name(i): p for i, p in enumerate(probs or ())}
