"""No command loses a file, whoever else is writing and however it is stopped."""

import os
import signal
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from random import Random
from threading import Barrier

import pytest

import coherence
from coherence import CoherenceError
from coherence.schemas.examples import as_record
from coherence.schemas.predictions import Prediction
from coherence.tasks.entailment import EntailmentExample
from tests.reporting.support import BERT, save_run
from tests.support import by_span, dialogue, write_lines

COMMAND = [sys.executable, "-m", "coherence"]


@pytest.fixture
def data():
    return write_lines(Path("d.jsonl"), [dialogue()])


@pytest.mark.parametrize("command", [["spans"], ["convert"], ["audit", "perturb"]])
@pytest.mark.parametrize("name", ["nosuch/../d.jsonl", "link.jsonl", "hard.jsonl"])
def test_an_input_is_never_the_output(cli, data, command, name):
    before = data.read_text()
    Path("link.jsonl").symlink_to(data)
    os.link(data, "hard.jsonl")
    result = cli(*command, data, *["shuffle-1"] * (len(command) - 1), "-o", name)
    assert ("would replace the input" in result.err, data.read_text()) == (True, before)


def test_nor_is_a_file_that_is_read_beside_the_input(cli):
    write_lines(
        Path("dev.jsonl"), [{"story_id": "a", "obs1": "A.", "hyp1": "B.", "hyp2": "C.", "obs2": "D."}]
    )
    Path("dev-labels.lst").write_text("1\n")
    assert "would replace the input" in cli("convert", "dev.jsonl", "-o", "dev-labels.lst").err


def test_a_read_only_file_is_kept(cli, data):
    run = save_run(Path("run"), BERT)
    for path in (Path("two-datasets.md"), Path("gold-column.jsonl"), run / "predictions.jsonl"):
        path.chmod(0o444)
    assert "read-only" in cli("table", "two-datasets.md", "--row", "BERT=run", "--in-place").err
    assert "read-only" in cli("convert", data, "-o", "gold-column.jsonl").err
    assert "read-only" in cli("rescore", run, "--out", run, "--overwrite").err


def test_tables_changed_at_once_keep_every_row():
    save_run(Path("run"), BERT)
    Path("t.csv").write_text("Model,Acc\n" + "".join(f"M{i},80.0\n" for i in range(2000)))
    commands = [[*COMMAND, "table", "t.csv", "--row", f"M{i}=run", "--in-place"] for i in range(3)]
    assert [process.wait() for process in list(map(subprocess.Popen, commands))] == [0, 0, 0]
    assert Path("t.csv").read_text().count("40.0 (-40.0)") == 3


def test_of_two_saves_at_once_one_is_refused(data):
    runs = [coherence.score(data, by_span({}, label)) for label in ("entailment", "not_entailment")]
    together = Barrier(2)

    def save(run, folder):
        together.wait()
        try:
            run.save(folder)
        except CoherenceError as error:
            return str(error)

    for folder in map(str, range(10)):
        with ThreadPoolExecutor(2) as pool:
            errors = list(pool.map(save, runs, [folder] * 2))
        assert "already holds a run" in errors[1 - errors.index(None)]
        assert coherence.load_run(folder).accuracy == runs[errors.index(None)].accuracy


@pytest.mark.parametrize("renames", [0, 1, 2])
def test_a_save_that_was_killed_can_be_made_again(data, renames):
    script = f"""
import os, coherence
left, replace = [{renames}], os.replace
def replace_or_die(*paths):
    left[0] -= 1
    os._exit(9) if left[0] < 0 else replace(*paths)
run = coherence.score("d.jsonl", lambda spans: ["entailment"] * len(spans))
os.replace = replace_or_die
run.save("run")
"""
    assert subprocess.run([sys.executable, "-c", script]).returncode == 9
    if renames == 2:
        Path("run/.unfinished-run").unlink()  # as release 0.1 left it
    coherence.score(data, by_span({}, "entailment")).save("run")
    assert sorted(path.name for path in Path("run").iterdir()) == [
        "examples.jsonl",
        "predictions.jsonl",
        "run.json",
    ]


def test_another_programs_run_json_is_kept(data):
    Path("run.json").write_text('{"loss": 1}')
    with pytest.raises(CoherenceError, match="is not a run"):
        coherence.score(data, by_span({}, "entailment")).save(".", overwrite=True)


@pytest.mark.skipif(not hasattr(signal, "setitimer"), reason="needs a timer signal")
def test_ctrl_c_is_never_swallowed():
    record, rng = dialogue(units=[{"speaker": "A", "text": "Hi."}, "Bye."] * 50), Random(0)
    line, interrupted = {"id": "a", "first": 0, "last": 0, "probs": [0.5, 0.5]}, []

    def interrupt(*_):
        interrupted.append(True)
        raise KeyboardInterrupt

    def work():
        signal.setitimer(signal.ITIMER_REAL, rng.uniform(1e-4, 2e-3))
        while not interrupted:
            as_record(EntailmentExample.model_validate(record))
            Prediction.model_validate(line)

    before = signal.signal(signal.SIGALRM, interrupt)
    try:
        for _ in range(200):
            interrupted.clear()
            with pytest.raises(KeyboardInterrupt):
                work()
    finally:
        signal.signal(signal.SIGALRM, before)


def test_nothing_is_replaced_after_a_ctrl_c_that_a_library_swallowed(data):
    Path("out.jsonl").write_text("earlier")
    script = """
import contextlib, signal, sentencex
from coherence.cli import main
def segment(language, text):
    with contextlib.suppress(KeyboardInterrupt):
        signal.raise_signal(signal.SIGINT)
    return [text]
signal.signal(signal.SIGINT, signal.default_int_handler)
sentencex.segment = segment
main(["convert", "stray-quotes.csv", "-o", "out.jsonl"])
"""
    assert subprocess.run([sys.executable, "-c", script]).returncode == 130
    assert Path("out.jsonl").read_text() == "earlier"


@pytest.mark.skipif(not Path("/dev/full").exists(), reason="needs /dev/full")
@pytest.mark.parametrize("command", [["spans"], ["validate"], ["audit", "baselines"]])
def test_a_full_stdout_is_one_line(data, command):
    with Path("/dev/full").open("w") as full:
        done = subprocess.run([*COMMAND, *command, data], stdout=full, stderr=subprocess.PIPE, text=True)
    assert (done.returncode, done.stderr) == (1, "error: cannot write the output: No space left on device\n")
