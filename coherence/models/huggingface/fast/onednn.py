"""Copies of a network for the fast paths to change: in reduced precision, or with oneDNN's matrix product."""

import copy
from typing import Any

import torch

from coherence.models.huggingface.in_memory import cast_weights

_BEFORE_GELU = (("dense", "intermediate_act_fn"), ("fc1", "activation_fn"))
"""The names of a feed-forward's first linear layer and of its activation, in BERT's family and in BART."""


def copy_of(network: Any, dtype: torch.dtype) -> Any:
    """New modules around the same weights, or a cast of them. Buffers, such as rotary ones, stay fp32."""
    buffers = {id(buffer): buffer for buffer in network.buffers()}
    copied = copy.deepcopy(network, buffers | cast_weights(network, dtype))
    if suits_onednn(copied):
        _use_onednn(copied, owns_weights=dtype != network.dtype)
    return copied


def suits_onednn(network: Any) -> bool:
    """Without AVX-512, torch's own product is as fast."""
    has_avx512 = network.device.type == "cpu" and torch.cpu.get_capabilities().get("avx512_f", False)
    return bool(has_avx512) and hasattr(torch.ops.mkldnn, "_linear_pointwise") and _takes(network.dtype)


def _takes(dtype: torch.dtype) -> bool:
    """oneDNN refuses a 16-bit type on processors that lack its instructions, where torch emulates it."""
    if dtype == torch.bfloat16:
        return bool(torch.ops.mkldnn._is_mkldnn_bf16_supported())
    return dtype != torch.float16 or bool(torch.ops.mkldnn._is_mkldnn_fp16_supported())


class _Linear(torch.nn.Module):
    def __init__(self, linear: torch.nn.Linear, then_gelu: bool, owns_weights: bool) -> None:
        """A cast weight gives way to one that is laid out for the processor. A shared one is not copied."""
        super().__init__()
        self.weight, self.bias, self.matrix = linear.weight, linear.bias, linear.weight.detach()
        if owns_weights:
            self.matrix = torch.ops.mkldnn._reorder_linear_weight(self.matrix, 1024)
            # Some architectures read the weight's dtype.
            self.weight = torch.nn.Parameter(linear.weight.new_empty(0), requires_grad=False)
        self.after: Any = ("gelu", [], "none") if then_gelu else ("none", [], "")

    def forward(self, hidden: torch.Tensor) -> Any:
        return torch.ops.mkldnn._linear_pointwise(hidden, self.matrix, self.bias, *self.after)


def _use_onednn(network: Any, *, owns_weights: bool) -> None:
    exact_gelu = "gelu" in (
        getattr(network.config, key, None) for key in ("hidden_act", "activation_function")
    )
    for parent in [module for module in network.modules() if type(module) is not torch.nn.Linear]:
        children = dict(parent.named_children())
        fused = set()
        for linear, activation in _BEFORE_GELU if exact_gelu else ():
            if type(children.get(linear)) is torch.nn.Linear and activation in children:
                fused.add(linear)
                setattr(parent, activation, torch.nn.Identity())
        for name, child in children.items():
            if type(child) is torch.nn.Linear:
                setattr(parent, name, _Linear(child, name in fused, owns_weights))
