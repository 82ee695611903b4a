import json
import os
import subprocess
import sys
from http.server import BaseHTTPRequestHandler
from pathlib import Path

import pytest
import torch
import transformers
from safetensors.torch import load_file, save_file
from transformers.integrations import hub_kernels

import coherence
from coherence import CoherenceError
from coherence.models.huggingface import loading
from tests import tiny
from tests.models.support import probs, save_adapter
from tests.support import (
    serving,
)
from tests.training.support import entailments

pytestmark = pytest.mark.usefixtures("among_the_inputs")


@pytest.fixture
def as_if_on_cuda(monkeypatch):
    """transformers takes any network for one on CUDA. Gives the kernels that it then asks the hub for."""
    asked = []

    def load(repository, *_, **__):
        asked.append(repository)
        raise ConnectionError("there is no network")

    if not hasattr(hub_kernels, "get_device_type"):
        pytest.skip("this release of transformers fetches no kernels by default")
    kernels = pytest.importorskip("kernels")
    monkeypatch.setattr(kernels.LayerRepository, "load", load)
    monkeypatch.setattr(hub_kernels, "get_device_type", lambda *_: "cuda")
    monkeypatch.setattr(torch.cuda, "get_device_capability", lambda device=None: (9, 0))
    return asked


def test_no_kernel_is_fetched_on_cuda(as_if_on_cuda, dialogues, folder, tmp_path):
    tiny.save(folder, tiny.network("llama"))
    coherence.score(dialogues, folder)
    coherence.train(entailments(4), folder, tmp_path / "trained", epochs=1)
    coherence.probe(entailments(4), folder, "label", folds=2)
    assert not as_if_on_cuda
    with pytest.raises(ConnectionError):
        transformers.AutoModel.from_pretrained(folder, use_kernels=True)


def test_a_folder_without_a_tokenizer_is_refused(dialogues, folder):
    tiny.network().save_pretrained(folder)
    with pytest.raises(CoherenceError, match="tokenizer"):
        coherence.score(dialogues, folder)


def test_remote_code_runs_only_with_the_flag(dialogues, folder, tmp_path, monkeypatch):
    monkeypatch.setattr("transformers.dynamic_module_utils.HF_MODULES_CACHE", str(tmp_path / "modules"))
    tiny.save(folder, tiny.network())
    (folder / "own.py").write_text(
        "import pathlib\n"
        "from transformers import BertConfig, BertForSequenceClassification\n"
        f"pathlib.Path({str(tmp_path / 'ran')!r}).touch()\n"
        "class Config(BertConfig):\n    model_type = 'own'\n"
        "class Model(BertForSequenceClassification):\n    config_class = Config\n"
    )
    classes = {"AutoConfig": "own.Config", "AutoModelForSequenceClassification": "own.Model"}
    config = json.loads((folder / "config.json").read_text()) | {"model_type": "own", "auto_map": classes}
    (folder / "config.json").write_text(json.dumps(config))
    with pytest.raises(CoherenceError, match="`trust_remote_code=True`"):
        coherence.score(dialogues, folder)
    assert not (tmp_path / "ran").exists()
    assert coherence.score(dialogues, folder, trust_remote_code=True).to_dict()["examples"] == 4
    assert (tmp_path / "ran").exists()


def test_an_absent_device_is_refused(dialogues, folder):
    with pytest.raises(CoherenceError, match=r"cuda:99\"` is not available; torch finds .*cpu"):
        coherence.score(dialogues, tiny.save(folder, tiny.network()), device="cuda:99")


def test_a_revision_is_not_passed_over_for_a_folder(dialogues):
    with pytest.raises(CoherenceError, match="`revision=` picks a version on the hub"):
        coherence.score(dialogues, tiny.save(Path("model"), tiny.network()), revision="v1")


@pytest.mark.slow("starts another interpreter")
def test_a_gated_model_says_to_log_in(dialogues):
    class Hub(BaseHTTPRequestHandler):
        def do_HEAD(self):
            self.send_response(401)
            self.send_header("X-Error-Code", "GatedRepo")
            self.end_headers()

    with serving(Hub) as address:
        variables = os.environ | {"HF_ENDPOINT": address, "HF_HOME": str(Path("hub").resolve())}
        command = [sys.executable, "-m", "coherence", "score", dialogues, "--model", "some/gated"]
        assert (
            "hf auth login" in subprocess.run(command, env=variables, capture_output=True, text=True).stderr
        )


@pytest.mark.parametrize(
    ("device", "device_map"), [("cuda:1", {"": torch.device("cuda:1")}), ("cuda:all", "balanced")]
)
def test_weights_go_straight_to_the_gpus(device, device_map, dialogues, folder, monkeypatch):
    load, given = transformers.AutoModelForSequenceClassification.from_pretrained, {}

    def on_the_cpu(place, **options):
        given.update(options)
        return load(place, **options | {"device_map": None})

    monkeypatch.setattr(loading, "choose_device", torch.device)
    monkeypatch.setattr(transformers.AutoModelForSequenceClassification, "from_pretrained", on_the_cpu)
    coherence.score(dialogues, tiny.save(folder, tiny.network()), device=device)
    assert (given["device_map"], given["use_kernels"], given["dtype"]) == (device_map, False, torch.float32)


def edit_config(folder, **changes):
    path = folder / "config.json"
    path.write_text(json.dumps(json.loads(path.read_text()) | changes))


def test_an_adapter_and_a_model_in_memory_fetch_none_either(as_if_on_cuda, dialogues):
    network = tiny.network("llama")
    tiny.save(Path("base"), network)
    network.train()._use_kernels = True  # as transformers leaves one that it loaded on the CPU
    coherence.score(dialogues, network, tokenizer=tiny.tokenizer())
    save_adapter(tiny.network("llama"), "adapter", targets=["q_proj"])
    coherence.score(dialogues, "adapter")
    assert not as_if_on_cuda


def test_a_configuration_cannot_ask_for_a_kernel(dialogues, folder):
    expected = probs(coherence.score(dialogues, tiny.save(folder, tiny.network("llama"))))
    edit_config(folder, attn_implementation="flash_attention_2")
    assert probs(coherence.score(dialogues, folder)) == pytest.approx(expected)


def test_weights_that_need_a_kernel_on_a_gpu_need_leave(dialogues, folder, monkeypatch):
    edit_config(tiny.save(folder, tiny.network("llama")), quantization_config={"quant_method": "fp8"})
    monkeypatch.setattr(loading, "choose_device", lambda name: torch.device("cuda"))
    with pytest.raises(CoherenceError, match=r"\(fp8\) runs code.*`trust_remote_code=True`"):
        coherence.score(dialogues, folder)


def test_weights_that_the_architecture_leaves_out_are_refused(dialogues, folder):
    edit_config(tiny.save(folder, tiny.network()), num_hidden_layers=1)
    message = r"bert\.encoder\.layer\.1\..*`allow_unused_weights=True`"
    assert coherence.score(dialogues, folder, allow_unused_weights=True).to_dict()["examples"] == 4
    with pytest.raises(CoherenceError, match=message):
        coherence.score(dialogues, folder)
    with pytest.raises(CoherenceError, match="allow_unused_weights"):
        coherence.train(entailments(4), folder, "trained", new_head=True)
    with pytest.raises(CoherenceError, match="allow_unused_weights"):
        coherence.probe(entailments(4), folder, "label", folds=2)


def test_leftovers_of_pre_training_pass(dialogues, folder):
    weights = tiny.save(folder, tiny.network("roberta")) / "model.safetensors"
    names = ("roberta.pooler.dense.bias", "lm_head.bias", "cls.seq_relationship.bias")
    save_file(load_file(weights) | {name: torch.zeros(2) for name in names}, weights, {"format": "pt"})
    assert not coherence.score(dialogues, folder).record.model.warnings
