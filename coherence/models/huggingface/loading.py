"""Load a Hugging Face checkpoint, and refuse one that transformers would silently fill in."""

import re
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

import torch
import transformers
from transformers.utils import logging as hub_logging

from coherence.errors import CoherenceError, some
from coherence.models.huggingface import adapters
from coherence.models.huggingface.devices import choose_device, explaining_out_of_memory, is_out_of_memory
from coherence.models.huggingface.files import Adapter, adapter_of, login_hint, reason
from coherence.models.huggingface.in_memory import InMemory, accelerate_hooks
from coherence.options.settings import Settings

_NO_LIMIT = 10**6
"""A tokenizer that knows no limit reports 1e30."""
_LEFTOVERS = re.compile(
    r"pooler|lm_head|lm_loss|\bcls\.|vocab_|predictions|sop_classifier|final_logits_bias|multiple_choice_head"
    r"|position_ids|inv_freq|masked_bias|\battn\.bias|\.version$|mask_emb|\._weight$|[kv]_scale$"
    r"|deberta\.embeddings\.position_embeddings"
    r"|\b(?:v_head|mtp|visual|vision_\w+|audio_\w+|multi_modal_\w+)\."
)
"""Weights that play no part in an answer: heads of pre-training, constants, towers for sound or images."""
_NEED_KERNELS = {"eetq", "fbgemm_fp8", "fp8", "metal", "mxfp4", "nvfp4", "mra", "rwkv", "yoso"}
"""Quantisations and architectures for which transformers fetches GPU code even with kernels turned off."""
EVERY_GPU = "cuda:all"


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
                f"{name} needs to run code of its own. Read that code, then pass `trust_remote_code=True`"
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
        config._attn_implementation = config._experts_implementation = None  # either may name a hub kernel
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


def _auto_class(name: str, config: Any) -> Any:
    if has_head(config, "ForTokenClassification"):  # its weights have the same names, so they would load
        raise CoherenceError(f"{name} has a head that labels tokens, not texts; use a sequence classifier")
    if has_head(config, "ForMultipleChoice"):
        return transformers.AutoModelForMultipleChoice
    if has_head(config, "ForQuestionAnswering"):
        return transformers.AutoModelForQuestionAnswering
    if not generates(config):
        return transformers.AutoModelForSequenceClassification
    return (
        transformers.AutoModelForSeq2SeqLM if config.is_encoder_decoder else transformers.AutoModelForCausalLM
    )


def without_weights(model: str | InMemory, settings: Settings, auto: Any = None) -> tuple[Any, Any]:
    """The network's modules and its tokenizer, which are all that is needed to check and count inputs."""
    if isinstance(model, InMemory):
        return model.copy_modules("meta", dtype_of(settings)), model.copy_tokenizer()
    config = load_config(model, settings)
    quantisation = getattr(config, "quantization_config", None) or {}
    needing = _NEED_KERNELS & {config.model_type, quantisation.get("quant_method")}
    if needing and not settings.trust_remote_code and device_for(settings).type != "cpu":
        raise CoherenceError(
            f"on a GPU, {model} ({min(needing)}) runs code that transformers fetches from the hub; pass "
            '`trust_remote_code=True` to allow that, or `device="cpu"`'
        )
    with _loading(model), torch.device("meta"):
        network = (auto or _auto_class(model, config)).from_config(
            config, trust_remote_code=settings.trust_remote_code
        )
    return network, load_tokenizer(model, settings)


def _from_pretrained(auto: Any, place: str, **options: Any) -> tuple[Any, list[str], list[str]]:
    """The network, the names of its weights that are random, and those of the checkpoint that are unused."""
    # On a GPU, kernels would be fetched from the hub, and run.
    network, report = auto.from_pretrained(
        place, use_kernels=False, output_loading_info=True, ignore_mismatched_sizes=True, **options
    )
    random = sorted([*report["missing_keys"], *(key for key, *_ in report["mismatched_keys"])])
    return network, random, sorted(report["unexpected_keys"])


def _load_base(name: str, auto: Any, settings: Settings, **options: Any) -> tuple[Any, list[str], list[str]]:
    """As `_from_pretrained`, for a checkpoint less any adapter."""
    place, where = _place(name, settings, lambda adapter: False)
    if adapter := adapter_of(name, settings.revision):
        # If transformers found the adapter, it would no longer report the base's missing weights.
        where["adapter_kwargs"] = {"subfolder": "no-adapter"}
        if adapter.base == name and (folder := Path(name).resolve()).is_dir():
            # Release 5.17 looks for it in a local folder itself, whatever the subfolder.
            place, where["subfolder"] = str(folder.parent), folder.name
    return _from_pretrained(auto, place, **where, **options)


def _is_merged(adapter: Adapter, config: Any, auto: Any, settings: Settings) -> bool:
    """Whether the weights in the adapter's own folder hold it already."""
    if adapter.base != adapter.name:
        return False
    if settings.adapter:
        return settings.adapter == "merged"
    is_merged = None
    if adapter.named_base:
        name, revision = adapter.named_base
        options = {"config": config, "dtype": "auto", "local_files_only": True}
        beside, random, _ = _load_base(adapter.name, auto, settings, **options)
        with suppress(OSError):  # the base is not on this machine
            base, lacking, _ = _from_pretrained(
                auto, name, revision=revision, trust_remote_code=settings.trust_remote_code, **options
            )
            is_merged = adapters.is_held_by(beside, base, adapter, {*random, *lacking})
    if is_merged is None:
        raise CoherenceError(
            f"{adapter.name} has both weights and an adapter, and nothing shows whether they hold it "
            'already; pass `adapter="merged"` if they do, or `adapter="unmerged"`'
        )
    return is_merged


def _refuse_unused(name: str, network: Any, keys: Sequence[str], settings: Settings) -> None:
    if not settings.allow_unused_weights and (unused := [key for key in keys if not _LEFTOVERS.search(key)]):
        raise CoherenceError(
            f"{type(network).__name__} has no place for these weights of {name}, so it may not be the model "
            f"that was trained: {some(unused, 3)}. If they play no part, pass `allow_unused_weights=True`"
        )


def load_body(name: str, config: Any, auto: Any, settings: Settings) -> tuple[Any, list[str]]:
    """A network in fp32 whose head and pooler may be random, and the names of the weights that are."""
    if adapter_of(name, settings.revision):
        raise CoherenceError(
            f"{name} has an adapter; merge it into its base with peft's merge_and_unload, and save that"
        )
    with _loading(name):
        network, random, unused = _load_base(name, auto, settings, config=config, dtype=torch.float32)
    prefix = f"{network.base_model_prefix}."
    in_body = "" if network.base_model is network else prefix
    if lacking := [key for key in random if key.startswith(in_body) and "pooler" not in key]:
        raise CoherenceError(
            f"the weights of {name} for {some(lacking, 3)} are missing or misshapen, and would be random"
        )
    parts = tuple(f"{part}." for part, _ in network.base_model.named_children())
    _refuse_unused(
        name, network, [key for key in unused if key.removeprefix(prefix).startswith(parts)], settings
    )
    return network, random


def load_network(name: str, config: Any, settings: Settings, device_map: Any = None) -> Any:
    """The trained network, whole. Its weights go straight to the device, or devices."""
    auto, adapter = _auto_class(name, config), adapter_of(name, settings.revision)
    with _loading(name):
        if adapter and _is_merged(adapter, config, auto, settings):
            adapter = None
        # Without a dtype, transformers 5 takes the checkpoint's, and half precision changes labels.
        network, random, unused = _load_base(
            name, auto, settings, config=config, dtype=dtype_of(settings), device_map=device_map
        )
        if adapter:
            _check_head_names(network, adapter, settings)
            network, random = adapters.merged(network, adapter, random)
    if random:
        raise CoherenceError(
            f"{name} has no trained {'language-model' if generates(config) else 'classification'} head: "
            f"its weights for {some(random, 3)} are missing or "
            "of another shape, and would be random. Use a checkpoint that was fine-tuned on the task"
        )
    _refuse_unused(name, network, unused, settings)
    return network.eval()


def _check_head_names(network: Any, adapter: Adapter, settings: Settings) -> None:
    """The base's names for its outputs say nothing about a head that was trained again."""
    is_named = adapter.has_config or (settings.labels and not settings.hypothesis_template)
    if network.config.num_labels > 1 and not is_named and adapters.changes_the_head(network, adapter):
        way = "" if settings.hypothesis_template else "give them in order with `labels=`, or "
        raise CoherenceError(
            f"{adapter.name} has its own head, but no names for its outputs; {way}save its config.json too"
        )


def restore(network: Any, folder: Path) -> None:
    """Give the network the weights that it was saved with. Their stored names may differ from its own."""
    with _loading(str(folder)):
        saved, random, unused = _from_pretrained(type(network), str(folder), dtype=network.dtype)
        if misfits := [*random, *unused]:
            raise CoherenceError(
                f"{folder} is damaged: its weights for {some(misfits, 3)} are missing or do not fit. "
                "Delete it to start again"
            )
        network.load_state_dict(saved.state_dict())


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


def ready_to_run(model: str | InMemory, settings: Settings) -> Any:
    """A network that is ours to change, on its device and in its type."""
    name, is_spread = model if isinstance(model, str) else model.name, settings.device == EVERY_GPU
    with explaining_out_of_memory(
        f'while loading {name}; use `dtype="bfloat16"`, another `device=`, or `device="{EVERY_GPU}"` to '
        "spread it over several GPUs"
    ):
        if isinstance(model, InMemory):  # it runs where it is, unless a device is named
            device = None if is_spread or settings.device is None else device_for(settings)
            with quietly():
                network = model.copy_network(device, dtype_of(settings))
        else:
            device = device_for(settings)
            device_map = "balanced" if is_spread else None if device.type == "cpu" else {"": device}
            network = load_network(model, load_config(model, settings), settings, device_map)
    if not generates(network.config) and getattr(network.config, "pad_token_id", None) is None:
        # Decoder heads refuse a batch unless they have a pad id. They get no padding, so name no real token.
        network.config.pad_token_id = -1
    return network


def device_for(settings: Settings) -> torch.device:
    return choose_device("cuda" if settings.device == EVERY_GPU else settings.device)


def devices_of(network: torch.nn.Module) -> str:
    return "+".join(sorted({str(parameter.device) for parameter in network.parameters()}))


def has_hooks(network: torch.nn.Module) -> bool:
    """Whether the user's code, or accelerate's, runs with its layers. transformers' own hooks only record."""
    hooks = (
        hook
        for module in network.modules()
        for hook in (module._forward_hooks | module._forward_pre_hooks).values()
    )
    return bool(accelerate_hooks(network)) or any(
        not getattr(hook, "__module__", "").startswith("transformers.") for hook in hooks
    )
