"""Copies of a network for the fast paths to change: in reduced precision, or with oneDNN's matrix product."""

import copy
import platform
from typing import Any

import torch

from coherence.models.huggingface.in_memory import cast_weights

_MOST_TO_REORDER = 1_500_000_000
"""Parameters. Reordered weights are a second copy, which a larger model may not have the memory for."""
_BEFORE_GELU = (("dense", "intermediate_act_fn"), ("fc1", "activation_fn"))
"""The names of a feed-forward's first linear layer and of its activation, in BERT's family and in BART."""


def copy_of(network: Any, dtype: torch.dtype) -> Any:
    """New modules around the same weights, or a cast of them. Buffers, such as rotary ones, stay fp32."""
    shared = {id(buffer): buffer for buffer in network.buffers()} | cast_weights(network, dtype)
    copied = copy.deepcopy(network, shared)
    if suits_onednn(copied):
        _use_onednn(copied)
    return copied


def suits_onednn(network: Any) -> bool:
    on_x86 = network.device.type == "cpu" and platform.machine().lower() in ("x86_64", "amd64")
    has_onednn = hasattr(torch.ops.mkldnn, "_linear_pointwise")
    return on_x86 and has_onednn and _takes(network.dtype) and network.num_parameters() <= _MOST_TO_REORDER


def _takes(dtype: torch.dtype) -> bool:
    """oneDNN refuses a 16-bit type on processors that lack its instructions, where torch emulates it."""
    if dtype == torch.bfloat16:
        return bool(torch.ops.mkldnn._is_mkldnn_bf16_supported())
    return dtype != torch.float16 or bool(torch.ops.mkldnn._is_mkldnn_fp16_supported())


class _Linear(torch.nn.Module):
    """Weights that are laid out for the processor once, and not on every call."""

    def __init__(self, linear: torch.nn.Linear, then_gelu: bool) -> None:
        super().__init__()
        self.weight, self.bias = linear.weight, linear.bias  # some architectures read the weight's dtype
        self.reordered = torch.ops.mkldnn._reorder_linear_weight(linear.weight.detach(), 1024)
        self.after: Any = ("gelu", [], "none") if then_gelu else ("none", [], "")

    def forward(self, hidden: torch.Tensor) -> Any:
        return torch.ops.mkldnn._linear_pointwise(hidden, self.reordered, self.bias, *self.after)


def _use_onednn(network: Any) -> None:
    exact_gelu = "gelu" in (
        getattr(network.config, key, None) for key in ("hidden_act", "activation_function")
    )
    for parent in list(network.modules()):
        children = dict(parent.named_children())
        fused = set()
        for linear, activation in _BEFORE_GELU if exact_gelu else ():
            if type(children.get(linear)) is torch.nn.Linear and activation in children:
                fused.add(linear)
                setattr(parent, activation, torch.nn.Identity())
        for name, child in children.items():
            if type(child) is torch.nn.Linear:
                setattr(parent, name, _Linear(child, name in fused))
