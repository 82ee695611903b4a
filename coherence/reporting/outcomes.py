"""The outcome of each span and each example, as span maps show them."""

from collections.abc import Iterator
from dataclasses import dataclass
from enum import StrEnum
from heapq import nlargest

import numpy as np

from coherence.metrics.figures import Evaluation
from coherence.metrics.stated import rho_by_id
from coherence.reporting.entries import SAMPLED_NOTE, Entry, evaluation_of, qualifier, sampled, unparsed_note
from coherence.reporting.numbers import share
from coherence.reporting.wording import Wording, wording_of
from coherence.schemas.arrays import Labels
from coherence.schemas.examples import Example
from coherence.schemas.labels import Label
from coherence.schemas.predictions import Probs


class Outcome(StrEnum):
    """A span's outcome. The value is its symbol on a map."""

    FOUND = "+"
    WITHHELD = "."
    UNSUPPORTED = "?"
    """Only where answers are free text: the example's right answer, on a span without the evidence."""
    UNFOUNDED = "!"
    MISSED = "x"
    UNCOUNTED = "~"


WRONG = (Outcome.UNSUPPORTED, Outcome.UNFOUNDED, Outcome.MISSED)
NOT_SCORED = "not scored"


def outcome_names(words: Wording) -> dict[Outcome, str]:
    return {
        Outcome.FOUND: "right, with the evidence",
        Outcome.WITHHELD: "right, without the evidence",
        Outcome.UNSUPPORTED: "wrong: the right answer without the evidence",
        Outcome.UNFOUNDED: f"wrong: {words.unfounded} without the evidence",
        Outcome.MISSED: "wrong: missed the evidence",
        Outcome.UNCOUNTED: "not counted by the protocol",
    }


class Verdict(StrEnum):
    """An example's outcome. Each example has exactly one, which names every way in which it fails."""

    COHERENT = "coherent"
    UNSUPPORTED = "unsupported"
    UNSUPPORTED_AND_MISSED = "unsupported-and-missed"
    UNFOUNDED = "unfounded"
    MISSED = "missed"
    BOTH = "both"
    WRONG = "wrong"
    UNJUDGED = "unjudged"


WRONG_REASONS = (
    Verdict.UNSUPPORTED,
    Verdict.UNSUPPORTED_AND_MISSED,
    Verdict.UNFOUNDED,
    Verdict.MISSED,
    Verdict.BOTH,
)


def verdict_names(words: Wording) -> dict[Verdict, str]:
    return {
        Verdict.COHERENT: "Coherent",
        Verdict.UNSUPPORTED: "Right answer, also given without the evidence",
        Verdict.UNSUPPORTED_AND_MISSED: (
            "Right answer, also given without the evidence, and missed the evidence"
        ),
        Verdict.UNFOUNDED: f"Right answer, but {words.unfounded} without the evidence",
        Verdict.MISSED: "Right answer, but missed the evidence",
        Verdict.BOTH: f"Right answer, but {words.unfounded} without the evidence, and missed the evidence",
        Verdict.WRONG: "Wrong answer",
        Verdict.UNJUDGED: "Right answer",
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
    if note := unparsed_note(entry):
        yield note
    if sampled(entry.signature):
        yield f"{SAMPLED_NOTE} An example may fail on a span that was not scored."
    if entry.run.record.figures.windowed:
        yield "A span that was read in windows shows the probabilities of the window that decided it."


@dataclass(frozen=True)
class Outcomes:
    spans: str
    """One symbol for each row of the span table."""
    answers: Labels
    """By row, after the threshold."""
    verdicts: list[Verdict]
    """By example."""


def outcomes_of(evaluation: Evaluation) -> Outcomes:
    table, per_example = evaluation.table, evaluation.coherence.per_example
    accurate = evaluation.by_example["accuracy"].astype(bool)
    if per_example is None:
        verdicts = [Verdict.UNJUDGED if right else Verdict.WRONG for right in accurate]
        return Outcomes(Outcome.UNCOUNTED * len(table.gold), table.top, verdicts)
    right = table.is_correct(per_example.answers)
    gives_label = (
        table.task.is_correct(per_example.answers, table.labels) & wording_of(table.task).is_free_text
    )
    signs = np.select(
        [~per_example.counted, right & table.holds, right, table.holds, gives_label],
        [Outcome.UNCOUNTED, Outcome.FOUND, Outcome.WITHHELD, Outcome.MISSED, Outcome.UNSUPPORTED],
        Outcome.UNFOUNDED,
    )
    unsupported, unfounded, missed = (table.count(signs == sign) > 0 for sign in WRONG)
    tests = {
        Verdict.COHERENT: per_example.strict,
        Verdict.WRONG: ~accurate,
        Verdict.UNSUPPORTED_AND_MISSED: unsupported & missed,
        Verdict.UNSUPPORTED: unsupported,
        Verdict.BOTH: unfounded & missed,
        Verdict.UNFOUNDED: unfounded,
    }
    found = np.select(list(tests.values()), list(tests), Verdict.MISSED)
    return Outcomes("".join(signs.tolist()), per_example.answers, list(map(Verdict, found.tolist())))


def verdict_lines(entry: Entry, outcomes: Outcomes) -> list[tuple[str, str]]:
    """For each example, a line on its outcome, and a note where that seems at odds with its full text's."""
    evaluation = evaluation_of(entry)
    table, values = evaluation.table, evaluation.by_example
    names, sign = verdict_names(wording_of(table.task)), qualifier(entry.signature, "lenient")
    rhos = rho_by_id(table.examples, evaluation.coherence.threshold)
    wrong = table.count(np.isin(list(outcomes.spans), WRONG))
    found = []
    for index, (verdict, row) in enumerate(zip(outcomes.verdicts, np.flatnonzero(table.full), strict=True)):
        parts, note, rho = [names[verdict]], "", rhos.get(table.examples[index].id)
        if "lenient" in values:
            parts += [f"{wrong[index]:,} wrong span{'s' * int(wrong[index] > 1)}"] if wrong[index] else []
            parts.append(f"lenient {sign}{share(values['lenient'][index])}")
        if rho is not None:
            parts.append(f"ρ = {rho:g}")
        if verdict == Verdict.COHERENT and not values["accuracy"][index]:
            note = "The full text is wrong, but emnlp2021 stops before it and counts the example as coherent."
        elif values["accuracy"][index] and outcomes.spans[row] in WRONG:
            note = (
                "Accuracy takes no ρ, so it counts the full text as right. Coherence counts it as undecided, "
                f"since its lead of {table.margin[row]:.3f} is below ρ."
            )
        found.append(("; ".join(parts), note))
    return found


def question_of(example: Example) -> tuple[str, str] | None:
    """The name and text of what is asked about the example, such as its hypothesis."""
    return next(((name.capitalize(), text) for name, text in example.questions.items()), None)


def text_titles(example: Example) -> list[str]:
    """A title for each story. A single text has none."""
    if len(example.texts) == 1:
        return [""]
    return [
        f"Story {index}{' (plausible)' * (index == example.label)}" for index in range(len(example.texts))
    ]


def evidence_by_text(example: Example) -> list[list[int]]:
    """For each text, the units to mark. The plausible story has no conflict, so it gets none."""
    units = sorted(example.evidence_units)
    return [
        [] if example.texts[1:] and index == example.label else units for index in range(len(example.texts))
    ]


def gold_line(example: Example) -> str:
    alternatives = " or ".join(" + ".join(map(str, units)) for units in example.evidence or ())
    name = example.label_name.capitalize()
    return f"{name}: {label_name(example.label)}; evidence (*): {alternatives or 'none needed'}"


def label_name(label: Label) -> str:
    return "undecided" if label is None else label if isinstance(label, str) else f"story {label}"


def named_probs(probs: Probs | None) -> dict[str, float]:
    """The likeliest classes, sorted by name, since checkpoints order them differently."""
    if isinstance(probs, dict):
        return {name: probs[name] for name in sorted(nlargest(MAX_CLASSES, probs, key=probs.__getitem__))}
    return {label_name(i): p for i, p in enumerate(probs or ())}
