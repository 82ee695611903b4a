"""The public functions take objects as well as files, and give what their commands print."""

import json
import subprocess
import sys

import pytest

import coherence
from coherence import CoherenceError
from coherence.options.base import Affects
from coherence.options.keywords import RescoreKeywords, ScoreKeywords
from coherence.options.settings import Settings
from tests.support import ROOT, by_span, dialogue, write_lines

CALLS = {
    "validate dialogues.jsonl": lambda: coherence.validate("dialogues.jsonl"),
    "compare runs/two-way runs/two-way-other": lambda: coherence.compare(
        "runs/two-way", "runs/two-way-other"
    ),
    "agreement pulled.jsonl": lambda: coherence.agreement(coherence.read("pulled.jsonl")),
    "audit stories.jsonl --weak": lambda: coherence.audit("stories.jsonl", weak=True),
    "probe dialogues.jsonl --model trained --feature type": lambda: coherence.probe(
        "dialogues.jsonl", "trained", "type"
    ),
}


@pytest.fixture(autouse=True)
def among_stored_files(monkeypatch):
    monkeypatch.chdir(ROOT / "tests/released/0.1")


@pytest.mark.parametrize("command", CALLS)
def test_a_result_is_what_its_command_prints(command, cli):
    result = CALLS[command]()
    assert json.loads(json.dumps(result.to_dict())) == cli(*command.split(), "--json").json
    assert f"{result}\n" == cli(*command.split()).out
    assert result.to_pandas().empty == command.startswith("validate")


def test_results_show_users_text_as_text_in_a_notebook(tmp_path):
    markup = "<script>alert(1)</script>"
    data = write_lines(tmp_path / "d.jsonl", [dialogue(markup, hypothesis=markup), dialogue("b")])
    runs = {
        markup: coherence.score(data, by_span({}, "entailment")),
        "B": coherence.score(data, by_span({}, "invalid")),
    }
    results = [
        coherence.read(data),
        coherence.spans(data),
        coherence.compare(runs),
        coherence.table(rows=runs),
    ]
    for result in (*results, coherence.show(runs[markup], markup), coherence.report(runs)):
        assert ("<script" in result._repr_html_(), "script&" in result._repr_html_()) == (False, True)
    assert all(len(result.to_pandas()) >= 2 for result in results)
    assert "66.7" in runs[markup]._repr_html_()


def test_data_goes_from_one_function_to_the_next():
    facts = coherence.read("dialogues.jsonl", where="type=fact")
    assert {example.type for example in facts} == {"fact"}
    assert coherence.score(facts, by_span({}, "entailment")).to_dict()["examples"] == len(facts) < 12
    merged = coherence.merge("pulled.jsonl").dataset
    assert merged.to_dict()["examples"] == coherence.read("merged.jsonl").to_dict()["examples"]


def test_how_data_was_read_stays_with_it():
    run = coherence.score(coherence.read("three-way.jsonl", ways=2), by_span({}, "not_entailment"))
    assert "task:entailment-2way" in run.signature


def test_seeds_are_a_list_under_one_name():
    rows = coherence.table(rows={"A": ["runs/two-way", coherence.load_run("runs/two-way-other")]}).to_dict()[
        "rows"
    ]
    assert [(row["name"], row["runs"]) for row in rows] == [("A", 2)]


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: coherence.read("dialogues.jsonl", server="http://localhost"), "bad option server"),
        (lambda: coherence.compare("runs/two-way", 3), "a run is a Run"),
        (lambda: coherence.table(rows=[]), "at least one run"),
        (lambda: coherence.table(rows=[coherence.load_run("runs/two-way")] * 2), "seeds or rows"),
        (lambda: coherence.table(rows="runs/two-way", format="html"), "not one of"),
        (lambda: coherence.audit("dialogues.jsonl", parts="cue"), "no part 'cue'"),
        (lambda: coherence.audit("dialogues.jsonl", parts="groups"), "needs `model=`"),
    ],
)
def test_a_mistake_is_named(call, message):
    with pytest.raises(CoherenceError, match=message):
        call()


def test_an_input_is_no_output_in_python_either(tmp_path):
    data = write_lines(tmp_path / "d.jsonl", [dialogue()])
    with pytest.raises(CoherenceError, match="would replace the input"):
        coherence.spans(data, data)


def test_the_typed_keywords_are_the_settings():
    set_by_the_dataset = {"classes", "subset", "plan_version"}
    assert (
        ScoreKeywords.keys() - {"where", "sample", "limit", "evidence"}
        == Settings.model_fields.keys() - set_by_the_dataset
    )
    assert RescoreKeywords.keys() == {*Settings.affecting(Affects.FIGURES), "evidence"}


@pytest.mark.parametrize(
    ("name", "value"),
    {
        **{"template": "{text}", "max_spans": 9, "window": 14, "protocol": "emnlp2021", "max_length": 30},
        **{"all_spans": True, "by": "type", "batch_tokens": 50, "exact": True, "cache": False},
    }.items(),
)
def test_an_option_changes_the_signature_if_it_says_so(name, value):
    runs = [coherence.score("dialogues.jsonl", "base", truncate=True, **more) for more in ({}, {name: value})]
    assert (runs[0].signature != runs[1].signature) == (name in Settings.affecting(Affects.SIGNATURE))


def test_help_imports_nothing_heavy_and_shows_no_type_beside_a_flag():
    program = "import atexit, sys; atexit.register(lambda: print(*sys.modules)); import coherence.__main__"
    printed = subprocess.check_output([sys.executable, "-c", program, "score", "--help"], text=True)
    assert "<bool>" not in printed
    assert {"numpy", "torch", "pandas"}.isdisjoint(printed.split())


def test_explain_takes_one_run_as_the_others_take_several():
    run = coherence.score("starter-dialogues", lambda spans: ["entailment"] * len(spans))
    assert coherence.explain({"A": run}).sentences == coherence.explain(run).sentences
    with pytest.raises(CoherenceError, match="one run at a time"):
        coherence.explain([run, run])
