"""DeBERTa-v2 and v3 (He et al. 2021) on sequences laid end to end.

Their attention adds two terms that depend on the distance between two tokens. transformers projects the
embeddings of all distances again for each batch. Here that is done once, and a sequence uses only the
distances that it has.
"""

from collections.abc import Sequence
from typing import Any, ClassVar

import torch

from coherence.models.huggingface.encoders import Input
from coherence.models.huggingface.fast.packed import Packed
from coherence.models.huggingface.fast.packing import Attention, Packing

_LONGEST = 512
"""The distances that are prepared at first. A longer input has them prepared again."""


class _Attention(torch.nn.Module):
    """One layer's disentangled attention."""

    def __init__(self, stock: Any) -> None:
        super().__init__()
        self.stock, self.heads = stock, stock.num_attention_heads
        self.scale = float(stock.attention_head_size * 3) ** -0.5

    def prepare(self, by_distance: torch.Tensor) -> None:
        """`by_distance` embeds each value of a query's position minus a key's, from the lowest up."""
        shared = self.stock.share_att_key
        as_key = (self.stock.key_proj if shared else self.stock.pos_key_proj)(by_distance).flip(0)
        as_query = (self.stock.query_proj if shared else self.stock.pos_query_proj)(by_distance)
        self.keys, self.queries = (
            (self.scale * table).unflatten(-1, (self.heads, -1)).transpose(0, 1).contiguous()
            for table in (as_key, as_query)
        )

    def forward(self, hidden: torch.Tensor, packing: Packing, firsts_only: bool) -> torch.Tensor:
        projections = (self.stock.query_proj, self.stock.key_proj, self.stock.value_proj)
        query, key, value = (project(hidden[0]).unflatten(-1, (self.heads, -1)) for project in projections)
        attended = packing.attend(query, key, value, self.scale, bias=self._bias, firsts_only=firsts_only)
        return attended.flatten(1)[None]

    def _bias(self, query: torch.Tensor, key: torch.Tensor) -> torch.Tensor:
        rows, columns = query.shape[2], key.shape[2]
        return _by_distance(query, self.keys, columns) + _by_distance(key, self.queries, rows).transpose(2, 3)


def _by_distance(tokens: torch.Tensor, table: torch.Tensor, others: int) -> torch.Tensor:
    """At [i, j], token i's product with the table's row for j - i, counted from the table's middle."""
    sequences, heads, length, _ = tokens.shape
    middle, width = table.shape[1] // 2, length + others - 1
    needed = table[:, middle - length + 1 : middle + others]
    products = torch.bmm(tokens.transpose(0, 1).flatten(1, 2), needed.transpose(1, 2))
    # Each row starts one place further to the left than the one above it.
    strides = (length * width, sequences * length * width, width - 1, 1)
    return products.as_strided((sequences, heads, length, others), strides, length - 1)


class _Encoder(torch.nn.Module):
    """Takes the place of the network's own encoder."""

    packing: Packing

    def __init__(self, stock: Any, firsts_only: bool) -> None:
        super().__init__()
        if not stock.relative_attention or set(stock.layer[0].attention.self.pos_att_type) != {"c2p", "p2c"}:
            raise ValueError("it lacks one of the two position terms")
        self.stock, self.firsts_only, self.longest = stock, firsts_only, 0
        self.attentions = [_Attention(layer.attention.self) for layer in stock.layer]

    def _prepare(self, longest: int) -> None:
        embeddings = self.stock.get_rel_embedding()
        buckets = self.stock.get_rel_pos(embeddings.new_empty(1, longest, 0))[0]
        by_distance = torch.cat([buckets[0, 1:].flip(0), buckets[:, 0]]) + len(embeddings) // 2
        for attention in self.attentions:
            attention.prepare(embeddings[by_distance.clamp(0, len(embeddings) - 1)])
        self.longest = longest

    def forward(self, hidden: torch.Tensor) -> torch.Tensor:
        packing, embedded = self.packing, hidden
        if max(packing.lengths) > self.longest:
            self._prepare(max(_LONGEST, *packing.lengths))
        for index, (layer, attention) in enumerate(zip(self.stock.layer, self.attentions, strict=True)):
            is_last = self.firsts_only and index == len(self.attentions) - 1
            attended = attention(hidden, packing, is_last)
            if is_last:
                attended, hidden = attended[0, packing.firsts, None], hidden[0, packing.firsts, None]
            hidden = layer.attention.output(attended, hidden)
            hidden = layer.output(layer.intermediate(hidden), hidden)
            if index == 0 and self.stock.conv is not None:
                is_real = packing.is_real
                inputs = packing.padded(embedded[0]) * is_real[..., None]
                hidden = packing.unpadded(self.stock.conv(inputs, packing.padded(hidden[0]), is_real.long()))[
                    None
                ]
        return hidden


class PackedDeberta(Packed):
    takes_flash: ClassVar[bool] = False

    def __init__(self, network: Any, attention: Attention = "by length") -> None:
        super().__init__(network, attention)
        self.encoder = _Encoder(network.deberta.encoder, firsts_only=not self.is_extractive)

    def _run(self, batch: Sequence[Input], tensors: dict[str, torch.Tensor]) -> torch.Tensor:
        network, self.encoder.packing = self.network, self.packing
        hidden = self.encoder(
            network.deberta.embeddings(**tensors, position_ids=self.packing.positions[None])
        )
        if self.is_extractive:
            return self._answer_scores(batch, *network.qa_outputs(hidden).unbind(-1))
        return torch.as_tensor(network.classifier(network.pooler(hidden)))
