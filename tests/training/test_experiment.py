"""The folder, the grid, folds, resuming and refusals."""

import json
import resource
import signal
import subprocess
import sys
import time
from itertools import count
from pathlib import Path

import pytest
import torch
import transformers
from huggingface_hub import ModelCard
from safetensors.torch import load_file, save_file

import coherence
from coherence.training import trainer
from coherence.training.collator import Collator
from tests.support import MINILM, ROOT, free_port, read_lines, write_lines
from tests.training.support import entailments, interrupted_after, quickly, reviews, save_base, tales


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


class KilledError(BaseException):
    pass


# An epoch has four steps. It is killed within the first, just after it, and in the second seed's.
def test_a_killed_training_resumes_to_the_same_weights(train, file, tmp_path, monkeypatch):
    monkeypatch.setattr(trainer, "SAVE_STEPS", 2)
    arguments = (file(entailments(16)), "--dev", file(entailments(4, 1)), "--batch-size", 4, "--seeds", "0,1")
    arguments += ("--spans", "--invalidate", "--epochs", 2)
    expected, out = train(*arguments, out=tmp_path / "unbroken").json, tmp_path / "out"
    steps, original = count(1), trainer.Trainer.training_step

    def dying(*given):
        if next(steps) in (3, 6, 15):
            raise KilledError
        return original(*given)

    monkeypatch.setattr(trainer.Trainer, "training_step", dying)
    for _ in range(3):
        with pytest.raises(KilledError):
            train(*arguments)
        (next(out.rglob("checkpoints")) / "checkpoint-99").mkdir()  # as a kill in mid-save leaves it
    assert "unfinished training with epochs 2" in train(*arguments[:-1], 3).err
    resumed = train(*arguments)
    assert "resuming after step" in resumed.err
    assert [[e["dev"] for e in one["epochs"]] for one in resumed.json["trials"]] == [
        [e["dev"] for e in one["epochs"]] for one in expected["trials"]
    ]
    for name in (trial["kept_in"] for trial in expected["trials"]):
        assert torch.equal(weights(out / name), weights(tmp_path / "unbroken" / name))
    assert not (out / "unfinished").exists()


def rewrite(path, change):
    save_file(change(load_file(path)), path, {"format": "pt"})


def test_it_does_so_where_the_base_stores_gamma_and_beta(train, file, tmp_path, out):
    def renamed(name):
        return name.replace("LayerNorm.weight", "LayerNorm.gamma").replace("LayerNorm.bias", "LayerNorm.beta")

    base = save_base(tmp_path / "old")
    rewrite(base / "model.safetensors", lambda old: {renamed(name): weight for name, weight in old.items()})
    arguments = (file(reviews(6)), "--epochs", 3)
    assert train(*arguments, "--learning-rate", 0.1, model=base, out=tmp_path / "unbroken").status == 0
    with interrupted_after(2):  # the rate of the first step is 0
        train(*arguments, "--learning-rate", 0.1, model=base)
    assert "resuming after step 2" in train(*arguments, "--learning-rate", 0.1, model=base).err
    assert torch.equal(weights(out), weights(tmp_path / "unbroken"))


def test_a_checkpoint_that_lacks_something_stops_the_resumption(train, file, out):
    arguments = (file(reviews(6)), "--epochs", 2)
    with interrupted_after(1):
        train(*arguments)
    (checkpoint,) = out.rglob("checkpoint-1")
    rewrite(
        checkpoint / "model.safetensors", lambda old: {k: v for k, v in old.items() if k != "classifier.bias"}
    )
    assert "weights for classifier.bias are missing" in train(*arguments).err
    (checkpoint / "optimizer.pt").unlink()
    assert "it has no optimizer.pt" in train(*arguments).err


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


@pytest.mark.slow("starts training in a process of its own")
@pytest.mark.parametrize("room", [20_000, 200_000])
def test_a_full_disk_in_training_is_one_message(room, among_the_inputs):
    base, data = save_base(Path("base")), write_lines(Path("d.jsonl"), entailments(8))
    python = sys.executable, "-B"  # bytecode cut off at the limit would break every later import
    done = subprocess.run(
        [*python, "-m", "coherence", "train", data, "--model", base, "--out", "out", "--epochs", "1"],
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (room, room)),
        capture_output=True,
        text=True,
    )
    assert ("error: cannot write in out" in done.stderr, "Traceback" in done.stderr) == (True, False)
