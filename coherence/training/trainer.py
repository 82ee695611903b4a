"""transformers' `Trainer` and its arguments, with our loss, our evaluation on the dev set, and progress."""

import json
import math
import shutil
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import torch
import transformers

from coherence.errors import CoherenceError, warn
from coherence.models.huggingface import loading
from coherence.models.huggingface.devices import (
    choose_device,
    is_out_of_memory,
    reduced_precision,
    restoring_random_state,
)
from coherence.models.huggingface.files import reason
from coherence.models.progress import ProgressBar
from coherence.options.training import Recipe
from coherence.training.collator import Collator
from coherence.training.record import Epoch, Hyperparameters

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
        lr_scheduler_type=recipe.schedule,
        warmup_steps=0 if recipe.schedule == "constant" else WARMUP,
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


SAVE_STEPS = 500
"""The steps between checkpoints. One is also saved at the end of each epoch."""


@contextmanager
def _as_os_error() -> Iterator[None]:
    """On a full disk torch, safetensors and tokenizers each raise a different type of exception."""
    try:
        yield
    except OSError:
        raise
    except Exception as error:
        raise OSError(f"saving failed, as it does on a full disk ({reason(error)})") from error


class Trainer(transformers.Trainer):
    data_collator: Any
    score_dev: Callable[[Path], dict[str, float | None]]
    """Gives the dev set's figures for a saved model."""
    forward: Callable[[Any, Any, dict[str, torch.Tensor]], Any]
    """`network.forward`, or its packed stand-in."""

    def training_step(self, model: Any, inputs: Any, num_items_in_batch: Any = None) -> torch.Tensor:
        """Run the micro-batches in turn. Devices share their gradients only after the last."""
        step, (*others, last) = super().training_step, inputs["micro_batches"]
        with self.accelerator.no_sync(model):
            losses = [step(model, micro_batch) for micro_batch in others]
        return torch.stack([*losses, step(model, last)]).sum()

    def compute_loss(self, model: Any, inputs: Any, *_: Any, **__: Any) -> Any:
        return self.data_collator.loss(self.forward(model, self.model, inputs["inputs"]), inputs)

    def save_model(self, *arguments: Any, **options: Any) -> None:
        with _as_os_error():
            super().save_model(*arguments, **options)

    def _save_checkpoint(self, *arguments: Any, **options: Any) -> None:
        with _as_os_error():
            super()._save_checkpoint(*arguments, **options)

    def _load_from_checkpoint(self, resume_from_checkpoint: str, model: Any = None) -> None:
        """transformers' own passes over what it does not find, and misses weights that it renamed to save."""
        folder = Path(resume_from_checkpoint)
        for name in ("optimizer.pt", "scheduler.pt", "rng_state*.pth"):
            if not any(folder.glob(name)):
                raise CoherenceError(f"{folder} is damaged: it has no {name}. Delete it to start again")
        loading.restore(self.model, folder)

    def evaluate(self, *_: Any, **__: Any) -> dict[str, float]:
        folder = Path(str(self.args.output_dir)) / "evaluated"
        self.save_model(str(folder))
        self.accelerator.wait_for_everyone()
        with restoring_random_state(self.args.device):  # so that no dev set changes how training goes
            figures = self.score_dev(folder)
        metrics = {f"eval_{name}": value for name, value in figures.items() if value is not None}
        metrics["eval_merit"] = Epoch.model_validate({"loss": 0, **figures}).selection_score or 0.0
        self.log(metrics)
        self.control.should_evaluate = False
        return metrics


def history(state: transformers.TrainerState) -> list[Epoch]:
    steps: dict[float, dict[str, float]] = {}
    for entry in state.log_history:
        steps.setdefault(entry["step"], {}).update(entry)
    return [
        Epoch(loss=logged["loss"], dev=logged.get("eval_dev"), flagged=logged.get("eval_flagged"))
        for logged in steps.values()
        if "loss" in logged
    ]


class ProgressCallback(transformers.TrainerCallback):
    def __init__(self, collator: Collator, bar: ProgressBar, report: Callable[[int, Epoch], None]) -> None:
        self.collator, self.bar, self.report = collator, bar, report

    def on_epoch_begin(self, args: Any, state: Any, control: Any, **_: Any) -> None:
        self.collator.epoch = int(state.epoch or 0)

    def on_step_end(self, args: Any, state: Any, control: Any, **_: Any) -> None:
        self.bar.reach(state.global_step / state.max_steps)
        # The last step of an epoch is saved after it has been evaluated, or a kill would skip the evaluation.
        control.should_save |= state.global_step % SAVE_STEPS == 0 and not state.epoch.is_integer()
        if state.epoch.is_integer():
            control.should_save = False

    def on_epoch_end(self, args: Any, state: Any, control: Any, model: Any = None, **_: Any) -> None:
        if not all(parameter.isfinite().all() for parameter in model.parameters()):
            raise CoherenceError(
                "training diverged: some weights are NaN or infinite. Lower `learning_rate=`, or pass "
                '`precision="fp32"`'
            )

    def on_save(self, args: Any, state: Any, control: Any, **_: Any) -> None:
        if state.epoch.is_integer():
            epochs = history(state)
            self.report(len(epochs), epochs[-1])


def drop_incomplete_checkpoints(folder: Path) -> None:
    """Delete incomplete checkpoints. `trainer_state.json` is written last, so they lack it."""
    for checkpoint in folder.glob("checkpoint-*"):
        try:
            json.loads((checkpoint / "trainer_state.json").read_bytes())
        except (OSError, ValueError):
            shutil.rmtree(checkpoint)
