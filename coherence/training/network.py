"""Give a base checkpoint the head that the data needs, initialised from the base's head if possible."""

import copy
import inspect
import re
from collections.abc import Sequence
from typing import Any, NamedTuple

import torch
import transformers

from coherence.errors import CoherenceError, some
from coherence.models.huggingface import loading
from coherence.models.huggingface.eager import as_only_choice
from coherence.models.huggingface.files import stored_fields
from coherence.models.huggingface.heads import output_names
from coherence.models.outputs import adapter_for
from coherence.options.settings import Settings
from coherence.options.training import Recipe
from coherence.schemas.labels import (
    CONTRADICTION,
    ENTAILMENT,
    NOT_ENTAILMENT,
    SCORE,
    THREE_WAY_ONLY,
    label_key,
)
from coherence.tasks.base import Task


class Trainable(NamedTuple):
    network: Any
    tokenizer: Any
    outputs: tuple[str, ...]
    head: str
    """How the head was initialised, in words."""


def forward(model: Any, network: Any, inputs: dict[str, torch.Tensor], **more: Any) -> Any:
    """Run a micro-batch. `model` is the network, or the wrapper that shares it among devices."""
    takes = inspect.signature(type(network).forward).parameters
    tensors = {name: tensor for name, tensor in inputs.items() if name in takes}
    if type(network).__name__.endswith("ForMultipleChoice"):
        tensors = as_only_choice(tensors)
    return model(**tensors, **more)


def prepare(base: str, task: Task[Any], recipe: Recipe, settings: Settings) -> Trainable:
    config, classes = loading.load_config(base, settings), task.output.names
    known = () if recipe.new_head else _known_outputs(base, config, classes, settings)
    outputs = adapter_for(task).outputs_to_train(known, invalidate=recipe.invalidate)
    network, missing = _load(base, copy.deepcopy(config), outputs, settings)

    last, mixes = new_last_layer(network, len(outputs)), [_mix(output, known) for output in outputs]
    with torch.no_grad():
        source = loading.load_network(base, config, settings) if any(map(any, mixes)) else None
        if source is not None and _carry_hidden_layer(source, network, missing):
            # The mean of the trained rows never has the top logit, so a new class changes no answer yet.
            mean = torch.tensor([mix for mix in mixes if any(mix)]).mean(0)
            matrix = torch.stack([torch.tensor(mix) if any(mix) else mean for mix in mixes])
            for name, parameter in last.named_parameters():
                parameter.copy_(matrix @ getattr(_last_layer(source, len(known)), name))
            new = [output for output, mix in zip(outputs, mixes, strict=True) if not any(mix)]
            head = f"made from the base's ({some(known)})" + (f", with {some(new)} added" if new else "")
        else:
            head = "new" + (f", as the base's is for {some(known)}" if known else "")
    return Trainable(network, padding_tokenizer(base, network, settings), outputs, head)


def _known_outputs(base: str, config: Any, classes: tuple[str, ...], settings: Settings) -> tuple[str, ...]:
    """The names of the outputs of the base's head. Empty if it has none."""
    if loading.has_head(config, "ForMultipleChoice"):
        return (SCORE,)
    if not loading.has_head(config, "ForSequenceClassification"):
        if settings.labels:
            raise CoherenceError(f"`labels=` names the outputs of a trained head, and {base} has none")
        return ()
    if config.num_labels == 1:
        return (SCORE,)
    names = output_names(base, config, settings.labels)
    unnamed = all(re.fullmatch(r"LABEL_\d+", name) for name in names)
    if unnamed and classes and set(map(label_key, classes)).isdisjoint(map(label_key, names)):
        raise CoherenceError(
            f"{base} calls its outputs {some(names)}, so what its head knows cannot be kept. Name them in "
            f"order with `labels=`, in terms of {some(classes)}; or pass `new_head=True`"
        )
    return names


def _mix(output: str, known: Sequence[str]) -> list[float]:
    """The weights over the base's logits from which an output's logit is initialised."""
    weights = {label_key(output): 1.0}
    if output == SCORE and SCORE not in known and ENTAILMENT in known:
        weights = {ENTAILMENT: 1.0, CONTRADICTION: -1.0, NOT_ENTAILMENT: -1.0}
    elif output in THREE_WAY_ONLY and NOT_ENTAILMENT in known:
        weights = {NOT_ENTAILMENT: 1.0}
    elif output == NOT_ENTAILMENT and NOT_ENTAILMENT not in known:
        weights = dict.fromkeys(THREE_WAY_ONLY, 1 / max(1, len(THREE_WAY_ONLY.intersection(known))))
    return [weights.get(label_key(name), 0.0) for name in known]


def _load(base: str, config: Any, outputs: Sequence[str], settings: Settings) -> tuple[Any, list[str]]:
    """The network, and the names of the weights that the base lacks."""
    config.id2label, config.label2id = dict(enumerate(outputs)), {x: i for i, x in enumerate(outputs)}
    config.problem_type = None
    config.update(stored_fields(settings.template))
    for_choice = outputs == (SCORE,) and type(config) in transformers.MODEL_FOR_MULTIPLE_CHOICE_MAPPING
    auto = transformers.AutoModelForSequenceClassification
    return loading.load_body(
        base, config, transformers.AutoModelForMultipleChoice if for_choice else auto, settings
    )


def new_last_layer(network: Any, outputs: int) -> Any:
    """The head's last layer, with new random weights."""
    last = _last_layer(network, outputs)
    torch.nn.init.normal_(last.weight, std=0.02)
    if last.bias is not None:
        torch.nn.init.zeros_(last.bias)
    return last


def _last_layer(network: Any, outputs: int) -> Any:
    linear = (module for module in network.modules() if isinstance(module, torch.nn.Linear))
    return [module for module in linear if module.out_features == outputs][-1]


def _carry_hidden_layer(source: Any, network: Any, missing: Sequence[str]) -> bool:
    """Copy the head's hidden layer from the base. Returns whether only the last layer is untrained."""
    base_weights, new_weights = source.state_dict(), dict(network.named_parameters())
    last = list(_last_layer(network, network.config.num_labels).parameters())
    for name, parameter in new_weights.items():
        # RoBERTa's classifier holds the layer that its multiple-choice head takes from the pooler.
        counterpart = re.sub(r".*\bpooler\.dense\.", "classifier.dense.", name)
        if counterpart in base_weights and counterpart not in new_weights:
            parameter.copy_(base_weights[counterpart])
        elif name in missing and not any(parameter is weight for weight in last):
            return False
    return True


def padding_tokenizer(base: str, network: Any, settings: Settings) -> Any:
    """The base's tokenizer. The network gets a pad id from it, if it has none."""
    tokenizer = loading.load_tokenizer(base, settings)
    # A decoder's head reads the last token that is not padding, so it must be told which one pads.
    if getattr(network.config, "pad_token_id", None) in (None, -1):
        ids = (tokenizer.pad_token_id, tokenizer.eos_token_id, tokenizer.unk_token_id)
        if (pad := next((token for token in ids if token is not None), None)) is None:
            raise CoherenceError(f"the tokenizer of {base} has no pad, end or unknown token to pad with")
        network.config.pad_token_id = pad
    return tokenizer
