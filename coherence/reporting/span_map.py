"""One example's span map on the terminal."""

from collections.abc import Iterator
from difflib import get_close_matches
from typing import Any

import numpy as np
from rich.text import Text

from coherence.errors import CoherenceError, some
from coherence.metrics.span_table import SpanTable
from coherence.reporting.display import Block, Result, Table, printable
from coherence.reporting.entries import Entry, evaluation_of, qualifier
from coherence.reporting.numbers import percent
from coherence.reporting.outcomes import (
    KINDS,
    NOT_SCORED,
    OUTCOMES,
    Outcome,
    Outcomes,
    caveats,
    label_name,
    named_probs,
    outcomes_of,
    question_of,
)
from coherence.schemas.examples import Example, speaker_and_text
from coherence.schemas.predictions import Span
from coherence.tasks.spans import MAX_UNITS

ABSENT = "-"
_STYLES = {
    Outcome.FOUND: "bold #ffffff on #0072b2",
    Outcome.WITHHELD: "#000000 on #cfe6f5",
    Outcome.UNFOUNDED: "bold #000000 on #e69f00",
    Outcome.MISSED: "bold #ffffff on #8f2d0a",
}
_LISTED = 20


class SpanMap(Result):
    """The result of `show`."""

    def __init__(self, entry: Entry, name: str, every_span: bool) -> None:
        self._blocks = list(_span_map(entry, name, every_span=every_span))
        evaluation = evaluation_of(entry)
        table, outcomes, index = (
            evaluation.table,
            outcomes_of(evaluation),
            _find(entry, evaluation.table, name),
        )
        spans = [
            {"first": int(table.first[row]), "last": int(table.last[row]), "gold": table.gold[row]}
            | {"prediction": outcomes.answers[row], "outcome": OUTCOMES[Outcome(outcomes.spans[row])]}
            for row in np.flatnonzero(table.example == index)
        ]
        self._values = {"id": name, "kind": str(outcomes.kinds[index]), "spans": spans}

    def to_dict(self) -> dict[str, Any]:
        return self._values

    def blocks(self) -> list[Block]:
        return self._blocks


def _span_map(entry: Entry, name: str, *, every_span: bool) -> Iterator[Block]:
    evaluation = evaluation_of(entry)
    table, outcomes, index = evaluation.table, outcomes_of(evaluation), _find(entry, evaluation.table, name)
    example, extent = table.examples[index], table.rows_by_example()[index]
    rows = {
        Span(int(table.first[row]), int(table.last[row])): row for row in range(extent.start, extent.stop)
    }

    summary = KINDS[outcomes.kinds[index]]
    if (shares := evaluation.by_example().get("lenient")) is not None:
        summary += f"; lenient {qualifier(entry.signature, 'lenient')}{percent(shares[index])}"
    yield f"{printable(example.id)}: {summary}"
    yield from _text(example)
    yield ""
    if example.size <= MAX_UNITS:  # a longer text has only a sample of its spans
        yield from _map(example.size, {span: Outcome(outcomes.spans[row]) for span, row in rows.items()})
        yield ""
    listed = {
        span: row
        for span, row in rows.items()
        if every_span or table.full[row] or outcomes.spans[row] in (Outcome.UNFOUNDED, Outcome.MISSED)
    }
    shown = sorted(listed, key=lambda span: span.first - span.last)[: None if every_span else _LISTED]
    yield _answers(entry, example, table, outcomes, {span: listed[span] for span in sorted(shown)})
    if len(shown) < len(listed):
        yield f"and {len(listed) - len(shown):,} more wrong spans; --all lists them"
    yield from caveats(entry)


def _find(entry: Entry, table: SpanTable, name: str) -> int:
    ids = [example.id for example in table.examples]
    if name in ids:
        return ids.index(name)
    if name in entry.run.answers:
        raise CoherenceError(f"example {name!r} has no annotated evidence, so its spans have no outcome")
    near = get_close_matches(name, ids, 5)
    hint = f"the nearest are {some([*map(repr, near)])}" if near else f"it has {some([*map(repr, ids)])}"
    raise CoherenceError(f"{entry.name!r} has no annotated example {name!r}; {hint}")


def _text(example: Example) -> Iterator[Block]:
    evidence = {unit for alternative in example.evidence or () for unit in alternative}
    for number, units in enumerate(example.texts):
        yield f"\nStory {number}" if len(example.texts) > 1 else ""
        for i, (speaker, text) in enumerate(map(speaker_and_text, units)):
            line = printable(f"{speaker}: {text}" if speaker else text)
            yield f"{'*' if i in evidence else ' '} {i:>{len(str(example.size - 1))}}  {line}"
    yield ""
    if question := question_of(example):
        yield printable(": ".join(question))
    alternatives = " or ".join(" + ".join(map(str, units)) for units in example.evidence or ())
    yield f"Label: {printable(label_name(example.label))}; evidence (*): {alternatives or 'none needed'}"


def _map(size: int, outcomes: dict[Span, Outcome]) -> Iterator[Block]:
    width = len(str(size - 1)) + 2

    def sign(outcome: Outcome | None, width: int) -> Text:
        return Text((outcome or ABSENT).center(width), style=_STYLES.get(outcome, "") if outcome else "")

    yield "first \\ last " + "".join(str(last).center(width) for last in range(size)).rstrip()
    for first in range(size):
        cells = (sign(outcomes.get(Span(first, last)), width) for last in range(first, size))
        yield Text.assemble(f"{first:>12} " + " " * width * first, *cells, no_wrap=True, overflow="ellipsis")
    yield ""
    for outcome, meaning in OUTCOMES.items():
        if outcome in outcomes.values():
            yield Text.assemble(sign(outcome, 3), " ", meaning)
    if len(outcomes) < size * (size + 1) // 2:
        yield Text.assemble(sign(None, 3), " ", NOT_SCORED)


def _answers(
    entry: Entry, example: Example, table: SpanTable, outcomes: Outcomes, rows: dict[Span, int]
) -> Table:
    lines = []
    for span, row in rows.items():
        probs = named_probs(entry.run.answers[example.id][span].probs)
        cells = (
            f"{span} full" if table.full[row] else str(span),
            outcomes.spans[row],
            label_name(table.gold[row]),
            label_name(outcomes.answers[row]),
            ", ".join(f"{name} {p:.2f}" for name, p in probs.items()) or ABSENT,
        )
        lines.append(cells)
    return Table(("Span", "", "Gold", "Answer", "Probabilities"), lines, figures=False)
