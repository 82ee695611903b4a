"""Attention over sequences that are laid end to end, so that the linear layers see no padding."""

from collections.abc import Callable, Sequence
from functools import cached_property
from itertools import accumulate, groupby
from typing import Any, Literal, TypeAlias

import numpy as np
import torch
from torch.nn.functional import scaled_dot_product_attention
from transformers import AttentionInterface

from coherence.models.huggingface.devices import to_device

IMPLEMENTATION = "coherence_packed"
"""The name under which transformers' layers find this attention. They pass `packing=` on to it."""

Attention: TypeAlias = Literal["by length", "padded", "flash"]
"""One call for each length, which suits a CPU; one call with padding; or one call of flash attention."""
Bias: TypeAlias = Callable[[torch.Tensor, torch.Tensor], torch.Tensor]
"""From queries and keys, by sequence, head, token and feature, to what is added to their scores."""


class Packing:
    """Where the sequences of one batch lie."""

    def __init__(self, lengths: Sequence[int], device: torch.device, attention: Attention) -> None:
        self.lengths, self.device, self.attention = lengths, device, attention
        self._bounds = np.array([0, *accumulate(lengths)])
        self._positions = np.arange(self._bounds[-1]) - np.repeat(self._bounds[:-1], lengths)
        self.bounds = to_device(self._bounds, device)
        """Where each sequence starts, and where the last one ends."""
        self.positions = to_device(self._positions, device)
        """Each token's place in its own sequence."""
        self.firsts, self.lasts = self.bounds[:-1], self.bounds[1:] - 1
        self.firsts_only: torch.nn.Module | None = None
        """The layer in which only first tokens need to attend."""

    @cached_property
    def _padding(self) -> tuple[torch.Tensor, torch.Tensor, torch.Tensor]:
        """The token at each place of a padded batch, whether that place is real, and each token's place."""
        width, lengths = max(self.lengths), np.array(self.lengths)[:, None]
        tokens = self._bounds[:-1, None] + np.minimum(np.arange(width), lengths - 1)
        places = np.repeat(np.arange(len(lengths)) * width, self.lengths) + self._positions
        is_real = np.arange(width) < lengths
        return to_device(tokens, self.device), to_device(is_real, self.device), to_device(places, self.device)

    def padded(self, by_token: torch.Tensor) -> torch.Tensor:
        """A row for each sequence, filled up with its last token."""
        return by_token[self._padding[0]]

    def unpadded(self, rows: torch.Tensor) -> torch.Tensor:
        return rows.flatten(0, 1)[self._padding[2]]

    @property
    def is_real(self) -> torch.Tensor:
        """Whether each place of those rows holds a token of its own."""
        return self._padding[1]

    def mean(self, by_token: torch.Tensor) -> torch.Tensor:
        is_real = self.is_real[..., None]
        return (self.padded(by_token) * is_real).sum(1) / is_real.sum(1)

    def attend_once(
        self, query: torch.Tensor, key: torch.Tensor, value: torch.Tensor, scale: float
    ) -> torch.Tensor:
        """As `attend`, with one query for each sequence."""
        k, v = (self.padded(tensor).transpose(1, 2) for tensor in (key, value))
        mask = self.is_real[:, None, None]
        return scaled_dot_product_attention(query[:, :, None], k, v, mask, scale=scale)[:, :, 0]

    def attend(
        self,
        query: torch.Tensor,
        key: torch.Tensor,
        value: torch.Tensor,
        scale: float | None,
        *,
        causal: bool = False,
        reach: int | None = None,
        bias: Bias | None = None,
        firsts_only: bool = False,
        dropout: float = 0.0,
    ) -> torch.Tensor:
        """Tensors are by token, head and feature. A token sees `reach` tokens to either side, or else all."""
        if self.attention == "flash":
            from torch.nn.attention.varlen import varlen_attn

            bounds, longest = self.bounds.int(), max(self.lengths)
            window = (-1, 0) if causal else (-1, -1) if reach is None else (reach, reach)
            attended: Any = varlen_attn(
                query, key, value, bounds, bounds, longest, longest, scale=scale, window_size=window
            )
            return torch.as_tensor(attended)
        if self.attention == "padded":
            q, k, v = (self.padded(tensor).transpose(1, 2) for tensor in (query, key, value))
            # Padding comes last, so a causal layer never sees it.
            mask = None if causal else _mask(q, k, reach, bias, self.is_real[:, None, None])
            attended = scaled_dot_product_attention(q, k, v, mask, dropout, is_causal=causal, scale=scale)
            return self.unpadded(attended.transpose(1, 2))
        groups = [(len(list(alike)), length) for length, alike in groupby(self.lengths)]
        # Split, and not sliced: in training each slice's gradient would be as large as the whole.
        sizes = [count * length for count, length in groups]
        parts = (torch.split(tensor, sizes) for tensor in (query, key, value))
        outputs = []
        for shape, *tensors in zip(groups, *parts, strict=True):
            q, k, v = (tensor.unflatten(0, shape).transpose(1, 2) for tensor in tensors)
            q = q[:, :, :1] if firsts_only else q
            mask = _mask(q, k, reach, bias, None)
            attended = scaled_dot_product_attention(q, k, v, mask, dropout, is_causal=causal, scale=scale)
            outputs.append(attended.transpose(1, 2).expand(*shape, -1, -1).flatten(0, 1))
        return torch.cat(outputs)


def _mask(
    query: torch.Tensor, key: torch.Tensor, reach: int | None, bias: Bias | None, visible: torch.Tensor | None
) -> torch.Tensor | None:
    if reach is not None and key.shape[2] > reach + 1:
        positions = torch.arange(key.shape[2], device=key.device)
        near = (positions[: query.shape[2], None] - positions).abs() <= reach
        visible = near if visible is None else visible & near
    if bias is None:
        return visible
    return bias(query, key) if visible is None else bias(query, key).masked_fill_(~visible, -torch.inf)


def _attention(
    module: Any,
    query: torch.Tensor,
    key: torch.Tensor,
    value: torch.Tensor,
    attention_mask: None,
    packing: Packing,
    scaling: float | None = None,
    dropout: float = 0.0,
    **unused: Any,
) -> tuple[torch.Tensor, None]:
    q, k, v = (tensor[0].transpose(0, 1) for tensor in (query, key, value))
    attended = packing.attend(
        q,
        k,
        v,
        scaling,
        causal=getattr(module, "is_causal", False),
        firsts_only=module is packing.firsts_only,
        dropout=dropout,
    )
    return attended[None], None


AttentionInterface.register(IMPLEMENTATION, _attention)
