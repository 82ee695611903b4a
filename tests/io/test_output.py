"""No command loses a file, whoever else is writing and however it is stopped."""

import gc
import json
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
from coherence.io.output import writing
from coherence.schemas.examples import as_record
from coherence.schemas.predictions import Prediction
from coherence.tasks.entailment import EntailmentExample
from tests.reporting.support import BERT, save_run
from tests.support import by_span, dialogue, read_lines, stories, write_lines

pytestmark = pytest.mark.usefixtures("among_the_inputs")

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
    Path("t.md").write_text("| Model | Acc |\n|---|---|\n| BERT | 80.0 |\n")
    for path in (Path("t.md"), write_lines(Path("out.jsonl"), []), run / "predictions.jsonl"):
        path.chmod(0o444)
    assert "read-only" in cli("table", "t.md", "--row", "BERT=run", "--in-place").err
    assert "read-only" in cli("convert", data, "-o", "out.jsonl", "--overwrite").err
    assert "read-only" in cli("rescore", run, "--out", run, "--overwrite").err


def test_tables_changed_at_once_keep_every_row():
    save_run(Path("run"), BERT)
    Path("t.csv").write_text("Model,Acc\n" + "".join(f"M{i},80.0\n" for i in range(2000)))
    commands = [
        [*COMMAND, "table", "t.csv", "--row", f"M{i}=run", "--in-place", "--allow-mixed"] for i in range(3)
    ]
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


KILLED_SAVE = """
import os, sys, coherence
run = coherence.score("d.jsonl", lambda spans: ["entailment"] * len(spans))
for steps in range(9):
    if not os.fork():
        left = [steps]
        def or_die(act):
            def step(*paths, **more):
                left[0] -= "run-" in str(paths[0])
                os._exit(9) if left[0] < 0 else act(*paths, **more)
            return step
        os.replace, os.unlink, os.rmdir = map(or_die, (os.replace, os.unlink, os.rmdir))
        run.save(f"run-{steps}", overwrite=True)
        os._exit(0)
    assert os.waitstatus_to_exitcode(os.wait()[1]) == 9
"""


@pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork")
def test_a_killed_save_leaves_the_old_run_or_the_new_one(data):
    old = coherence.score(data, by_span({}, "not_entailment"), full_set=data)
    folders = [Path(f"run-{steps}") for steps in range(9)]
    for folder in folders:
        old.save(folder)
        (folder / "notes.txt").write_text("mine")
    subprocess.run([sys.executable, "-c", KILLED_SAVE], check=True)
    for folder in folders:  # as another program sees it
        if (folder / "run.json").exists():
            is_old = '"accuracy": 0.0' in (folder / "run.json").read_text()[:3000]
            assert is_old == ("not_entailment" in (folder / "predictions.jsonl").read_text())
    assert [coherence.load_run(folder).accuracy for folder in folders] == [0] + [1] * 8
    for folder in folders:
        coherence.load_run(folder).save(folder, overwrite=True)
        left = {path.name for path in folder.iterdir()} - {"full-set.jsonl"}
        assert left == {"examples.jsonl", "notes.txt", "predictions.jsonl", "run.json"}


def test_a_later_write_clears_the_drafts_of_killed_processes_alone(data):
    script = """
import os, coherence
os.replace = lambda *paths: os._exit(9)
coherence.convert("d.jsonl", "out/a.jsonl")
"""
    assert subprocess.run([sys.executable, "-c", script]).returncode == 9
    assert len(list(Path("out").iterdir())) == 1
    with writing(Path("out/b.jsonl")):
        coherence.convert(data, "out/c.jsonl")
    assert sorted(path.name for path in Path("out").iterdir()) == ["b.jsonl", "c.jsonl"]


OUTPUTS = {
    "convert d.jsonl -o": "out.jsonl",
    "spans d.jsonl -o": "out.jsonl",
    "merge judged.jsonl -o": "out.jsonl",
    "audit perturb d.jsonl shuffle-1 -o": "out.jsonl",
    "audit mirror stories.jsonl --map claims.csv -o": "out.jsonl",
    "audit rules starter-dialogues --save": "out.toml",
    "audit baselines d.jsonl -o": "out.html",
    "report run -o": "out.html",
    "report run --chart": "out.svg",
    "table --row A=run -o": "out.tex",
    "table --row A=run --format model-index -o": "out.yaml",
}


@pytest.mark.parametrize(("command", "name"), OUTPUTS.items())
def test_every_output_follows_one_rule(cli, data, command, name):
    save_run(Path("run"), BERT)
    judged = [{"annotator": who, "label": "entailment", "evidence": [[1]]} for who in "ab"]
    write_lines(Path("judged.jsonl"), [dialogue(annotations=judged)])
    write_lines(Path("stories.jsonl"), [stories()])
    Path("claims.csv").write_text("original,negated\nThe seat was soaked.,The seat was dry.\n")
    Path(name).write_text("my own work")
    refused = cli(*command.split(), name)
    assert (refused.status, Path(name).read_text()) == (1, "my own work")
    assert f"{name} already exists; choose another name, or pass --overwrite" in refused.err
    assert cli(*command.split(), name, "--overwrite").status == 0
    assert Path(name).read_text() != "my own work"
    assert cli(*command.split(), name).status == 0  # the same bytes again
    for other in ("x.parquet", "x.xlsx", "x.jsonl.gz", "x.docx"):
        assert "its name must end in" in cli(*command.split(), other).err
    assert not list(Path().glob("x.*"))


def test_records_take_the_format_of_the_name(cli, data):
    assert ".jsonl, .ndjson or .json" in cli("convert", data, "-o", "x.CSV").err
    coherence.convert(data, "x.json")
    coherence.convert("x.json", "x.v2")
    assert json.loads(Path("x.json").read_text()) == read_lines(Path("x.v2")) == [dialogue()]
    with pytest.raises(CoherenceError, match="`overwrite=True`"):
        coherence.spans(data, "x.v2")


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
    gc.disable()  # Python itself swallows what is raised while it collects other tests' objects
    try:
        for _ in range(200):
            interrupted.clear()
            with pytest.raises(KeyboardInterrupt):
                work()
    finally:
        gc.enable()
        signal.signal(signal.SIGALRM, before)


def test_nothing_is_replaced_after_a_ctrl_c_that_a_library_swallowed(data):
    Path("out.jsonl").write_text("earlier")
    Path("d.csv").write_text("premise,hypothesis\nIt is. So it is.,It is.\n")
    script = """
import contextlib, signal, sentencex
from coherence.cli import main
def segment(language, text):
    with contextlib.suppress(KeyboardInterrupt):
        signal.raise_signal(signal.SIGINT)
    return [text]
signal.signal(signal.SIGINT, signal.default_int_handler)
sentencex.segment = segment
main(["convert", "d.csv", "-o", "out.jsonl", "--overwrite"])
"""
    assert subprocess.run([sys.executable, "-c", script]).returncode == 130
    assert Path("out.jsonl").read_text() == "earlier"


@pytest.mark.skipif(not Path("/dev/full").exists(), reason="needs /dev/full")
@pytest.mark.parametrize("command", [["spans"], ["validate"], ["audit", "baselines"]])
def test_a_full_stdout_is_one_line(data, command):
    with Path("/dev/full").open("w") as full:
        done = subprocess.run([*COMMAND, *command, data], stdout=full, stderr=subprocess.PIPE, text=True)
    assert (done.returncode, done.stderr.splitlines()[1:]) == (
        1,
        ["error: cannot write the output: No space left on device"],
    )
