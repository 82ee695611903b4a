"""How far annotators agree: on the label, on the ticks, and on the span labels that follow from them."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from itertools import combinations
from typing import Any, TypeAlias

import numpy as np

from coherence.annotation.annotations import (
    UNSCORED,
    Judgement,
    category_of,
    is_derived,
    judgements,
    task_to_compare,
)
from coherence.data.formats.base import Fields
from coherence.errors import CoherenceError, count, warn
from coherence.schemas.arrays import Ints
from coherence.schemas.examples import Example
from coherence.schemas.labels import Label
from coherence.stats.agreement import alpha, kappa
from coherence.stats.intervals import bootstrap, mean
from coherence.tasks.base import FreeText, Task

LEVELS = ("label", "evidence", "spans")
_SHOWN = {"label": "the gold label", "suggestion": "a model's suggestion", "answers": "other answers"}

_Level: TypeAlias = list[dict[str, Ints]]
"""For each example, and each annotator who judged it, the category of each item."""


def measure_agreement(examples: Sequence[Example], seed: int = 0, match: str | None = None) -> Fields:
    """What `coherence agreement --json` prints. Reviews and adjudications are not independent: left out."""
    task = task_to_compare(examples, match)
    given = [
        [judgement for judgement in judgements(task, example) if judgement.round == 1] for example in examples
    ]
    if all(len(answers) < 2 for answers in given):
        raise CoherenceError(
            "no example has independent annotations by two people, so there is no agreement to measure; "
            "`coherence studio pull` writes them"
        )
    codes = _codes(task, examples, given)
    levels = _code(task, examples, given, codes)
    annotated = Counter(judgement.annotator for answers in given for judgement in answers)
    warnings = list(_warnings(examples, given))
    for warning in warnings:
        warn(warning)
    return {
        "examples": sum(len(answers) > 1 for answers in given),
        **{name: _coefficients(levels[name], seed) for name in LEVELS},
        "annotators": {
            name: {"annotated": annotated[name], **_against_the_others(name, levels, codes[UNSCORED], seed)}
            for name in sorted(annotated)
        },
        "warnings": warnings,
    }


def _codes(task: Task[Any], examples: Sequence[Example], given: list[list[Judgement]]) -> dict[Label, int]:
    """A number for each category. That of a free-text answer which only one example has is negative."""
    uses = Counter(category for answers in given for category in {answer.category for answer in answers})
    defaults = {category_of(task, task.default_of(example)) for example in examples}
    is_open = isinstance(task.output, FreeText)
    rare = {category for category, n in uses.items() if is_open and n == 1} - defaults
    common = [*sorted((uses.keys() | defaults) - rare, key=str), UNSCORED]
    codes: dict[Label, int] = {category: number for number, category in enumerate(common)}
    return codes | {category: -number for number, category in enumerate(sorted(rare, key=str), start=1)}


def _code(
    task: Task[Any], examples: Sequence[Example], given: list[list[Judgement]], codes: dict[Label, int]
) -> dict[str, _Level]:
    def coded(values: Iterable[Label]) -> Ints:
        return np.array([codes[value] for value in values])

    def ticked(example: Example, judgement: Judgement) -> Ints:
        ticks = [index for alternative in judgement.evidence or () for index in alternative]
        return np.isin(np.arange(example.size), ticks).astype(np.int64)

    levels: dict[str, _Level] = {name: [] for name in LEVELS}
    for example, answers in zip(examples, given, strict=True):
        if len(answers) > 1:
            whole = [judgement for judgement in answers if judgement.evidence is not None]
            levels["label"].append(
                {judgement.annotator: coded([judgement.category]) for judgement in answers}
            )
            levels["evidence"].append(
                {judgement.annotator: ticked(example, judgement) for judgement in whole}
            )
            levels["spans"].append(
                {judgement.annotator: coded(judgement.span_labels(task, example)) for judgement in whole}
            )
    return levels


def _coefficients(level: _Level, seed: int) -> Fields:
    categories = 1 + max([0, *(int(items.max()) for ratings in level for items in ratings.values())])
    shared: defaultdict[tuple[str, str], list[tuple[Ints, Ints]]] = defaultdict(list)
    for ratings in level:
        for a, b in combinations(sorted(ratings), 2):
            shared[a, b].append((ratings[a], ratings[b]))
    pairs = []
    for names, both in sorted(shared.items()):
        value, interval, examples = kappa(both, categories, seed)
        observed = mean(np.concatenate([a == b for a, b in both]))
        pairs.append(
            {
                "annotators": names,
                "examples": examples,
                "observed": observed,
                "kappa": value,
                "interval": interval,
            }
        )
    value, interval, examples = alpha([list(ratings.values()) for ratings in level], categories, seed)
    return {"alpha": value, "interval": interval, "examples": examples, "pairs": pairs}


def _against_the_others(name: str, levels: dict[str, _Level], unscored: int, seed: int) -> Fields:
    """The annotator as the model, and each other annotator in turn as the gold. Examples weigh the same."""
    values: dict[str, list[float]] = {"accuracy": [], "strict": [], "lenient": []}
    for labels, spans in zip(levels["label"], levels["spans"], strict=True):
        if name in spans and (others := sorted(spans.keys() - {name})):
            right = [(spans[other] == spans[name])[spans[other] != unscored] for other in others]
            values["accuracy"].append(mean(np.concatenate([labels[o] == labels[name] for o in others])))
            values["strict"].append(mean(np.array([row.all() for row in right])))
            values["lenient"].append(mean(np.array([mean(row) for row in right])))
    figures: dict[str, Any] = {
        key: mean(np.array(by_example)) if by_example else None for key, by_example in values.items()
    }
    intervals = {key: bootstrap(np.array(by_example), seed) for key, by_example in values.items()}
    return {"examples": len(values["strict"]), **figures, "intervals": intervals}


def _warnings(examples: Sequence[Example], given: list[list[Judgement]]) -> Iterator[str]:
    if derived := sum(is_derived(e) and not answers for e, answers in zip(examples, given, strict=True)):
        yield (
            f"in no figure: {count(derived, 'example')} with derived evidence. The others were chosen by "
            "their gold label, so agreement on the label is not that of the whole set"
        )
    for key, what in _SHOWN.items():
        if shown := sum(
            key in judgement.saw for answers in given if len(answers) > 1 for judgement in answers
        ):
            yield f"{what} was shown for {count(shown, 'annotation')}, which inflates agreement"
