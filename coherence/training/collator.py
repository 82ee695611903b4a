"""Turn a step's examples into tensors, and a network's logits into the loss."""

from collections.abc import Iterator, Sequence
from copy import deepcopy
from dataclasses import dataclass
from typing import Any, ClassVar, TypeAlias

import torch
from torch.nn.utils.rnn import pad_sequence

from coherence.models.base import Limit
from coherence.models.huggingface.encoders import Encoded, Encoder, HeadEncoder
from coherence.models.huggingface.loading import token_limit
from coherence.models.outputs import adapter_for
from coherence.schemas.examples import Example
from coherence.tasks.base import Task
from coherence.training.instances import Instance, InstanceBuilder
from coherence.training.network import Trainable

MicroBatch: TypeAlias = dict[str, Any]
"""Instances of about one length: the network's `inputs`, and the targets that the loss needs."""
_ABSENT = -1
_MOST_PADDING = 0.2


def padded(rows: Sequence[Sequence[Any]], value: float, side: Any = "right") -> torch.Tensor:
    return pad_sequence([torch.tensor(row) for row in rows], True, value, side)


@dataclass
class Collator:
    """Splits a step into micro-batches that fit the device, with little padding. Their gradients add up."""

    trainable: Trainable
    builder: InstanceBuilder
    encoder: Encoder
    tokens: int
    """The most tokens in one micro-batch."""
    epoch: int = 0
    encoder_type: ClassVar[type[Encoder]] = HeadEncoder

    @classmethod
    def encoder_of(
        cls, task: Task[Any], network: Any, tokenizer: Any, max_length: int | None, *, may_cut: bool
    ) -> Encoder:
        tokens = min(filter(None, (token_limit(network, tokenizer), max_length)), default=None)
        limit = Limit(tokens, may_cut, has_windows=False)
        # A tokenizer remembers its last truncation, which must not be saved with it.
        return cls.encoder_type(task, deepcopy(tokenizer), limit, network.config.get_text_config().vocab_size)

    @property
    def tokenizer(self) -> Any:
        """`Trainer` saves its collator's with each checkpoint."""
        return self.trainable.tokenizer

    def __call__(self, examples: Sequence[Example]) -> dict[str, list[MicroBatch]]:
        instances = [instance for example in examples for instance in self._instances(example)]
        total = sum(instance.weight for instance in instances)
        pairs = zip(instances, self.encoder.encode([instance.request for instance in instances]), strict=True)
        parts = self._split(list(pairs))
        return {
            "micro_batches": [{"inputs": self._inputs(part), **self._targets(part, total)} for part in parts]
        }

    def _instances(self, example: Example) -> Iterator[Instance]:
        return self.builder.instances(example, self.epoch)

    def _split(self, pairs: list[tuple[Instance, Encoded]]) -> Iterator[list[tuple[Instance, Encoded]]]:
        micro_batch: list[tuple[Instance, Encoded]] = []
        sizes: list[int] = []
        for pair in sorted(pairs, key=lambda pair: -max(item.size for item in pair[1].inputs)):
            added = [item.size for item in pair[1].inputs]
            if micro_batch and not self._fits(sizes + added):
                yield micro_batch
                micro_batch, sizes = [], []
            micro_batch.append(pair)
            sizes += added
        yield micro_batch

    def _fits(self, sizes: Sequence[int]) -> bool:
        if self.builder.recipe.packed:
            return sum(sizes) <= self.tokens
        padded = max(sizes) * len(sizes)
        return padded <= self.tokens and padded - sum(sizes) <= _MOST_PADDING * self.tokens

    @property
    def _padding_side(self) -> str:
        is_read_at_end = getattr(self.trainable.network.config, "summary_type", None) == "last"  # XLNet
        return "left" if is_read_at_end else "right"

    def _inputs(self, pairs: Sequence[tuple[Instance, Encoded]]) -> dict[str, torch.Tensor]:
        inputs, side = [item for _, encoded in pairs for item in encoded.inputs], self._padding_side
        tensors = {
            "input_ids": padded(
                [item.ids for item in inputs], self.trainable.network.config.pad_token_id, side
            ),
            "attention_mask": padded([[1] * item.size for item in inputs], 0, side),
        }
        if inputs[0].types:
            tensors["token_type_ids"] = padded([item.types for item in inputs], 0, side)
        return tensors

    def _targets(self, pairs: Sequence[tuple[Instance, Encoded]], total: float) -> MicroBatch:
        """`total` is the weight of the whole step."""
        slots, targets, start = [], [], 0
        for instance, encoded in pairs:
            options = adapter_for(self.builder.task).logits_of(instance.request, self.trainable.outputs)
            slots.append([[start + low, start + high] for low, high in options.values()])
            right = [option == instance.answer or instance.answer is None for option in options]
            targets.append([instance.weight / total * is_right / sum(right) for is_right in right])
            start += len(encoded.inputs) * len(self.trainable.outputs)
        return {"slots": padded(slots, _ABSENT), "targets": padded(targets, 0)}

    @staticmethod
    def loss(output: Any, micro_batch: MicroBatch) -> torch.Tensor:
        """The weighted cross-entropy. Where no story is right the target is even, which is undecided."""
        flat = torch.nn.functional.pad(output.logits.float().flatten(), (0, 1), value=-1e9)  # for `_ABSENT`
        scores = flat[micro_batch["slots"]].amax(-1)
        result: torch.Tensor = -(micro_batch["targets"] * scores.log_softmax(-1)).sum()
        return result
