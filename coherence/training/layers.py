"""One vector for each example from each layer of a frozen network."""

from collections.abc import Sequence
from typing import Literal, TypeAlias

import numpy as np
import torch
import transformers
from numpy.typing import NDArray

from coherence.data.dataset import Dataset
from coherence.errors import CoherenceError, count, warn
from coherence.models.huggingface import loading
from coherence.models.huggingface.batching import Batcher, TooLargeError
from coherence.models.huggingface.devices import choose_device, default_batch_tokens
from coherence.models.huggingface.eager import Classifier
from coherence.models.huggingface.encoders import Input
from coherence.models.progress import ProgressBar
from coherence.options.settings import Settings
from coherence.scoring.predict import with_stored_template
from coherence.tasks.spans import full_span, requests_for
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
