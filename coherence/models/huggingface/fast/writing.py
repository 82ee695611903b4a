"""Write the replies to prompts of several lengths in one batch, which each leaves as soon as it stops."""

from collections.abc import Iterator, Sequence
from itertools import chain, pairwise
from typing import Any

import numpy as np
import torch
from transformers import Cache, DynamicCache

from coherence.models.huggingface.eager import decoder_start, with_cache
from coherence.models.huggingface.encoders import Input, shared_length
from coherence.models.huggingface.fast.context import Context, LayerWithRoom, closing_up
from coherence.models.huggingface.fast.padded import padded_extent
from coherence.models.huggingface.fast.prefixes import Tree, longest_in_a_tree, tree_budget
from coherence.models.huggingface.generation import Draft, GenerationEncoder, Generator

_ALIKE = 8
"""Prompts are kept together if they share so many tokens more than all do."""


class PaddedGenerator(Generator):
    name = "padded"

    def __init__(self, network: Any, encoder: GenerationEncoder) -> None:
        super().__init__(network, encoder)
        if "longrope" in str(getattr(network.config.get_text_config(), "rope_parameters", None)):
            raise ValueError("its positions are scaled by the longest input of a batch")

    def extent(self, ordered: Sequence[Input], start: int, budget: int) -> tuple[int, int]:
        return padded_extent(ordered, start, budget)

    def test_batches(self, inputs: Sequence[Input]) -> list[list[Input]]:
        """Two prompts of unlike lengths, which start alike."""
        ids = inputs[0].ids[:32]
        return [[Input(ids), Input(ids[: len(ids) // 3] + ids[: -len(ids) // 3 : -1] + ids[-1:])]]

    def _write(self, batch: Sequence[Input], drafts: Sequence[Draft]) -> None:
        logits, context = self._read(batch)
        context.make_room(self.width)
        while True:
            self._extend(drafts, logits)
            going = closing_up([row for row, draft in enumerate(drafts) if draft.stopped is None])
            if not going:
                return
            if len(going) < len(drafts):
                drafts = [drafts[row] for row in going]
                context.keep(self._tensor(going))
            if self.encoder.causal:
                context.is_real = torch.nn.functional.pad(context.is_real, (0, 1), value=1)
            logits = self._step(self._tensor([draft.tokens[-1:] for draft in drafts]), context)

    def _read(self, batch: Sequence[Input]) -> tuple[torch.Tensor, Context]:
        """The logits of each reply's first token."""
        ids, is_real = self._padded([item.ids for item in batch])
        if self.encoder.causal:
            context = Context(is_real)
            return self._step(ids, context), context
        encoded = self.network.get_encoder()(input_ids=ids, attention_mask=is_real).last_hidden_state
        context = Context(is_real, encoded=encoded)
        return self._step(self._tensor([[decoder_start(self.network)]] * len(batch)), context), context

    def _step(self, ids: torch.Tensor, context: Context) -> torch.Tensor:
        given: dict[str, Any] = {"decoder_input_ids": ids, "encoder_outputs": (context.encoded,)}
        if self.encoder.causal:
            positions = (context.is_real.cumsum(1)[:, -ids.shape[1] :] - 1).clamp(min=0)
            given = {"input_ids": ids, "position_ids": positions, "logits_to_keep": 1}
        output = self.network(
            **{name: value for name, value in given.items() if name in self.takes},
            attention_mask=context.is_real,
            **with_cache(self.network, context.cache),
        )
        (context.cache,) = (part for part in output.values() if isinstance(part, Cache))
        return torch.as_tensor(output.logits[:, -1])

    def _padded(self, runs: Sequence[Sequence[int]]) -> tuple[torch.Tensor, torch.Tensor]:
        """The rows, and where they are real. A causal model's go on from their ends, so those line up."""
        rows = np.zeros((2, len(runs), max(map(len, runs))), dtype=np.int64)
        for row, run in enumerate(runs):
            place = slice(-len(run), None) if self.encoder.causal else slice(len(run))
            rows[0, row, place], rows[1, row, place] = run, 1
        padded, is_real = self._tensor(rows)
        return padded, is_real


class PrefixGenerator(PaddedGenerator):
    """Reads the prompts as trees, and gives each reply the keys and values of its own branch."""

    name = "shared prefixes"

    def __init__(self, network: Any, encoder: GenerationEncoder) -> None:
        super().__init__(network, encoder)
        self.longest = longest_in_a_tree(network) - self.width
        # Prompts are read a tree at a time, so a larger batch takes room only for their keys and values.
        self.larger = 3 if self.device.type == "cpu" else 1

    def order(self, inputs: Sequence[Input]) -> list[int]:
        """Prompts that start alike stay together, and such groups go by their longest, to save padding.

        A prompt that is too long for a tree is a group by itself.
        """
        in_order = sorted(range(len(inputs)), key=lambda i: inputs[i].ids)
        groups = [[i] for i in in_order if inputs[i].size >= self.longest]
        short = [i for i in in_order if inputs[i].size < self.longest]
        shared = [shared_length(inputs[i].ids, inputs[j].ids) for i, j in pairwise(short)]
        enough = min(shared, default=0) + _ALIKE
        for index, length in zip(short, [0, *shared], strict=False):
            if length < enough:
                groups.append([])
            groups[-1].append(index)
        groups.sort(key=lambda group: -max(inputs[i].size for i in group))
        return list(chain.from_iterable(groups))

    def budget(self, tokens: int) -> int:
        return self.larger * super().budget(tokens)

    def extent(self, ordered: Sequence[Input], start: int, budget: int) -> tuple[int, int]:
        end, width = start + 1, ordered[start].size
        if width >= self.longest:
            return super().extent(ordered, start, budget // self.larger)
        while end < len(ordered) and (end + 1 - start) * max(width, ordered[end].size) <= budget:
            end, width = end + 1, max(width, ordered[end].size)
        return end, (end - start) * width

    def _read(self, batch: Sequence[Input]) -> tuple[torch.Tensor, Context]:
        if batch[0].size >= self.longest:
            return super()._read(batch)
        _, is_real = self._padded([item.ids for item in batch])
        logits, cache, start, length = [], DynamicCache(), 0, is_real.shape[1]
        for tree, branches in self._trees(batch):
            read, rows = DynamicCache(), slice(start, start + len(branches))
            logits.append(tree.run(self.network, [branch[-1] for branch in branches], read))
            if not start:
                cache.layers = [LayerWithRoom(layer, len(batch), length, self.width) for layer in read.layers]
            nodes, _ = self._padded(branches)
            for into, layer in zip(cache.layers, read.layers, strict=True):
                for part in ("keys", "values"):
                    by_branch = getattr(layer, part)[0][:, nodes].transpose(0, 1)
                    getattr(into, part)[rows, :, -nodes.shape[1] :] = by_branch
            start = rows.stop
        return torch.cat(logits), Context(is_real, cache)

    def _trees(self, batch: Sequence[Input]) -> Iterator[tuple[Tree, list[list[int]]]]:
        """Each with the nodes of its inputs. An input stays in a full tree that holds most of it."""
        tree = Tree()
        branches = [tree.add(batch[0].ids)]
        for previous, item in pairwise(batch):
            added = item.size - shared_length(item.ids, previous.ids)
            budget = max(tree_budget(self.device), 2 * item.size * (2 * added < item.size))
            if len(tree) + added > budget:
                yield tree, branches
                tree, branches = Tree(), []
            branches.append(tree.add(item.ids))
        yield tree, branches
