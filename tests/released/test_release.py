"""What each release stored opens whole and gives the same values, and its interface is all still there.

These tests use only what is public, so they hold for any later layout of the code.
"""

import inspect
import json
import re
import shutil
from pathlib import Path
from uuid import uuid4

import pytest
import typer.main

import coherence
from coherence.cli import app
from tests.annotation.conftest import no_other_server, running_studio, studio  # noqa: F401
from tests.annotation.support import needs_server
from tests.released import commands
from tests.support import read_lines

RELEASES = ("0.1", "0.2")
INTERVALS = {"interval", "intervals"}
"""They took every example as independent, so they are computed anew, with clusters."""
MAY_DIFFER = {"warnings", "findings", "notes", "packages", "device", "created", *INTERVALS}
"""Also sentences, and what depends on the machine. These keys must stay, with whatever value."""
BIASED_BY_SAMPLING = {"with_evidence", "without_evidence"}
FP32_ERROR = 1e-6
"""A checkpoint's probabilities differ in their last bits from one processor to another."""


@pytest.fixture(autouse=True, params=RELEASES)
def release(request, tmp_path, monkeypatch):
    monkeypatch.chdir(shutil.copytree(Path(__file__).with_name(request.param), tmp_path / "stored"))
    return request.param


def for_each(names, place):
    """Each name with each release that has stored its `place`."""
    here = Path(__file__).parent
    pairs = [
        (one, name)
        for one in RELEASES
        for name in sorted(names)
        if (here / one / place.format(name)).exists()
    ]
    return pytest.mark.parametrize(("release", "name"), pairs, indirect=["release"])


def load(path):
    return json.loads(Path(path).read_text(encoding="utf-8"))


def assert_keeps(old, new, may_differ=MAY_DIFFER, where=""):
    """Every key of the old value is in the new one, with the same value. Keys may have been added."""
    if isinstance(old, dict):
        for key, value in old.items():
            assert key in new, f"{where}.{key} is gone"
            if key not in may_differ:
                assert_keeps(value, new[key], may_differ, f"{where}.{key}")
    elif isinstance(old, list):
        assert len(old) == len(new), where
        for index, pair in enumerate(zip(old, new, strict=True)):
            assert_keeps(*pair, may_differ, f"{where}[{index}]")
    else:
        assert new == (pytest.approx(old, abs=FP32_ERROR) if isinstance(old, float) else old), where


@for_each(commands.JSON.keys() - {f"score-{name}" for name in commands.OLDER_RULES}, "printed/{}.json")
def test_a_command_prints_the_same_json(name, cli):
    assert_keeps(load(f"printed/{name}.json"), cli(*commands.upgraded(commands.JSON[name]), "--json").json)


@for_each(commands.TEXT, "printed/{}")
def test_a_command_prints_the_same_file(name, cli):
    printed = cli(*commands.upgraded(commands.TEXT[name])).out
    added_since = '"author_checked": true, '
    before = Path("printed", name).read_text(encoding="utf-8")
    if name == "table.tex":  # its Δ was from an accuracy that the table does not show
        before = re.sub(r" \(.*?\)", "", before)
    printed, before = (
        re.sub(rf"{added_since}|\[[\d.]+, \d+\.\d\]", "", text).split() for text in (printed, before)
    )
    assert [word.strip("-") for word in printed] == [word.strip("-") for word in before]


@for_each(commands.RUNS, "runs/{}")
def test_a_run_opens_whole(name):
    run, printed = coherence.load_run(f"runs/{name}"), load(f"printed/score-{name}.json")
    corrected = BIASED_BY_SAMPLING if printed["sampled"] else set()
    assert_keeps(printed, run.to_dict(), MAY_DIFFER | corrected)
    assert_keeps(printed, coherence.rescore(run).to_dict(), MAY_DIFFER | corrected)
    run.save("again")
    assert_keeps(load(f"runs/{name}/run.json"), load("again/run.json"), INTERVALS | corrected)
    assert coherence.load_run("again").to_dict() == run.to_dict()
    assert run.to_dict()["clusters"]
    for file in Path("runs", name).glob("*.jsonl"):
        assert read_lines(Path("again", file.name)) == read_lines(file)


@for_each({*commands.RUNS, *commands.CORRECTED_RUNS} - commands.OLDER_RULES, "runs/{}")
def test_a_run_stands_beside_one_made_today(name, cli):
    arguments = commands.upgraded((commands.RUNS | commands.CORRECTED_RUNS)[name])
    assert cli("score", *arguments, "--out", "today").status == 0
    compared = cli("compare", f"runs/{name}", "today", "--json").json
    assert [compared[figure]["difference"] for figure in ("accuracy", "strict", "lenient")] == [0, 0, 0]


@for_each(commands.OLDER_RULES, "runs/{}")
def test_a_run_under_older_rules_is_never_mixed_with_one_made_today(name, cli):
    assert cli("score", *commands.upgraded(commands.RUNS[name]), "--out", "today").status == 0
    assert "not comparable" in cli("compare", f"runs/{name}", "today").err


def test_a_merge_gives_the_same_file(cli):
    for file in ("pulled.jsonl", "merged.jsonl"):
        assert cli("merge", file, "-o", "again.jsonl", "--overwrite").status == 0
        assert read_lines(Path("again.jsonl")) == read_lines(Path("merged.jsonl"))


def test_a_trained_folder_keeps_its_template_predictions_and_training_examples():
    run, before = (
        coherence.score("dialogues.jsonl", "trained", exact=True),
        coherence.load_run("runs/checkpoint"),
    )
    assert run.signature == before.signature == coherence.load_run("trained/runs/test-0").signature
    assert list(run.to_pandas().p_entailment) == pytest.approx(
        list(before.to_pandas().p_entailment), abs=1e-5
    )
    assert any("was trained on 12 examples" in warning for warning in run.to_dict()["warnings"])


def test_a_training_has_the_same_record(cli):
    learnt = {"epochs", "best_epoch", "tests", "run"}  # they follow torch's random numbers
    printed = cli(*commands.upgraded(commands.TRAIN), "again").json
    assert_keeps(load("printed/train.json"), printed, MAY_DIFFER | learnt)
    assert_keeps(load("trained/training.json"), load("again/training.json"), MAY_DIFFER | learnt)
    assert load("again/trained-on.json") == load("trained/trained-on.json")
    assert "already holds a finished training" in cli(*commands.upgraded(commands.TRAIN), "trained").err


def test_a_saved_server_is_read(cli, monkeypatch):
    monkeypatch.setenv("COHERENCE_STUDIO_HOME", str(Path.cwd()))
    assert cli("studio", "stop").out == "Label Studio is not running\n"


def test_every_command_and_flag_is_still_there():
    today = commands.flags(typer.main.get_command(app))
    for name, before in load("interface.json")["commands"].items():
        assert set(before["flags"]) <= set(today[name]["flags"]), name
        assert today[name]["arguments"] == before["arguments"], name


def test_every_public_name_and_argument_is_still_there():
    interface = load("interface.json")
    assert set(interface["names"]) <= set(coherence.__all__)
    for function in (coherence.score, coherence.rescore, coherence.load_run, coherence.Run.save):
        named = [name for name in interface["arguments"][function.__qualname__] if name != "options"]
        assert [name for name in inspect.signature(function).parameters if name in named] == named
    for name, arguments in interface.get("functions", {}).items():
        assert set(arguments) - {"options", "three_way"} <= set(
            inspect.signature(getattr(coherence, name)).parameters
        ), name
    run = coherence.score("dialogues.jsonl", predictions="answers/dialogues.jsonl", **interface["options"])
    assert run.signature == load("printed/score-two-way.json")["signature"]
    assert set(interface["columns"]) <= set(run.to_pandas().columns)


@needs_server
def test_a_pushed_project_pulls_whole_and_pushes_as_unchanged(studio, cli):  # noqa: F811
    title, tasks = f"released {uuid4().hex}", load("export.json")
    project = studio.api("POST", "projects/", json=load("project.json") | {"title": title})["id"]
    studio.api("POST", f"projects/{project}/import", json=[{"data": task["data"]} for task in tasks])
    ids, authors = (
        studio.task_ids(project),
        sorted({a["completed_by"] for t in tasks for a in t["annotations"]}),
    )
    people = {author: studio.new_user() for author in authors}
    for task in tasks:
        for annotation in task["annotations"]:
            studio.submit(
                ids[task["data"]["coherence_id"]], annotation["result"], people[annotation["completed_by"]]
            )

    printed = cli("studio", "pull", "--project", project, "-o", "today.jsonl", "--json").json
    assert_keeps(load("printed/pull.json"), printed, {"project"})
    names = {person["email"]: name for person, name in zip(people.values(), commands.ANNOTATORS, strict=True)}
    pulled = read_lines(Path("today.jsonl"))
    for example in pulled:
        renamed = [one | {"annotator": names[one["annotator"]]} for one in example["annotations"]]
        example["annotations"] = sorted(renamed, key=lambda one: one["annotator"])
    for before, now in zip(read_lines(Path("pulled.jsonl")), pulled, strict=True):
        assert now["task"] == before["task"]
        assert_keeps(before, now, {"task", "annotation"})  # Label Studio's own ids
    status = cli("studio", "status", "--project", project, "--json").json
    assert_keeps(load("printed/status.json"), status, {"project", "title", "url", "annotators"})

    for file in ("pushed.jsonl", "today.jsonl"):
        pushed = cli("studio", "push", file, "--title", title, "--json").json
        assert pushed.keys() >= load("printed/push.json").keys()
        assert (pushed["created"], pushed["updated"], pushed["unchanged"]) == (0, 0, len(tasks))
    assert studio.task_ids(project) == ids
