"""One example's span map, or its probes, on the terminal."""

from collections.abc import Collection, Iterator, Sequence
from difflib import get_close_matches
from textwrap import shorten
from typing import Any

from rich.text import Text

from coherence.errors import CoherenceError, count, some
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
    is_in_words,
    label_name,
    missing_ids,
    named_probs,
    outcome_names,
    outcomes_of,
    passage_ids,
    question_of,
    text_titles,
    verdict_lines,
)
from coherence.reporting.probes import Probe, Role, kept_in_words, probes_of
from coherence.reporting.wording import wording_of
from coherence.schemas.examples import Example, speaker_and_text, text_of
from coherence.schemas.predictions import Probs, Span

ABSENT = "-"
_STYLES = {
    Outcome.FOUND: "bold #ffffff on #0072b2",
    Outcome.WITHHELD: "#000000 on #cfe6f5",
    Outcome.UNSUPPORTED: "bold #ffffff on #7b3294",
    Outcome.PARTIAL: "bold #000000 on #cc79a7",
    Outcome.UNFOUNDED: "bold #000000 on #e69f00",
    Outcome.MISSED: "bold #ffffff on #8f2d0a",
}
_LISTED = 20
_MAX_MAP = 60
"""The most units for which a map is drawn. A larger one fits no terminal."""
_WORDS_A_LINE = 10
_UNIT_SIGNS = {(True, False): "#", (False, False): "_", (True, True): "*", (False, True): "o"}
"""By whether a probe keeps the unit, and whether it is evidence."""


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
        lists_units, run = entry.run.plan.lists_units, entry.run
        self._probes = list(probes_of(run, self._outcomes, self._example, rows.start)) if lists_units else []

    def _outcome(self, span: Span) -> Outcome:
        return Outcome(self._outcomes.spans[self._rows[span]])

    def to_dict(self) -> dict[str, Any]:
        spans = [
            {"units": list(probe.units.indices), "role": str(probe.role), "gold": probe.gold}
            | {"prediction": probe.answer, "outcome": self._names[probe.outcome]}
            for probe in self._probes
        ] or [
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
        yield from self._probe_blocks() if self._probes else self._span_blocks()
        yield from map(printable, caveats(self._entry))

    def _probe_blocks(self) -> Iterator[Block]:
        listed, size = self._probes, self._example.size
        if not self._every_span:  # the full text and the wrong probes are the last to be left out
            first = sorted(listed, key=lambda probe: probe.role != Role.FULL and probe.outcome not in WRONG)
            listed = sorted(first[:_LISTED], key=self._probes.index)
        has_strips, (evidence,) = size <= _MAX_MAP, evidence_by_text(self._example)

        def units(probe: Probe) -> str:
            if not has_strips:
                return shorten(kept_in_words(probe.units, size), _MAX_MAP, placeholder=" ...")
            return "".join(_UNIT_SIGNS[unit in probe.units.indices, unit in evidence] for unit in range(size))

        yield from self._legend({probe.outcome for probe in listed})
        if has_strips:
            yield "Units: # kept, _ removed; * evidence kept, o evidence removed"
        yield ""
        rows = [[one.title, units(one), one.outcome, one.gold_name, label_name(one.answer)] for one in listed]
        yield _with_probs(["Probe", "Units", "", "Gold", "Answer"], rows, [one.probs for one in listed])
        if more := len(self._probes) - len(listed):
            yield f"and {count(more, 'more probe')}; `coherence show --all` lists them"

    def _span_blocks(self) -> Iterator[Block]:
        size = self._example.size
        if size <= _MAX_MAP:
            yield from (*self._map(), "")
        yield from self._legend(set(map(self._outcome, self._rows)))
        if size <= _MAX_MAP and len(self._rows) < size * (size + 1) // 2:
            yield Text.assemble(_sign(None, 3), " ", NOT_SCORED)
        yield ""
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

    def _map(self) -> Iterator[Block]:
        size = self._example.size
        width = len(str(size - 1)) + 2
        yield "first \\ last " + "".join(str(last).center(width) for last in range(size)).rstrip()
        for first in range(size):
            spans = (Span(first, last) for last in range(first, size))
            cells = (_sign(self._outcome(span) if span in self._rows else None, width) for span in spans)
            start = f"{first:>12} " + " " * width * first
            yield Text.assemble(start, *cells, no_wrap=True, overflow="ellipsis")

    def _legend(self, used: Collection[Outcome]) -> Iterator[Block]:
        for outcome, meaning in self._names.items():
            if outcome in used:
                yield Text.assemble(_sign(outcome, 3), " ", meaning)

    def _answers(self, spans: list[Span]) -> Table:
        answers = self._entry.run.answers[self._example.id]
        rows = [
            [
                f"{span} full" if self._table.full[self._rows[span]] else str(span),
                self._outcome(span),
                label_name(self._table.gold[self._rows[span]]),
                label_name(self._outcomes.answers[self._rows[span]]),
            ]
            for span in spans
        ]
        return _with_probs(["Span", "", "Gold", "Answer"], rows, [answers[span].probs for span in spans])


def _with_probs(headings: list[str], rows: Sequence[Sequence[str]], probs: Sequence[Probs | None]) -> Table:
    if not any(probs):
        return Table(headings, rows, figures=False)
    cells = (", ".join(f"{name} {p:.2f}" for name, p in named_probs(own).items()) or ABSENT for own in probs)
    rows = [[*row, cell] for row, cell in zip(rows, cells, strict=True)]
    return Table([*headings, "Probabilities"], rows, figures=False)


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
    width, ids = len(str(example.size - 1)), passage_ids(example)
    for title, units, evidence in zip(
        text_titles(example), example.texts, evidence_by_text(example), strict=True
    ):
        yield f"\n{title}" if title else ""
        if is_in_words(example):
            words = [f"*{text_of(unit)}*" if i in evidence else text_of(unit) for i, unit in enumerate(units)]
            for i in range(0, example.size, _WORDS_A_LINE):
                yield f"  {i:>{width}}  {printable(example.separator.join(words[i : i + _WORDS_A_LINE]))}"
            continue
        for i, ((speaker, text), name) in enumerate(zip(map(speaker_and_text, units), ids, strict=True)):
            line = printable(f"[{name}] " * bool(name) + (f"{speaker}: {text}" if speaker else text))
            yield f"{'*' if i in evidence else ' '} {i:>{width}}  {line}"
    yield ""
    if question := question_of(example):
        yield printable(": ".join(question))
    yield printable(gold_line(example))
    if missing := missing_ids(example):
        yield printable(f"Not retrieved: {', '.join(f'[{name}]' for name in missing)}")


def _sign(outcome: Outcome | None, width: int) -> Text:
    return Text((outcome or ABSENT).center(width), style=_STYLES.get(outcome, "") if outcome else "")
