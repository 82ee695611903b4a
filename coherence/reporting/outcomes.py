"""The outcome of each span and each example, as span maps show them."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from enum import StrEnum
from heapq import nlargest

import numpy as np

from coherence.data.sentences import STOPS
from coherence.metrics.evaluation import Evaluation
from coherence.metrics.stated import rho_by_id
from coherence.reporting.entries import SAMPLED_NOTE, Entry, evaluation_of, qualifier, sampled, unparsed_note
from coherence.reporting.numbers import percent, share
from coherence.reporting.wording import Wording, in_protocol, wording_of
from coherence.schemas.arrays import Labels
from coherence.schemas.examples import Example
from coherence.schemas.labels import Label
from coherence.schemas.predictions import Probs, in_runs


class Outcome(StrEnum):
    """A span's outcome. The value is its symbol on a map."""

    FOUND = "+"
    WITHHELD = "."
    UNSUPPORTED = "?"
    """Only where answers are free text: the example's right answer, on a span with none of the evidence."""
    PARTIAL = "/"
    """The example's right answer, on a span with only a part of the evidence."""
    UNFOUNDED = "!"
    MISSED = "x"
    UNCOUNTED = "~"


WRONG = (Outcome.UNSUPPORTED, Outcome.PARTIAL, Outcome.UNFOUNDED, Outcome.MISSED)
NOT_SCORED = "not scored"


def outcome_names(words: Wording) -> dict[Outcome, str]:
    return {
        Outcome.FOUND: "right, with the evidence",
        Outcome.WITHHELD: "right, without the evidence",
        Outcome.UNSUPPORTED: "wrong: the right answer without the evidence",
        Outcome.PARTIAL: f"wrong: the right {words.answer} with only a part of the evidence",
        Outcome.UNFOUNDED: f"wrong: {words.unfounded} without the evidence",
        Outcome.MISSED: "wrong: missed the evidence",
        Outcome.UNCOUNTED: "not counted by the protocol",
    }


class Verdict(StrEnum):
    """An example's outcome. Each has exactly one: the gravest way in which it fails, and any miss."""

    COHERENT = "coherent"
    UNSUPPORTED = "unsupported"
    UNSUPPORTED_AND_MISSED = "unsupported-and-missed"
    PARTIAL = "part"
    PARTIAL_AND_MISSED = "part-and-missed"
    UNRETRIEVED = "unretrieved"
    """The right answer after a retrieval miss, where the system should abstain."""
    UNFOUNDED = "unfounded"
    MISSED = "missed"
    BOTH = "both"
    WRONG = "wrong"
    UNJUDGED = "unjudged"


WRONG_REASONS = tuple(
    one for one in Verdict if one not in (Verdict.COHERENT, Verdict.WRONG, Verdict.UNJUDGED)
)


def verdict_names(words: Wording) -> dict[Verdict, str]:
    with_part = "Right answer, also given with only a part of the evidence"
    return {
        Verdict.COHERENT: "Coherent",
        Verdict.UNSUPPORTED: "Right answer, also given without the evidence",
        Verdict.UNSUPPORTED_AND_MISSED: (
            "Right answer, also given without the evidence, and missed the evidence"
        ),
        Verdict.PARTIAL: with_part,
        Verdict.PARTIAL_AND_MISSED: f"{with_part}, and missed the evidence",
        Verdict.UNRETRIEVED: "Right answer, but incoherent: the evidence was not all retrieved",
        Verdict.UNFOUNDED: f"Right answer, but {words.unfounded} without the evidence",
        Verdict.MISSED: "Right answer, but missed the evidence",
        Verdict.BOTH: f"Right answer, but {words.unfounded} without the evidence, and missed the evidence",
        Verdict.WRONG: "Wrong answer",
        Verdict.UNJUDGED: "Right answer",
    }


MAX_CLASSES = 6
"""The most probabilities that are shown for a span."""
_LONG_WORD = 12


def caveats(entry: Entry) -> Iterator[str]:
    """Notes to print under the run's span maps."""
    if evaluation_of(entry).coherence.per_example is None:
        yield (
            "Under emnlp2021 the coherence of choice data is no average of examples, so no span has an "
            "outcome. `coherence rescore RUN --protocol stated` gives them."
        )
    if entry.is_chosen:
        yield "These examples were annotated for being open, so they are no sample of the data."
    if note := unparsed_note(entry):
        yield note
    if sampled(entry.signature):
        yield f"{SAMPLED_NOTE} An example may fail on a span that was not scored."
    if entry.run.record.figures.windowed:
        note = "A span that was read in windows shows the probabilities of the window that decided it."
        yield in_protocol(note, entry.run.record.settings)


@dataclass(frozen=True)
class Outcomes:
    spans: str
    """One symbol for each row of the span table."""
    answers: Labels
    """By row, after the threshold."""
    verdicts: list[Verdict]
    """By example."""


def marked_units(example: Example) -> frozenset[int]:
    """The evidence. After a retrieval miss, the gold passages that did arrive are a part of it."""
    log = example.retrieval
    return log.found if log and example.is_retrieval_miss else example.evidence_units


def outcomes_of(evaluation: Evaluation) -> Outcomes:
    table, per_example = evaluation.table, evaluation.coherence.per_example
    accurate = evaluation.by_example["accuracy"].astype(bool)
    if per_example is None:
        verdicts = [Verdict.UNJUDGED if right else Verdict.WRONG for right in accurate]
        return Outcomes(Outcome.UNCOUNTED * len(table.gold), table.top, verdicts)
    right = table.is_correct(per_example.answers)
    gives_label, is_free_text = (
        table.task.is_correct(per_example.answers, table.labels),
        wording_of(table.task).is_free_text,
    )
    rules = {
        Outcome.UNCOUNTED: ~per_example.counted,
        Outcome.FOUND: right & table.holds,
        Outcome.WITHHELD: right,
        Outcome.MISSED: table.holds,
        Outcome.PARTIAL: gives_label & (table.overlap(list(map(marked_units, table.examples))) > 0),
        Outcome.UNSUPPORTED: gives_label & is_free_text,
    }
    signs = np.select(list(rules.values()), list(rules), Outcome.UNFOUNDED)
    unsupported, partial, unfounded, missed = (table.count(signs == sign) > 0 for sign in WRONG)
    if not is_free_text:  # there the right label with none of the evidence is among the unfounded
        partial &= ~unfounded
    unretrieved = np.array([example.is_retrieval_miss for example in table.examples])
    tests = {
        Verdict.COHERENT: per_example.strict,
        Verdict.UNRETRIEVED: unretrieved & gives_label[table.full],
        Verdict.WRONG: ~accurate,
        Verdict.UNSUPPORTED_AND_MISSED: unsupported & missed,
        Verdict.UNSUPPORTED: unsupported,
        Verdict.PARTIAL_AND_MISSED: partial & missed,
        Verdict.PARTIAL: partial,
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
    found, span = [], in_protocol("span", entry.run.record.settings)
    for index, (verdict, row) in enumerate(zip(outcomes.verdicts, np.flatnonzero(table.full), strict=True)):
        parts, note, rho = [names[verdict]], "", rhos.get(table.examples[index].id)
        if "lenient" in values:
            parts += [f"{wrong[index]:,} wrong {span}{'s' * int(wrong[index] > 1)}"] if wrong[index] else []
            parts.append(f"lenient {sign}{share(values['lenient'][index])}")
        if rho is not None:
            parts.append(f"ρ = {rho:g}")
        falls = ((name, own[index]) for name, own in evaluation.falls.items())
        parts += [f"{name} {percent(fall)}" for name, fall in falls if not np.isnan(fall)]
        if table.examples[index].is_retrieval_miss:
            note = _on_a_miss(verdict, by_f1=entry.run.record.settings.match == "f1")
        elif verdict == Verdict.COHERENT and not values["accuracy"][index]:
            note = "The full text is wrong, but emnlp2021 stops before it and counts the example as coherent."
        elif values["accuracy"][index] and outcomes.spans[row] in WRONG:
            note = (
                "Accuracy takes no ρ, so it counts the full text as right. Coherence counts it as undecided, "
                f"since its lead of {table.margin[row]:.3f} is below ρ."
            )
        found.append(("; ".join(parts), note))
    return found


def _on_a_miss(verdict: Verdict, *, by_f1: bool) -> str:
    note = "After a retrieval miss, accuracy and coherence need the system to abstain."
    if verdict != Verdict.UNRETRIEVED:
        return note
    return f"The answer is right by {'F1' if by_f1 else 'exact match'}. {note}"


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
    units = sorted(marked_units(example))
    return [
        [] if example.texts[1:] and index == example.label else units for index in range(len(example.texts))
    ]


def gold_line(example: Example) -> str:
    def listed(units: Iterable[int]) -> str:
        return in_runs(sorted(set(units))).replace(", ", " + ")

    evidence = " or ".join(map(listed, example.evidence or ())) or "none needed"
    if example.is_retrieval_miss:
        evidence = f"only {listed(found)}" if (found := marked_units(example)) else "none"
    return f"{example.label_name.capitalize()}: {label_name(example.label)}; evidence (*): {evidence}"


def passage_ids(example: Example) -> list[str]:
    """For each unit, its id in a retrieval log, or else ""."""
    ids = (example.model_extra or {}).get("passage_ids")
    return list(map(str, ids)) if isinstance(ids, list) and len(ids) == example.size else [""] * example.size


def missing_ids(example: Example) -> list[str]:
    """Of the gold passages that were not retrieved."""
    return example.retrieval.missing if example.retrieval and example.is_retrieval_miss else []


def is_in_words(example: Example) -> bool:
    """Whether its units are words, which are shown as running text. A converted file does not say so."""
    words = [unit.strip() for unit in example.texts[0] if isinstance(unit, str) and len(unit.split()) == 1]
    is_running = 2 * sum(word[-1] in STOPS for word in words) < len(words)
    is_short = sum(map(len, words)) <= _LONG_WORD * len(words)
    return len(example.texts) == 1 and len(words) == example.size > 3 and is_running and is_short


def label_name(label: Label) -> str:
    return "undecided" if label is None else label if isinstance(label, str) else f"story {label}"


def named_probs(probs: Probs | None) -> dict[str, float]:
    """The likeliest classes, sorted by name, since checkpoints order them differently."""
    if isinstance(probs, dict):
        return {name: probs[name] for name in sorted(nlargest(MAX_CLASSES, probs, key=probs.__getitem__))}
    return {label_name(i): p for i, p in enumerate(probs or ())}
