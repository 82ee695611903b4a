"""Log accuracy and coherence at each evaluation of the user's own `Trainer`."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, Self, Unpack

import torch
from torch.distributed.tensor import DTensor
from transformers import Trainer, TrainerCallback, TrainerControl, TrainerState, TrainingArguments

from coherence.data.dataset import Data
from coherence.errors import CoherenceError, collecting_warnings, warn
from coherence.models.huggingface.devices import restoring_random_state
from coherence.options.keywords import ScoreKeywords
from coherence.options.reading import SelectionOptions
from coherence.options.settings import Settings
from coherence.scoring.pipeline import planned, scored
from coherence.scoring.predict import Predictor
from coherence.scoring.run import Run

METRICS = {"accuracy": "annotated_accuracy", "strict": "strict_coherence", "lenient": "lenient_coherence"}
"""The logged name of each figure. Plain `accuracy` is left to the user's `compute_metrics`."""
_SPEED = "_samples_per_second"


class CoherenceCallback(TrainerCallback):
    """Adds `eval_annotated_accuracy`, `eval_strict_coherence` and `eval_lenient_coherence` to evaluations.

    So `metric_for_best_model="strict_coherence"` picks the most coherent checkpoint. The figures are those of
    `coherence.score(data, model, **options)`. `tokenizer` is needed only if the Trainer has no
    `processing_class`. With `name="ce"` the metrics are `eval_ce_strict_coherence` and so on.

    >>> coherence.CoherenceCallback("starter-dialogues", name="dev").metrics["strict"]
    'eval_dev_strict_coherence'
    """

    def __init__(
        self,
        data: Data,
        *,
        tokenizer: Any = None,
        name: str = "",
        **options: Unpack[ScoreKeywords],
    ) -> None:
        if unknown := options.keys() - {*Settings.keywords(), *SelectionOptions.keywords()}:
            raise CoherenceError(f"bad option {min(unknown)}: the callback takes those of `coherence.score`")
        self.plan, self.settings = planned(data, None, options)
        if not self.plan.annotated:
            raise CoherenceError(f"{self.plan.dataset.name} has no annotated evidence, which coherence needs")
        self.tokenizer = tokenizer
        self.metrics = {
            figure: f"eval_{name}_{key}" if name else f"eval_{key}" for figure, key in METRICS.items()
        }
        self.run: Run | None = None
        """The latest evaluation's run."""
        self._is_first = False
        self._first_eval_set: str | None = None
        self._warned: set[str] = set()

    def attach(self, trainer: Trainer) -> Self:
        """Add the callback before the Trainer's loggers, so that TensorBoard and the like get the figures."""
        callbacks = trainer.callback_handler.callbacks
        callbacks[:] = [self, *(callback for callback in callbacks if callback is not self)]
        self._is_first = True
        return self

    def on_train_begin(
        self, args: TrainingArguments, state: TrainerState, control: TrainerControl, **kwargs: Any
    ) -> None:
        """Make a dry run, so that unnamed labels or a text that is too long do not cost an epoch."""
        with self._predictor(args, state, **kwargs) as predictor:
            predictor.cost(self.plan)
            if args.report_to and not self._is_first:
                warn(
                    f"{', '.join(args.report_to)} will not get the coherence, since the Trainer calls its "
                    "loggers first; add the callback with CoherenceCallback(...).attach(trainer)"
                )

    def on_log(
        self, args: TrainingArguments, state: TrainerState, control: TrainerControl, **kwargs: Any
    ) -> None:
        # `evaluate` logs its metrics, then hands the same dictionary to `on_evaluate` and returns it. What is
        # added here therefore reaches early stopping, wherever that stands in the list of callbacks.
        logs = kwargs["logs"]
        if not self._is_due(logs):
            return
        if taken := logs.keys() & self.metrics.values():
            raise CoherenceError(f"the evaluation already has {min(taken)}; give the callback a `name=`")
        with self._predictor(args, state, **kwargs) as predictor:
            self.run = scored(self.plan, predictor)
        figures = {key: getattr(self.run, figure) for figure, key in self.metrics.items()}
        logs.update(figures)
        state.log_history[-1].update(figures)  # the Trainer stored a copy before it called us

    def _is_due(self, logs: dict[str, Any]) -> bool:
        """Whether this is an evaluation's log. Of several sets, only the first: patience counts each log."""
        prefix = next((key.removesuffix(_SPEED) for key in logs if key.endswith(_SPEED)), "")
        if prefix.startswith("eval_"):
            self._first_eval_set = self._first_eval_set or prefix
        return prefix in ("eval", self._first_eval_set)

    @contextmanager
    def _predictor(
        self, args: TrainingArguments, state: TrainerState, model: Any, processing_class: Any, **_: Any
    ) -> Iterator[Predictor]:
        """The model as it is now. It draws none of training's random numbers, and warns once."""
        if any(map(_is_sharded, model.parameters())):
            raise CoherenceError(
                "the model's weights are spread over processes (FSDP, ZeRO-3 or tensor parallelism), so none "
                "can score it; leave the callback out, and run `coherence score` on the saved checkpoints"
            )
        settings = self.settings
        # The processes share the spans, and all get the same figures, so all stop at the same step.
        if args.world_size > 1:
            device = settings.device or ("cpu" if args.device.type == "cpu" else None)
            settings = settings.model_copy(update={"distributed": True, "device": device})
        tokenizer = processing_class if self.tokenizer is None else self.tokenizer
        with collecting_warnings(silently=True) as warnings, restoring_random_state(args.device):
            yield Predictor(model, settings, tokenizer=tokenizer, quiet=True)
        for message in warnings:
            kind = re.sub(r"[\d.,]+", "", message)  # its figures change as the model learns
            if state.is_world_process_zero and kind not in self._warned:
                self._warned.add(kind)
                warn(message)


def _is_sharded(parameter: torch.nn.Parameter) -> bool:
    marks = ("ds_id", "_fsdp_flattened", "_is_flat_param")  # ZeRO-3's, and the first FSDP's
    return isinstance(parameter, DTensor) or any(hasattr(parameter, mark) for mark in marks)
