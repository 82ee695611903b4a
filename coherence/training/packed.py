"""Train on a micro-batch's inputs laid end to end, as scoring runs them, so that no padding is computed."""

from collections.abc import Callable
from typing import Any

import torch

from coherence.errors import CoherenceError
from coherence.models.huggingface.fast.packed import PackedBert
from coherence.models.huggingface.fast.packing import Packing
from coherence.models.huggingface.fast.selection import FAMILIES, TOLERANCE
from coherence.training.collator import padded
from coherence.training.network import forward

MODEL_TYPES = [model_type for model_type, family in FAMILIES.items() if family is PackedBert]


class PackedForward(PackedBert):
    """Stands in for `network.forward`. It adds hooks to the network, which are not saved with it."""

    def forward(self, model: Callable[..., Any], network: Any, inputs: dict[str, torch.Tensor]) -> Any:
        is_real = inputs["attention_mask"].bool()
        attention: Any = "by length" if is_real.is_cpu else "padded"  # flash attention has no dropout
        self.packing = Packing(is_real.sum(1).tolist(), is_real.device, attention)
        tensors = {name: rows[is_real][None] for name, rows in inputs.items() if name != "attention_mask"}
        output = forward(model, network, self._with_positions(tensors), packing=self.packing)
        if self.is_extractive:
            output.start_logits = self._by_input(output.start_logits)
            output.end_logits = self._by_input(output.end_logits)
        return output


@torch.no_grad()
def pack(base: str, network: Any) -> PackedForward:
    """Refuses a network whose logits packing would change."""
    config = network.config
    if config.model_type not in MODEL_TYPES:
        raise CoherenceError(
            f"`packed=True` is for {', '.join(MODEL_TYPES)}, and {base} is {config.model_type}; "
            "train without it"
        )
    middle = config.vocab_size // 2
    texts = [range(middle, middle + length) for length in (7, 4)]
    ids = padded(texts, config.pad_token_id).to(network.device)
    inputs = {"input_ids": ids, "attention_mask": (ids != config.pad_token_id).long()}

    def logits(output: Any) -> Any:
        return output.logits if "logits" in output else output.start_logits[inputs["attention_mask"] == 1]

    expected = logits(forward(network.eval(), network, inputs))
    config.architectures = [type(network).__name__]  # until it is saved, this names the base's head
    packed = PackedForward(network)
    if not (error := (logits(packed.forward(network, network, inputs)) - expected).abs().max()) <= TOLERANCE:
        raise CoherenceError(f"`packed=True` changes the logits of {base} by {error:.2g}; train without it")
    return packed
