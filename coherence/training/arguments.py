"""A trial's `TrainingArguments`: its device, its precision, and its batch on each device."""

import math
from pathlib import Path
from typing import Any

import torch
import transformers

from coherence.errors import CoherenceError, warn
from coherence.models.huggingface.devices import (
    choose_device,
    is_out_of_memory,
    reduced_precision,
    restoring_random_state,
)
from coherence.models.huggingface.files import reason
from coherence.options.training import Recipe
from coherence.training.record import Hyperparameters

WARMUP, WEIGHT_DECAY = 0.06, 0.01
_DTYPES = {"bf16": torch.bfloat16, "fp16": torch.float16, "fp32": None}


class Arguments(transformers.TrainingArguments):
    @property
    def n_gpu(self) -> int:
        """One GPU for each process. With more, `Trainer` uses `DataParallel` and drops mixed precision."""
        return min(1, self.visible_gpus)

    @property
    def visible_gpus(self) -> int:
        return int(super().n_gpu)


def training_device(name: str | None) -> torch.device:
    device = choose_device(name)
    if device.index is not None:
        raise CoherenceError(f'training takes `device="{device.type}"`; pick cards with CUDA_VISIBLE_DEVICES')
    return device


def choose_precision(asked: str, base: str, network: Any, device: torch.device) -> str:
    """`auto` takes 16 bits where they are faster and work. Any other choice is obeyed or refused."""
    fastest = next(name for name, dtype in _DTYPES.items() if dtype == reduced_precision(device))
    precision = fastest if asked == "auto" else asked
    if precision == "fp16" and device.type != "cuda":
        raise CoherenceError(
            f'`precision="fp16"` needs a CUDA device; on the {device.type}, use bf16 or fp32'
        )
    if precision != "fp32" and (fault := _autocast_fault(network, device, _DTYPES[precision])):
        if asked != "auto":
            raise CoherenceError(f'{base} cannot run in {precision} ({fault}); pass `precision="fp32"`')
        warn(f"{base} cannot run in {precision} ({fault}), so it is trained in fp32")
        return "fp32"
    if precision == "bf16" != fastest:
        warn(f"this {device.type} has no fast bf16, so training may be quicker without `precision=`")
    return precision


def _autocast_fault(model: Any, device: torch.device, dtype: torch.dtype | None) -> str | None:
    """DeBERTa v1 fills its 16-bit attention scores with fp32's lowest number, which overflows."""
    ids = torch.full((1, 4), model.config.get_text_config().vocab_size // 2, device=device)
    try:
        body = model.to(device).base_model
        with torch.no_grad(), restoring_random_state(model.device), torch.autocast(device.type, dtype):
            (body.get_encoder() if model.config.is_encoder_decoder else body)(input_ids=ids)
    except RuntimeError as error:
        if is_out_of_memory(error):
            raise
        return reason(error)
    return None


def training_arguments(
    recipe: Recipe,
    choices: Hyperparameters,
    folder: Path,
    device: torch.device,
    precision: str,
    *,
    has_dev: bool,
) -> Arguments:
    arguments = Arguments(
        output_dir=str(folder.resolve()),
        num_train_epochs=recipe.epochs,
        learning_rate=choices.learning_rate,
        warmup_steps=WARMUP,
        weight_decay=WEIGHT_DECAY,
        seed=choices.seed,
        use_cpu=device.type == "cpu",
        bf16=precision == "bf16",
        fp16=precision == "fp16",
        logging_strategy="epoch",
        eval_strategy="epoch" if has_dev else "no",
        save_strategy="epoch",
        save_total_limit=1,
        metric_for_best_model="merit" if has_dev else None,
        greater_is_better=True,
        remove_unused_columns=False,
        dataloader_pin_memory=device.type == "cuda",
        ddp_broadcast_buffers=False,  # processes make different numbers of forward passes in a step
        ddp_timeout=7 * 24 * 3600,
        disable_tqdm=True,
        report_to="none",
    )
    if precision == "fp32":
        arguments.mixed_precision = "no"  # or the precision in accelerate's configuration would apply
    devices = arguments.world_size
    if choices.batch_size % devices:
        fitting = devices * math.ceil(choices.batch_size / devices)
        raise CoherenceError(
            f"{devices} devices cannot share `batch_size={choices.batch_size}` evenly; use {fitting}"
        )
    arguments.per_device_train_batch_size = choices.batch_size // devices
    if (gpus := arguments.visible_gpus) > 1:
        warn(
            f"training uses one of {gpus} GPUs. For all, start it with "
            f"`torchrun --nproc-per-node {gpus} -m coherence train ...`"
        )
    return arguments
