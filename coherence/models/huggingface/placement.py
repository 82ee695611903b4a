"""Get a checkpoint, or a model in memory, onto its device in its type."""

from typing import Any

import torch

from coherence.errors import CoherenceError
from coherence.models.huggingface import loading
from coherence.models.huggingface.devices import choose_device, is_out_of_memory
from coherence.models.huggingface.in_memory import InMemory
from coherence.options.settings import Settings

EVERY_GPU = "cuda:all"


def ready_to_run(model: str | InMemory, settings: Settings) -> tuple[Any, Any, list[str]]:
    """A network and a tokenizer that are ours to change, and warnings about them."""
    if settings.exact and settings.dtype not in (None, "float32"):
        raise CoherenceError(f"--exact runs in float32, and --dtype asks for {settings.dtype}; drop one")
    try:
        network, tokenizer, warnings = (_load if isinstance(model, str) else _copy)(model, settings)
    except (RuntimeError, MemoryError) as error:
        if not is_out_of_memory(error):
            raise
        raise CoherenceError(
            f"{model if isinstance(model, str) else model.name} does not fit in memory; use --dtype "
            f"bfloat16, another --device, or --device {EVERY_GPU} to spread it over several GPUs"
        ) from None
    if not loading.generates(network.config) and getattr(network.config, "pad_token_id", None) is None:
        # Decoder heads refuse a batch unless they have a pad id. They get no padding, so name no real token.
        network.config.pad_token_id = -1
    return network, tokenizer, warnings


def _load(name: Any, settings: Settings) -> tuple[Any, Any, list[str]]:
    is_spread = settings.device == EVERY_GPU
    device = choose_device("cuda" if is_spread else settings.device)
    device_map = "balanced" if is_spread else None if device.type == "cpu" else {"": device}
    network, warnings = loading.load_network(name, loading.load_config(name, settings), settings, device_map)
    return network, loading.load_tokenizer(name, settings), warnings


def _copy(model: Any, settings: Settings) -> tuple[Any, Any, list[str]]:
    """It runs where it is, unless a device is named."""
    device = None if settings.device in (None, EVERY_GPU) else choose_device(settings.device)
    return model.copy_network(device, loading.dtype_of(settings)), model.copy_tokenizer(), []


def devices_of(network: torch.nn.Module) -> str:
    return "+".join(sorted({str(parameter.device) for parameter in network.parameters()}))


def has_hooks(network: torch.nn.Module) -> bool:
    """Whether the user's code, or accelerate's, runs with its layers. transformers' own hooks only record."""
    hooks = (
        hook
        for module in network.modules()
        for hook in (module._forward_hooks | module._forward_pre_hooks).values()
    )
    is_dispatched = any(hasattr(module, "_hf_hook") for module in network.modules())
    return is_dispatched or any(
        not getattr(hook, "__module__", "").startswith("transformers.") for hook in hooks
    )
