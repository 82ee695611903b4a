"""One example's span map on the terminal."""

from collections.abc import Iterator
from difflib import get_close_matches
from typing import Any

from rich.text import Text

from coherence.errors import CoherenceError, some
from coherence.metrics.span_table import SpanTable
from coherence.reporting.display import Block, Result, Table, printable
from coherence.reporting.entries import Entry, evaluation_of
from coherence.reporting.outcomes import (
    NOT_SCORED,
    WRONG,
    Outcome,
    caveats,
    evidence_by_text,
    gold_line,
    label_name,
    named_probs,
    outcome_names,
    outcomes_of,
    question_of,
    text_titles,
    verdict_lines,
)
from coherence.reporting.wording import wording_of
from coherence.schemas.examples import Example, speaker_and_text
from coherence.schemas.predictions import Span

ABSENT = "-"
_STYLES = {
    Outcome.FOUND: "bold #ffffff on #0072b2",
    Outcome.WITHHELD: "#000000 on #cfe6f5",
    Outcome.UNSUPPORTED: "bold #ffffff on #7b3294",
    Outcome.UNFOUNDED: "bold #000000 on #e69f00",
    Outcome.MISSED: "bold #ffffff on #8f2d0a",
}
_LISTED = 20
_MAX_MAP = 60
"""The most units for which a map is drawn. A larger one fits no terminal."""


class SpanMap(Result):
    """The result of `show`."""

    def __init__(self, entry: Entry, name: str, every_span: bool) -> None:
        evaluation = evaluation_of(entry)
        self._entry, self._every_span, self._table = entry, every_span, evaluation.table
        self._index, self._outcomes = _find(entry, evaluation.table, name), outcomes_of(evaluation)
        self._example = self._table.examples[self._index]
        self._names = outcome_names(wording_of(self._table.task))
        rows = self._table.rows_by_example()[self._index]
        self._rows = {
            Span(int(self._table.first[row]), int(self._table.last[row])): row
            for row in range(rows.start, rows.stop)
        }

    def _outcome(self, span: Span) -> Outcome:
        return Outcome(self._outcomes.spans[self._rows[span]])

    def to_dict(self) -> dict[str, Any]:
        spans = [
            {**span._asdict(), "gold": self._table.gold[row], "prediction": self._outcomes.answers[row]}
            | {"outcome": self._names[self._outcome(span)]}
            for span, row in self._rows.items()
        ]
        return {"id": self._example.id, "kind": str(self._outcomes.verdicts[self._index]), "spans": spans}

    def blocks(self) -> Iterator[Block]:
        verdict, note = verdict_lines(self._entry, self._outcomes)[self._index]
        yield f"{printable(self._example.id)}: {verdict}"
        yield from filter(None, [note])
        yield from _text(self._example)
        yield ""
        if self._example.size <= _MAX_MAP:
            yield from (*self._map(), "")
        yield from (*self._legend(), "")
        listed = [
            span
            for span, row in self._rows.items()
            if self._every_span or self._table.full[row] or self._outcome(span) in WRONG
        ]
        shown = sorted(listed, key=lambda span: span.first - span.last)[
            : None if self._every_span else _LISTED
        ]
        yield self._answers(sorted(shown))
        if len(shown) < len(listed):
            yield f"and {len(listed) - len(shown):,} more wrong spans; `coherence show --all` lists them"
        yield from map(printable, caveats(self._entry))

    def _map(self) -> Iterator[Block]:
        size = self._example.size
        width = len(str(size - 1)) + 2
        yield "first \\ last " + "".join(str(last).center(width) for last in range(size)).rstrip()
        for first in range(size):
            spans = (Span(first, last) for last in range(first, size))
            cells = (_sign(self._outcome(span) if span in self._rows else None, width) for span in spans)
            start = f"{first:>12} " + " " * width * first
            yield Text.assemble(start, *cells, no_wrap=True, overflow="ellipsis")

    def _legend(self) -> Iterator[Block]:
        size, used = self._example.size, set(map(self._outcome, self._rows))
        for outcome, meaning in self._names.items():
            if outcome in used:
                yield Text.assemble(_sign(outcome, 3), " ", meaning)
        if size <= _MAX_MAP and len(self._rows) < size * (size + 1) // 2:
            yield Text.assemble(_sign(None, 3), " ", NOT_SCORED)

    def _answers(self, spans: list[Span]) -> Table:
        answers, lines = self._entry.run.answers[self._example.id], []
        has_probs = any(answers[span].probs for span in spans)
        for span in spans:
            row, probs = self._rows[span], named_probs(answers[span].probs)
            cells = [
                f"{span} full" if self._table.full[row] else str(span),
                self._outcome(span),
                label_name(self._table.gold[row]),
                label_name(self._outcomes.answers[row]),
            ]
            lines.append(
                cells + [", ".join(f"{name} {p:.2f}" for name, p in probs.items()) or ABSENT] * has_probs
            )
        return Table(["Span", "", "Gold", "Answer", *["Probabilities"] * has_probs], lines, figures=False)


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
    for title, units, evidence in zip(
        text_titles(example), example.texts, evidence_by_text(example), strict=True
    ):
        yield f"\n{title}" if title else ""
        for i, (speaker, text) in enumerate(map(speaker_and_text, units)):
            line = printable(f"{speaker}: {text}" if speaker else text)
            yield f"{'*' if i in evidence else ' '} {i:>{len(str(example.size - 1))}}  {line}"
    yield ""
    if question := question_of(example):
        yield printable(": ".join(question))
    yield printable(gold_line(example))


def _sign(outcome: Outcome | None, width: int) -> Text:
    return Text((outcome or ABSENT).center(width), style=_STYLES.get(outcome, "") if outcome else "")
