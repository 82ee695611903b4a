from pathlib import Path

import peft

import coherence
from tests import tiny


def both(data, folder, **options):
    return [coherence.score(data, folder, exact=exact, **options) for exact in (False, True)]


def model_of(run):
    return run.to_dict()["model"]


def probs(run):
    return run.to_pandas().filter(like="p_").to_numpy()


def save_adapter(network, folder, task="SEQ_CLS", targets=("query", "value")):
    """A LoRA adapter that changes the answers, and beside it `merged`, the model that it stands for."""
    config = peft.LoraConfig(task_type=task, target_modules=list(targets), init_lora_weights=False)
    adapted = peft.get_peft_model(network, config)
    adapted.peft_config["default"].base_model_name_or_path = "base"
    adapted.save_pretrained(folder, save_embedding_layers=False)
    return tiny.save(Path("merged"), adapted.merge_and_unload())
