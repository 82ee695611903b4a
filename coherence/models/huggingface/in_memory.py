"""Take a model that is already in memory, and leave the user's object as it was."""

import copy
import re
from dataclasses import dataclass
from typing import Any

from coherence.errors import CoherenceError

_TAKEN = (
    "a model is a checkpoint's name or folder, a transformers or PEFT model with `tokenizer=`, a pipeline, "
    "a CrossEncoder, or a function of a list of spans"
)
HEADS = (
    "ForSequenceClassification",
    "ForMultipleChoice",
    "ForQuestionAnswering",
    "ForCausalLM",
    "LMHeadModel",
    "ForConditionalGeneration",
)


@dataclass(frozen=True)
class InMemory:
    """The user's own network and tokenizer. Only copies of them are ever run."""

    network: Any
    tokenizer: Any

    @property
    def origin(self) -> str:
        """The name or folder that it was loaded from. Its weights may have changed since."""
        return str(self.network.config.name_or_path)

    @property
    def name(self) -> str:
        return f"{self.origin or type(self.network).__name__} (in memory)"

    def copy_network(self, device: Any, dtype: Any) -> Any:
        """New modules in evaluation mode. They share the weights, unless those must be cast or moved."""
        network = self.copy_modules(device, dtype)
        if getattr(network, "use_kernels", False):  # or a change of mode would fetch more of them
            network.use_kernels = False
        return network.eval()

    def copy_modules(self, device: Any, dtype: Any) -> Any:
        import torch

        hooks = accelerate_hooks(self.network)
        is_fixed = hooks or getattr(self.network, "is_quantized", False) or len(_devices(self.network)) > 1
        if is_fixed:
            offloaded = (getattr(hook, "weights_map", None) for hook in hooks)
            shared = {id(weights): weights for weights in (*self.network.parameters(), *offloaded)}
        else:
            shared = cast_weights(self.network, dtype, device)
        for buffer in self.network.buffers():
            wider = torch.promote_types(buffer.dtype, dtype) if buffer.is_floating_point() else None
            shared[id(buffer)] = buffer if is_fixed else buffer.to(device, wider)
        network = copy.deepcopy(self.network, shared)
        if vars(network).pop("_original_forward", None):  # a Trainer's mixed precision
            del network.forward
        network.config.architectures = [_architecture(self.network)]
        return network

    def copy_tokenizer(self) -> Any:
        """A fast tokenizer keeps the truncation and padding of its last call."""
        tokenizer = copy.deepcopy(self.tokenizer)
        tokenizer.truncation_side = "right"
        return tokenizer


def cast_weights(network: Any, dtype: Any, device: Any = None) -> dict[int, Any]:
    """By the id of each parameter, its like in this type.

    Those that transformers would load in fp32 stay so, such as T5's `wo`, whose sums overflow in fp16.
    """
    import torch

    kept = [re.compile(name.replace("*", ".*")) for name in network._get_dtype_plan(dtype)]
    return {
        id(weight): torch.nn.Parameter(
            weight.detach().to(device, torch.float32 if any(one.search(name) for one in kept) else dtype),
            False,
        )
        for name, weight in network.named_parameters()
    }


def accelerate_hooks(network: Any) -> list[Any]:
    """Those of a network that is spread over several devices, or offloaded to memory or disk."""
    return [module._hf_hook for module in network.modules() if hasattr(module, "_hf_hook")]


def in_memory(model: Any, tokenizer: Any) -> InMemory | None:
    """None for a name, a folder or a function. Raises for any other object that we cannot run."""
    if _is_a(model, "Pipeline", "transformers") or _is_a(model, "CrossEncoder", "sentence_transformers"):
        _check_plain(model)
        model, tokenizer = model.model, model.tokenizer if tokenizer is None else tokenizer
    network = _unwrapped(model) if _is_a(model, "Module", "torch") else model
    if not _is_a(network, "PreTrainedModel", "transformers"):
        is_other_library = _is_a(model, "", "transformers") or _is_a(model, "", "sentence_transformers")
        is_other_library |= type(model).__module__.startswith("torch.nn")
        if is_other_library or not (
            callable(model) or isinstance(model, str) or hasattr(model, "__fspath__")
        ):
            raise CoherenceError(f"{_TAKEN}; this is a {type(model).__name__}")
        if tokenizer is not None:
            raise CoherenceError(
                "`tokenizer=` goes with a transformers or PEFT model in memory; leave it out"
            )
        return None
    if not _is_a(tokenizer, "PreTrainedTokenizerBase", "transformers"):
        raise CoherenceError(
            "a model in memory needs its tokenizer: pass `tokenizer=AutoTokenizer.from_pretrained(...)`"
        )
    _architecture(network)
    return InMemory(network, tokenizer)


def _is_a(value: Any, name: str, package: str) -> bool:
    """`isinstance`, without importing the package. An empty name stands for any of its classes."""
    kinds = type(value).__mro__
    return any(kind.__module__.split(".")[0] == package and name in ("", kind.__name__) for kind in kinds)


def _check_plain(wrapper: Any) -> None:
    """Only the network inside is run, so the wrapper must add nothing to it."""
    if _is_a(wrapper, "Sequential", "torch") and (len(wrapper) > 1 or wrapper.default_prompt_name):
        raise CoherenceError(
            "this CrossEncoder has a prompt or modules of its own; pass a function that calls its predict"
        )


def _unwrapped(model: Any) -> Any:
    """The network inside `torch.compile`, data parallelism and PEFT, whose layers stay in it."""
    if _is_a(model, "OptimizedModule", "torch"):
        return _unwrapped(model._orig_mod)
    if _is_a(model, "DataParallel", "torch") or _is_a(model, "DistributedDataParallel", "torch"):
        return _unwrapped(model.module)
    if _is_a(model, "PeftModel", "peft"):
        if model.active_peft_config.is_prompt_learning:
            raise CoherenceError("this adapter learns a prompt, not weights; pass a function that calls it")
        return model.get_base_model()
    return model


def _architecture(network: Any) -> str:
    """Its configuration still names the class of the checkpoint that it started from."""
    for kind in type(network).__mro__:
        if kind.__name__.endswith(HEADS):
            return str(kind.__name__)
    raise CoherenceError(
        f"a {type(network).__name__} gives no answers; load the checkpoint with a head, such as "
        "AutoModelForSequenceClassification, AutoModelForQuestionAnswering or AutoModelForCausalLM"
    )


def _devices(network: Any) -> set[Any]:
    return {parameter.device for parameter in network.parameters()}
