"""Compute the prefixes that a causal model's inputs share only once.

A batch is a tree of tokens, run as one sequence in which each token attends to its ancestors alone. The tree
is built from whole tokenised inputs, so tokens that merge across a unit's boundary just branch earlier.
"""

from collections.abc import Sequence
from itertools import cycle, islice
from typing import Any

import numpy as np
import torch

from coherence.models.huggingface.eager import Causal
from coherence.models.huggingface.encoders import Input, Tokens, shared_length

_LOCAL_ATTENTION = (
    "sliding_window",
    "attention_chunk_size",
    "window_size",
    "original_max_position_embeddings",
)
_LONGEST = 4096
"""A tree's mask is square, so a longer input goes through the eager pass."""


class SharedPrefixes(Causal):
    name = "shared prefixes"

    def __init__(self, network: Any) -> None:
        super().__init__(network)
        config = network.config.get_text_config()
        # Our mask stands in for the model's own, which is the same only while every token sees the start.
        windows = (getattr(config, key, None) for key in _LOCAL_ATTENTION)
        self.longest = min([_LONGEST, *filter(None, windows)])

    def order(self, inputs: Sequence[Input]) -> list[int]:
        return sorted(range(len(inputs)), key=lambda i: _path(inputs[i]))

    def cost(self, item: Input, previous: Input) -> float:
        if max(item.size, previous.size) >= self.longest:
            return float("inf")
        return max(1, item.size - shared_length(_path(item), _path(previous)))

    def budget(self, tokens: int) -> int:
        """Attention costs the square of a tree's size."""
        return min(tokens, 2048 if self.device.type == "cuda" else 640, self.longest)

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
        nodes: dict[tuple[int, int], int] = {}  # by parent and token
        wanted: dict[int, int] = {}
        picks, slot = [], 0
        for item in batch:
            end = -1
            for token in item.ids:
                end = nodes.setdefault((end, token), len(nodes))
            for target in item.targets:
                node = end
                for step, token in enumerate(target):
                    if step:
                        node = nodes.setdefault((node, target[step - 1]), len(nodes))
                    picks.append((wanted.setdefault(node, len(wanted)), token, slot))
                slot += 1
        sees = np.eye(len(nodes), dtype=bool)
        for node, (parent, _) in enumerate(nodes):
            if parent >= 0:
                sees[node] |= sees[parent]
        mask = torch.zeros(sees.shape, dtype=self.network.dtype, device=self.device)
        mask.masked_fill_(~self._tensor(sees), torch.finfo(mask.dtype).min)
        logits = self.network(
            input_ids=self._tensor([[token for _, token in nodes]]),
            position_ids=self._tensor(sees.sum(axis=1) - 1)[None],
            attention_mask=mask[None, None],
            logits_to_keep=self._tensor(list(wanted)),
            use_cache=False,
        ).logits
        if logits.shape[1] != len(wanted):
            raise TypeError("the model takes no logits_to_keep")
        return self._sum(logits[0], picks, slot).view(len(batch), -1)


def _path(item: Input) -> Tokens:
    return item.ids + item.targets[0][:-1]
