"""Turn a step's examples into tensors, and a network's logits into the loss."""

from collections.abc import Iterator, Sequence
from copy import deepcopy
from dataclasses import dataclass
from typing import Any, TypeAlias

import torch
from torch.nn.utils.rnn import pad_sequence

from coherence.models.huggingface.encoders import Encoded, HeadEncoder
from coherence.models.huggingface.loading import token_limit
from coherence.models.limits import Limit
from coherence.schemas.examples import Example
from coherence.tasks.base import Task
from coherence.training.instances import Instance, InstanceBuilder
from coherence.training.network import Trainable

MicroBatch: TypeAlias = dict[str, Any]
"""Instances of about one length: the network's `inputs`, with their `slots` and `targets`."""
_ABSENT = -1
_MOST_PADDING = 0.2


def encoder_of(
    task: Task[Any], network: Any, tokenizer: Any, max_length: int | None, *, may_cut: bool
) -> HeadEncoder:
    tokens = min(filter(None, (token_limit(network, tokenizer), max_length)), default=None)
    limit = Limit(tokens, may_cut, has_windows=False)
    # A tokenizer remembers its last truncation, which must not be saved with it.
    return HeadEncoder(task, deepcopy(tokenizer), limit, network.config.get_text_config().vocab_size)


@dataclass
class Collator:
    """Splits a step into micro-batches that fit the device, with little padding. Their gradients add up."""

    trainable: Trainable
    builder: InstanceBuilder
    encoder: HeadEncoder
    tokens: int
    """The most tokens in one micro-batch."""
    epoch: int = 0

    @property
    def tokenizer(self) -> Any:
        """`Trainer` saves its collator's with each checkpoint."""
        return self.trainable.tokenizer

    def __call__(self, examples: Sequence[Example]) -> dict[str, list[MicroBatch]]:
        instances = [
            instance for example in examples for instance in self.builder.instances(example, self.epoch)
        ]
        total = sum(instance.weight for instance in instances)
        pairs = zip(instances, self.encoder.encode([instance.request for instance in instances]), strict=True)
        return {
            "micro_batches": [
                self._micro_batch(micro_batch, total) for micro_batch in self._split(list(pairs))
            ]
        }

    def _split(self, pairs: list[tuple[Instance, Encoded]]) -> Iterator[list[tuple[Instance, Encoded]]]:
        micro_batch: list[tuple[Instance, Encoded]] = []
        sizes: list[int] = []
        for pair in sorted(pairs, key=lambda pair: -max(item.size for item in pair[1].inputs)):
            added = [item.size for item in pair[1].inputs]
            padded = max(sizes + added) * len(sizes + added)
            if micro_batch and (
                padded > self.tokens or padded - sum(sizes + added) > _MOST_PADDING * self.tokens
            ):
                yield micro_batch
                micro_batch, sizes = [], []
            micro_batch.append(pair)
            sizes += added
        yield micro_batch

    def _micro_batch(self, pairs: Sequence[tuple[Instance, Encoded]], total: float) -> MicroBatch:
        config, inputs = (
            self.trainable.network.config,
            [item for _, encoded in pairs for item in encoded.inputs],
        )
        side = "left" if getattr(config, "summary_type", None) == "last" else "right"  # XLNet reads the end

        def padded(rows: Sequence[Sequence[Any]], value: float, side: Any = "right") -> torch.Tensor:
            return pad_sequence([torch.tensor(row) for row in rows], True, value, side)

        tensors = {
            "input_ids": padded([item.ids for item in inputs], config.pad_token_id, side),
            "attention_mask": padded([[1] * item.size for item in inputs], 0, side),
        }
        if inputs[0].types:
            tensors["token_type_ids"] = padded([item.types for item in inputs], 0, side)
        slots, targets, start = [], [], 0
        for instance, encoded in pairs:
            options = self.builder.task.logits_of(instance.request, self.trainable.outputs)
            slots.append([[start + low, start + high] for low, high in options.values()])
            right = [option == instance.answer or instance.answer is None for option in options]
            targets.append([instance.weight / total * is_right / sum(right) for is_right in right])
            start += len(encoded.inputs) * len(self.trainable.outputs)
        return {"inputs": tensors, "slots": padded(slots, _ABSENT), "targets": padded(targets, 0)}


def loss(logits: torch.Tensor, micro_batch: MicroBatch) -> torch.Tensor:
    """The weighted cross-entropy. Where no story is right the target is even, which is undecided."""
    flat = torch.nn.functional.pad(logits.float().flatten(), (0, 1), value=-1e9)  # what `_ABSENT` picks
    scores = flat[micro_batch["slots"]].amax(-1)
    result: torch.Tensor = -(micro_batch["targets"] * scores.log_softmax(-1)).sum()
    return result
