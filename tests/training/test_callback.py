"""`CoherenceCallback` in a real `Trainer`. As a script, this file is one of the processes of a training."""

import doctest
import json
import subprocess
import sys
from pathlib import Path

import pytest
import torch
from transformers import EarlyStoppingCallback, Trainer, TrainerCallback, TrainingArguments

import coherence
from coherence import CoherenceCallback, CoherenceError
from tests import tiny
from tests.support import ROOT, dialogue, free_port, write_lines

DATA, FIRST = "starter-dialogues", {"limit": 8}
KEYS = ("eval_annotated_accuracy", "eval_strict_coherence", "eval_lenient_coherence")


def make_trainer(folder, callbacks, model=None, eval_sets=(), **changes):
    """It teaches a label that depends on nothing, so the figures move from step to step."""
    tokenizer = tiny.tokenizer()
    rows = [tokenizer(f"Turn {i}.", "So it is.") | {"label": i % 2} for i in range(8)]
    options = {"max_steps": 3, "learning_rate": 0.01, "per_device_train_batch_size": 2, "report_to": "none"}
    options |= {"eval_strategy": "steps", "eval_steps": 1, "save_steps": 1, "use_cpu": True} | changes
    return Trainer(
        model or tiny.network(),
        TrainingArguments(folder, disable_tqdm=True, **options),
        train_dataset=rows,
        eval_dataset=dict.fromkeys(eval_sets, rows) or rows,
        processing_class=tokenizer,
        callbacks=callbacks,
    )


def history(trainer, keys=KEYS):
    return [[log[key] for key in keys] for log in trainer.state.log_history if keys[0] in log]


def figures_of(checkpoint):
    run = coherence.score(DATA, checkpoint, device="cpu", **FIRST)
    return [run.accuracy, run.strict, run.lenient]


def test_the_figures_are_each_checkpoints_and_choose_the_best(tmp_path):
    best = {"metric_for_best_model": "lenient_coherence", "load_best_model_at_end": True}
    trainer = make_trainer(tmp_path, [CoherenceCallback(DATA, **FIRST)], **best)
    trainer.train()
    expected = [figures_of(tmp_path / f"checkpoint-{step}") for step in (1, 2, 3)]
    assert history(trainer) == expected
    most_coherent = max(expected, key=lambda figures: figures[2])
    assert most_coherent != expected[-1]
    assert [trainer.evaluate()[key] for key in KEYS] == most_coherent


@pytest.mark.parametrize("eval_sets", [(), ("a", "b")])
def test_early_stopping_counts_each_evaluation_once_even_if_it_is_listed_first(tmp_path, eval_sets):
    callbacks = [EarlyStoppingCallback(2), CoherenceCallback(DATA, **FIRST)]
    still = {"learning_rate": 0.0, "max_steps": 9, "metric_for_best_model": "strict_coherence"}
    trainer = make_trainer(tmp_path, callbacks, eval_sets=eval_sets, save_strategy="no", **still)
    trainer.train()
    assert (trainer.state.global_step, len(history(trainer))) == (3, 3)


@pytest.mark.parametrize("bf16", [False, True])
def test_training_gives_the_same_weights_with_and_without_it(tmp_path, bf16):
    def trained(callbacks):
        trainer = make_trainer(tmp_path, callbacks, max_steps=2, save_strategy="no", bf16=bf16)
        trainer.train()
        return trainer.model

    plain, watched = trained([]), trained([CoherenceCallback(DATA, **FIRST)])
    torch.testing.assert_close(watched.state_dict(), plain.state_dict(), rtol=0, atol=0)
    assert repr(watched) == repr(plain)
    assert watched.config.to_dict() == plain.config.to_dict()
    assert all(parameter.requires_grad for parameter in watched.parameters())


class Logger(TrainerCallback):
    """Stands where the Trainer puts TensorBoard's callback: before the user's."""

    def on_log(self, args, state, control, logs, **_):
        self.logs = dict(logs)


def test_loggers_get_the_figures_once_it_is_attached(tmp_path, caplog):
    logger, callback = Logger(), CoherenceCallback(DATA, **FIRST)
    trainer = make_trainer(tmp_path, [logger, callback], max_steps=2, save_strategy="no")
    trainer.args.report_to = ["tensorboard"]
    trainer.train()
    assert caplog.text.count("tensorboard will not get the coherence") == 1
    callback.attach(trainer)
    trainer.evaluate()
    assert logger.logs["eval_strict_coherence"] == callback.run.strict


def test_two_callbacks_need_names_and_a_test_set_gets_none(tmp_path):
    named = CoherenceCallback(DATA, name="few", limit=2)
    trainer = make_trainer(tmp_path, [CoherenceCallback(DATA, **FIRST), named])
    assert {*KEYS, "eval_few_strict_coherence"} < trainer.evaluate().keys()
    assert "coherence" not in "".join(trainer.evaluate(metric_key_prefix="test"))
    trainer.add_callback(CoherenceCallback(DATA, limit=2))
    with pytest.raises(CoherenceError, match="give the callback a `name=`"):
        trainer.evaluate()


@pytest.mark.parametrize(
    ("labels", "options", "message"),
    [(("LABEL_0", "LABEL_1"), {}, "`labels=`"), (tiny.NLI, {"max_length": 20}, "`truncate=True`")],
)
def test_a_model_that_cannot_be_scored_stops_before_the_first_step(tmp_path, labels, options, message):
    trainer = make_trainer(tmp_path, [CoherenceCallback(DATA, **options)], tiny.network(labels=labels))
    with pytest.raises(CoherenceError, match=message):
        trainer.train()
    assert trainer.state.global_step == 0


def test_bad_data_and_options_are_refused_at_once(tmp_path):
    with pytest.raises(CoherenceError, match="no annotated evidence"):
        CoherenceCallback(write_lines(tmp_path / "bare.jsonl", [dialogue() | {"evidence": None}]))
    with pytest.raises(CoherenceError, match="bad option"):
        CoherenceCallback(DATA, treshold=0.5)


def test_an_adapter_is_scored_with_its_trained_weights(tmp_path):
    peft = pytest.importorskip("peft")
    base = tiny.save(tmp_path / "base", tiny.network())
    network = type(tiny.network()).from_pretrained(base)
    model = peft.get_peft_model(network, peft.LoraConfig(task_type="SEQ_CLS"))
    trainer = make_trainer(tmp_path, [callback := CoherenceCallback(DATA, **FIRST)], model, max_steps=1)
    trainer.train()
    saved = coherence.score(DATA, tmp_path / "checkpoint-1", device="cpu", labels=tiny.NLI, **FIRST)
    ours, theirs = (run.to_pandas().select_dtypes(float).to_numpy() for run in (callback.run, saved))
    assert ours == pytest.approx(theirs, abs=1e-4)


def test_the_call_in_the_docstring():
    tests = doctest.DocTestFinder(recurse=False).find(CoherenceCallback, globs={"coherence": coherence})
    assert doctest.DocTestRunner().run(tests[0]) == (0, 1)


@pytest.mark.slow("starts several processes")
def test_two_processes_log_the_figures_of_one_and_refuse_sharded_weights(tmp_path):
    launcher = f"torch.distributed.run --nproc-per-node 2 --master-addr 127.0.0.1 --master-port {free_port()}"
    command = [sys.executable, "-m", *launcher.split(), "-m", "tests.training.test_callback", tmp_path]
    subprocess.run(command, cwd=ROOT, check=True, timeout=300)
    expected = [figures_of(tmp_path / f"checkpoint-{step}") for step in (1, 2, 3)]
    assert [json.loads((tmp_path / f"{rank}.json").read_text()) for rank in (0, 1)] == [expected] * 2


if __name__ == "__main__":
    from torch.distributed.device_mesh import init_device_mesh
    from torch.distributed.fsdp import fully_shard

    trainer = make_trainer(sys.argv[1], [callback := CoherenceCallback(DATA, **FIRST)], ddp_backend="gloo")
    trainer.train()
    Path(sys.argv[1], f"{trainer.args.process_index}.json").write_text(json.dumps(history(trainer)))
    sharded = fully_shard(tiny.network(), mesh=init_device_mesh("cpu", (2,)))
    with pytest.raises(CoherenceError, match="spread over processes"):
        callback.on_train_begin(trainer.args, trainer.state, None, model=sharded, processing_class=None)
