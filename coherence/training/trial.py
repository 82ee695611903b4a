"""Train one model from the base, resuming from its last checkpoint if there is one."""

import math
import shutil
from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import torch
import transformers
from transformers.trainer_utils import get_last_checkpoint

from coherence.data.files import writing
from coherence.errors import CoherenceError, count, warn
from coherence.models.distributed import MainProcess
from coherence.models.huggingface.devices import choose_device, is_out_of_memory, reduced_precision
from coherence.models.huggingface.encoders import HeadEncoder
from coherence.models.huggingface.files import reason
from coherence.models.huggingface.loading import quietly
from coherence.models.progress import ProgressBar
from coherence.schemas.examples import Example
from coherence.schemas.settings import Settings
from coherence.schemas.training import Epoch, Hyperparameters, Recipe, Trial
from coherence.scoring.trained_on import hashes_in, record_trained_on
from coherence.tasks.base import Task
from coherence.tasks.spans import full_span
from coherence.training import network
from coherence.training.collator import Collator, encoder_of
from coherence.training.evaluation import Evaluator
from coherence.training.instances import InstanceBuilder
from coherence.training.trainer import ProgressCallback, Trainer, drop_incomplete_checkpoints, history

WARMUP, WEIGHT_DECAY = 0.06, 0.01
_PRECISIONS = {torch.bfloat16: "bf16", torch.float16: "fp16", None: "fp32"}
_NOT_THE_MODEL = shutil.ignore_patterns("*.pt", "*.pth", "training_args.bin", "trainer_state.json")
_BLOCK = 4096


class Variant(NamedTuple):
    """The data of a trial: all of it, an ablation, or all but one fold."""

    name: str
    train: Sequence[Example]
    dev: Sequence[Example]


@dataclass(frozen=True)
class Trials:
    base: str
    task: Task[Any]
    recipe: Recipe
    settings: Settings
    work: Path
    main_process: MainProcess

    def model_of(self, variant: str, choices: Hyperparameters) -> Path:
        name = f"{choices.learning_rate!r}-{choices.batch_size}-{choices.seed}"
        return self.work / variant / name / "model"

    def check_lengths(self, examples: Sequence[Example]) -> int:
        """Encode every full text, so that bad input fails early. Returns how many will be truncated."""
        encoder, cut = self._encoder(self._trainable(), may_cut=self.settings.truncate), 0
        for start in range(0, len(examples), _BLOCK):
            wanted = [(example, [full_span(example)]) for example in examples[start : start + _BLOCK]]
            encoded = encoder.encode(list(self.task.requests(wanted, self.settings.template)))
            cut += sum(encoder.limit.exceeded_by(span.tokens) for span in encoded)
        return cut

    def run(self, variant: Variant, choices: Hyperparameters) -> Trial:
        model = self.model_of(variant.name, choices)
        record, checkpoints = model.with_name("trial.json"), model.with_name("checkpoints")
        if not self.main_process.run(record.exists):
            inherited = hashes_in(self.base)
            trial, best = self._train(variant, choices, checkpoints)

            def save_best() -> None:
                shutil.copytree(best, model, ignore=_NOT_THE_MODEL, dirs_exist_ok=True)
                record_trained_on(model, variant.train, inherited)
                with writing(record) as file:
                    file.write(trial.model_dump_json())
                shutil.rmtree(checkpoints)

            self.main_process.run(save_best)
        return self.main_process.run(lambda: Trial.model_validate_json(record.read_bytes()))

    def _trainable(self) -> network.Trainable:
        return network.prepare(self.base, self.task, self.recipe, self.settings)

    def _encoder(self, trainable: network.Trainable, *, may_cut: bool) -> HeadEncoder:
        return encoder_of(
            self.task, trainable.network, trainable.tokenizer, self.settings.max_length, may_cut=may_cut
        )

    def _train(self, variant: Variant, choices: Hyperparameters, folder: Path) -> tuple[Trial, Path]:
        """The trial, and the checkpoint of its best epoch."""
        self.main_process.run(partial(drop_incomplete_checkpoints, folder))
        last = self.main_process.run(lambda: get_last_checkpoint(folder) if folder.exists() else None)
        transformers.set_seed(choices.seed)
        trainable = self._trainable()
        arguments = self._arguments(variant, choices, folder, trainable)
        # A shuffled copy may have a few more tokens than its original, whose length has been checked.
        encoder = self._encoder(trainable, may_cut=True)
        tokens = self.settings.batch_tokens or (8192 if arguments.device.type == "cuda" else 1024)
        builder = InstanceBuilder(self.task, self.settings.template, self.recipe, choices.seed)
        collator = Collator(trainable, builder, encoder, tokens)
        with ProgressBar(1, quiet=not self.main_process.is_main, verb="Training") as bar, quietly():
            bar.say(
                f"{variant.name}: {count(len(variant.train), 'example')}, learning rate "
                f"{choices.learning_rate:g}, batch {choices.batch_size}, seed {choices.seed}"
                + (f"; resuming after step {last.rpartition('-')[2]}" if last else "")
            )
            trainer = Trainer(
                trainable.network,
                arguments,
                collator,
                variant.train,
                variant.dev or None,
                callbacks=[ProgressCallback(collator, bar, lambda *about: bar.say(self._line(*about)))],
            )
            trainer.score_dev = lambda saved: Evaluator(saved, self.task, self.settings).on_dev(
                variant.dev, self.recipe
            )
            trainer.remove_callback(transformers.PrinterCallback)
            try:
                trainer.train(resume_from_checkpoint=last)
            except RuntimeError as error:
                if not is_out_of_memory(error):
                    raise
                raise CoherenceError(
                    f"out of memory with {tokens:,} tokens at a time. Run the same command with a lower "
                    "--batch-tokens: it resumes, and the steps stay the same"
                ) from None
        epochs, state = history(trainer.state), trainer.state
        step = state.best_global_step or state.global_step
        trial = Trial(
            variant=variant.name,
            choices=choices,
            examples=len(variant.train),
            epochs=epochs,
            best_epoch=step * len(epochs) // state.global_step,
            precision="bf16" if arguments.bf16 else "fp16" if arguments.fp16 else "fp32",
            device=arguments.device.type,
            outputs=trainable.outputs,
            head=trainable.head,
        )
        return trial, folder / f"checkpoint-{step}"

    def _line(self, number: int, epoch: Epoch) -> str:
        shares = {f"dev {self.recipe.select}": epoch.dev, "shuffles flagged": epoch.flagged}
        figures = "".join(f", {name} {100 * x:.1f}" for name, x in shares.items() if x is not None)
        return f"  epoch {number} of {self.recipe.epochs}: loss {epoch.loss:.3f}{figures}"

    def _arguments(
        self, variant: Variant, choices: Hyperparameters, folder: Path, trainable: network.Trainable
    ) -> transformers.TrainingArguments:
        device, precision = choose_device(self.settings.device), str(self.recipe.precision)
        if device.index is not None:
            raise CoherenceError(
                f"training takes --device {device.type}; pick cards with CUDA_VISIBLE_DEVICES"
            )
        native = _PRECISIONS[reduced_precision(device)]
        if precision == "auto":
            precision = native
        elif precision not in ("fp32", native) and not (precision == "fp16" and device.type == "cuda"):
            raise CoherenceError(f"this {device.type} has no fast {precision}; drop --precision")
        if precision != "fp32" and (fault := _autocast_fault(trainable.network, device, precision)):
            if self.recipe.precision != "auto":
                raise CoherenceError(
                    f"{self.base} cannot run in {precision} ({fault}); pass --precision fp32"
                )
            warn(f"{self.base} cannot run in {precision} ({fault}), so it is trained in fp32")
            precision = "fp32"
        arguments = transformers.TrainingArguments(
            output_dir=str(folder.resolve()),
            num_train_epochs=self.recipe.epochs,
            learning_rate=choices.learning_rate,
            warmup_steps=WARMUP,
            weight_decay=WEIGHT_DECAY,
            seed=choices.seed,
            use_cpu=device.type == "cpu",
            bf16=precision == "bf16",
            fp16=precision == "fp16",
            logging_strategy="epoch",
            eval_strategy="epoch" if variant.dev else "no",
            save_strategy="epoch",
            save_total_limit=1,
            metric_for_best_model="merit" if variant.dev else None,
            greater_is_better=True,
            remove_unused_columns=False,
            dataloader_pin_memory=device.type == "cuda",
            ddp_broadcast_buffers=False,  # processes make different numbers of forward passes in a step
            ddp_timeout=7 * 24 * 3600,
            disable_tqdm=True,
            report_to="none",
        )
        devices = arguments.world_size * max(1, arguments.n_gpu)
        if choices.batch_size % devices:
            fitting = devices * math.ceil(choices.batch_size / devices)
            raise CoherenceError(
                f"{devices} devices cannot share --batch-size {choices.batch_size} evenly; use {fitting}"
            )
        arguments.per_device_train_batch_size = choices.batch_size // devices
        return arguments


def _autocast_fault(model: Any, device: torch.device, precision: str) -> str | None:
    """DeBERTa v1 fills its 16-bit attention scores with fp32's lowest number, which overflows."""
    dtype = next(dtype for dtype, name in _PRECISIONS.items() if name == precision)
    ids = torch.full((1, 4), model.config.get_text_config().vocab_size // 2, device=device)
    try:
        with torch.no_grad(), torch.random.fork_rng(), torch.autocast(device.type, dtype):
            body = model.to(device).base_model
            (body.get_encoder() if model.config.is_encoder_decoder else body)(input_ids=ids)
    except RuntimeError as error:
        return None if is_out_of_memory(error) else reason(error)
    return None
