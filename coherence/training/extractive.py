"""Train an extractive head: its start and end logits point at the answer (Devlin et al. 2019).

As in scoring, the first token stands for "no answer", and the last for `invalid`.
"""

from collections.abc import Iterator, Sequence
from typing import Any

import torch
import transformers

from coherence.errors import CoherenceError
from coherence.models.huggingface import loading
from coherence.models.huggingface.encoders import Encoded
from coherence.models.huggingface.extractive import ExtractiveEncoder
from coherence.models.huggingface.files import stored_fields
from coherence.models.outputs import adapter_for
from coherence.models.outputs.free_text import answer_ranges
from coherence.options.settings import Settings
from coherence.options.training import Recipe
from coherence.schemas.labels import INVALID
from coherence.tasks.base import Task
from coherence.training.collator import Collator, MicroBatch, padded
from coherence.training.instances import Instance
from coherence.training.network import Trainable, new_last_layer, padding_tokenizer

_LOGITS = ("start", "end")


def prepare(base: str, task: Task[Any], recipe: Recipe, settings: Settings) -> Trainable:
    adapter_for(task).label_words({}, settings.labels)  # refuses `labels=`
    config = loading.load_config(base, settings)
    keeps_head = loading.has_head(config, "ForQuestionAnswering") and not recipe.new_head
    config.id2label, config.label2id = dict(enumerate(_LOGITS)), {name: i for i, name in enumerate(_LOGITS)}
    config.update(stored_fields(settings.template) | {"flags_invalid": recipe.invalidate})
    network, missing = loading.load_body(base, config, transformers.AutoModelForQuestionAnswering, settings)
    if is_new := bool(missing) or not keeps_head:
        new_last_layer(network, len(_LOGITS))
    tokenizer = padding_tokenizer(base, network, settings)
    if recipe.invalidate and not tokenizer("a", "b", return_special_tokens_mask=True).special_tokens_mask[-1]:
        raise CoherenceError(
            f"`invalidate=True` flags a question at the closing separator, and {base} has none"
        )
    outputs = (*_LOGITS, *[INVALID] * recipe.invalidate)
    return Trainable(network, tokenizer, outputs, "extractive, " + ("new" if is_new else "the base's"))


class ExtractiveCollator(Collator):
    encoder_type = ExtractiveEncoder

    def _instances(self, example: Any) -> Iterator[Instance]:
        """Without the spans that need an answer which stands elsewhere in the text."""
        for instance in super()._instances(example):
            if not _has_text(instance) or self._ranges(instance):
                yield instance

    def _ranges(self, instance: Instance) -> list[range]:
        return answer_ranges(instance.example, instance.request.units, self.builder.template)

    def _runs(self, instance: Instance, encoded: Encoded) -> list[tuple[int, int]]:
        """The first and last token of each right answer."""
        (item,), offsets = encoded.inputs, encoded.offsets
        if not _has_text(instance):
            position = item.size - 1 if instance.answer == INVALID else 0
            return [(position, position)]
        runs = set()
        for found in self._ranges(instance):
            tokens = [i for i in item.context if offsets[i][0] < found.stop and offsets[i][1] > found.start]
            is_cut = encoded.tokens > item.size and found.stop > offsets[item.context[-1]][1]
            if tokens and not is_cut:
                runs.add((tokens[0], tokens[-1]))
        return sorted(runs) or [(0, 0)]  # truncation took the answer away

    def _targets(self, pairs: Sequence[tuple[Instance, Encoded]], total: float) -> MicroBatch:
        return {
            "runs": padded([self._runs(*pair) for pair in pairs], -1),
            "weights": torch.tensor([instance.weight / total for instance, _ in pairs]),
        }

    @property
    def _padding_side(self) -> str:
        return "right"  # positions count from the first token

    @staticmethod
    def loss(output: Any, micro_batch: MicroBatch) -> torch.Tensor:
        """The negative log of the summed probability of the right runs (Clark and Gardner 2018), halved.

        With one right run, that is the usual mean of the start's and the end's cross-entropy.
        """
        runs, is_padding = micro_batch["runs"], micro_batch["inputs"]["attention_mask"] == 0
        logits = torch.stack([output.start_logits, output.end_logits], dim=-1).float()
        log_probs = logits.masked_fill(is_padding[..., None], -torch.inf).log_softmax(1)
        by_run = log_probs.gather(1, runs.clamp(min=0)).sum(-1).masked_fill(runs[..., 0] < 0, -torch.inf)
        result: torch.Tensor = -(micro_batch["weights"] * by_run.logsumexp(1)).sum() / 2
        return result


def _has_text(instance: Instance) -> bool:
    """Whether the right answer is a text, and neither an abstention nor `invalid`."""
    return bool(getattr(instance.answer, "texts", ()))
