"""A linear probe on each frozen layer, after Jiang and de Marneffe (2019).

The control with shuffled labels shows what the probe reaches by itself (Hewitt and Liang 2019).
"""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal, TypeAlias

import numpy as np
import torch
import transformers
from numpy.typing import NDArray
from sklearn.linear_model import RidgeClassifierCV
from sklearn.model_selection import PredefinedSplit
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from coherence.data.dataset import Dataset, value_key
from coherence.errors import CoherenceError, count, find_name, warn
from coherence.metrics.groups import clusters_of
from coherence.models.huggingface import loading
from coherence.models.huggingface.batching import Batcher, TooLargeError
from coherence.models.huggingface.devices import choose_device, default_batch_tokens, explaining_out_of_memory
from coherence.models.huggingface.eager import Classifier
from coherence.models.huggingface.encoders import Input
from coherence.models.progress import ProgressBar
from coherence.options.settings import Settings
from coherence.schemas.arrays import Ints
from coherence.scoring.predict import with_stored_template
from coherence.stats.intervals import Rate
from coherence.tasks.spans import full_span, requests_for
from coherence.training import splits
from coherence.training.collator import Collator

Pooling: TypeAlias = Literal["mean", "first", "last"]
_BLOCK = 256


class _Layers(Classifier):
    pooling: Pooling

    def __call__(self, batch: Sequence[Input]) -> torch.Tensor:
        states = torch.stack(self.network(**self.tensors(batch), output_hidden_states=True).hidden_states, 1)
        self.layers = states.shape[1]
        pooled = (
            states.mean(2) if self.pooling == "mean" else states[:, :, 0 if self.pooling == "first" else -1]
        )
        return pooled.flatten(1)


def layer_vectors(name: str, dataset: Dataset, settings: Settings, pooling: Pooling) -> NDArray[np.float32]:
    """An array of (layer, example, dimension) for the full texts. An example's stories are averaged."""
    examples = dataset.examples
    device, template = choose_device(settings.device), with_stored_template(name, settings).template
    modules, tokenizer = loading.without_weights(name, settings, transformers.AutoModel)
    encoder = Collator.encoder_of(
        dataset.task, modules, tokenizer, settings.max_length, may_cut=settings.truncate
    )
    requests = requests_for([(example, [full_span(example)]) for example in examples], template)
    encoded = encoder.encode(list(requests))
    if cut := sum(encoder.limit.exceeded_by(span.tokens) for span in encoded):
        warn(f"`truncate=True` cuts {count(cut, 'example')} at {encoder.limit.tokens} tokens")
    config = loading.load_config(name, settings)
    network = loading.load_body(name, config, transformers.AutoModel, settings)[0].eval().to(device)
    runner = _Layers(network.get_encoder() if config.is_encoder_decoder else network)
    runner.pooling = pooling
    batches = Batcher(settings.batch_tokens or default_batch_tokens(device))
    vectors = []
    with ProgressBar(len(examples), quiet=False, verb="Reading") as bar:
        for start in range(0, len(encoded), _BLOCK):
            block = encoded[start : start + _BLOCK]
            try:
                rows = batches.logits(runner, block)
            except TooLargeError:
                raise CoherenceError(
                    "out of memory on one text; use `max_length=` with `truncate=True`"
                ) from None
            for span, row in zip(block, rows, strict=True):
                vectors.append(np.array(row, np.float32).reshape(len(span.inputs), runner.layers, -1).mean(0))
            bar.reach(len(vectors))
    if not np.isfinite(stacked := np.stack(vectors, axis=1)).all():
        raise CoherenceError(
            f"{name} gave NaN or infinite values, so no figure can be given; check its weights"
        )
    return stacked


MAX_EXAMPLES, MAX_VALUES = 20_000, 50
_PENALTIES = np.logspace(-1, 6, 15)
"""Ridge penalties. The best depends on a layer's width, so leave-one-out on the training folds picks it."""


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
    clusters: Ints


def probe_layers(dataset: Dataset, model: str, design: Design, settings: Settings) -> list[Probe]:
    if len(dataset) > MAX_EXAMPLES:
        raise CoherenceError(
            f"{dataset.name} has {len(dataset):,} examples, and the limit of a probe is {MAX_EXAMPLES:,}; "
            "choose some with `where=`"
        )
    dataset = dataset.with_examples(sorted(dataset, key=lambda example: example.id))
    targets = [_target(dataset, name, design, settings) for name in dict.fromkeys(design.features)]
    with explaining_out_of_memory(
        f"while probing {model}; use a smaller model, another `device=`, or fewer examples with `where=`"
    ):
        vectors = layer_vectors(model, dataset, settings, design.pooling)
        return [_probe(target, vectors, settings.seed) for target in targets]


def _target(dataset: Dataset, name: str, design: Design, settings: Settings) -> _Target:
    feature = find_name(name, ["label", *dataset.columns], "column", dataset.name)
    cells = (
        [value_key(example.label_group) for example in dataset]
        if feature == "label"
        else dataset.column(feature)
    )
    rows = [index for index, cell in enumerate(cells) if cell]
    if len(rows) < len(cells):
        warn(f"{count(len(cells) - len(rows), 'example')} with no {feature} left out of its probe")
    values = np.array([cells[row] for row in rows])
    if not 2 <= (distinct := len(set(values))) <= MAX_VALUES:
        raise CoherenceError(f"{feature} has {count(distinct, 'value')}, and a probe needs 2 to {MAX_VALUES}")
    chosen = [dataset.examples[row] for row in rows]
    folds = splits.assign_folds(dataset.with_examples(chosen), design.folds, design.group_by, settings)
    for message in splits.on_leaks_across(chosen, folds, design.group_by, f"the probe of {feature}"):
        warn(message)
    return _Target(feature, rows, values, folds, clusters_of(chosen, settings.cluster).numbers)


def _probe(target: _Target, vectors: NDArray[np.float32], seed: int) -> Probe:
    shuffled = np.random.default_rng(seed).permutation(target.values)
    layers = [
        Layer(
            number,
            *(_accuracy(layer[target.rows], values, target) for values in (target.values, shuffled)),
        )
        for number, layer in enumerate(vectors)
    ]
    counts = dict(Counter(target.values.tolist()).most_common())
    return Probe(
        target.feature, counts, Rate.among(target.values == next(iter(counts)), target.clusters), layers
    )


def _accuracy(vectors: NDArray[np.float32], values: NDArray[np.str_], target: _Target) -> Rate:
    guesses = np.empty_like(values)
    for train, test in PredefinedSplit(target.folds).split():
        if len(set(values[train])) == 1:
            guesses[test] = values[train][0]
        else:
            model = make_pipeline(StandardScaler(), RidgeClassifierCV(_PENALTIES))
            guesses[test] = model.fit(vectors[train], values[train]).predict(vectors[test])
    return Rate.among(guesses == values, target.clusters)
