"""ModernBERT (Warner et al. 2024) on sequences laid end to end.

Its positions are rotary, and most of its layers attend within a window.
"""

from collections.abc import Sequence
from typing import Any

import torch

from coherence.models.huggingface.encoders import Input
from coherence.models.huggingface.fast.packed import Packed
from coherence.models.huggingface.fast.packing import Attention, Packing


def _rotated(heads: torch.Tensor, cos: torch.Tensor, sin: torch.Tensor) -> torch.Tensor:
    """In two passes over the queries and keys, where transformers makes five."""
    cos, sin = (table[0, :, None, None].to(heads.dtype) for table in (cos, sin))
    half, rotated = heads.shape[-1] // 2, heads * cos
    rotated[..., :half].addcmul_(heads[..., half:], sin[..., :half], value=-1)
    rotated[..., half:].addcmul_(heads[..., :half], sin[..., half:])
    return rotated


class _Layer(torch.nn.Module):
    """Takes the place of one of the network's own, and works in place where it can."""

    def __init__(self, stock: Any, firsts_only: bool) -> None:
        super().__init__()
        self.stock, self.firsts_only, self.attention_type = stock, firsts_only, stock.attention_type
        self.reach = stock.attn.sliding_window and stock.attn.sliding_window - 1  # it counts the token itself

    def forward(self, hidden: torch.Tensor, position_embeddings: Any, packing: Packing, **_: Any) -> Any:
        attention, mlp = self.stock.attn, self.stock.mlp
        heads = attention.Wqkv(self.stock.attn_norm(hidden))[0].unflatten(-1, (3, -1, attention.head_dim))
        query, key = _rotated(heads[:, :2], *position_embeddings).unbind(1)
        attended = packing.attend(
            query, key, heads[:, 2], None, reach=self.reach, firsts_only=self.firsts_only
        ).flatten(1)[None]
        if self.firsts_only:
            attended, hidden = attended[0, packing.firsts, None], hidden[0, packing.firsts, None]
        hidden = attention.Wo(attended).add_(hidden)
        inner, gate = mlp.Wi(self.stock.mlp_norm(hidden)).chunk(2, dim=-1)
        return mlp.Wo(mlp.act(inner).mul_(gate)).add_(hidden)


class PackedModernBert(Packed):
    def __init__(self, network: Any, attention: Attention = "by length") -> None:
        super().__init__(network, attention)
        layers = network.model.layers
        takes_mean = not self.is_extractive and network.config.classifier_pooling == "mean"
        for index, layer in enumerate(layers):
            layers[index] = _Layer(layer, index == len(layers) - 1 and not (self.is_extractive or takes_mean))
        if takes_mean:
            network.model.final_norm.register_forward_hook(
                lambda module, args, out: self.packing.mean(out[0])[:, None]
            )

    def _run(self, batch: Sequence[Input], tensors: dict[str, torch.Tensor]) -> torch.Tensor:
        tensors["position_ids"] = self.packing.positions[None]
        return self._scores(batch, tensors, packing=self.packing)
