"""Calibrated int8 as the first of the two passes. It is measured in the benchmark, and is not in the product.

The calibration is SmoothQuant's (Xiao et al. 2023): each input feature's range is shared with the weights.
"""

import copy
import sys
from collections.abc import Sequence
from typing import Any

import torch

from coherence.models import fast, packed
from coherence.models.base import Line
from coherence.models.checkpoint import Checkpoint
from coherence.models.decisions import gap

CALIBRATION_SPANS = 32


class _Linear(torch.nn.Module):
    def __init__(self, linear: torch.nn.Linear, largest_input: torch.Tensor) -> None:
        super().__init__()
        self.smoothing = (largest_input / linear.weight.abs().amax(0)).sqrt().clamp(1e-3, 1e3)
        weight = linear.weight * self.smoothing
        zeros = torch.zeros(len(weight), dtype=torch.long)
        quantised = torch.quantize_per_channel(weight, weight.abs().amax(1) / 127, zeros, 0, torch.qint8)
        self.prepacked = torch.ops.quantized.linear_prepack(quantised, linear.bias)
        capabilities = torch.cpu.get_capabilities()
        self.seven_bits = not (capabilities.get("avx512_vnni") or capabilities.get("avx_vnni"))

    def forward(self, hidden: torch.Tensor) -> Any:
        return torch.ops.quantized.linear_dynamic(hidden / self.smoothing, self.prepacked, self.seven_bits)


@torch.no_grad()
def install(engine: Checkpoint, lines: Sequence[Line]) -> None:
    """Give the engine an int8 first pass, whose doubt is set from held-out spans as that of bf16 is."""
    stock, batches = engine.paths.precise, engine.batches
    spans = engine.reader.encode(lines[:: max(1, len(lines) // (2 * CALIBRATION_SPANS))])
    network = copy.deepcopy(stock.network)
    largest: dict[torch.nn.Module, torch.Tensor] = {}

    def watch(module: torch.nn.Module, given: Any) -> None:
        seen = given[0].abs().flatten(0, -2).amax(0)
        largest[module] = torch.maximum(seen, largest.get(module, seen))

    for module in network.base_model.modules():
        if isinstance(module, torch.nn.Linear):
            module.register_forward_pre_hook(watch)
    batches.logits(type(stock)(network), spans[::2])
    for parent in list(network.modules()):
        for name, child in parent.named_children():
            if child in largest:
                setattr(parent, name, _Linear(child, largest[child]))
    reduced = (packed.Packed if network.config.model_type in packed.ARCHITECTURES else type(stock))(network)
    precise = fast.choose(stock, spans, batches, None).precise
    error = max(map(gap, batches.logits(reduced, spans[1::2]), batches.logits(precise, spans[1::2])))
    print(f"int8: logit differences are off by up to {error:.2f}", file=sys.stderr)
    engine.paths, engine.tuned = fast.Paths(precise, reduced, max(fast.MIN_DOUBT, fast.SAFETY * error)), True
