"""How far annotators agree: on the label, on the ticks, and on the span labels that follow from them."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import combinations
from statistics import fmean
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from coherence.annotation.judgements import (
    Judgement,
    category_of,
    extents,
    is_derived,
    judgements,
    warn_of_stale,
)
from coherence.annotation.open_examples import are_no_sample
from coherence.data.formats.base import Fields
from coherence.errors import CoherenceError, count, warn
from coherence.metrics.groups import clusters_of, describe, too_few
from coherence.reporting.display import Block, Result, Table, frame
from coherence.reporting.entries import FIGURES
from coherence.schemas.arrays import Ints
from coherence.schemas.examples import Example
from coherence.schemas.labels import Label
from coherence.stats.agreement import Contingency, alpha, kappa
from coherence.stats.intervals import Statistic, mean_of
from coherence.tasks.base import Task
from coherence.tasks.spans import spans_around

if TYPE_CHECKING:
    import pandas as pd

LEVELS = ("label", "evidence", "spans")
_SHOWN = {"label": "the gold label", "suggestion": "a model's suggestion", "answers": "other answers"}
_UNSCORED = "(not scored)"
"""The label of a span without the evidence, where the data has no default label."""


class _Pair(NamedTuple):
    """Two annotators' judgements of one example."""

    names: tuple[str, str]
    tables: dict[str, Contingency]
    """By level. Unless both gave evidence, there is only that of the label."""


def measure_agreement(examples: Sequence[Example], task: Task[Any], cluster: str | None) -> "Agreement":
    """Reviews and adjudications are not independent, and are left out."""
    warn_of_stale(task, examples)
    given = [
        [judgement for judgement in judgements(task, example) if judgement.round == 1] for example in examples
    ]
    if not (shared := [index for index, answers in enumerate(given) if len(answers) > 1]):
        raise CoherenceError(
            "no example has independent annotations by two people, so there is no agreement to measure; "
            "`coherence studio pull` writes them"
        )
    clusters = clusters_of([examples[index] for index in shared], cluster)
    pairs = [_pairs(task, examples[index], given[index]) for index in shared]
    annotated = Counter(judgement.annotator for answers in given for judgement in answers)
    as_models = _against_the_others(pairs)
    derived = [e for e, answers in zip(examples, given, strict=True) if is_derived(e) and not answers]
    are_open = are_no_sample([*(examples[index] for index in shared), *derived])
    warnings = list(_warnings(given, len(derived), are_open))
    if clusters.are_too_few:
        warnings.append(too_few(clusters.number, clusters.by))
    for warning in warnings:
        warn(warning)
    return Agreement(
        {
            "examples": len(shared),
            "clusters": clusters.number,
            "clustered_by": clusters.by,
            "chosen": are_open or bool(derived),
            **{level: _coefficients(level, pairs, clusters.numbers) for level in LEVELS},
            "annotators": {
                name: {"annotated": annotated[name], **_ceiling(as_models[name], clusters.numbers)}
                for name in sorted(annotated)
            },
            "warnings": warnings,
        }
    )


def _pairs(task: Task[Any], example: Example, given: list[Judgement]) -> list[_Pair]:
    """Spans are counted and never listed: a text of n units has n(n+1)/2."""
    spans, default = len(task.spans(example.unannotated())), category_of(task.default_of(example))

    def holding(*people: Judgement) -> int:
        """The number of spans that hold the evidence of any of them."""
        shortest = (extent for one in people for extent in extents(example, one.evidence or []))
        return len(spans_around(shortest, example.size))

    def elsewhere(one: Judgement) -> Label:
        judged = example.model_copy(update={"label": one.label, "evidence": one.evidence})
        return default if len(task.spans(judged)) == spans else _UNSCORED

    whole = [one for one in given if one.evidence is not None]
    ticks = {one.annotator: {index for units in one.evidence or () for index in units} for one in whole}
    held = {one.annotator: holding(one) for one in whole}
    labels = {one.annotator: (one.category, elsewhere(one)) for one in whole}
    pairs = []
    for a, b in combinations(sorted(given, key=lambda one: one.annotator), 2):
        first, second = names = a.annotator, b.annotator
        tables: dict[str, Contingency] = {"label": {(a.category, b.category): 1}}
        if first in held and second in held:
            ticked = len(ticks[first]), len(ticks[second]), len(ticks[first] | ticks[second])
            tables["evidence"] = _two_by_two((True, False), (True, False), *ticked, example.size)
            counts = held[first], held[second], holding(a, b)
            tables["spans"] = _two_by_two(labels[first], labels[second], *counts, spans)
        pairs.append(_Pair(names, tables))
    return pairs


def _two_by_two(
    a: tuple[Label, Label], b: tuple[Label, Label], in_a: int, in_b: int, in_either: int, items: int
) -> Contingency:
    """Each annotator gives a first category to a set of the items, and a second to the rest."""
    table: Counter[Any] = Counter()
    table[a[0], b[0]] += in_a + in_b - in_either
    table[a[0], b[1]] += in_either - in_b
    table[a[1], b[0]] += in_either - in_a
    table[a[1], b[1]] += items - in_either
    return +table


def _coefficients(level: str, examples: list[list[_Pair]], clusters: Ints) -> Fields:
    by_example: defaultdict[int, list[Contingency]] = defaultdict(list)
    by_pair: defaultdict[tuple[str, str], dict[int, Contingency]] = defaultdict(dict)
    for index, pairs in enumerate(examples):
        for names, tables in pairs:
            if level in tables:
                by_example[index].append(tables[level])
                by_pair[names][index] = tables[level]
    rows = []
    for names, own in sorted(by_pair.items()):
        found = kappa([*own.values()], clusters[[*own]])
        cells = [(a == b, items) for table in own.values() for (a, b), items in table.items()]
        observed = sum(items for is_same, items in cells if is_same) / sum(items for _, items in cells)
        rows.append(
            {"annotators": names, "examples": len(own), "observed": observed}
            | {"kappa": found.value, "interval": found.interval}
        )
    found = alpha([*by_example.values()], clusters[[*by_example]])
    return {"alpha": found.value, "interval": found.interval, "examples": len(by_example), "pairs": rows}


_Scores = dict[int, list[tuple[float, float, float]]]
"""By example, one annotator's accuracy, strict and lenient value against each of the others."""


def _against_the_others(examples: list[list[_Pair]]) -> defaultdict[str, _Scores]:
    """Each annotator as the model, and each other in turn as the gold."""
    scores: defaultdict[str, _Scores] = defaultdict(lambda: defaultdict(list))
    for index, pairs in enumerate(examples):
        for names, tables in (pair for pair in pairs if "spans" in pair.tables):
            [(first, second)] = tables["label"]
            for name, gold in zip(names, (1, 0), strict=True):
                scored = {cell: spans for cell, spans in tables["spans"].items() if cell[gold] != _UNSCORED}
                right = sum(spans for (a, b), spans in scored.items() if a == b) / sum(scored.values())
                scores[name][index].append((first == second, right == 1, right))
    return scores


def _ceiling(scores: _Scores, clusters: Ints) -> Fields:
    """Each example weighs the same, however many judged it."""
    values = np.array([[fmean(figure) for figure in zip(*own, strict=True)] for own in scores.values()])
    means = {
        name: mean_of(column, clusters[[*scores]])
        for name, column in zip(FIGURES, values.reshape(-1, 3).T, strict=True)
    }
    return {
        "examples": len(scores),
        **{name: found.value for name, found in means.items()},
        "intervals": {name: found.interval for name, found in means.items()},
    }


def _warnings(given: list[list[Judgement]], derived: int, are_open: bool) -> Iterator[str]:
    if are_open:
        yield "these examples were chosen for being open for a model, so no figure is that of their data"
    if derived:
        yield (
            f"in no figure: {count(derived, 'example')} with derived evidence. The others were chosen by "
            "their gold label, so agreement on the label is not that of the whole set"
        )
    for key, what in _SHOWN.items():
        if shown := sum(
            key in judgement.saw for answers in given if len(answers) > 1 for judgement in answers
        ):
            yield f"{what} was shown for {count(shown, 'annotation')}, which inflates agreement"


@dataclass(repr=False)
class Agreement(Result):
    """The result of `agreement`."""

    figures: Fields

    def to_dict(self) -> Fields:
        return self.figures

    def to_pandas(self) -> "pd.DataFrame":
        """One row for each level and pair of annotators, with that level's α."""
        levels = {level: self.figures[level] for level in LEVELS}
        return frame(
            {"level": level, **pair, "alpha": found["alpha"]}
            for level, found in levels.items()
            for pair in found["pairs"]
        )

    def blocks(self) -> Iterator[Block]:
        return _describe(self.figures)


def _describe(found: Fields) -> Iterator[Block]:
    people = found["annotators"]
    # An email address for each of a pair would push the figures off the screen.
    number = {name: index for index, name in enumerate(people, start=1)}
    examples, clusters = (
        count(found["examples"], "example"),
        describe(found["clusters"], found["clustered_by"]),
    )
    yield f"{examples} with two or more annotations, in {clusters}; 95% intervals in brackets"
    yield ""
    rows = [["Krippendorff's α", *(_coefficient(found[level], "alpha") for level in LEVELS)]]
    by_pair = [{tuple(pair["annotators"]): pair for pair in found[level]["pairs"]} for level in LEVELS]
    for a, b in by_pair[0]:
        cells = (_coefficient(level.get((a, b), {}), "kappa") for level in by_pair)
        rows.append([f"κ, {number[a]} and {number[b]}", *cells])
    yield Table(["", "Label", "Evidence", "Span labels"], rows, ruled=True)
    yield ""
    scope = "on these chosen examples, which are no sample" if found["chosen"] else "the ceiling for a model"
    yield f"Each annotator against the others (%), {scope}:"
    yield Table(
        ["Annotator", "Examples", "Accuracy", "Strict", "Lenient"],
        [
            [
                f"{number[name]} {name}",
                f"{figures['examples']:,}",
                *(Statistic(figures[key], figures["intervals"][key]) for key in FIGURES),
            ]
            for name, figures in people.items()
        ],
        ruled=True,
    )
    if any("-" in row for row in rows):
        yield ""
        yield "-: undefined, because nothing varies or nothing is shared"


def _coefficient(found: Fields, key: str) -> str:
    if found.get(key) is None:
        return "-"
    if not (bounds := found["interval"]):
        return f"{found[key]:z.2f}"
    digits = next((n for n in range(2, 8) if round(bounds[0], n) < round(bounds[1], n)), 8)
    return f"{found[key]:z.{digits}f} [{bounds[0]:z.{digits}f}, {bounds[1]:z.{digits}f}]"
