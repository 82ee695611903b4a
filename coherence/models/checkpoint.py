"""A Hugging Face sequence classifier or multiple-choice head as a model."""

import inspect
from collections.abc import Iterable
from importlib.metadata import version

import torch

from coherence.errors import CoherenceError
from coherence.models import heads, loading
from coherence.models.base import Line, Output
from coherence.models.batching import run_batches
from coherence.models.devices import choose_device, default_batch_tokens, is_out_of_memory
from coherence.models.tokens import Encoder
from coherence.schemas.predictions import Answer
from coherence.schemas.runs import Source
from coherence.schemas.settings import Settings


class Checkpoint:
    def __init__(
        self, name: str, data_classes: tuple[str, ...] | None, settings: Settings, cut_at: int | None = None
    ) -> None:
        """`data_classes` is None for a choice task. `cut_at` is the protocol's own limit in tokens."""
        self.name = name
        self.device = choose_device(settings.device)
        self.budget = settings.batch_tokens or default_batch_tokens(self.device)
        config = loading.load_config(name, settings)
        self.multiple_choice = loading.has_head(config, "ForMultipleChoice")
        # The weights come before the labels: an untrained head also has LABEL_0, and naming it is no fix.
        self.network, self.warnings = loading.load_network(name, config, settings)
        self.classes: tuple[str, ...] | None = None
        if data_classes is None:
            heads.check_story_head(name, config, settings.labels)
        else:
            self.classes, doubts = heads.entailment_classes(name, config, settings.labels, data_classes)
            self.warnings += doubts
        tokenizer = loading.load_tokenizer(name, settings)
        limits = (loading.token_limit(self.network, tokenizer), settings.max_length, cut_at)
        limit = min(filter(None, limits), default=None)
        may_cut = settings.truncate or limit == cut_at
        self.encoder = Encoder(tokenizer, limit, may_cut, getattr(config, "vocab_size", None) or 2**31)
        self.takes_token_types = "token_type_ids" in inspect.signature(self.network.forward).parameters
        self.revision = loading.identity(name, settings)
        try:
            self.network.to(self.device)
        except RuntimeError as error:
            if is_out_of_memory(error):
                raise CoherenceError(f"{name} does not fit on {self.device}; use another --device") from None
            raise

    def predict(self, lines: Iterable[Line]) -> Output:
        inputs = self.encoder.encode(lines)
        logits = run_batches(self._forward, inputs, self.budget).double()
        if broken := (~logits.isfinite().all(dim=1)).nonzero().flatten().tolist():
            raise CoherenceError(
                f"{self.name} gave NaN or infinite logits on {inputs.names[broken[0]]} "
                f"({len(broken):,} of {len(logits):,} inputs), so no figure can be given; check its weights"
            )
        if self.classes is None:
            answers = [
                Answer.from_probs(logits[stories, 0].softmax(0).tolist()) for stories in inputs.of_line
            ]
        else:
            rows = logits.softmax(1).tolist()
            distinct = [Answer.from_probs(dict(zip(self.classes, row, strict=True))) for row in rows]
            answers = [distinct[number] for (number,) in inputs.of_line]
        source = Source(
            kind="checkpoint",
            name=self.name,
            revision=self.revision,
            classes=self.classes and list(self.classes),
            device=str(self.device),
            dtype=str(self.network.dtype).removeprefix("torch."),
            truncation=self.encoder.truncation(inputs),
            packages={package: version(package) for package in ("torch", "transformers", "tokenizers")},
            warnings=self.warnings + self.encoder.warnings(inputs),
        )
        return Output(answers, source)

    @torch.inference_mode()
    def _forward(self, batch: dict[str, torch.Tensor]) -> torch.Tensor:
        if not self.takes_token_types:
            batch.pop("token_type_ids", None)
        if self.multiple_choice:  # such a head scores each choice alone, so a story can go in as the only one
            batch = {name: tensor.unsqueeze(1) for name, tensor in batch.items()}
        logits: torch.Tensor = self.network(**{name: t.to(self.device) for name, t in batch.items()}).logits
        return logits
