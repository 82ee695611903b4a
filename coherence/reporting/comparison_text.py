"""A comparison in words and rows, for the terminal and the report."""

from collections.abc import Iterator, Sequence
from dataclasses import asdict, dataclass
from typing import TYPE_CHECKING, Any

from coherence.errors import some
from coherence.metrics import groups
from coherence.reporting.comparison import GAP, Change, Pair
from coherence.reporting.display import Block, Result, Table, frame, printable
from coherence.reporting.entries import (
    CHOSEN_NOTE,
    SAMPLED_NOTE,
    Entry,
    examples_of,
    qualifier,
    sampled,
    unparsed_note,
)
from coherence.reporting.numbers import NONE, p_equals, p_value, percent, share, signed
from coherence.stats.significance import ALPHA

if TYPE_CHECKING:
    import pandas as pd

HEADINGS = ("", "A", "B", "B - A", "95% CI", "p", "Up/down", "To annotate")


def _written(entry: Entry, figure: str, value: float | None) -> str:
    if bounds := entry.bounds(figure):
        return " to ".join(map(percent, bounds))
    return qualifier(entry.signature, "strict" if figure == GAP else figure) + percent(value)


def rows(pair: Pair) -> list[list[str]]:
    """A table row for each figure that either run has."""
    marked = pair.a.signature != pair.b.signature
    return [
        [
            figure.capitalize(),
            _written(pair.a, figure, change.a),
            _written(pair.b, figure, change.b),
            NONE if change.difference is None else signed(change.difference) + "†" * marked,
            f"[{', '.join(map(signed, change.interval))}]" if change.interval else NONE,
            p_value(change.p),
            NONE if change.better is None else f"{change.better:,}/{change.worse:,}",
            NONE if change.more_examples is None else f"{change.more_examples:,}",
        ]
        for figure, change in pair.figures.items()
        if figure == "strict" or (change.a, change.b) != (None, None)
    ]


def which_is_better(pairs: Sequence[Pair]) -> str:
    """One sentence on strict coherence, about the two runs that have the highest."""
    entries = (entry for pair in pairs for entry in (pair.a, pair.b))
    if still_open := list(dict.fromkeys(printable(one.name) for one in entries if one.bounds("strict"))):
        return f"Strict coherence can be compared once the open examples of {some(still_open)} are annotated."
    pair = max(pairs, key=lambda pair: sorted((pair.figures["strict"].a or 0, pair.figures["strict"].b or 0)))
    strict = pair.figures["strict"]
    change = strict.difference or 0
    sides = [
        (printable(entry.name), _written(entry, "strict", value))
        for entry, value in ((pair.a, strict.a), (pair.b, strict.b))
    ]
    (leader, high), (other, low) = sides[::-1] if change > 0 else sides
    if not change:
        ties = (one for one in pairs if one.figures["strict"].a == one.figures["strict"].b == strict.a)
        *first, last = dict.fromkeys(printable(e.name) for one in (*ties, pair) for e in (one.a, one.b))
        highest = ", highest" * (len(pairs) > 1)
        return f"{', '.join(first)} and {last} have the same{highest} strict coherence, {high}."
    start = (
        f"{leader} has the highest strict coherence, {high} against {low} for the next, {other}"
        if pairs[1:]
        else f"{leader} has a higher strict coherence than {other}, {high} against {low}"
    )
    difference = f"the difference of {percent(abs(change))} points"
    if pair.a.signature != pair.b.signature:
        return f"{start}, but their signatures differ, so {difference} may not be the models'."
    if strict.p is None:
        return f"{start}, but under emnlp2021 {difference} cannot be tested."
    if pair.clusters.are_too_few:
        return f"{start}, but there are too few clusters to tell {difference} from chance."
    if strict.p < ALPHA:
        return f"{start}, and {difference} is significant ({p_equals(strict.p)})."
    return f"{start}, but {difference} is not significant ({p_equals(strict.p)})."


def notes(pairs: Sequence[Pair]) -> Iterator[str]:
    for clusters in {(pair.clusters.number, pair.clusters.by): pair.clusters for pair in pairs}.values():
        alone = clusters.number == len(clusters.numbers)
        test = "; for accuracy and strict that is the exact McNemar test" * alone
        yield f"p: two-sided, by the sign-flip test on {groups.describe(clusters.number, clusters.by)}{test}."
        if clusters.are_too_few:
            yield f"Here {groups.too_few(clusters.number, clusters.by)}."
    entries = {entry.name: entry for pair in pairs for entry in (pair.a, pair.b)}
    yield from map(printable, filter(None, map(unparsed_note, entries.values())))
    if len(pairs) > 1:
        yield f"Each figure's p has Holm's correction for {len(pairs)} pairs; the intervals have none."
    yield "Up/down: the examples on which B does better, and worse."
    yield "To annotate: about how many more examples would show such a difference 4 times in 5."
    if any(pair.figures[GAP].difference is not None for pair in pairs):
        yield "Gap: strict coherence minus accuracy. A lower accuracy narrows it too."
    if any("sufficiency" in pair.figures for pair in pairs):
        yield "Sufficiency and comprehensiveness are in points of probability. A lower sufficiency is better."
    if any(entry.is_chosen for entry in entries.values()):
        yield CHOSEN_NOTE
    if any(entry.bounds("strict") for entry in entries.values()):
        yield "Where examples are still open, strict coherence has bounds and no test."
    if any(
        pair.figures["strict"].difference is not None and pair.figures["strict"].p is None for pair in pairs
    ):
        yield "Under emnlp2021 the coherence of choice data is no average of examples, so it has no test."
    if any(sampled(entry.signature) for pair in pairs for entry in (pair.a, pair.b)):
        yield f"{SAMPLED_NOTE} The tests are of the sampled spans; a difference of two bounds is no bound."
    if any(pair.a.signature != pair.b.signature for pair in pairs):
        yield "† The signatures differ, so the difference may not be the models'."


@dataclass(repr=False)
class Comparison(Result):
    """The result of `compare`."""

    pairs: Sequence[Pair]

    def to_dict(self) -> dict[str, Any]:
        return (
            self.pairs[0].to_dict()
            if len(self.pairs) == 1
            else {"pairs": [pair.to_dict() for pair in self.pairs]}
        )

    def to_pandas(self) -> "pd.DataFrame":
        """One row for each figure of each pair."""
        return frame(
            {"run_a": pair.a.name, "run_b": pair.b.name, "figure": figure, **asdict(difference)}
            for pair in self.pairs
            for figure, difference in pair.figures.items()
        )

    def blocks(self, limit: int | None = 10) -> Iterator[Block]:
        return _blocks(self.pairs, limit)


def _blocks(pairs: Sequence[Pair], limit: int | None) -> Iterator[Block]:
    """`limit` is the most changed examples to list for a pair."""
    for pair in pairs:
        yield f"A: {printable(pair.a.name)}"
        yield f"B: {printable(pair.b.name)}"
        yield f"{examples_of(pair.a.run.record)}, {len(pair.changed):,} changed"
        yield ""
        yield Table(HEADINGS, rows(pair))
        yield ""
        if listed := pair.changed[:limit]:
            yield _changes(listed)
            if len(listed) < len(pair.changed):
                yield f"and {len(pair.changed) - len(listed):,} more; --all lists them"
            yield ""
    yield from (which_is_better(pairs), "")
    yield from notes(pairs)
    for signature in dict.fromkeys(entry.signature for pair in pairs for entry in (pair.a, pair.b)):
        yield f"Signature: {signature}"


def _changes(changes: Sequence[Change]) -> Table:
    def written(figure: str, a: float, b: float) -> str:
        words = [share(v) if figure == "lenient" else "right" if v else "wrong" for v in (a, b)]
        return words[0] if a == b else " → ".join(words)

    cells = [
        [change.id, *(written(figure, *both) for figure, both in change.values.items())] for change in changes
    ]
    return Table(["Changed example", *map(str.capitalize, changes[0].values)], cells, figures=False)
