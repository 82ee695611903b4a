"""A comparison in words and rows, for the terminal and the report."""

from collections.abc import Iterator, Sequence
from dataclasses import asdict, dataclass
from typing import TYPE_CHECKING, Any

from coherence.errors import count
from coherence.reporting.comparison import Change, Pair
from coherence.reporting.display import Block, Result, Table, frame, printable
from coherence.reporting.entries import SAMPLED_NOTE, qualifier, sampled
from coherence.reporting.numbers import NONE, p_value, percent, signed

if TYPE_CHECKING:
    import pandas as pd

HEADINGS = ("", "A", "B", "B - A", "95% CI", "p", "Up/down", "To annotate")


def rows(pair: Pair) -> list[list[str]]:
    """A table row for each figure."""
    marked = pair.a.signature != pair.b.signature
    return [
        [
            figure.capitalize(),
            qualifier(pair.a.signature, figure) + percent(change.a),
            qualifier(pair.b.signature, figure) + percent(change.b),
            signed(change.difference) + "†" * marked,
            f"[{', '.join(map(signed, change.interval))}]" if change.interval else NONE,
            p_value(change.p),
            NONE if change.better is None else f"{change.better:,}/{change.worse:,}",
            NONE if change.more_examples is None else f"{change.more_examples:,}",
        ]
        for figure, change in pair.figures.items()
    ]


def notes(pairs: Sequence[Pair]) -> Iterator[str]:
    yield "p: two-sided; exact McNemar for accuracy and strict, paired permutation for lenient."
    if len(pairs) > 1:
        yield f"Each figure's p has Holm's correction for {len(pairs)} pairs; the intervals have none."
    yield "Up/down: the examples on which B does better, and worse."
    yield "To annotate: about how many more examples would show such a difference 4 times in 5."
    if any(pair.figures["strict"].p is None for pair in pairs):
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
        yield f"{count(pair.examples, 'annotated example')}, {len(pair.changed):,} changed"
        yield ""
        yield Table(HEADINGS, rows(pair))
        yield ""
        if listed := pair.changed[:limit]:
            yield _changes(listed)
            if len(listed) < len(pair.changed):
                yield f"and {len(pair.changed) - len(listed):,} more; --all lists them"
            yield ""
    yield from notes(pairs)
    for signature in dict.fromkeys(entry.signature for pair in pairs for entry in (pair.a, pair.b)):
        yield f"Signature: {signature}"


def _changes(changes: Sequence[Change]) -> Table:
    def written(figure: str, a: float, b: float) -> str:
        words = [percent(v) if figure == "lenient" else "right" if v else "wrong" for v in (a, b)]
        return words[0] if a == b else " → ".join(words)

    cells = [
        [change.id, *(written(figure, *both) for figure, both in change.values.items())] for change in changes
    ]
    return Table(["Changed example", *map(str.capitalize, changes[0].values)], cells, figures=False)
