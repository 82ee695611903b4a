"""Give each kind of checkpoint its encoder, which makes tokens, and its eager runner, which makes logits."""

from typing import Any, NamedTuple

import torch

from coherence.errors import CoherenceError
from coherence.models import prompts
from coherence.models.huggingface import eager, loading
from coherence.models.huggingface.encoders import Encoder, HeadEncoder, SigmoidEncoder
from coherence.models.huggingface.extractive import ExtractiveEncoder
from coherence.models.huggingface.generation import GenerationEncoder, Generator
from coherence.models.huggingface.heads import head_classes
from coherence.models.huggingface.prompt_encoders import (
    ChoiceWordEncoder,
    LabelWordEncoder,
    LikelihoodEncoder,
)
from coherence.models.huggingface.zero_shot import ZeroShotEncoder
from coherence.models.limits import Limit
from coherence.options.settings import Settings
from coherence.schemas.labels import ENTAILMENT
from coherence.tasks.base import FreeText, Options, Task
from coherence.tasks.entailment import TwoWay

_Encoding = tuple[Task[Any], Any, Limit, int]
"""What every encoder takes: the task, the tokenizer, the limit and the size of the vocabulary."""


class Kind(NamedTuple):
    encoder: Encoder
    runner: eager.Runner
    classes: tuple[str, ...] = ()
    """The class of each logit, where the task has classes."""
    warnings: tuple[str, ...] = ()


def kind_for(
    name: str, network: Any, tokenizer: Any, task: Task[Any], limit: Limit, settings: Settings
) -> Kind:
    encoding = task, tokenizer, limit, network.config.get_text_config().vocab_size
    if settings.ask and not (isinstance(task.output, Options) and loading.generates(network.config)):
        raise CoherenceError("--ask has a language model choose between stories; leave it out here")
    if loading.generates(network.config):
        return _language_model(name, network, encoding, settings)
    if settings.hypothesis_template:
        return _zero_shot(name, network, encoding, settings)
    if settings.label_words or (settings.prompt is not None and not task.prompt_defaults):
        raise CoherenceError(f"--prompt and --label-word are for language models, and {name} is a classifier")
    if isinstance(task.output, FreeText) or loading.has_head(network.config, "ForQuestionAnswering"):
        return _extractive(name, network, encoding, settings)
    return _classifier(name, network, encoding, settings)


def _classifier(name: str, network: Any, encoding: _Encoding, settings: Settings) -> Kind:
    task = encoding[0]
    classes, warnings = head_classes(name, network.config, task, settings.labels)
    has_one_logit = bool(classes) and network.config.num_labels == 1
    encoder = (SigmoidEncoder if has_one_logit else HeadEncoder)(*encoding)
    encoder.swaps_sides = settings.hypothesis_first
    if settings.prompt is not None:  # one text of a task's optional fields, such as to leave a query out
        encoder.prompt = prompts.Prompt(task, prompts.users_prompt(task, settings.prompt), {})
    if has_one_logit and not (settings.hypothesis_first or settings.labels):
        warnings.append(
            f"{name} gives one score, whose sigmoid is read as the probability of {classes[0]}, with the "
            f"premise first. A reranker needs --hypothesis-first; --labels {classes[0]} confirms this reading"
        )
    return Kind(encoder, eager.Classifier(network), classes, tuple(warnings))


def _zero_shot(name: str, network: Any, encoding: _Encoding, settings: Settings) -> Kind:
    encoder = ZeroShotEncoder(*encoding)
    encoder.prompt = prompts.hypothesis_prompt(encoding[0], settings)
    outputs, _ = head_classes(name, network.config, TwoWay(), None)
    encoder.entailment = outputs.index(ENTAILMENT)
    return Kind(encoder, eager.Classifier(network), tuple(encoder.prompt.words))


def _extractive(name: str, network: Any, encoding: _Encoding, settings: Settings) -> Kind:
    task = encoding[0]
    if not isinstance(task.output, FreeText):
        raise CoherenceError(f"{name} extracts answers to questions, and this is {task.kind} data")
    if not loading.has_head(network.config, "ForQuestionAnswering"):
        raise CoherenceError(f"{name} is a classifier; questions need an extractive or a language model")
    prompts.label_words(task, settings)  # refuses --labels
    return Kind(ExtractiveEncoder(*encoding), eager.Classifier(network))


def _language_model(name: str, network: Any, encoding: _Encoding, settings: Settings) -> Kind:
    task, tokenizer, causal = *encoding[:2], not network.config.is_encoder_decoder
    if settings.hypothesis_template or settings.hypothesis_first:
        raise CoherenceError(f"{name} is a language model; word its question with --prompt")
    if causal:
        _check_causal(name, network)
    if isinstance(task.output, FreeText):
        generator = Generator(network, settings.answer_tokens, tokenizer.eos_token_id)
        return Kind(GenerationEncoder(*encoding, causal, settings), generator)
    runner = (eager.Causal if causal else eager.SequenceToSequence)(network)
    if isinstance(task.output, Options):
        return Kind(
            (ChoiceWordEncoder if settings.ask else LikelihoodEncoder)(*encoding, causal, settings), runner
        )
    encoder = LabelWordEncoder(*encoding, causal, settings)
    return Kind(encoder, runner, tuple(encoder.prompt.words))


@torch.inference_mode()
def _check_causal(name: str, network: Any) -> None:
    """XLNet, XLM and BERT also have heads of this name, but they see the tokens that they are to predict."""
    ids = torch.tensor([[10, 11, 12], [10, 21, 22]], device=network.device)
    first, second = network(input_ids=ids).logits[:, 0].float()
    if (first - second).abs().max() > 1e-2:
        raise CoherenceError(f"{name} is not a causal language model, and has no trained classification head")
