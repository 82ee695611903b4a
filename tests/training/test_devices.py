"""Precision, several GPUs and memory, as far as a CPU can show them."""

import gc
import weakref
from pathlib import Path

import pytest
import torch
import transformers
from torch.optim.optimizer import register_optimizer_step_pre_hook

from coherence.models.huggingface.devices import restoring_random_state
from coherence.scoring.predict import Predictor
from tests.support import write_lines
from tests.training.support import entailments, reviews, save_base


@pytest.fixture
def forward_passes():
    """For each training pass, a weak reference to the last layer's weights, and its output's dtype."""
    passes, dtypes = [], []

    def note(module, inputs, output):
        if isinstance(module, torch.nn.Linear):
            dtypes.append(output.dtype)
        elif isinstance(module, transformers.BertForSequenceClassification) and module.training:
            passes.append((weakref.ref(module.classifier.weight), dtypes[-1]))

    with torch.nn.modules.module.register_module_forward_hook(note):
        yield passes


def precisions(result, forward_passes):
    return result.json["trials"][0]["precision"], {dtype for _, dtype in forward_passes}


def test_bf16_is_obeyed_where_it_is_not_fast(train, file, forward_passes, monkeypatch):
    monkeypatch.setattr(torch.cpu, "get_capabilities", dict)
    result = train(file(reviews(6)), "--epochs", 1, "--precision", "bf16", "--device", "cpu")
    assert precisions(result, forward_passes) == ("bf16", {torch.bfloat16})
    assert "no fast bf16" in result.err


def test_fp32_is_obeyed_whatever_accelerate_is_configured_with(train, file, forward_passes, monkeypatch):
    monkeypatch.setenv("ACCELERATE_MIXED_PRECISION", "bf16")
    assert precisions(train(file(reviews(6)), "--epochs", 1), forward_passes) == ("fp32", {torch.float32})


def test_fp16_is_refused_on_a_cpu(train, file):
    assert "needs a CUDA device" in train(file(reviews(6)), "--precision", "fp16", "--device", "cpu").err


def test_several_gpus_without_torchrun_keep_the_precision(train, file, forward_passes, monkeypatch):
    monkeypatch.setattr(transformers.TrainingArguments, "n_gpu", property(lambda self: 3))
    result = train(file(reviews(6)), "--epochs", 1, "--precision", "bf16", "--device", "cpu")
    assert precisions(result, forward_passes) == ("bf16", {torch.bfloat16})
    assert "torchrun --nproc-per-node 3" in result.err


def test_a_grid_keeps_no_finished_model(train, file, forward_passes):
    alive = []

    def count_networks(optimizer, arguments, options):
        alive.append(len({id(weights()) for weights, _ in forward_passes if weights() is not None}))

    grid = ("--learning-rate", "1e-3,2e-3", "--dev", file(reviews(3, 1)), "--precision", "bf16")
    gc.disable()  # a large model makes no more objects than a small one, so no collection may be due
    try:
        with register_optimizer_step_pre_hook(count_networks):
            assert train(file(reviews(6)), "--epochs", 1, *grid).status == 0
        assert alive == [1, 1]
        assert all(weights() is None for weights, _ in forward_passes)
    finally:
        gc.enable()


def out_of_memory(*arguments, **options):
    raise torch.OutOfMemoryError("CUDA out of memory")


@pytest.mark.parametrize("split", ["--dev", "--test"])
def test_running_out_of_memory_in_evaluation_is_explained(train, file, monkeypatch, split):
    arguments = (file(reviews(6)), split, file(reviews(3, 1)), "--epochs", 1)
    with monkeypatch.context() as patch:
        patch.setattr(Predictor, "predict", out_of_memory)
        assert "out of memory while scoring the held-out data" in train(*arguments).err
    assert train(*arguments).status == 0


def test_a_base_that_does_not_fit_is_explained(train, cli, file, base, monkeypatch):
    monkeypatch.setattr(transformers.PreTrainedModel, "to", out_of_memory)
    data = file(reviews(15))
    assert f"out of memory while loading {base}" in train(data).err
    assert "out of memory while probing" in cli("probe", data, "--model", base, "--feature", "label").err


def test_deberta_v1_is_trained_in_a_precision_that_it_can_run_in(cli, monkeypatch, among_the_inputs):
    monkeypatch.setattr("coherence.training.trainer.reduced_precision", lambda device: torch.bfloat16)
    base = save_base(Path("base"), "deberta", pooler_hidden_size=32, relative_attention=True)
    command = "train", write_lines(Path("d.jsonl"), entailments(8)), "--model", base, "--epochs", 1, "--json"
    assert cli(*command, "--out", "out").json["trials"][0]["precision"] == "fp32"
    assert "pass --precision fp32" in cli(*command, "--out", "other", "--precision", "bf16").err


def test_the_callers_autocast_is_switched_off(train, file, forward_passes):
    with torch.autocast("cpu", torch.bfloat16):
        result = train(file(reviews(6)), "--epochs", 1)
    assert precisions(result, forward_passes) == ("fp32", {torch.float32})


def test_no_other_gpus_random_state_is_touched(train, file, monkeypatch):
    touched = []
    monkeypatch.setattr(torch.cuda, "device_count", lambda: 4)
    monkeypatch.setattr(torch.cuda, "get_rng_state", touched.append)
    monkeypatch.setattr(torch.cuda, "set_rng_state", lambda state, device: None)
    options = ("--dev", file(reviews(3, 1)), "--epochs", 1, "--precision", "bf16", "--device", "cpu")
    assert train(file(reviews(6)), *options).status == 0
    with restoring_random_state(torch.device("cuda:2")):
        assert touched == [torch.device("cuda:2")]
