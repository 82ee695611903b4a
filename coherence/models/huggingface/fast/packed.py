"""Run a head on sequences laid end to end. The layers are transformers' own, with our attention."""

from collections.abc import Sequence
from itertools import chain
from typing import Any, ClassVar

import torch

from coherence.models.huggingface.eager import Classifier
from coherence.models.huggingface.encoders import Input
from coherence.models.huggingface.fast.packing import IMPLEMENTATION, Attention, Packing
from coherence.models.huggingface.fast.padded import padded_extent, unlike_lengths


class Packed(Classifier):
    """What the families of encoders share. It changes the network's modules, so pass it a copy."""

    name = "packed"
    takes_flash: ClassVar[bool] = True
    packing: Packing
    """That of the batch being run."""

    def __init__(self, network: Any, attention: Attention = "by length") -> None:
        super().__init__(network)
        self.attention = attention
        network.config._attn_implementation_internal = IMPLEMENTATION

    def cost(self, item: Input, previous: Input) -> float:
        return item.size

    def extent(self, ordered: Sequence[Input], start: int, budget: int) -> tuple[int, int]:
        if self.attention == "padded":
            return padded_extent(ordered, start, budget)
        return super().extent(ordered, start, budget)

    def test_batches(self, inputs: Sequence[Input]) -> list[list[Input]]:
        return unlike_lengths(inputs)

    def __call__(self, batch: Sequence[Input]) -> torch.Tensor:
        self.packing = Packing([len(item.ids) for item in batch], self.device, self.attention)
        tensors = {"input_ids": self._end_to_end([item.ids for item in batch])}
        if batch[0].types and "token_type_ids" in self.takes:
            tensors["token_type_ids"] = self._end_to_end([item.types for item in batch])
        return self._run(batch, tensors).float()

    def _end_to_end(self, runs: Sequence[Sequence[int]]) -> torch.Tensor:
        return self._tensor([list(chain.from_iterable(runs))])

    def _run(self, batch: Sequence[Input], tensors: dict[str, torch.Tensor]) -> torch.Tensor:
        raise NotImplementedError

    def _by_input(self, by_token: torch.Tensor) -> torch.Tensor:
        return self.packing.padded(by_token[0])

    def _firsts(self, hidden: torch.Tensor) -> torch.Tensor:
        """The first tokens, as a batch of sequences of length one, which is what a head reads."""
        return hidden[0, self.packing.firsts, None]


class PackedBert(Packed):
    """For full attention and absolute positions. A classifier's last layer runs on first tokens alone."""

    def __init__(self, network: Any, attention: Attention = "by length") -> None:
        super().__init__(network, attention)
        base = network.base_model
        padding = base.embeddings.position_embeddings.padding_idx
        self.first_position = 0 if padding is None else padding + 1  # RoBERTa counts from after its pad id
        self.last_attention = None
        if self.is_extractive:  # its head reads every token
            return
        if network.config.model_type == "distilbert":  # its layer is one piece, so all of it runs
            base.transformer.layer[-1].register_forward_hook(lambda module, args, out: self._firsts(out))
            return
        last = base.encoder.layer[-1].attention
        self.last_attention = last.self
        last.output.register_forward_pre_hook(lambda module, args: tuple(map(self._firsts, args)))
        last.self.query.register_forward_pre_hook(lambda module, args: args[0][0, self.packing.firsts])
        last.self.query.register_forward_hook(self._spread_firsts)

    def _spread_firsts(self, module: torch.nn.Module, args: Any, firsts: torch.Tensor) -> torch.Tensor:
        spread = firsts.new_zeros(1, len(self.packing.positions), firsts.shape[-1])
        spread[0, self.packing.firsts] = firsts
        return spread

    def _with_positions(self, tensors: dict[str, torch.Tensor]) -> dict[str, torch.Tensor]:
        self.packing.firsts_only = self.last_attention
        tensors["position_ids"] = self.packing.positions[None] + self.first_position
        if "token_type_ids" in self.takes:
            tensors.setdefault("token_type_ids", torch.zeros_like(tensors["input_ids"]))
        return tensors

    def _run(self, batch: Sequence[Input], tensors: dict[str, torch.Tensor]) -> torch.Tensor:
        return self._scores(batch, self._with_positions(tensors), packing=self.packing)
