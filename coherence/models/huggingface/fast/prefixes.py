"""Compute the prefixes that a causal model's inputs share only once.

A batch is a tree of tokens, run as one sequence in which each token attends to its ancestors alone. The tree
is built from whole tokenised inputs, so tokens that merge across a unit's boundary just branch earlier.
"""

from collections.abc import Sequence
from contextlib import nullcontext
from itertools import cycle, islice
from typing import Any

import numpy as np
import torch
from torch.nn.functional import scaled_dot_product_attention
from torch.overrides import TorchFunctionMode

from coherence.models.huggingface.devices import to_device
from coherence.models.huggingface.eager import Causal, with_cache
from coherence.models.huggingface.encoders import Input, Tokens, shared_length
from coherence.schemas.arrays import Bools

_LOCAL_ATTENTION = (
    "sliding_window",
    "attention_chunk_size",
    "window_size",
    "original_max_position_embeddings",
)
_LONGEST = 4096
"""A tree's mask is square, so a longer input goes through the eager pass."""
_BLOCK = 128


def longest_in_a_tree(network: Any) -> int:
    """Our mask stands in for the model's own, which is the same only while every token sees the start."""
    config = network.config.get_text_config()
    return min([_LONGEST, *filter(None, (getattr(config, key, None) for key in _LOCAL_ATTENTION))])


def tree_budget(device: torch.device) -> int:
    """A tree's mask is square, and on a GPU so is the cost of its attention."""
    return 2048 if device.type == "cuda" else 1024


class _InBlocks(TorchFunctionMode):
    """Within it, torch's attention takes a block of nodes at a time, and only the keys that they see."""

    def __init__(self, sees: Bools) -> None:
        super().__init__()
        blocks = (slice(start, start + _BLOCK) for start in range(0, len(sees), _BLOCK))
        self.blocks = [(rows, torch.from_numpy(np.flatnonzero(sees[rows].any(axis=0)))) for rows in blocks]
        self.shape = sees.shape

    def __torch_function__(self, func: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        return (self._attend if func is scaled_dot_product_attention else func)(*args, **(kwargs or {}))

    def _attend(
        self, query: Any, key: Any, value: Any, attn_mask: Any = None, *more: Any, **named: Any
    ) -> Any:
        if attn_mask is None or attn_mask.shape[-2:] != self.shape:
            return scaled_dot_product_attention(query, key, value, attn_mask, *more, **named)
        parts = [
            scaled_dot_product_attention(
                query[..., rows, :],
                key.index_select(-2, seen),
                value.index_select(-2, seen),
                attn_mask[..., rows, :].index_select(-1, seen),
                *more,
                **named,
            )
            for rows, seen in self.blocks
        ]
        return torch.cat(parts, dim=-2)


class Tree:
    def __init__(self) -> None:
        self._nodes: dict[tuple[int, int], int] = {}  # by parent and token

    def __len__(self) -> int:
        return len(self._nodes)

    def add(self, tokens: Tokens, parent: int = -1) -> list[int]:
        """The node of each token."""
        path = []
        for token in tokens:
            parent = self._nodes.setdefault((parent, token), len(self._nodes))
            path.append(parent)
        return path

    def run(self, network: Any, wanted: Sequence[int], cache: Any = None) -> torch.Tensor:
        """The logits that follow the wanted nodes."""
        sees = np.eye(len(self), dtype=bool)
        for node, (parent, _) in enumerate(self._nodes):
            if parent >= 0:
                sees[node] |= sees[parent]
        mask = torch.zeros(sees.shape, dtype=network.dtype, device=network.device)
        mask.masked_fill_(~to_device(sees, network.device), torch.finfo(mask.dtype).min)
        with _InBlocks(sees) if mask.is_cpu else nullcontext():
            logits: torch.Tensor = network(
                input_ids=to_device([[token for _, token in self._nodes]], network.device),
                position_ids=to_device(sees.sum(axis=1) - 1, network.device)[None],
                attention_mask=mask[None, None],
                logits_to_keep=to_device(wanted, network.device),
                **({"use_cache": False} if cache is None else with_cache(network, cache)),
            ).logits
        if logits.shape[1] != len(wanted):
            raise TypeError("the model takes no logits_to_keep")
        return logits[0]


class SharedPrefixes(Causal):
    name = "shared prefixes"

    def __init__(self, network: Any) -> None:
        super().__init__(network)
        self.longest = longest_in_a_tree(network)

    def order(self, inputs: Sequence[Input]) -> list[int]:
        return sorted(range(len(inputs)), key=lambda i: _path(inputs[i]))

    def cost(self, item: Input, previous: Input) -> float:
        if max(item.size, previous.size) >= self.longest:
            return float("inf")
        return max(1, item.size - shared_length(_path(item), _path(previous)))

    def budget(self, tokens: int) -> int:
        return min(tokens, tree_budget(self.device), self.longest)

    def test_batches(self, inputs: Sequence[Input]) -> list[list[Input]]:
        """Trees in which a short branch comes straight after a long one, where a leak shows most."""
        distinct = dict.fromkeys(token for item in inputs for token in item.ids + item.targets[0])
        tokens = list(islice(cycle(distinct), 32))
        size = max(1, min(8, (self.longest - 4) // 2))
        trunk, branch = tuple(tokens[:size]), tuple(tokens[size : 2 * size])
        targets = tuple((token,) for token in tokens[-4:])
        last = Input((*trunk, tokens[2 * size]), targets=targets)
        return [[Input(trunk + other, targets=targets), last] for other in (branch, branch[::-1])]

    def __call__(self, batch: Sequence[Input]) -> torch.Tensor:
        if batch[0].size >= self.longest:
            return super().__call__(batch)
        tree, picks, slot = Tree(), [], 0
        wanted: dict[int, int] = {}
        for item in batch:
            end = [-1, *tree.add(item.ids)][-1]
            for target in item.targets:
                for node, token in zip([end, *tree.add(target[:-1], end)], target, strict=True):
                    picks.append((wanted.setdefault(node, len(wanted)), token, slot))
                slot += 1
        return self._sum(tree.run(self.network, list(wanted)), picks, slot).view(len(batch), -1)


def _path(item: Input) -> Tokens:
    return item.ids + item.targets[0][:-1]
