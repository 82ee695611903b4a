"""Give each kind of checkpoint its encoder, which makes tokens, and its eager runner, which makes logits."""

from typing import Any

import torch

from coherence.errors import CoherenceError
from coherence.models import prompts
from coherence.models.huggingface import eager, loading
from coherence.models.huggingface.encoders import Encoder, HeadEncoder
from coherence.models.huggingface.prompt_encoders import (
    CausalLabelWordEncoder,
    LabelWordEncoder,
    LikelihoodEncoder,
)
from coherence.models.limits import Limit
from coherence.schemas.settings import Settings
from coherence.tasks.base import Options, Task


def encoder_and_runner(
    name: str, network: Any, tokenizer: Any, task: Task[Any], limit: Limit, settings: Settings
) -> tuple[Encoder, eager.Runner]:
    encoding = task, tokenizer, limit, network.config.get_text_config().vocab_size
    if not loading.generates(network.config):
        return _for_a_head(name, HeadEncoder(*encoding), settings), eager.Classifier(network)
    causal = not network.config.is_encoder_decoder
    if causal:
        _check_causal(name, network)
    runner = (eager.Causal if causal else eager.SequenceToSequence)(network)
    if isinstance(task.output, Options):
        return LikelihoodEncoder(*encoding, causal, settings), runner
    return (CausalLabelWordEncoder if causal else LabelWordEncoder)(*encoding, settings), runner


def _for_a_head(name: str, encoder: HeadEncoder, settings: Settings) -> HeadEncoder:
    """`--prompt` may make one text of a task's optional fields, such as to leave a query out."""
    task = encoder.task
    if settings.label_words or (settings.prompt is not None and not task.prompt_defaults):
        raise CoherenceError(f"--prompt and --label-word are for language models, and {name} is a classifier")
    if settings.prompt is not None:
        encoder.prompt = prompts.Prompt(task, prompts.users_prompt(task, settings.prompt), {})
    return encoder


@torch.inference_mode()
def _check_causal(name: str, network: Any) -> None:
    """XLNet, XLM and BERT also have heads of this name, but they see the tokens that they are to predict."""
    ids = torch.tensor([[10, 11, 12], [10, 21, 22]], device=network.device)
    first, second = network(input_ids=ids).logits[:, 0]
    if (first - second).abs().max() > 1e-2:
        raise CoherenceError(f"{name} is not a causal language model, and has no trained classification head")
