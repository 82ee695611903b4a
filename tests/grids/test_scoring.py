"""What is checked, loaded, run and run again."""

import json
import shutil
from pathlib import Path

import pytest

import coherence
from coherence import CoherenceError
from tests import tiny
from tests.grids.support import model, predictions, rows, toml
from tests.models.server.conftest import no_ambient_keys, server  # noqa: F401 (fixtures)
from tests.reporting.support import dialogues
from tests.support import dialogue, write_lines

BOTH = ["ten.jsonl", "four.jsonl"]


@pytest.fixture(scope="module")
def saved(tmp_path_factory):
    folder = tmp_path_factory.mktemp("checkpoints")
    for seed, name in enumerate("ab"):
        tiny.save(folder / name, tiny.network(seed=seed))
    return folder


@pytest.fixture
def loads(saved, monkeypatch):
    """With the checkpoints `a` and `b` at hand: the names of those whose weights have been loaded."""
    from coherence.models.huggingface import loading

    shutil.copytree(saved, ".", dirs_exist_ok=True)
    names, load = [], loading.ready_to_run
    monkeypatch.setattr(loading, "ready_to_run", lambda name, *rest: names.append(name) or load(name, *rest))
    return names


def test_each_model_is_loaded_once_and_each_entry_equals_a_separate_score(cli, loads):
    flags = "--no-cache", "--cluster", "id", "--json"
    done = cli("grid", "--data", *BOTH, "--model", "a", "B=b", *flags)
    assert loads == ["a", "b"]
    assert "4 runs: 4 to score" in done.err
    assert "[4/4] B on four" in done.err
    entries = done.json["runs"]
    assert [(one["data"], one["model"]) for one in entries] == [(x, y) for x in BOTH for y in "aB"]
    for entry in entries[1::2]:
        alone = cli("score", entry["data"], "--model", "b", *flags).json
        assert entry["model_record"]["revision"] == alone.pop("model")["revision"]
        assert {key: entry[key] for key in alone} == alone


def test_every_text_that_is_too_long_is_found_before_a_model_is_loaded(loads):
    write_lines(Path("long.jsonl"), [dialogue("long", hypothesis="dog " * 600)])
    with pytest.raises(CoherenceError, match=r"a on long, b on long cannot be scored: .* is too long"):
        coherence.grid(data=["four.jsonl", "long.jsonl"], models=["a", "b"], output="out")
    assert (loads, Path("out").exists()) == ([], False)


@pytest.mark.parametrize("last", ["absent.jsonl", {"data": "four.jsonl", "cluster": "nothing"}])
def test_a_mistake_in_the_last_dataset_is_found_before_a_model_runs(last):
    asked = []
    with pytest.raises(CoherenceError, match="A on Last: "):
        coherence.grid(data={"First": "ten.jsonl", "Last": last}, models={"A": asked.append})
    assert not asked


def test_only_a_changed_checkpoint_is_run_again_and_a_missing_one_fails_alone(cli, loads):
    def grid(*models):
        return cli("grid", "--data", "four.jsonl", "--model", *models, "--no-cache", "--out", "out", "--json")

    first = grid("a", "./later", "b")
    assert first.status != 0
    assert "3 runs: 2 to score, 1 failed" in first.err
    assert [one["model"] for one in json.loads(first.out)["failed"]] == ["./later"]
    assert "later has no figures, as its scoring failed" in Path("out/caption.md").read_text()
    shutil.copytree("a", "later")
    tiny.save("b", tiny.network(seed=2))
    assert "3 runs: 2 to score, 1 saved and unchanged" in grid("a", "./later", "b").err
    assert not grid("a", "./later", "b").json["failed"]
    assert loads == ["a", "b", "later", "b"]


def test_a_cell_that_fails_as_it_runs_loses_no_other():
    def fails_on_ten(spans):
        return model("c" * 4)(spans)

    models = {"Frail": fails_on_ten, "Seeds": [model("u" * 10), fails_on_ten], "Sound": model("c" * 10)}
    grid = coherence.grid(data=BOTH, models=models, output="out", format="csv", figures="strict")
    assert [(one["data"], one["model"], one["seed"]) for one in grid.failed] == [
        ("ten.jsonl", "Frail", None),
        ("ten.jsonl", "Seeds", 2),
    ]
    assert grid.failed[0]["error"].startswith("IndexError")
    assert [rows(grid)[name] for name in models] == [["-", "100.0"], ["-", "50.0 ± 70.7"], ["100.0", "100.0"]]
    assert coherence.load_run("out/runs/ten/Seeds-seed-1").strict == 0


FILE = """
[data]
Ten = "ten.jsonl"
Four = {data = "four.jsonl"}
[models]
A = {predictions = {Ten = "a.jsonl", Four = "a4.jsonl"}}
B = {predictions = {Ten = "b.jsonl"}}
"""


def test_a_second_run_does_only_what_is_missing_or_changed(cli):
    def scored(text=FILE, *flags):
        done = cli("grid", toml(text), "--out", "out", *flags)
        assert done.status == 0, done.err
        return [line[6:] for line in done.err.splitlines() if line.startswith("[")]

    for name, pattern in {"a": "c" * 10, "a4": "cccc", "b": "u" * 10}.items():
        predictions(f"{name}.jsonl", pattern)
    assert scored() == ["A on Ten", "A on Four", "B on Ten"]
    files = [path for path in Path("out").rglob("*") if path.is_file()]
    dates = [path.stat().st_mtime_ns for path in files]
    assert scored() == []
    assert [path.stat().st_mtime_ns for path in files] == dates
    shutil.rmtree("out/runs/Ten/A")
    predictions("b.jsonl", "m" * 10)
    assert scored() == ["A on Ten", "B on Ten"]
    write_lines(Path("four.jsonl"), [one | {"evidence": [[0, 1]]} for one in dialogues(4)])
    assert scored() == ["A on Four"]
    assert coherence.load_run("out/runs/Four/A").strict == 0
    changed = FILE.replace('"four.jsonl"', '"four.jsonl", cluster = "id"')
    assert scored(changed) == ["A on Four"]
    assert scored(changed.replace("B =", "C ="), "--bold", "--concurrency", "2") == []
    assert coherence.load_run("out/runs/Ten/C").accuracy == 1


def test_new_evidence_in_the_same_file_is_a_change():
    labels = [one | {"evidence": None} for one in dialogues(4)]
    models = {"A": {"predictions": predictions("a.jsonl", "cccc")}}
    for pulled in (1, 3):
        evidence = write_lines(Path("e.jsonl"), [one | {"open_among": 4} for one in dialogues(pulled)])
        grid = coherence.grid(data=labels, models=models, evidence=evidence, output="out")
        assert grid.to_dict()["runs"][0]["strict_bounds"] == [pulled / 4, 1]


def test_a_function_is_always_asked_again():
    for letter, strict in ("c", 1), ("u", 0):
        coherence.grid(data="four.jsonl", models={"A": model(letter * 4)}, output="out")
        assert coherence.load_run("out/runs/four/A").strict == strict


def test_a_server_is_asked_again_only_for_a_new_revision(server, monkeypatch):  # noqa: F811
    def requests(**options):
        server.requests.clear()
        models = {"S": {"model": "m", "server": server.url, **options}}
        assert coherence.grid(data=[dialogue()], models=models, output="out").runs["data"]["S"][0].strict == 1
        return len(server.requests)

    assert requests() == 6
    monkeypatch.setattr("coherence.grids.scoring.__version__", "99.0")
    assert (requests(), requests(revision="2")) == (0, 6)


def test_an_interrupted_grid_goes_on_where_it_stopped(capsys):
    def interrupted(spans):
        raise KeyboardInterrupt

    first = {"A": {"predictions": predictions("a.jsonl", "cccc")}}
    with pytest.raises(KeyboardInterrupt):
        coherence.grid(data="four.jsonl", models=first | {"B": interrupted}, output="out")
    coherence.grid(data="four.jsonl", models=first | {"B": model("uuuu")}, output="out")
    assert "2 runs: 1 to score, 1 saved and unchanged" in capsys.readouterr().err
