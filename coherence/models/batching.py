"""Run inputs through a network, longest first, in batches that fit a token budget."""

from collections import defaultdict
from collections.abc import Callable

import numpy as np
import torch
from rich.console import Console
from rich.progress import Progress

from coherence.errors import CoherenceError
from coherence.models.devices import is_out_of_memory
from coherence.models.tokens import Tokenised

Forward = Callable[[dict[str, torch.Tensor]], torch.Tensor]


def run_batches(forward: Forward, inputs: Tokenised, budget: int) -> torch.Tensor:
    """The logits of each distinct input.

    A batch holds inputs of one length only. So nothing is padded, and it cannot matter whether a tokenizer
    has a pad token, which side it pads, or whether the architecture masks padding fully.
    """
    by_length: defaultdict[int, list[tuple[int, bytes]]] = defaultdict(list)
    for packed, number in inputs.sequences.items():
        by_length[len(packed) // (4 * len(inputs.columns))].append((number, packed))
    order: list[int] = []
    logits: list[torch.Tensor] = []
    console = Console(stderr=True)
    with Progress(console=console, transient=console.is_terminal) as progress:
        bar = progress.add_task("Predicting", total=sum(n * len(group) for n, group in by_length.items()))
        for length, group in sorted(by_length.items(), reverse=True):
            done = 0
            while batch := group[done : done + max(1, budget // length)]:
                try:
                    logits.append(forward(_tensors([packed for _, packed in batch], inputs.columns)))
                except (RuntimeError, MemoryError) as error:
                    if not is_out_of_memory(error):
                        raise
                    if len(batch) == 1:
                        raise CoherenceError(
                            f"out of memory on {inputs.names[batch[0][0]]} alone ({length:,} tokens); "
                            "use another --device, or --max-length with --truncate"
                        ) from None
                    budget = len(batch) // 2 * length
                    continue
                order += [number for number, _ in batch]
                done += len(batch)
                progress.advance(bar, len(batch) * length)
    return torch.cat(logits).cpu()[np.argsort(order)]


def _tensors(batch: list[bytes], columns: list[str]) -> dict[str, torch.Tensor]:
    values = np.frombuffer(b"".join(batch), dtype=np.int32).reshape(len(batch), len(columns), -1)
    tensors = {name: torch.from_numpy(values[:, i].astype(np.int64)) for i, name in enumerate(columns)}
    return tensors | {"attention_mask": torch.ones_like(tensors["input_ids"])}
