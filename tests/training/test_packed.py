"""`--packed` changes the speed of a training, and not what it computes."""

import json

import pytest
import torch
from safetensors.torch import load_file
from torch.optim.optimizer import register_optimizer_step_pre_hook

from coherence.models.huggingface.fast.packing import Packing
from coherence.training import packed
from tests.training.support import entailments, interrupted_after, questions, save_base, tales

NO_DROPOUT = dict.fromkeys(
    [
        *("hidden_dropout_prob", "attention_probs_dropout_prob", "summary_last_dropout"),
        *("dropout", "attention_dropout", "seq_classif_dropout", "qa_dropout"),
    ],
    0.0,
)


@pytest.fixture
def gradients(train, tmp_path_factory):
    def of_one_step(data, *options, model):
        steps = []

        def note(optimizer, *_):
            weights = [one for group in optimizer.param_groups for one in group["params"]]
            steps.append(torch.cat([one.grad.flatten() for one in weights if one.grad is not None]))

        with register_optimizer_step_pre_hook(note):
            result = train(data, "--epochs", 1, *options, model=model, out=tmp_path_factory.mktemp("out"))
        assert result.status == 0, result.err
        (step,) = steps
        return step

    return of_one_step


@pytest.mark.parametrize(
    ("architecture", "records"),
    [
        *((architecture, entailments) for architecture in packed.MODEL_TYPES),
        *(
            (architecture, records)
            for architecture in ("roberta", "distilbert")
            for records in (tales, questions)
        ),
    ],
)
def test_the_gradients_are_those_of_padded_batches(gradients, file, tmp_path, architecture, records):
    base, data = save_base(tmp_path / "base", architecture, **NO_DROPOUT), file(records(8))
    options = (data, "--spans", "--invalidate", "--batch-tokens", 200)
    expected = gradients(*options, model=base)
    assert expected.norm() > 0.001
    torch.testing.assert_close(gradients(*options, "--packed", model=base), expected, atol=1e-6, rtol=1e-3)


def test_a_gpus_attention_gives_the_same_gradients(gradients, file, tmp_path, monkeypatch):
    base, data = save_base(tmp_path / "base", **NO_DROPOUT), file(entailments(8))
    monkeypatch.setattr(packed, "Packing", lambda lengths, device, _: Packing(lengths, device, "padded"))
    found, expected = (gradients(data, "--spans", *flag, model=base) for flag in (["--packed"], []))
    torch.testing.assert_close(found, expected, atol=1e-6, rtol=1e-3)


def test_attention_keeps_its_dropout(gradients, file, tmp_path):
    data, steps = file(entailments(8)), []
    for share in (0.0, 0.5):
        base = save_base(tmp_path / str(share), **NO_DROPOUT | {"attention_probs_dropout_prob": share})
        steps.append(gradients(data, "--packed", model=base))
    assert not torch.allclose(*steps, atol=1e-3)


def test_the_folder_is_a_plain_checkpoint_that_has_learnt(train, file, out):
    options = ("--dev", file(entailments(8, 2)), "--test", file(entailments(60, 1)), "--select", "strict")
    found = train(file(entailments(160)), "--epochs", 8, "--spans", "--packed", *options).json
    assert found["recipe"]["packed"]
    assert found["run"]["strict"] > 0.9
    assert "coherence_packed" not in json.dumps(json.loads((out / "config.json").read_bytes()))


@pytest.mark.parametrize("precision", ["fp32", "bf16"])
def test_a_killed_training_resumes_to_the_same_weights(train, file, out, tmp_path, precision):
    arguments = (file(entailments(16)), "--packed", "--epochs=2", "--precision", precision, "--device=cpu")
    assert train(*arguments, out=tmp_path / "whole").status == 0
    with interrupted_after(1):
        assert train(*arguments).status != 0
    assert "resuming after step 1" in train(*arguments).err
    resumed, whole = (load_file(folder / "model.safetensors") for folder in (out, tmp_path / "whole"))
    torch.testing.assert_close(resumed, whole, atol=0, rtol=0)


def test_another_architecture_is_refused_and_the_folder_stays_usable(train, file, tmp_path):
    base, data = save_base(tmp_path / "base", "deberta-v2"), file(entailments(8))
    assert "is deberta-v2; train without it" in train(data, "--packed", model=base).err
    assert train(data, "--epochs", 1, model=base).status == 0


def test_a_network_whose_logits_would_change_is_refused(train, file, monkeypatch):
    def counting_on(lengths, device, attention):
        packing = Packing(lengths, device, attention)
        packing.positions = torch.arange(sum(lengths))
        return packing

    monkeypatch.setattr(packed, "Packing", counting_on)
    assert "--packed changes the logits" in train(file(questions(8)), "--packed").err
