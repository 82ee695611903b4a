"""Apply a PEFT adapter, such as LoRA, to its base. Without peft, transformers would load the base alone."""

import math
import re
import warnings
from collections.abc import Collection, Sequence
from importlib.util import find_spec
from typing import Any

from coherence.errors import CoherenceError, some
from coherence.models.huggingface.files import Adapter

_HEAD = re.compile(r"\.(?:classifier(?:\.out_proj)?|score|classification_head\.out_proj)\.weight$")
_PREFIX = "base_model.model."
_NEAR = 0.25
"""Merged weights that were saved in 16 bits are near the exact ones, and not equal to them."""


def saved_weights(adapter: Adapter) -> dict[str, Any]:
    if find_spec("peft") is None:
        raise CoherenceError(f"{adapter.name} has an adapter, which needs the peft package: pip install peft")
    from peft import load_peft_weights

    return dict(load_peft_weights(adapter.name, device="cpu", revision=adapter.revision))


def fit_config(config: Any, adapter: Adapter) -> None:
    """Make a base's configuration describe the head that the adapter brings, if it brings one."""
    heads = [weight for key, weight in saved_weights(adapter).items() if _HEAD.search(key)]
    architectures = config.architectures or ()
    if heads and not any(name.endswith("ForMultipleChoice") for name in architectures):
        config.architectures = [f"{type(config).__name__.removesuffix('Config')}ForSequenceClassification"]
        if config.num_labels != len(heads[0]):
            config.num_labels = len(heads[0])


def merged(network: Any, adapter: Adapter, random: Sequence[str]) -> tuple[Any, list[str]]:
    """The network with the adapter merged in, and the names of the weights that are still random."""
    from peft import PeftModel, get_peft_model_state_dict

    saved = saved_weights(adapter)
    with warnings.catch_warnings(action="ignore"):  # what peft only warns of is refused below
        adapted = PeftModel.from_pretrained(
            network, adapter.name, revision=adapter.revision, torch_device="cpu"
        )
        if not hasattr(adapted.base_model, "merge_and_unload"):
            raise CoherenceError(f"the adapter of {adapter.name} cannot be merged into weights, as LoRA can")
        expected = get_peft_model_state_dict(adapted, save_embedding_layers=False)
        unused = [key for key in saved.keys() - expected.keys() if not re.search("embed|wte|lm_head", key)]
        if misfits := sorted([*(expected.keys() - saved.keys()), *unused]):
            raise CoherenceError(
                f"the adapter of {adapter.name} does not fit {type(network).__name__}: only one of them has "
                f"{some([key.removeprefix(_PREFIX) for key in misfits], 3)}"
            )
        return adapted.merge_and_unload(), [key for key in random if _PREFIX + key not in saved]


def is_held_by(network: Any, base: Any, adapter: Adapter, random: Collection[str]) -> bool | None:
    """Whether the network is the base with the adapter merged in, or the base alone. None if neither."""

    def distance(other: Any) -> float:
        weights = other.state_dict()
        pairs = ((ours, weights[name]) for name, ours in network.state_dict().items() if name not in random)
        return math.hypot(*((ours.float() - theirs.float()).norm().item() for ours, theirs in pairs))

    plain, adapted = distance(base), distance(merged(base, adapter, ())[0])
    return False if plain <= _NEAR * adapted else True if adapted <= _NEAR * plain else None


def changes_the_head(network: Any, adapter: Adapter) -> bool:
    """Whether it brings a last layer other than the network's own."""
    own = network.state_dict()
    heads = (
        (key.removeprefix(_PREFIX), new) for key, new in saved_weights(adapter).items() if _HEAD.search(key)
    )
    return any(key not in own or not own[key].to(new).equal(new) for key, new in heads)
