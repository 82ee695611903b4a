"""Choose the fast paths for a network and a device, and hold each to the stock forward pass on a sample."""

from collections.abc import Callable, Iterator, Sequence
from functools import partial
from typing import NamedTuple

import numpy as np
import torch

from coherence.models import packed
from coherence.models.batching import Batches
from coherence.models.copies import copy_of, suits_onednn
from coherence.models.decisions import Logits, gap, is_settled, probabilities
from coherence.models.devices import reduced_precision
from coherence.models.prefixes import SharedPrefixes
from coherence.models.stock import Causal, Classifier, Runner
from coherence.models.tokens import Encoded

MIN_SPANS = 32
"""On fewer, checking a fast path costs more than it saves."""
TOLERANCE = 1e-3
"""In logits. Sums in another order differ by about 1e-5; a wrong mask or position, by far more."""
MIN_DOUBT, MAX_DOUBT, SAFETY = 0.25, 2.0, 4
_CHECKED, _CALIBRATED = 3, 32
_MOST_UNSETTLED = 0.4


class Paths(NamedTuple):
    precise: Runner
    reduced: Runner | None = None
    doubt: float = 0.0
    """How far a difference of two logits from `reduced` is taken to be from its value in fp32."""
    failed: Sequence[str] = ()


def choose(
    stock: Runner, spans: Sequence[Encoded], batches: Batches, thresholds: Sequence[float] | None
) -> Paths:
    """`thresholds` is None where reduced precision may not be used."""
    sample = _spread(spans, _CHECKED)
    expected, failed = batches.logits(stock, sample), []
    precise = stock
    for name, make in _candidates(stock, torch.float32):
        runner, error = _try(make, sample, expected, batches)
        if runner and error <= TOLERANCE:
            precise = runner
            precise.name = name
            break
        failed.append(name)
    if thresholds is None or (dtype := reduced_precision(stock.device)) is None:
        return Paths(precise, failed=failed)
    sample = _spread(spans, _CALIBRATED)
    expected = batches.logits(precise, sample)
    for name, make in _candidates(stock, dtype):
        runner, error = (None, 0.0) if name in failed else _try(make, sample, expected, batches)
        if runner and (doubt := max(MIN_DOUBT, SAFETY * error)) <= MAX_DOUBT:
            unsettled = [not is_settled(probabilities(logits), doubt, thresholds) for logits in expected]
            if np.mean(unsettled) <= _MOST_UNSETTLED:  # beyond that, two passes cost more than one
                return Paths(precise, runner, doubt, failed)
            break
    return Paths(precise, failed=failed)


def _candidates(stock: Runner, dtype: torch.dtype) -> Iterator[tuple[str, Callable[[], Runner]]]:
    """The fastest first."""
    twin = partial(copy_of, stock.network, dtype)
    config = stock.network.config
    if isinstance(stock, Causal):
        yield SharedPrefixes.name, lambda: SharedPrefixes(twin())
    elif isinstance(stock, Classifier) and config.model_type in packed.ARCHITECTURES:
        if stock.device.type == "cuda" and dtype != torch.float32:
            yield "flash attention", lambda: packed.Packed(twin(), flash=True)
        yield packed.Packed.name, lambda: packed.Packed(twin())
    if dtype != torch.float32 or suits_onednn(stock.network):
        yield "oneDNN" if dtype == torch.float32 else "reduced precision", lambda: type(stock)(twin())


def _try(
    make: Callable[[], Runner], sample: Sequence[Encoded], expected: Sequence[Logits], batches: Batches
) -> tuple[Runner | None, float]:
    try:
        runner = make()
        errors = [gap(*pair) for pair in zip(batches.logits(runner, sample), expected, strict=True)]
    except Exception:  # an architecture or a release that does not fit the path may fail in any way
        return None, 0.0
    finite = [error for error in errors if np.isfinite(error)]
    # Reduced precision may overflow on some spans, which the second pass then takes.
    enough = len(errors) if runner.dtype == "float32" else len(errors) / 2
    return (runner, max(finite)) if len(finite) >= enough else (None, 0.0)


def _spread(spans: Sequence[Encoded], size: int) -> list[Encoded]:
    """From the shortest span to the longest, and two neighbours, which may share a prefix."""
    by_length = sorted(spans, key=lambda one: one.tokens)
    picks = np.linspace(0, len(spans) - 1, size).astype(int)
    return [*(by_length[i] for i in picks), *spans[-2:]]
