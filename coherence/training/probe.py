"""A linear probe on each frozen layer, after Jiang and de Marneffe (2019).

The control with shuffled labels shows what the probe reaches by itself (Hewitt and Liang 2019).
"""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from sklearn.linear_model import RidgeClassifierCV
from sklearn.model_selection import PredefinedSplit
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from coherence.audit.corpus import cells_of, columns_of, spelt, value_key
from coherence.audit.rates import Rate
from coherence.errors import CoherenceError, count, warn
from coherence.schemas.examples import Example
from coherence.schemas.settings import Settings
from coherence.training import splits
from coherence.training.layers import Pooling, layer_vectors

MAX_EXAMPLES, MAX_VALUES = 20_000, 50
_PENALTIES = np.logspace(-1, 6, 15)
"""Chosen from by leave-one-out within the training folds, since no one value suits every width of layer."""


@dataclass(frozen=True)
class Layer:
    layer: int
    """0 is the embeddings."""
    accuracy: Rate
    control: Rate


@dataclass(frozen=True)
class Probe:
    feature: str
    values: dict[str, int]
    majority: Rate
    layers: list[Layer]


@dataclass(frozen=True)
class Design:
    features: Sequence[str]
    folds: int = 5
    group_by: str | None = None
    pooling: Pooling = "mean"


@dataclass(frozen=True)
class _Target:
    feature: str
    rows: list[int]
    values: NDArray[np.str_]
    folds: list[int]


def probe(
    data: str, examples: Sequence[Example], model: str, design: Design, settings: Settings
) -> list[Probe]:
    if len(examples) > MAX_EXAMPLES:
        raise CoherenceError(
            f"{data} has {len(examples):,} examples, and the limit of a probe is {MAX_EXAMPLES:,}; "
            "choose some with --where"
        )
    examples = sorted(examples, key=lambda example: example.id)
    targets = [
        _target(data, examples, name, design, settings.seed) for name in dict.fromkeys(design.features)
    ]
    vectors = layer_vectors(model, examples, design.pooling, settings)
    return [_probe(target, vectors, settings.seed) for target in targets]


def _target(data: str, examples: Sequence[Example], name: str, design: Design, seed: int) -> _Target:
    feature = spelt(name, ["label", *columns_of(examples)], "column", data)
    cells = [value_key(one.label) for one in examples] if feature == "label" else cells_of(examples, feature)
    rows = [index for index, cell in enumerate(cells) if cell]
    if len(rows) < len(cells):
        warn(f"{count(len(cells) - len(rows), 'example')} with no {feature} left out of its probe")
    values = np.array([cells[row] for row in rows])
    if not 2 <= (distinct := len(set(values))) <= MAX_VALUES:
        raise CoherenceError(f"{feature} has {count(distinct, 'value')}, and a probe needs 2 to {MAX_VALUES}")
    chosen = [examples[row] for row in rows]
    folds = splits.assign_folds(chosen, design.folds, design.group_by, seed)
    for message in splits.on_leaks_across(chosen, folds, design.group_by, f"the probe of {feature}"):
        warn(message)
    return _Target(feature, rows, values, folds)


def _probe(target: _Target, vectors: NDArray[np.float32], seed: int) -> Probe:
    shuffled = np.random.default_rng(seed).permutation(target.values)
    layers = [
        Layer(
            number,
            *(_accuracy(own[target.rows], values, target.folds) for values in (target.values, shuffled)),
        )
        for number, own in enumerate(vectors)
    ]
    counts = dict(Counter(target.values.tolist()).most_common())
    return Probe(target.feature, counts, Rate.of(max(counts.values()), len(target.values)), layers)


def _accuracy(vectors: NDArray[np.float32], values: NDArray[np.str_], folds: Sequence[int]) -> Rate:
    guesses = np.empty_like(values)
    for seen, unseen in PredefinedSplit(folds).split():
        if len(set(values[seen])) == 1:
            guesses[unseen] = values[seen][0]
        else:
            model = make_pipeline(StandardScaler(), RidgeClassifierCV(_PENALTIES))
            guesses[unseen] = model.fit(vectors[seen], values[seen]).predict(vectors[unseen])
    return Rate.among(guesses == values)
