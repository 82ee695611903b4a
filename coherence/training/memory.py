"""Free a finished model's memory, and report running out of it."""

import gc
from collections.abc import Iterator
from contextlib import contextmanager

import torch

from coherence.errors import CoherenceError
from coherence.models.huggingface.devices import is_out_of_memory


def free_memory() -> None:
    """A model and its `Trainer` are in reference cycles, so only the garbage collector can free them."""
    gc.collect()
    torch.cuda.empty_cache()


@contextmanager
def explaining_out_of_memory(advice: str) -> Iterator[None]:
    """`advice` completes the message "out of memory ..."."""
    try:
        yield
    except (RuntimeError, MemoryError) as error:
        if not is_out_of_memory(error):
            raise
        raise CoherenceError(f"out of memory {advice}") from None
