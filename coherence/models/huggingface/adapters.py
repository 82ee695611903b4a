"""Apply a PEFT adapter, such as LoRA, to its base. Without peft, transformers would load the base alone."""

import re
import warnings
from collections.abc import Sequence
from importlib.util import find_spec
from typing import Any

from coherence.errors import CoherenceError, some
from coherence.models.huggingface.files import Adapter

_HEAD = re.compile(r"\.(?:classifier(?:\.out_proj)?|score|classification_head\.out_proj)\.weight$")
_PREFIX = "base_model.model."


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


def warnings_of(adapter: Adapter, config: Any, has_labels: bool) -> list[str]:
    if adapter.base == adapter.name:
        return [
            f"the adapter in {adapter.name} is applied to the weights beside it; if they hold it already, "
            "move it away"
        ]
    has_head = config.num_labels > 1 and any(map(_HEAD.search, saved_weights(adapter)))
    if has_head and not (has_labels or adapter.has_config):
        return [
            f"{adapter.name} has its own head but no names for its outputs, so they are taken from "
            f"{adapter.base}; --labels gives others"
        ]
    return []
