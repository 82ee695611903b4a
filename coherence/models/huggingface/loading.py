"""Load a Hugging Face checkpoint, and refuse one that transformers would silently fill in."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import torch
import transformers
from transformers.utils import logging as hub_logging

from coherence.errors import CoherenceError, some
from coherence.models.huggingface import adapters
from coherence.models.huggingface.devices import is_out_of_memory
from coherence.models.huggingface.files import Adapter, adapter_of, login_hint, reason
from coherence.options.settings import Settings

_NO_LIMIT = 10**6
"""A tokenizer that knows no limit reports 1e30."""
_HARMLESS_EXTRAS = (
    "pooler",
    "position_ids",
    "lm_head",
    "cls.",
    "vocab_",
    "mask_predictions",
    "lm_predictions",
)


@contextmanager
def quietly() -> Iterator[None]:
    verbosity, bars = hub_logging.get_verbosity(), hub_logging.is_progress_bar_enabled()
    hub_logging.set_verbosity_error()
    hub_logging.disable_progress_bar()
    try:
        yield
    finally:
        hub_logging.set_verbosity(verbosity)
        if bars:
            hub_logging.enable_progress_bar()


@contextmanager
def _loading(name: str) -> Iterator[None]:
    """Silence transformers' report, whose findings we check ourselves, and make its errors short."""
    try:
        with quietly():
            yield
    except CoherenceError:
        raise
    except Exception as error:  # the hub, safetensors, tokenizers and torch each raise their own kinds
        if is_out_of_memory(error):
            raise
        if "trust_remote_code" in str(error):
            raise CoherenceError(
                f"{name} needs to run code of its own. Read that code, then pass --trust-remote-code"
            ) from None
        raise CoherenceError(f"cannot load the model {name}: {reason(error)}{login_hint(error)}") from error


def _place(name: str, settings: Settings, has_own: Callable[[Adapter], bool]) -> tuple[str, dict[str, Any]]:
    """Where `from_pretrained` finds a part: in the checkpoint, or in an adapter's base."""
    adapter = adapter_of(name, settings.revision)
    revision = settings.revision
    if adapter and not has_own(adapter):
        name, revision = adapter.base, adapter.base_revision
    # Left as None, trust_remote_code makes transformers ask on the terminal.
    return name, {"revision": revision, "trust_remote_code": settings.trust_remote_code}


def load_config(name: str, settings: Settings) -> Any:
    with _loading(name):
        place, options = _place(name, settings, lambda adapter: adapter.has_config)
        config = transformers.AutoConfig.from_pretrained(place, **options)
        if adapter := adapter_of(name, settings.revision):
            adapters.fit_config(config, adapter)
        return config


def dtype_of(settings: Settings) -> torch.dtype:
    dtype: torch.dtype = getattr(torch, settings.dtype or "float32")
    return dtype


def has_head(config: Any, kind: str) -> bool:
    return any(architecture.endswith(kind) for architecture in config.architectures or ())


def generates(config: Any) -> bool:
    """Whether it was saved as a causal or a sequence-to-sequence language model."""
    return any(has_head(config, kind) for kind in ("ForCausalLM", "LMHeadModel", "ForConditionalGeneration"))


def _from_pretrained(
    name: str, config: Any, auto: Any, settings: Settings, device_map: Any = None
) -> tuple[Any, list[str], list[str]]:
    """The network, the names of its weights that are random, and those of the checkpoint that are unused."""
    with _loading(name):
        place, options = _place(name, settings, lambda adapter: False)
        if adapter := adapter_of(name, settings.revision):
            # If transformers found the adapter, it would no longer report the base's missing weights.
            options["adapter_kwargs"] = {"subfolder": "no-adapter"}
            if adapter.base == name and (folder := Path(name).resolve()).is_dir():
                # Release 5.17 looks for it in a local folder itself, whatever the subfolder.
                place, options["subfolder"] = str(folder.parent), folder.name
        # Without a dtype, transformers 5 takes the checkpoint's, and half precision changes labels.
        network, report = auto.from_pretrained(
            place,
            config=config,
            dtype=dtype_of(settings),
            device_map=device_map,
            output_loading_info=True,
            ignore_mismatched_sizes=True,
            use_kernels=False,  # on a GPU they would be fetched from the hub, and run
            **options,
        )
        random = sorted([*report["missing_keys"], *(key for key, *_ in report["mismatched_keys"])])
        if adapter:
            network, random = adapters.merged(network, adapter, random)
    return network, random, list(report["unexpected_keys"])


def load_body(name: str, config: Any, auto: Any, settings: Settings) -> tuple[Any, list[str]]:
    """A network in fp32 whose head and pooler may be random, and the names of the weights that are."""
    if adapter_of(name, settings.revision):
        raise CoherenceError(
            f"{name} has an adapter; merge it into its base with peft's merge_and_unload, and save that"
        )
    network, random, _ = _from_pretrained(name, config, auto, settings)
    prefix = "" if network.base_model is network else f"{network.base_model_prefix}."
    if lacking := [key for key in random if key.startswith(prefix) and "pooler" not in key]:
        raise CoherenceError(
            f"the weights of {name} for {some(lacking, 3)} are missing or misshapen, and would be random"
        )
    return network, random


def load_network(name: str, config: Any, settings: Settings, device_map: Any = None) -> tuple[Any, list[str]]:
    """The network, and warnings about it. Its weights go straight to the device, or devices."""
    if has_head(config, "ForTokenClassification"):  # its weights have the same names, so they would load
        raise CoherenceError(f"{name} has a head that labels tokens, not texts; use a sequence classifier")
    auto: Any = transformers.AutoModelForSequenceClassification
    if has_head(config, "ForMultipleChoice"):
        auto = transformers.AutoModelForMultipleChoice
    elif has_head(config, "ForQuestionAnswering"):
        auto = transformers.AutoModelForQuestionAnswering
    elif generates(config) and config.is_encoder_decoder:
        auto = transformers.AutoModelForSeq2SeqLM
    elif generates(config):
        auto = transformers.AutoModelForCausalLM
    network, random, unexpected = _from_pretrained(name, config, auto, settings, device_map)
    if random:
        raise CoherenceError(
            f"{name} has no trained {'language-model' if generates(config) else 'classification'} head: "
            f"its weights for {some(random, 3)} are missing or "
            "of another shape, and would be random. Use a checkpoint that was fine-tuned on the task"
        )
    adapter = adapter_of(name, settings.revision)
    warnings = adapters.warnings_of(adapter, config, bool(settings.labels)) if adapter else []
    if unused := sorted(k for k in unexpected if not any(x in k for x in _HARMLESS_EXTRAS)):
        warnings.append(
            f"{type(network).__name__} does not use these weights of {name}: {some(unused, 3)}. "
            "If it was trained with another architecture, the figures are not that model's"
        )
    return network.eval(), warnings


def load_tokenizer(name: str, settings: Settings) -> Any:
    with _loading(name):
        place, options = _place(name, settings, lambda adapter: adapter.has_tokenizer)
        tokenizer: Any = transformers.AutoTokenizer.from_pretrained(place, **options)
    # With no files to read, transformers builds a tokenizer that knows only its special tokens.
    if len(tokenizer) <= len(set(tokenizer.all_special_ids)) + 1:
        raise CoherenceError(f"{name} has no tokenizer files; save the tokenizer beside the model")
    tokenizer.truncation_side = "right"
    return tokenizer


def token_limit(network: Any, tokenizer: Any) -> int | None:
    """The most tokens that both the tokenizer and the position embeddings allow."""
    positions = getattr(network.config.get_text_config(), "max_position_embeddings", None)
    limits = [tokenizer.model_max_length, positions]
    for name, module in network.named_modules():
        padding = getattr(module, "padding_idx", None)
        if name.endswith("position_embeddings") and padding is not None:
            limits.append(len(module.weight) - padding - 1)  # RoBERTa counts from after its pad id
    return min((int(limit) for limit in limits if limit and 0 < limit < _NO_LIMIT), default=None)
