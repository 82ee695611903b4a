"""Train one model from the base, resuming from its last checkpoint if there is one."""

import shutil
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import transformers
from transformers.trainer_utils import get_last_checkpoint

from coherence.errors import count
from coherence.io.output import writing
from coherence.models.distributed import MainProcess
from coherence.models.huggingface import loading
from coherence.models.huggingface.devices import explaining_out_of_memory, free_memory, in_stated_precision
from coherence.models.huggingface.encoders import Encoder
from coherence.models.progress import ProgressBar
from coherence.options.settings import Settings
from coherence.options.training import Recipe
from coherence.schemas.examples import Example
from coherence.scoring.trained_on import hashes_in, record_trained_on
from coherence.tasks.base import FreeText, Task
from coherence.tasks.spans import full_span, requests_for
from coherence.training import extractive, network
from coherence.training.collator import Collator
from coherence.training.evaluation import Evaluator
from coherence.training.folder import copy_file, files_in
from coherence.training.instances import InstanceBuilder
from coherence.training.packed import pack
from coherence.training.record import Epoch, Hyperparameters, Trial
from coherence.training.trainer import (
    ProgressCallback,
    Trainer,
    choose_precision,
    drop_incomplete_checkpoints,
    history,
    training_arguments,
    training_device,
)

_NOT_THE_MODEL = (".pt", ".pth", "training_args.bin", "trainer_state.json")
_BLOCK = 4096


class Variant(NamedTuple):
    """The data of a trial: all of it, an ablation, or all but one fold."""

    name: str
    train: Sequence[Example]
    dev: Sequence[Example]


class _Head(NamedTuple):
    """What differs between training a classifier and an extractive head."""

    prepare: Callable[[str, Task[Any], Recipe, Settings], network.Trainable]
    collator: type[Collator]
    auto_class: Any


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

    def check(self, examples: Sequence[Example]) -> int:
        """Refuse a text or a base that training would fail on. Returns how many texts will be truncated."""
        modules, tokenizer = loading.without_weights(self.base, self.settings, self._head.auto_class)
        encoder, cut = self._encoder(modules, tokenizer, may_cut=self.settings.truncate), 0
        for start in range(0, len(examples), _BLOCK):
            wanted = [(example, [full_span(example)]) for example in examples[start : start + _BLOCK]]
            encoded = encoder.encode(list(requests_for(wanted, self.settings.template)))
            cut += sum(encoder.limit.exceeded_by(span.tokens) for span in encoded)
        self._trainable()
        return cut

    def run(self, variant: Variant, choices: Hyperparameters) -> Trial:
        model = self.model_of(variant.name, choices)
        record, checkpoints = model.with_name("trial.json"), model.with_name("checkpoints")
        if not self.main_process.run(record.exists):
            inherited = hashes_in(self.base)
            advice = f"while loading {self.base}; use a smaller model or another `device=`"
            with explaining_out_of_memory(advice), in_stated_precision():
                trial, best = self._train(variant, choices, checkpoints)
            free_memory()

            def save_best() -> None:
                for name in files_in(best):
                    if not name.name.endswith(_NOT_THE_MODEL):
                        copy_file(best / name, model / name)
                record_trained_on(model, variant.train, inherited)
                with writing(record) as file:
                    file.write(trial.model_dump_json())
                shutil.rmtree(checkpoints)

            self.main_process.run(save_best)
        return self.main_process.run(lambda: Trial.model_validate_json(record.read_bytes()))

    @property
    def _head(self) -> _Head:
        if isinstance(self.task.output, FreeText):
            return _Head(
                extractive.prepare, extractive.ExtractiveCollator, transformers.AutoModelForQuestionAnswering
            )
        return _Head(network.prepare, Collator, transformers.AutoModelForSequenceClassification)

    def _trainable(self) -> network.Trainable:
        return self._head.prepare(self.base, self.task, self.recipe, self.settings)

    def _encoder(self, modules: Any, tokenizer: Any, *, may_cut: bool) -> Encoder:
        return self._head.collator.encoder_of(
            self.task, modules, tokenizer, self.settings.max_length, may_cut=may_cut
        )

    def _train(self, variant: Variant, choices: Hyperparameters, folder: Path) -> tuple[Trial, Path]:
        """The trial, and the checkpoint of its best epoch."""
        self.main_process.run(partial(drop_incomplete_checkpoints, folder))
        last = self.main_process.run(lambda: get_last_checkpoint(folder) if folder.exists() else None)
        transformers.set_seed(choices.seed)
        trainable = self._trainable()
        device = training_device(self.settings.device)
        precision = choose_precision(self.recipe.precision, self.base, trainable.network, device)
        arguments = training_arguments(
            self.recipe, choices, folder, device, precision, has_dev=bool(variant.dev)
        )
        forward = pack(self.base, trainable.network).forward if self.recipe.packed else network.forward
        # A shuffled copy may have a few more tokens than its original, whose length has been checked.
        encoder = self._encoder(trainable.network, trainable.tokenizer, may_cut=True)
        tokens = self.settings.batch_tokens or (8192 if arguments.device.type == "cuda" else 1024)
        builder = InstanceBuilder(self.task, self.settings.template, self.recipe, choices.seed, self.settings)
        collator = self._head.collator(trainable, builder, encoder, tokens)
        with ProgressBar(1, quiet=not self.main_process.is_main, verb="Training") as bar, loading.quietly():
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
            trainer.forward, trainer.score_dev = forward, partial(self._score_dev, variant.dev)
            trainer.remove_callback(transformers.PrinterCallback)
            with explaining_out_of_memory(
                f"with {tokens:,} tokens at a time. Run the same command with a lower `batch_tokens=`: "
                "it resumes, and the steps stay the same"
            ):
                trainer.train(resume_from_checkpoint=last)
        epochs, state = history(trainer.state), trainer.state
        step = state.best_global_step or state.global_step
        trial = Trial(
            variant=variant.name,
            choices=choices,
            examples=len(variant.train),
            epochs=epochs,
            best_epoch=step * len(epochs) // state.global_step,
            precision=precision,
            device=arguments.device.type,
            outputs=trainable.outputs,
            head=trainable.head,
        )
        return trial, folder / f"checkpoint-{step}"

    def _score_dev(self, dev: Sequence[Example], saved: Path) -> dict[str, float | None]:
        return Evaluator(saved, self.task, self.settings).on_dev(dev, self.recipe)

    def _line(self, number: int, epoch: Epoch) -> str:
        shares = {f"dev {self.recipe.select}": epoch.dev, "shuffles flagged": epoch.flagged}
        figures = "".join(f", {name} {100 * x:.1f}" for name, x in shares.items() if x is not None)
        return f"  epoch {number} of {self.recipe.epochs}: loss {epoch.loss:.3f}{figures}"
