"""The best answers that look only at where a span lies: the text-blind baselines of a choice."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from fractions import Fraction
from itertools import groupby, product
from typing import Any, TypeAlias

import numpy as np

from coherence.schemas.arrays import Labels
from coherence.schemas.labels import Label
from coherence.schemas.predictions import Span
from coherence.tasks.spans import Positions

SpanPosition: TypeAlias = tuple[int, int, int]
"""The number of units in the text, then a span's first and last."""
PositionRule: TypeAlias = dict[SpanPosition, Label]
"""An answer for each position. Any other gets undecided."""
_Pattern: TypeAlias = tuple[tuple[SpanPosition, Label], ...]

SEARCH_STEPS = 20_000


def blind_answers(
    spans: Positions, gold: Labels, only: Sequence[Span] | None
) -> Iterator[tuple[str, Labels]]:
    """The best rule for each figure. If `only` lists the few spans that count, every possible rule."""
    distinct, position_of_row = np.unique(
        np.column_stack([spans.size, spans.first, spans.last]), axis=0, return_inverse=True
    )
    positions: list[SpanPosition] = [tuple(position) for position in distinct.tolist()]
    rules: list[PositionRule]
    if only:
        visited = [(3, first, last) for first, last in only]
        combinations = product((None, 0, 1), repeat=len(only))
        rules = [dict(zip(visited, answers, strict=True)) for answers in combinations]
    else:
        rows = zip(spans.example.tolist(), position_of_row.tolist(), gold, strict=True)
        by_example = (example_rows for _, example_rows in groupby(rows, key=lambda row: row[0]))
        patterns = Counter(tuple((positions[i], label) for _, i, label in rows) for rows in by_example)
        rules = [_best_for_strict(patterns), _best_for_lenient(patterns), _best_for_accuracy(patterns)]
    for rule in rules:
        yield _describe(rule), np.array([rule.get(p) for p in positions], dtype=object)[position_of_row]


def _best_for_accuracy(patterns: Counter[_Pattern]) -> PositionRule:
    counts: defaultdict[SpanPosition, Counter[Label]] = defaultdict(Counter)
    for pattern, examples in patterns.items():
        for (size, first, last), gold in pattern:
            if last - first + 1 == size:
                counts[size, first, last][gold] += examples
    return _most_voted(counts)


def _best_for_lenient(patterns: Counter[_Pattern]) -> PositionRule:
    """Positions are independent here: each takes the answer that earns the largest share."""
    votes: defaultdict[SpanPosition, defaultdict[Label, Fraction]] = defaultdict(
        lambda: defaultdict(Fraction)
    )
    for pattern, examples in patterns.items():
        share = Fraction(examples, len(pattern))
        for position, gold in pattern:
            votes[position][gold] += share
    return _most_voted(votes)


def _most_voted(votes: Mapping[SpanPosition, Mapping[Label, Any]]) -> PositionRule:
    return {at: max(sorted(tally, key=str), key=tally.__getitem__) for at, tally in votes.items()}


def _best_for_strict(patterns: Counter[_Pattern]) -> PositionRule:
    """The rule that gets the most examples wholly right."""
    layouts: defaultdict[int, defaultdict[tuple[SpanPosition, ...], list[tuple[int, PositionRule]]]]
    layouts = defaultdict(lambda: defaultdict(list))
    for pattern, examples in sorted(patterns.items(), key=lambda item: (-item[1], str(item[0]))):
        rule = dict(pattern)
        layouts[pattern[0][0][0]][tuple(rule)].append((examples, rule))
    return {p: a for by_size in layouts.values() for p, a in _search(list(by_size.values())).items()}


def _search(layouts: list[list[tuple[int, PositionRule]]]) -> PositionRule:
    """Branch and bound over the gold patterns of stories of one length, the commonest first.

    Examples with the same scored spans form a layout, and a rule can match one pattern of each. Where all the
    stories differ at the same units there is one layout, and the first step finds the answer.
    """
    ceiling = np.cumsum([0, *(layout[0][0] for layout in reversed(layouts))])[::-1]
    best_score, best = 0, PositionRule()
    stack: list[tuple[int, int, PositionRule, PositionRule]] = [(0, 0, {}, {})]
    for _ in range(SEARCH_STEPS):
        if not stack:
            break
        depth, score, rule, pattern = stack.pop()
        if score + ceiling[depth] <= best_score or any(rule.get(p, a) != a for p, a in pattern.items()):
            continue
        rule = rule | pattern
        if score > best_score:
            best_score, best = score, rule
        if depth < len(layouts):
            options = [(0, {}), *reversed(layouts[depth])]
            stack += [(depth + 1, score + examples, rule, option) for examples, option in options]
    return best


def _describe(rule: PositionRule) -> str:
    several_sizes = len({size for size, _, _ in rule}) > 1
    spans: defaultdict[Label, list[str]] = defaultdict(list)
    for (size, first, last), answer in sorted(rule.items()):
        if answer is not None:
            spans[answer].append(f"[{first},{last}]" + (f" of {size}" if several_sizes else ""))
    parts = [f"story {answer} on {', '.join(names)}" for answer, names in spans.items()]
    return "; ".join([*parts, "else undecided"]) if parts else "always undecided"
