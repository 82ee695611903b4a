"""What a checkpoint's head gives, and so how its inputs are made and run. Nothing here is guessed."""

from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple

import torch

from coherence.errors import CoherenceError
from coherence.models import prompts
from coherence.models.base import Limit
from coherence.models.huggingface import eager
from coherence.models.huggingface.batching import running
from coherence.models.huggingface.devices import input_device
from coherence.models.huggingface.encoders import Encoder, HeadEncoder, SigmoidEncoder, ZeroShotEncoder
from coherence.models.huggingface.extractive import ExtractiveEncoder
from coherence.models.huggingface.generation import GenerationEncoder, Generator
from coherence.models.huggingface.loading import generates, has_head
from coherence.models.huggingface.prompt_encoders import (
    ChoiceWordEncoder,
    LabelWordEncoder,
    LikelihoodEncoder,
)
from coherence.models.outputs import adapter_for
from coherence.options.settings import Settings
from coherence.schemas.labels import CLASSES, ENTAILMENT, SCORE, label_key, spell
from coherence.tasks.base import Classes, FreeText, Options, Task
from coherence.tasks.entailment import TwoWay

_Encoding = tuple[Task[Any], Any, Limit, int]
"""What every encoder takes: the task, the tokenizer, the limit and the size of the vocabulary."""


class Head(NamedTuple):
    encoder: Encoder
    runner: Callable[[Any], eager.Runner] = eager.Classifier
    """Makes the eager runner, once the network is loaded."""
    classes: tuple[str, ...] = ()
    """The class of each logit, where the task has classes."""
    warnings: tuple[str, ...] = ()


def head_of(
    name: str, config: Any, tokenizer: Any, task: Task[Any], limit: Limit, settings: Settings
) -> Head:
    encoding = task, tokenizer, limit, config.get_text_config().vocab_size
    by_head, by_language_model = _HEADS[type(task.output)]
    if settings.ask and not (by_language_model is _choosing and generates(config)):
        raise CoherenceError("`ask=True` has a language model choose between stories; leave it out here")
    if generates(config):
        if settings.hypothesis_template or settings.hypothesis_first:
            raise CoherenceError(f"{name} is a language model; word its question with `prompt=`")
        return by_language_model(encoding, not config.is_encoder_decoder, settings)
    if settings.hypothesis_template:
        return _zero_shot(name, config, encoding, settings)
    if settings.label_words or (settings.prompt is not None and not adapter_for(task).prompt_defaults):
        raise CoherenceError(
            f"`prompt=` and `label_words=` are for language models, and {name} is a classifier"
        )
    return by_head(name, config, encoding, settings)


def _classifier(name: str, config: Any, encoding: _Encoding, settings: Settings) -> Head:
    task, labels = encoding[0], settings.labels
    if has_head(config, "ForQuestionAnswering"):
        raise CoherenceError(f"{name} extracts answers to questions, and this is {task.kind} data")
    if settings.hypothesis_first and task.output.ways and _configured(config) == ["LABEL_0"]:
        labels = labels or (ENTAILMENT,)  # a reranker's score is high where the text bears its query out
    classes, warnings = _classes(name, config, task, labels)
    encoder = (SigmoidEncoder if classes and config.num_labels == 1 else HeadEncoder)(*encoding)
    encoder.swaps_sides = settings.hypothesis_first
    if settings.prompt is not None:  # one text of a task's optional fields, such as to leave a query out
        encoder.prompt = prompts.Prompt(task, prompts.users_prompt(task, settings.prompt), {})
    return Head(encoder, classes=classes, warnings=warnings)


def _zero_shot(name: str, config: Any, encoding: _Encoding, settings: Settings) -> Head:
    encoder = ZeroShotEncoder(*encoding)
    encoder.prompt = prompts.hypothesis_prompt(encoding[0], settings)
    outputs, _ = _classes(name, config, TwoWay(), None)
    if config.num_labels == 1 and outputs[0] != ENTAILMENT:
        raise CoherenceError(f"`hypothesis_template=` needs a logit of entailment, and {name} has none")
    encoder.entailment = outputs.index(ENTAILMENT)
    return Head(encoder, classes=tuple(encoder.prompt.words))


def _extractive(name: str, config: Any, encoding: _Encoding, settings: Settings) -> Head:
    if not has_head(config, "ForQuestionAnswering"):
        raise CoherenceError(f"{name} is a classifier; questions need an extractive or a language model")
    prompts.label_words(encoding[0], settings)  # refuses `labels=`
    return Head(ExtractiveEncoder(*encoding))


def _writing(encoding: _Encoding, causal: bool, settings: Settings) -> Head:
    encoder = GenerationEncoder(*encoding, causal, settings)
    return Head(encoder, partial(Generator, encoder=encoder))


def _choosing(encoding: _Encoding, causal: bool, settings: Settings) -> Head:
    encoder = (ChoiceWordEncoder if settings.ask else LikelihoodEncoder)(*encoding, causal, settings)
    return Head(encoder, eager.Causal if causal else eager.SequenceToSequence)


def _by_label_words(encoding: _Encoding, causal: bool, settings: Settings) -> Head:
    encoder = LabelWordEncoder(*encoding, causal, settings)
    return Head(encoder, eager.Causal if causal else eager.SequenceToSequence, tuple(encoder.prompt.words))


_HEADS = {
    Classes: (_classifier, _by_label_words),
    Options: (_classifier, _choosing),
    FreeText: (_extractive, _writing),
}
"""By the kind of output, how a checkpoint with a head is run, and how a language model is."""


@running()
def check_causal(name: str, network: Any) -> None:
    """XLNet, XLM and BERT also have heads of this name, but they see the tokens that they are to predict."""
    if not generates(network.config) or network.config.is_encoder_decoder:
        return
    ids = torch.tensor([[10, 11, 12], [10, 21, 22]], device=input_device(network))
    first, second = network(input_ids=ids).logits[:, 0].float()
    if (first - second).abs().max() > 1e-2:
        raise CoherenceError(f"{name} is not a causal language model, and has no trained classification head")


def _classes(
    name: str, config: Any, task: Task[Any], labels: tuple[str, ...] | None
) -> tuple[tuple[str, ...], tuple[str, ...]]:
    """The class of each output, and warnings."""
    if task.output.names and has_head(config, "ForMultipleChoice"):
        raise CoherenceError(f"{name} has a multiple-choice head, which gives one score and no classes")
    outputs = [SCORE] if has_head(config, "ForMultipleChoice") else _configured(config)
    classes = adapter_for(task).head_classes(name, outputs, labels)
    if classes:
        output_names(name, config, labels)
    keys, label_keys = ([label_key(label) for label in names] for names in (outputs, labels or ()))
    if labels and keys != label_keys and (set(keys) == set(label_keys) or CLASSES.issuperset(keys)):
        return classes, (f'`labels="{",".join(labels)}"` overrides the order in {name}, {",".join(outputs)}',)
    return classes, ()


def output_names(name: str, config: Any, labels: tuple[str, ...] | None) -> tuple[str, ...]:
    """The names of the head's outputs, from `labels=` or else the configuration, in our spelling."""
    if labels is None:
        by_name = {label_key(label): int(index) for label, index in (config.label2id or {}).items()}
        if any(by_name.get(label_key(label), i) != i for i, label in enumerate(_configured(config))):
            raise CoherenceError(f"id2label and label2id of {name} disagree; give the order with `labels=`")
        return tuple(map(spell, _configured(config)))
    if len(labels) != config.num_labels:
        raise CoherenceError(f"`labels=` names {len(labels)} classes, but {name} has {config.num_labels}")
    return labels


def _configured(config: Any) -> list[str]:
    return [str(label) for _, label in sorted(config.id2label.items())]
