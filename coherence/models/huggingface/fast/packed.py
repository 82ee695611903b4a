"""Run a BERT-like classifier on sequences laid end to end, with its last layer on their first tokens alone.

The layers are transformers' own. Attention comes in through `AttentionInterface`, and the rest through hooks.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import accumulate, chain, groupby
from typing import Any

import numpy as np
import torch
from torch.nn.functional import scaled_dot_product_attention
from torch.nn.utils.rnn import pad_sequence
from transformers import AttentionInterface

from coherence.models.huggingface.eager import Classifier
from coherence.models.huggingface.encoders import Input

ARCHITECTURES = frozenset({"bert", "camembert", "distilbert", "electra", "roberta", "xlm-roberta"})
"""Those with full attention, absolute positions, and a head that reads the first token."""
_IMPLEMENTATION = "coherence_packed"


@dataclass(frozen=True)
class Packing:
    lengths: list[int]
    bounds: torch.Tensor
    """Where each sequence starts, and where the last one ends."""
    last_attention: torch.nn.Module | None
    """The module in which only first tokens attend."""
    flash: bool


def _attention(
    module: torch.nn.Module,
    query: torch.Tensor,
    key: torch.Tensor,
    value: torch.Tensor,
    attention_mask: None,
    packing: Packing,
    scaling: float | None = None,
    **unused: Any,
) -> tuple[torch.Tensor, None]:
    q, k, v = (tensor[0].transpose(0, 1) for tensor in (query, key, value))  # token, head, feature
    if packing.flash:
        from torch.nn.attention.varlen import varlen_attn

        bounds, longest = packing.bounds, max(packing.lengths)
        attended: Any = varlen_attn(q, k, v, bounds, bounds, longest, longest, scale=scaling)
        return attended[None], None
    output = torch.empty(q.shape, dtype=q.dtype, device=q.device)
    start = 0
    for length, alike in groupby(packing.lengths):
        end = start + length * len(list(alike))
        shape = (-1, length, *q.shape[1:])
        into, qs, ks, vs = (x[start:end].view(shape).transpose(1, 2) for x in (output, q, k, v))
        rows = 1 if module is packing.last_attention else length
        into[:, :, :rows] = scaled_dot_product_attention(qs[:, :, :rows], ks, vs, scale=scaling)
        start = end
    return output[None], None


AttentionInterface.register(_IMPLEMENTATION, _attention)


class Packed(Classifier):
    name = "packed"

    def __init__(self, network: Any, flash: bool = False) -> None:
        """This changes the network's modules, so pass it a copy."""
        super().__init__(network)
        self.flash = flash
        network.config._attn_implementation = _IMPLEMENTATION
        base = network.base_model
        padding = base.embeddings.position_embeddings.padding_idx
        self.first_position = 0 if padding is None else padding + 1  # RoBERTa counts from after its pad id
        self.starts = torch.empty(0)
        self.last_attention = None
        if self.is_extractive:  # its head reads every token
            return
        if network.config.model_type == "distilbert":  # its layer is one piece, so all of it runs
            base.transformer.layer[-1].register_forward_hook(lambda module, args, out: self._firsts(out))
            return
        attention = base.encoder.layer[-1].attention
        self.last_attention = attention.self
        attention.output.register_forward_pre_hook(lambda module, args: tuple(map(self._firsts, args)))
        attention.self.query.register_forward_pre_hook(self._keep_firsts)
        attention.self.query.register_forward_hook(self._spread_firsts)

    def _firsts(self, hidden: torch.Tensor) -> torch.Tensor:
        """The first tokens, as a batch of sequences of length one, which is what the head reads."""
        return hidden[0, self.starts, None]

    def _keep_firsts(self, module: torch.nn.Module, args: tuple[torch.Tensor]) -> torch.Tensor:
        self.shape = args[0].shape[:-1]
        return args[0][0, self.starts]

    def _spread_firsts(self, module: torch.nn.Module, args: Any, firsts: torch.Tensor) -> torch.Tensor:
        spread = firsts.new_zeros(*self.shape, firsts.shape[-1])
        spread[0, self.starts] = firsts
        return spread

    def cost(self, item: Input, previous: Input) -> float:
        return item.size

    def probes(self, inputs: Sequence[Input]) -> list[list[Input]]:
        last = min(inputs, key=lambda item: item.size)
        other = last._replace(ids=last.ids[:-1], types=last.types[:-1]) if last.size > 1 else last
        backwards = other._replace(ids=other.ids[::-1])
        return [[other, other, last], [backwards, backwards, last]]

    def __call__(self, batch: Sequence[Input]) -> torch.Tensor:
        lengths = [len(item.ids) for item in batch]
        bounds = [0, *accumulate(lengths)]
        columns = np.zeros((3, bounds[-1]), dtype=np.int64)
        columns[0] = list(chain.from_iterable(item.ids for item in batch))
        columns[1] = np.arange(bounds[-1]) - np.repeat(bounds[:-1], lengths) + self.first_position
        if batch[0].types:
            columns[2] = list(chain.from_iterable(item.types for item in batch))
        names = ["input_ids", "position_ids", "token_type_ids"]
        tensors = {n: t[None] for n, t in zip(names, self._tensor(columns), strict=True) if n in self.takes}
        on_device = self._tensor(bounds)
        self.starts = on_device[:-1]
        packing = Packing(lengths, on_device.int(), self.last_attention, self.flash)
        return self._scores(batch, tensors, packing=packing)

    def _by_input(self, batch: Sequence[Input], by_token: torch.Tensor) -> torch.Tensor:
        return pad_sequence([*torch.split(by_token[0], [len(item.ids) for item in batch])], batch_first=True)
