"""Batches of several lengths, padded and masked. A GPU needs large ones, and few spans are equally long."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import torch

from coherence.models.huggingface.eager import Classifier, Runner, SequenceToSequence
from coherence.models.huggingface.encoders import Input

MOST_PADDING = 0.14


def padded_extent(ordered: Sequence[Input], start: int, budget: int) -> tuple[int, int]:
    """As `Runner.extent`, for inputs that are sorted longest first and padded to the first one's length."""
    end, width = start + 1, len(ordered[start].ids)
    real, size = width, ordered[start].size
    while end < len(ordered) and (rows := end + 1 - start) * size <= budget:
        if (real := real + len(ordered[end].ids)) < (1 - MOST_PADDING) * rows * width:
            break
        end += 1
    return end, (end - start) * size


def unlike_lengths(inputs: Sequence[Input]) -> list[list[Input]]:
    """As `Runner.test_batches`: the shortest input after a longer one, whose words are then reversed."""
    short, *others = sorted(inputs, key=lambda item: item.size)
    long = next((item for item in others if item.size >= 2 * short.size), [short, *others][-1])
    backwards = long._replace(ids=(*long.ids[:1], *long.ids[-2:0:-1], *long.ids[1:][-1:]))
    return [[long, short], [backwards, short]]


class _Padded(Runner):
    name = "padded"

    def __init__(self, network: Any) -> None:
        super().__init__(network)
        self.pad = network.config.get_text_config().pad_token_id
        if self.pad is None or self.pad < 0:
            raise ValueError("it has no pad token")

    def extent(self, ordered: Sequence[Input], start: int, budget: int) -> tuple[int, int]:
        return padded_extent(ordered, start, budget)

    def test_batches(self, inputs: Sequence[Input]) -> list[list[Input]]:
        return unlike_lengths(inputs)

    def tensors(self, batch: Sequence[Input]) -> dict[str, torch.Tensor]:
        columns = np.zeros((3, len(batch), max(len(item.ids) for item in batch)), dtype=np.int64)
        columns[0] = self.pad
        for row, item in enumerate(batch):
            columns[0, row, : len(item.ids)] = item.ids
            columns[1, row, : len(item.ids)] = 1
            columns[2, row, : len(item.types)] = item.types
        ids, mask, types = self._tensor(columns)
        has_types = batch[0].types and "token_type_ids" in self.takes
        return {"input_ids": ids, "attention_mask": mask} | ({"token_type_ids": types} if has_types else {})


class PaddedClassifier(_Padded, Classifier):
    pass


class PaddedSequenceToSequence(_Padded, SequenceToSequence):
    pass
