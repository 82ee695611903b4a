"""Run spans through a network in batches that fit a token budget, which halves when memory runs out."""

import time
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import reduce
from operator import add

import torch
from torch.nn.attention import SDPBackend, sdpa_kernel

from coherence.models.huggingface.devices import in_stated_precision, is_out_of_memory
from coherence.models.huggingface.eager import Runner
from coherence.models.huggingface.encoders import Encoded, Input
from coherence.models.precision import Logits

FLUSH_SECONDS = 2.0
"""Results stay on the device this long, so that a GPU is not waited for after every batch."""
RECOVERY_BATCHES = 8
"""After so many batches that fitted, a halved budget doubles again: later inputs are shorter."""


@contextmanager
def running() -> Iterator[None]:
    """Leaves out cuDNN's attention, which builds a plan for each new shape. Nearly all of ours are new."""
    backends = [SDPBackend.FLASH_ATTENTION, SDPBackend.EFFICIENT_ATTENTION, SDPBackend.MATH]
    with torch.inference_mode(), sdpa_kernel(backends), in_stated_precision():
        yield


class TooLargeError(Exception):
    """One input does not fit in memory even alone."""

    def __init__(self, item: Input) -> None:
        self.input = item


@dataclass
class Batcher:
    tokens: int
    to_logits: Callable[[Input, list[float]], Logits] = lambda item, row: row

    def logits(self, runner: Runner, spans: Sequence[Encoded]) -> list[Logits]:
        by_span = {index: logits for done in self.stream(runner, spans) for index, logits in done.items()}
        return [by_span[index] for index in range(len(spans))]

    def stream(self, runner: Runner, spans: Sequence[Encoded]) -> Iterator[dict[int, Logits]]:
        """Logits by the index of their span, as they are ready. Identical inputs are run once."""
        numbers: dict[Input, int] = {}
        needs = [[numbers.setdefault(item, len(numbers)) for item in span.inputs] for span in spans]
        users = defaultdict(list)
        for index, span_inputs in enumerate(needs):
            for number in span_inputs:
                users[number].append(index)
        inputs = list(numbers)
        known: dict[int, list[float]] = {}
        for done in self._run(runner, inputs):
            known |= {n: self.to_logits(inputs[n], row) for n, row in done.items()}
            ready = {index for n in done for index in users[n] if all(m in known for m in needs[index])}
            yield {index: reduce(add, (known[n] for n in needs[index])) for index in ready}

    def _run(self, runner: Runner, inputs: Sequence[Input]) -> Iterator[dict[int, list[float]]]:
        order = runner.order(inputs)
        ordered = [inputs[number] for number in order]
        start = flushed = fitted = 0
        budget = self.tokens
        pending: list[torch.Tensor] = []
        due = time.monotonic() + FLUSH_SECONDS
        while start < len(ordered):
            end, tokens = runner.extent(ordered, start, runner.budget(budget))
            try:
                with running():
                    pending.append(runner(ordered[start:end]))
            except (RuntimeError, MemoryError) as error:
                if not is_out_of_memory(error):
                    raise
                if end - start == 1:
                    raise TooLargeError(ordered[start]) from None
                budget, fitted = max(1, tokens // 2), 0
                continue
            start, fitted = end, fitted + 1
            if fitted % RECOVERY_BATCHES == 0:
                budget = min(self.tokens, 2 * budget)
            if start == len(ordered) or time.monotonic() > due:
                yield dict(zip(order[flushed:start], torch.cat(pending).tolist(), strict=True))
                flushed, pending, due = start, [], time.monotonic() + FLUSH_SECONDS
