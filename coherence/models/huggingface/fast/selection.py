"""Choose the fast paths for a network and a device, and check each against the eager forward pass."""

from collections.abc import Callable, Iterator, Sequence
from functools import partial
from typing import NamedTuple

import numpy as np
import torch

from coherence.models.base import TaskSpec
from coherence.models.huggingface.batching import Batcher, TooLargeError, running
from coherence.models.huggingface.devices import dtype_name, free_memory, is_out_of_memory, reduced_precision
from coherence.models.huggingface.eager import Causal, Classifier, Runner, SequenceToSequence
from coherence.models.huggingface.encoders import Encoded, Input
from coherence.models.huggingface.fast.bart import PackedBart
from coherence.models.huggingface.fast.deberta import PackedDeberta
from coherence.models.huggingface.fast.modernbert import PackedModernBert
from coherence.models.huggingface.fast.onednn import copy_of, suits_onednn
from coherence.models.huggingface.fast.packed import Packed, PackedBert
from coherence.models.huggingface.fast.padded import PaddedClassifier, PaddedSequenceToSequence
from coherence.models.huggingface.fast.prefixes import SharedPrefixes
from coherence.models.huggingface.fast.writing import PaddedGenerator, PrefixGenerator
from coherence.models.huggingface.files import reason
from coherence.models.huggingface.generation import Generator
from coherence.models.precision import MAX_ERROR_BOUND, Logits, gap, probabilities
from coherence.schemas.source import PathTried

FAMILIES: dict[str, type[Packed]] = {
    **dict.fromkeys(["bert", "camembert", "distilbert", "electra", "roberta", "xlm-roberta"], PackedBert),
    "bart": PackedBart,
    "deberta-v2": PackedDeberta,
    "modernbert": PackedModernBert,
}
"""By a configuration's `model_type`."""
OUT_OF_MEMORY = "it ran out of memory"
MIN_SPANS = 32
"""On fewer, checking a fast path costs more than it saves."""
TOLERANCE = 1e-3
"""In logits. Sums in another order differ by about 1e-5; a wrong mask or position, by far more."""
NARROW_TOLERANCE = 0.5
"""The same for a network that `dtype=` has put in 16 bits, whose eager pass is itself that inexact."""
LEAK_TOLERANCE = 1e-5
"""Two batches of one shape do their sums in one order, so an input's neighbours should change nothing."""
MIN_ERROR_BOUND, SAFETY = 0.25, 4
_CHECKED, _CALIBRATED = 3, 32
_MOST_UNSTABLE = 0.4


class Paths(NamedTuple):
    precise: Runner
    reduced: Runner | None = None
    error_bound: float = 0.0
    """How far a difference of two logits from `reduced` is taken to be from its value in fp32."""
    tried: Sequence[PathTried] = ()

    def without_reduced(self, why: str) -> "Paths":
        *others, last = self.tried
        return Paths(self.precise, tried=[*others, last.model_copy(update={"dropped": why})])


class _DroppedError(Exception):
    """Why a path is not taken."""


def choose(eager: Runner, spans: Sequence[Encoded], batcher: Batcher, spec: TaskSpec | None) -> Paths:
    """`spec` is None where reduced precision may not be used."""
    tried: list[PathTried] = []

    def first_to_pass(dtype: torch.dtype, check: Callable[[Runner], float]) -> tuple[Runner | None, float]:
        failed = {path.name for path in tried if path.dropped}
        for name, make in candidates(eager, dtype):
            if name in failed:
                continue
            runner = dropped = None
            try:
                runner = make()
                runner.name = name
                result = check(runner)
            except Exception as error:  # an architecture or a release that does not fit may fail in any way
                dropped = _why(error)
            tried.append(PathTried(name=name, dtype=dtype_name(dtype), dropped=dropped))
            if dropped is None:
                return runner, result
            del runner
            if dropped == OUT_OF_MEMORY or eager.device.type != "cpu":
                free_memory()  # or this copy would take the next one's room
        return None, 0.0

    sample = _sample(spans, _CHECKED)
    brief = eager.for_check()
    check = partial(_check, brief, sample, batcher.logits(brief, sample), batcher)
    precise = first_to_pass(eager.network.dtype, check)[0] or eager
    if spec is None or (dtype := reduced_precision(eager.device)) is None:
        return Paths(precise, tried=tried)
    sample = _sample(spans, _CALIBRATED)
    expected = batcher.logits(precise, sample)
    reduced, error_bound = first_to_pass(dtype, partial(_calibrate, precise, sample, expected, batcher))
    paths = Paths(precise, reduced, error_bound, tried)
    unstable = np.mean([not spec.is_stable(probabilities(logits), error_bound) for logits in expected])
    if reduced and unstable > _MOST_UNSTABLE:
        return paths.without_reduced(f"{unstable:.0%} of its sample would need fp32 too, which is slower")
    return paths


def check_each(
    eager: Runner, spans: Sequence[Encoded], batcher: Batcher, dtype: torch.dtype
) -> Iterator[tuple[str, float | str]]:
    """Every path in this type, chosen or not: how far it is from the eager pass, or why it fails."""
    brief = eager.for_check()
    expected = batcher.logits(brief, spans)
    for name, make in candidates(eager, dtype):
        try:
            yield name, _check(brief, spans, expected, batcher, make())
        except Exception as error:  # as in `choose`
            yield name, _why(error)


def candidates(eager: Runner, dtype: torch.dtype) -> Iterator[tuple[str, Callable[[], Runner]]]:
    """The paths that may suit this network, fastest first."""
    copied = partial(copy_of, eager.network, dtype)
    on_gpu, is_narrow = eager.device.type != "cpu", dtype != torch.float32
    if isinstance(eager, Causal):
        yield SharedPrefixes.name, lambda: SharedPrefixes(copied())
    elif isinstance(eager, Generator):
        if eager.encoder.causal:
            yield PrefixGenerator.name, lambda: PrefixGenerator(copied(), eager.encoder)
        yield PaddedGenerator.name, lambda: PaddedGenerator(copied(), eager.encoder)
    elif isinstance(eager, SequenceToSequence):
        yield "padded", lambda: PaddedSequenceToSequence(copied())
    elif isinstance(eager, Classifier):
        family = FAMILIES.get(eager.network.config.model_type)
        if family and family.takes_flash and eager.device.type == "cuda" and is_narrow:
            yield "flash attention", lambda: family(copied(), "flash")
        if family:
            yield family.name, lambda: family(copied(), "padded" if on_gpu else "by length")
        if on_gpu:
            yield "padded", lambda: PaddedClassifier(copied())
    if dtype != eager.network.dtype:
        yield "reduced precision", lambda: eager.on(copied())
    elif suits_onednn(eager.network):
        yield "oneDNN", lambda: eager.on(copied())


def _why(error: Exception) -> str:
    if isinstance(error, TooLargeError) or is_out_of_memory(error):
        return OUT_OF_MEMORY
    return str(error) if isinstance(error, _DroppedError) else f"{type(error).__name__}: {reason(error):.200}"


def _check(
    eager: Runner, sample: Sequence[Encoded], expected: Sequence[Logits], batcher: Batcher, runner: Runner
) -> float:
    """Check a path against the eager logits, on the sample and on a batch built to exercise it."""
    runner = runner.for_check()
    errors = [gap(*pair) for pair in zip(batcher.logits(runner, sample), expected, strict=True)]
    if batches := runner.test_batches([item for span in sample for item in span.inputs]):
        with running():
            alone = torch.cat([eager([item]) for item in batches[0]])
        errors.append((_check_isolation(runner, batches) - alone).abs().max().item())
    tolerance = TOLERANCE if runner.dtype == "float32" else NARROW_TOLERANCE
    if not (error := float(np.max(errors))) <= tolerance:
        raise _DroppedError(f"its logits differ from the eager pass's by {error:.2g}")
    return error


@running()
def _check_isolation(runner: Runner, batches: Sequence[Sequence[Input]]) -> torch.Tensor:
    """Check that the inputs of a batch cannot affect each other, and return the first batch's scores.

    Recurrent and convolutional layers take no mask, and fail here.
    """
    first, *others = map(runner, batches)
    for other in others:
        if not (leak := (first[-1] - other[-1]).abs().max().item()) <= LEAK_TOLERANCE:
            raise _DroppedError(f"an input's logits change by {leak:.2g} with the others in its batch")
    return first


def _calibrate(
    precise: Runner, sample: Sequence[Encoded], expected: Sequence[Logits], batcher: Batcher, runner: Runner
) -> float:
    """Measure a reduced-precision path against fp32, and return its error bound."""
    if runner.name != precise.name and (
        batches := runner.test_batches([item for s in sample for item in s.inputs])
    ):
        _check_isolation(runner, batches)
    errors = [gap(*pair) for pair in zip(batcher.logits(runner, sample), expected, strict=True)]
    finite = [error for error in errors if np.isfinite(error)]
    if 2 * len(finite) < len(errors):  # the second pass can take a few
        raise _DroppedError("it overflows on most spans")
    if (error_bound := max(MIN_ERROR_BOUND, SAFETY * max(finite))) > MAX_ERROR_BOUND:
        raise _DroppedError(f"its logits differ from fp32's by {max(finite):.2g}")
    return error_bound


def _sample(spans: Sequence[Encoded], size: int) -> list[Encoded]:
    """A sample from the shortest span to the longest, plus two neighbours that may share a prefix."""
    by_length = sorted(spans, key=lambda span: span.tokens)
    picks = np.linspace(0, len(spans) - 1, size).astype(int)
    return [*(by_length[i] for i in picks), *spans[-2:]]
