"""Run inputs through the network's own forward pass, as transformers defines it.

A batch holds inputs of one length only. So nothing is padded, and it cannot matter whether a tokenizer has
a pad token, which side it pads, or whether the architecture masks padding fully.
"""

import functools
import inspect
from collections import defaultdict
from collections.abc import Sequence
from typing import Any

import torch

from coherence.errors import CoherenceError
from coherence.models.huggingface.devices import dtype_name, input_device, to_device
from coherence.models.huggingface.encoders import Input, Tokens
from coherence.models.huggingface.extractive import best_runs
from coherence.models.huggingface.loading import has_head

Pick = tuple[int, int, int]
"""A row of logits, the token to read there, and the score that its log-probability is added to."""


def with_cache(network: Any, cache: Any) -> dict[str, Any]:
    """The keywords that pass on the keys and values of earlier tokens. transformers has renamed one."""
    return {_cache_keyword(network.__class__): cache, "use_cache": True}


@functools.cache
def _cache_keyword(architecture: Any) -> str:
    return "cache" if "cache" in inspect.signature(architecture.forward).parameters else "past_key_values"


def as_only_choice(tensors: dict[str, torch.Tensor]) -> dict[str, torch.Tensor]:
    """A multiple-choice head scores each choice alone, so a story can go in as the only one.

    Positions keep their shape, because DistilBERT's head passes them on as they come.
    """
    return {name: rows if name == "position_ids" else rows.unsqueeze(1) for name, rows in tensors.items()}


class Runner:
    """Turns a batch of inputs into a row of scores for each."""

    name = "stock"
    """The name that runs record. "stock" is the eager pass."""

    def __init__(self, network: Any) -> None:
        self.network, self.device = network, input_device(network)
        self.dtype = dtype_name(network.dtype)
        self.takes = inspect.signature(network.forward).parameters

    def __call__(self, batch: Sequence[Input]) -> torch.Tensor:
        raise NotImplementedError

    def on(self, network: Any) -> "Runner":
        """The same kind of runner, for a copy of the network."""
        return type(self)(network)

    def for_check(self) -> "Runner":
        """The runner as it is compared with another. One that writes stops after a few tokens."""
        return self

    def order(self, inputs: Sequence[Input]) -> list[int]:
        return sorted(range(len(inputs)), key=lambda i: (-len(inputs[i].ids), -inputs[i].size))

    def cost(self, item: Input, previous: Input) -> float:
        """The tokens that an input adds to a batch which ends with `previous`. Infinite if it cannot join."""
        return item.size if len(item.ids) == len(previous.ids) else float("inf")

    def extent(self, ordered: Sequence[Input], start: int, budget: int) -> tuple[int, int]:
        """Where the batch that begins at `start` ends, and its tokens."""
        end, tokens = start + 1, float(ordered[start].size)
        while end < len(ordered) and (more := tokens + self.cost(ordered[end], ordered[end - 1])) <= budget:
            end, tokens = end + 1, more
        return end, int(tokens)

    def budget(self, tokens: int) -> int:
        """The most tokens in one batch, given the device's."""
        return tokens

    def test_batches(self, inputs: Sequence[Input]) -> list[list[Input]]:
        """For a path that joins inputs: a batch, and maybe another of its shape and with its last input.

        They are built by hand, since the sampled spans might never share a batch.
        """
        return []

    def tensors(self, batch: Sequence[Input]) -> dict[str, torch.Tensor]:
        ids = self._tensor([item.ids for item in batch])
        tensors = {"input_ids": ids, "attention_mask": torch.ones_like(ids)}
        if batch[0].types and "token_type_ids" in self.takes:
            tensors["token_type_ids"] = self._tensor([item.types for item in batch])
        return tensors

    def _tensor(self, values: Any) -> torch.Tensor:
        return to_device(values, self.device)

    def _sum(self, logits: torch.Tensor, picks: Sequence[Pick], scores: int) -> torch.Tensor:
        rows, tokens, slots = self._tensor(picks).T
        logits = logits.float()
        picked = logits[rows, tokens] - logits.logsumexp(-1)[rows]
        return picked.new_zeros(scores).index_add_(0, slots, picked)


class Classifier(Runner):
    """A head that classifies a text, scores a choice, or marks an answer."""

    def __init__(self, network: Any) -> None:
        super().__init__(network)
        self.is_extractive = has_head(network.config, "ForQuestionAnswering")

    def __call__(self, batch: Sequence[Input]) -> torch.Tensor:
        return self._scores(batch, self.tensors(batch))

    def _by_input(self, by_token: torch.Tensor) -> torch.Tensor:
        """The network's value for each token, in a row for each input."""
        return by_token

    def _answer_scores(self, batch: Sequence[Input], start: torch.Tensor, end: torch.Tensor) -> torch.Tensor:
        flags_invalid = getattr(self.network.config, "flags_invalid", False)
        return best_runs(self._by_input(start), self._by_input(end), batch, flags_invalid)

    def _scores(self, batch: Sequence[Input], tensors: dict[str, torch.Tensor], **more: Any) -> torch.Tensor:
        if self.is_extractive:
            output = self.network(**tensors, **more)
            return self._answer_scores(batch, output.start_logits, output.end_logits)
        if has_head(self.network.config, "ForMultipleChoice"):
            tensors = as_only_choice(tensors)
        logits: torch.Tensor = self.network(**tensors, **more).logits
        return logits.float()


class Causal(Runner):
    def __call__(self, batch: Sequence[Input]) -> torch.Tensor:
        # Label words of one token each have the same row: the prompt.
        by_length: defaultdict[int, dict[Tokens, list[tuple[Tokens, int]]]] = defaultdict(dict)
        targets = [(item.ids, target) for item in batch for target in item.targets]
        for slot, (ids, target) in enumerate(targets):
            by_length[len(target)].setdefault(ids + target[:-1], []).append((target, slot))
        scores = torch.zeros(len(targets), dtype=torch.float32, device=self.device)
        for length, rows in by_length.items():
            keep = {"logits_to_keep": length} if "logits_to_keep" in self.takes else {}
            fed = self._tensor(list(rows))
            logits = self.network(
                input_ids=fed, attention_mask=torch.ones_like(fed), use_cache=False, **keep
            ).logits
            picks = [
                (row * length + step, token, slot)
                for row, row_targets in enumerate(rows.values())
                for target, slot in row_targets
                for step, token in enumerate(target)
            ]
            scores += self._sum(logits[:, -length:].flatten(0, 1), picks, len(targets))
        return scores.view(len(batch), -1)


class SequenceToSequence(Runner):
    def __init__(self, network: Any) -> None:
        super().__init__(network)
        self.start = decoder_start(network)

    def __call__(self, batch: Sequence[Input]) -> torch.Tensor:
        tensors = self.tensors(batch)
        encoded = self.network.get_encoder()(**tensors)
        targets = [(source, target) for source, item in enumerate(batch) for target in item.targets]
        length = max(len(target) for _, target in targets)
        start = self.start
        rows: dict[tuple[int, Tokens], int] = {}
        picks = []
        for slot, (source, target) in enumerate(targets):
            # A decoder never looks ahead, so what fills the end of a row is harmless.
            decoder_ids = (start, *target[:-1], *[start] * (length - len(target)))
            row = rows.setdefault((source, decoder_ids), len(rows))
            picks += [(row * length + step, token, slot) for step, token in enumerate(target)]
        sources = self._tensor([source for source, _ in rows])
        encoded.last_hidden_state, mask = (
            encoded.last_hidden_state[sources],
            tensors["attention_mask"][sources],
        )
        fed = self._tensor([ids for _, ids in rows])
        logits = self.network(
            encoder_outputs=encoded, attention_mask=mask, decoder_input_ids=fed, use_cache=False
        ).logits
        return self._sum(logits.flatten(0, 1), picks, len(targets)).view(len(batch), -1)


def decoder_start(network: Any) -> int:
    configs = (network.config, network.generation_config)
    starts = [getattr(config, "decoder_start_token_id", None) for config in configs]
    # As in `generate`. T5Gemma names only its decoder's first token.
    starts += [
        network.generation_config.bos_token_id,
        getattr(getattr(network.config, "decoder", None), "bos_token_id", None),
    ]
    if (start := next((token for token in starts if token is not None), None)) is None:
        raise CoherenceError("the model's configuration names no decoder_start_token_id; add it there")
    return int(start)
