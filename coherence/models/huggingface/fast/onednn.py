"""Copies of a network for the fast paths to change: in reduced precision, or with oneDNN's matrix product."""

import copy
import platform
from typing import Any

import torch

_MOST_TO_REORDER = 1_500_000_000
"""Parameters. Reordered weights are a second copy, which a larger model may not have the memory for."""


def copy_of(network: Any, dtype: torch.dtype) -> Any:
    """New modules around the same weights, or a cast of them. Buffers, such as rotary ones, stay fp32."""
    shared: dict[int, Any] = {id(buffer): buffer for buffer in network.buffers()}
    for parameter in network.parameters():
        shared[id(parameter)] = torch.nn.Parameter(parameter.detach().to(dtype), requires_grad=False)
    copied = copy.deepcopy(network, shared)
    if suits_onednn(copied):
        _use_onednn(copied)
    return copied


def suits_onednn(network: Any) -> bool:
    on_x86 = network.device.type == "cpu" and platform.machine().lower() in ("x86_64", "amd64")
    has_onednn = hasattr(torch.ops.mkldnn, "_linear_pointwise")
    return on_x86 and has_onednn and network.num_parameters() <= _MOST_TO_REORDER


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
    exact_gelu = getattr(network.config, "hidden_act", None) == "gelu"
    for parent in list(network.modules()):
        children = dict(parent.named_children())
        fuse = exact_gelu and list(children) == ["dense", "intermediate_act_fn"]
        for name, child in children.items():
            if type(child) is torch.nn.Linear:
                setattr(parent, name, _Linear(child, fuse))
        if fuse:
            parent.intermediate_act_fn = torch.nn.Identity()
