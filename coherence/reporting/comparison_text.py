"""A comparison in words and rows, for the terminal and the report."""

from collections.abc import Iterator, Sequence

from rich.console import RenderableType
from rich.table import Table

from coherence.errors import count
from coherence.reporting.comparison import Change, Pair
from coherence.reporting.entries import SAMPLED_NOTE, printable, qualifier, sampled
from coherence.reporting.numbers import NONE, percent, signed
from coherence.reporting.terminal import listing

HEADINGS = ("", "A", "B", "B - A", "95% CI", "p", "Up/down", "To annotate")


def rows(pair: Pair) -> list[list[str]]:
    """One for each figure."""
    marked = pair.a.signature != pair.b.signature
    return [
        [
            figure.capitalize(),
            qualifier(pair.a.signature, figure) + percent(one.a),
            qualifier(pair.b.signature, figure) + percent(one.b),
            signed(one.difference) + "†" * marked,
            f"[{', '.join(map(signed, one.interval))}]" if one.interval else NONE,
            _p_value(one.p),
            NONE if one.better is None else f"{one.better:,}/{one.worse:,}",
            NONE if one.more_examples is None else f"{one.more_examples:,}",
        ]
        for figure, one in pair.figures.items()
    ]


def _p_value(p: float | None) -> str:
    return NONE if p is None else "<0.0001" if p < 0.0001 else f"{p:.4f}"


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


def on_terminal(pairs: Sequence[Pair], limit: int | None) -> Iterator[RenderableType]:
    """`limit` is the most changed examples to list for a pair."""
    for pair in pairs:
        yield f"A: {printable(pair.a.name)}"
        yield f"B: {printable(pair.b.name)}"
        yield f"{count(pair.examples, 'annotated example')}, {len(pair.changed):,} changed"
        yield ""
        yield listing(HEADINGS, rows(pair), figures=True)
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

    cells = ([one.id, *(written(figure, *both) for figure, both in one.values.items())] for one in changes)
    return listing(["Changed example", *map(str.capitalize, changes[0].values)], cells)
