"""The folder, the grid, folds, resuming and refusals."""

import json
import signal
import subprocess
import sys
import time

import pytest
import torch
import transformers
from huggingface_hub import ModelCard
from safetensors.torch import load_file

import coherence
from coherence.training import trainer
from coherence.training.collator import Collator
from tests.support import MINILM, ROOT, free_port, read_lines
from tests.training.support import entailments, quickly, reviews, tales


def weights(folder):
    return torch.cat(
        [tensor.flatten() for _, tensor in sorted(load_file(folder / "model.safetensors").items())]
    )


def test_the_folder_is_a_plain_checkpoint_that_carries_its_template(train, cli, out, tmp_path):
    template = "<{speaker}> `{text}`"
    assert train("starter-dialogues", "--epochs", 1, "--template", template).status == 0
    assert {path.name for path in out.iterdir()} == {
        *("config.json", "model.safetensors", "tokenizer.json", "tokenizer_config.json"),
        *("README.md", "training.json", "trained-on.json"),
    }
    assert transformers.pipeline("text-classification", str(out))("a0")[0]["label"].endswith("entailment")
    card = ModelCard.load(out / "README.md")
    assert f"`` {template} ``" in card.text
    assert str(tmp_path.parent) not in card.content
    assert coherence.score("starter-dialogues", out).to_pandas().premise[0].startswith("<A> `")
    overridden = cli("score", "starter-dialogues", "--model", out, "--template", "Speaker{speaker}: {text}")
    assert "overrides" in overridden.err
    assert "template:default" in overridden.out


def test_the_best_epoch_is_kept(train, file, out):
    """The dev set has the opposite labels, so the more is learnt, the worse."""
    flipped = [one | {"label": 1 - one["label"]} for one in tales(40, seed=1)]
    dev = file([one if index < 4 else flipped[index] for index, one in enumerate(tales(40, seed=1))])
    (trial,) = train(file(tales(64)), "--dev", dev, "--epochs", 8, "--learning-rate", "1e-3").json["trials"]
    figures = [epoch["dev"] for epoch in trial["epochs"]]
    assert len(figures) == 8
    assert figures[-1] < max(figures) == coherence.score(dev, out).accuracy
    assert trial["best_epoch"] == figures.index(max(figures)) + 1


def test_a_grid_is_chosen_by_its_mean_over_the_seeds(train, cli, file, out):
    splits = ("--dev", file(reviews(30, 1)), "--test", test := file(reviews(30, 2)))
    found = train(
        file(reviews(96)), *splits, "--learning-rate", "1e-8,5e-3", "--seeds", "0,1", "--epochs", 6
    ).json
    kept = {trial["kept_in"]: trial["choices"] for trial in found["trials"] if trial["kept_in"]}
    assert len(found["trials"]) == 4
    assert [choices["learning_rate"] for choices in kept.values()] == [5e-3, 5e-3]
    for name, choices in kept.items():
        saved = coherence.load_run(out / f"runs/test-{choices['seed']}")
        again = coherence.score(test, out / name)
        assert (saved.accuracy_all, saved.signature) == (again.accuracy_all, again.signature)
        assert saved.to_dict()["model"]["revision"] == again.to_dict()["model"]["revision"]
    assert not torch.equal(*(weights(out / name) for name in kept))


def test_dev_can_choose_by_strict_coherence(train, file, out):
    dev = file(entailments(20, 1))
    (trial,) = train(file(entailments(32)), "--dev", dev, "--select", "strict", "--spans").json["trials"]
    assert max(epoch["dev"] for epoch in trial["epochs"]) == coherence.score(dev, out).strict


def test_folds_score_each_example_with_a_model_that_never_saw_its_group(train, cli, file, out, monkeypatch):
    records, seen, original = entailments(48), [], trainer.Trainer.train

    def noting(self, **options):
        seen.append([example.id for example in self.train_dataset])
        return original(self, **options)

    monkeypatch.setattr(trainer.Trainer, "train", noting)
    found = train(data := file(records), "--folds", 3, "--group-by", "TALK", "--epochs", 2).json
    assert len({(one["talk"], found["folds"][one["id"]]) for one in records}) == 6
    assert [trial["examples"] for trial in found["trials"]] == [32] * 3
    assert [set(map(found["folds"].get, ids)) for ids in seen] == [{1, 2}, {0, 2}, {0, 1}]
    whole = coherence.load_run(out)
    assert whole.signature == coherence.score(data, out / "folds/0").signature
    frame = whole.to_pandas()
    for fold in range(3):
        own = coherence.score(
            file([one for one in records if found["folds"][one["id"]] == fold]), out / f"folds/{fold}"
        )
        expected = own.to_pandas().p_entailment
        assert list(frame.p_entailment[frame.id.map(found["folds"]) == fold]) == pytest.approx(
            list(expected), abs=1e-5
        )
    assert cli("table", "--row", f"Folds={out}").status == 0


def test_dev_texts_that_training_has_get_a_warning(train, file):
    records = entailments(8)
    shouted = records[0] | {"id": "same", "hypothesis": records[0]["hypothesis"].upper()}
    dev = file([shouted, records[1] | {"id": "premise", "hypothesis": "New."}, *entailments(2, 1)])
    whole, text = train(file(records), "--dev", dev, "--epochs", 1).json["warnings"]
    assert whole.endswith("1 example also in the training data, which flatters its figures: 'same'")
    assert text.endswith("'premise'")


class KilledError(BaseException):
    pass


# An epoch has four steps: within the first, just after it, and within the second seed's.
@pytest.mark.parametrize("step", [3, 5, 13])
def test_a_killed_training_resumes_to_the_same_weights(train, file, tmp_path, out, monkeypatch, step):
    monkeypatch.setattr(trainer, "SAVE_STEPS", 2)
    arguments = (
        file(entailments(64)),
        "--dev",
        file(entailments(8, 1)),
        "--spans",
        "--invalidate",
        "--seeds",
        "0,1",
    )
    arguments += ("--epochs", 2)
    expected = train(*arguments, out=tmp_path / "unbroken").json
    steps, original = iter(range(1, 99)), trainer.Trainer.training_step

    def dying(*given):
        if next(steps) == step:
            raise KilledError
        return original(*given)

    with monkeypatch.context() as patch, pytest.raises(KilledError):  # noqa: PT012
        patch.setattr(trainer.Trainer, "training_step", dying)
        train(*arguments)
    torn = next(out.rglob("checkpoints")) / "checkpoint-99"
    torn.mkdir()
    assert "unfinished training with epochs 2" in train(*arguments[:-1], 3).err
    resumed = train(*arguments)
    assert "resuming after step" in resumed.err
    assert [[e["dev"] for e in one["epochs"]] for one in resumed.json["trials"]] == [
        [e["dev"] for e in one["epochs"]] for one in expected["trials"]
    ]
    for name in (trial["kept_in"] for trial in expected["trials"]):
        assert torch.equal(weights(out / name), weights(tmp_path / "unbroken" / name))
    assert not (out / "unfinished").exists()


def command(data, base, out, *options):
    return list(
        map(
            str,
            ["-m", "coherence", "train", data, "--model", base, "--out", out, "--json", *quickly(*options)],
        )
    )


@pytest.mark.slow("starts several processes")
def test_a_real_kill_and_a_second_process(train, file, base, out):
    data = file(reviews(160))
    process = subprocess.Popen([sys.executable, *command(data, base, out, "--epochs", 60)])
    try:
        while not list(out.rglob("checkpoint-20")) and process.poll() is None:
            time.sleep(0.01)
        process.send_signal(signal.SIGSTOP)
        assert "another process is training" in train(data, "--epochs", 60).err
    finally:
        process.kill()
        process.wait()
    resumed = train(data, "--epochs", 60)
    assert "resuming after step" in resumed.err
    assert len(resumed.json["trials"][0]["epochs"]) == 60


@pytest.mark.slow("starts several processes")
@pytest.mark.parametrize("flags", [[], ["--packed"]])
def test_two_processes_train_one_model(file, base, out, flags):
    launcher = (
        f"-m torch.distributed.run --nproc-per-node 2 --master-addr 127.0.0.1 --master-port {free_port()}"
    )
    test = file(entailments(40, 2))
    options = ("--dev", file(entailments(20, 1)), "--test", test, "--spans", *flags)
    arguments = command(
        file(entailments(160)), base, out, *options, "--epochs", 8, "--device", "cpu", "--batch-tokens", 200
    )
    done = subprocess.run(
        [sys.executable, *launcher.split(), *arguments], stdout=subprocess.PIPE, check=True, timeout=300
    )
    assert json.loads(done.stdout)["run"]["strict"] == coherence.score(test, out).strict > 0.9


@pytest.mark.checkpoint
@pytest.mark.slow("fine-tunes a real checkpoint")
def test_minilm_is_fine_tuned_with_every_method(cli, file, out):
    starter = sorted(read_lines(ROOT / "annotations/starter-dialogues.jsonl"), key=lambda one: one["label"])
    data = file([*starter[:2], starter[-1]])
    found = cli("train", data, "--model", MINILM, "--out", out, "--spans", "--invalidate", "--json").json
    first, *_, last = found["trials"][0]["epochs"]
    assert last["loss"] < first["loss"]
    assert coherence.score(data, out).to_dict()["model"]["classes"][-1] == "invalid"
    assert ModelCard.load(out / "README.md").data.base_model == MINILM


@pytest.mark.gpu
@pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a CUDA device")
@pytest.mark.parametrize("flags", [[], ["--packed"]])
def test_a_gpu_learns_in_mixed_precision(train, file, flags):
    options = ("--epochs", 8, "--precision", "auto", "--test", file(entailments(60, 1)), *flags)
    found = train(file(entailments(160)), *options).json
    assert found["trials"][0]["device"] == "cuda"
    assert found["run"]["accuracy"] > 0.9


def test_nothing_is_overwritten(train, file, out):
    data = file(reviews(6))
    out.mkdir()
    (notes := out / "notes.txt").write_text("mine")
    assert "not empty" in train(data).err
    assert list(out.iterdir()) == [notes]
    notes.unlink()
    assert train(data, "--epochs", 1).status == 0
    before = weights(out)
    assert "finished training" in train(data, "--epochs", 2).err
    assert torch.equal(weights(out), before)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["--spans"], "--spans needs evidence"),
        (["--sampling", "edges"], "--sampling needs --spans"),
        (["--spans", "--sampling", "odd"], "'edges' or 'even'"),
        (["--learning-rate", "1e-5,2e-5"], "grid needs --dev"),
        (["--learning-rate", "fast"], "learning_rate"),
        (["--select", "strict"], "--dev set that has evidence"),
        (["--group-by", "talk"], "needs --folds"),
        (["--folds", 2, "--group-by", "talk"], "no column 'talk'"),
        (["--folds", 7], "7 folds need 7 different examples"),
        (["--ablate", "shuffle-1"], "needs --test or --dev"),
        (["--share", 0.5], "only to --ablate random-labels"),
        (["--dev", "starter-stories"], "choice data"),
        (["--max-length", 8], "--truncate"),
    ],
)
def test_mistakes_are_refused_before_anything_is_written(train, file, out, options, message):
    records = [one | {"units": one["units"] * 2} for one in reviews(6)]
    result = train(file(records), *options)
    assert (result.status, result.out, out.exists()) == (1, "", False)
    assert message in result.err


def test_training_that_diverges_gives_no_model(train, file, out, monkeypatch):
    monkeypatch.setattr(Collator, "loss", lambda self, output, part: output.logits.sum() * float("nan"))
    assert "diverged" in train(file(reviews(48))).err
    assert not (out / "config.json").exists()
