"""The examples and their spans, as the page's script reads them."""

from collections.abc import Hashable, Mapping, Sequence
from typing import Any

from coherence.reporting.entries import Entry, evaluation_of, partners, qualifier
from coherence.reporting.outcomes import (
    KINDS,
    NOT_SCORED,
    OUTCOMES,
    caveats,
    label_name,
    named_probs,
    outcomes_of,
    question_of,
)
from coherence.schemas.arrays import Ints
from coherence.schemas.examples import Example, speaker_and_text
from coherence.schemas.predictions import Span


def browser_data(entries: Sequence[Entry], marks: Mapping[str, str]) -> dict[str, Any]:
    """Labels and texts recur, so each is stored once, in `names` or `texts`, and referred to by index."""
    names: dict[str, int] = {}
    texts: dict[Hashable, int] = {}
    runs = [
        _run(entry, entry.name + marks[entry.signature], partner, names)
        for entry, partner in zip(entries, partners(entries), strict=True)
    ]
    return {
        "examples": [_example(example, texts) for example in evaluation_of(entries[0]).table.examples],
        "texts": list(texts),
        "runs": runs,
        "names": list(names),
        "outcomes": OUTCOMES,
        "notScored": NOT_SCORED,
        "kinds": KINDS,
    }


def _example(example: Example, texts: dict[Hashable, int]) -> dict[str, Any]:
    text = tuple(tuple(map(speaker_and_text, units)) for units in example.texts)
    return {
        "id": example.id,
        "text": texts.setdefault(text, len(texts)),
        "question": question_of(example),
        "label": label_name(example.label),
        "evidence": example.evidence,
    }


def _run(entry: Entry, title: str, order: Ints, names: dict[str, int]) -> dict[str, Any]:
    def place(name: str) -> int:
        return names.setdefault(name, len(names))

    evaluation = evaluation_of(entry)
    table, outcomes, shares = (
        evaluation.table,
        outcomes_of(evaluation),
        evaluation.by_example().get("lenient"),
    )
    spans = list(map(Span, table.first.tolist(), table.last.tolist()))
    gold, given = (
        [place(label_name(label)) for label in labels] for labels in (table.gold, outcomes.answers)
    )
    slices = table.rows_by_example()

    def result(index: int) -> dict[str, Any]:
        answers, rows = entry.run.answers[table.examples[index].id], slices[index]
        return {
            "kind": outcomes.kinds[index],
            "lenient": None if shares is None else f"{100 * shares[index]:.1f}",
            "outcomes": outcomes.spans[rows],
            # Each is first, last, gold and answer, and then a class and its thousandths for every class.
            "spans": [
                [*spans[row], gold[row], given[row]]
                + [
                    item
                    for name, p in named_probs(answers[spans[row]].probs).items()
                    for item in (place(name), round(1000 * p))
                ]
                for row in range(rows.start, rows.stop)
            ],
        }

    return {
        "name": title,
        "note": " ".join(caveats(entry)),
        "lenientSign": qualifier(entry.signature, "lenient"),
        "results": [result(index) for index in order.tolist()],
    }
