"""Pair each kind of checkpoint with its reader of spans and its stock runner."""

from typing import Any, NamedTuple

import torch

from coherence.errors import CoherenceError
from coherence.models import heads, loading, prompts, stock
from coherence.models.base import Question
from coherence.models.limits import Limit
from coherence.models.prompted import CausalLabelWordReader, LabelWordReader, StoryReader
from coherence.models.tokens import HeadReader, Reader
from coherence.schemas.settings import Settings


class Kind(NamedTuple):
    reader: Reader
    runner: stock.Runner
    classes: tuple[str, ...] | None = None
    warnings: tuple[str, ...] = ()


def kind_of(
    name: str, network: Any, tokenizer: Any, limit: Limit, question: Question, settings: Settings
) -> Kind:
    vocabulary = tokenizer, limit, network.config.get_text_config().vocab_size
    make = _language_model if loading.generates(network.config) else _classifier
    return make(name, network, vocabulary, question, settings)


def _classifier(
    name: str, network: Any, vocabulary: tuple[Any, Limit, int], question: Question, settings: Settings
) -> Kind:
    reader = HeadReader(*vocabulary)
    if settings.label_words or (settings.prompt is not None and question.task != "classification"):
        raise CoherenceError(f"--prompt and --label-word are for language models, and {name} is a classifier")
    if settings.prompt is not None:
        reader.prompt = prompts.Prompt(prompts.checked(settings.prompt, ["text"], ["query"]), {})
    if question.classes is None:
        heads.check_story_head(name, network.config, settings.labels)
        return Kind(reader, stock.Classifier(network))
    read = heads.entailment_classes if question.task == "entailment" else heads.classification_classes
    classes, warnings = read(name, network.config, settings.labels, question.classes)
    return Kind(reader, stock.Classifier(network), classes, tuple(warnings))


def _language_model(
    name: str, network: Any, vocabulary: tuple[Any, Limit, int], question: Question, settings: Settings
) -> Kind:
    causal = not network.config.is_encoder_decoder
    if causal:
        _check_causal(name, network)
    runner = (stock.Causal if causal else stock.SequenceToSequence)(network)
    if question.classes is None:
        return Kind(StoryReader(*vocabulary, causal, settings), runner)
    prompt = prompts.label_prompt(question, settings)
    reader = (
        CausalLabelWordReader(*vocabulary, prompt, settings)
        if causal
        else LabelWordReader(*vocabulary, prompt)
    )
    return Kind(reader, runner, tuple(prompt.words))


@torch.inference_mode()
def _check_causal(name: str, network: Any) -> None:
    """XLNet, XLM and BERT also have heads of this name, but they see the tokens that they are to predict."""
    ids = torch.tensor([[10, 11, 12], [10, 21, 22]], device=network.device)
    one, other = network(input_ids=ids).logits[:, 0]
    if (one - other).abs().max() > 1e-2:
        raise CoherenceError(f"{name} is not a causal language model, and has no trained classification head")
