import json
import shutil
from pathlib import Path

import pytest

import coherence
from coherence import CoherenceError
from tests.support import ROOT, by_span, dialogue, oracle, read_lines, write_lines

pytestmark = pytest.mark.usefixtures("among_the_inputs")


def test_an_example_that_fits_no_window_is_left_out_of_the_full_set_too():
    examples = [dialogue(), dialogue("far", hypothesis="Far.", evidence=[[0, 2]])]
    data = write_lines(Path("d.jsonl"), examples)
    larger = write_lines(
        Path("all.jsonl"), [one | {"id": f"other {one['id']}", "evidence": None} for one in examples]
    )
    result = coherence.score(data, oracle(examples), window=8, full_set=larger).to_dict()
    assert (result["left_out"], result["examples_all"], result["accuracy_all"]) == (1, 1, 1)


def test_such_a_run_of_release_0_1_opens_corrected(caplog):
    folder = ROOT / "tests/released/0.1/runs/windowed-full-set"
    run, stored = coherence.load_run(folder), json.loads((folder / "run.json").read_text())["figures"]
    assert (stored["examples_all"], run.to_dict()["examples_all"], run.strict) == (12, 11, stored["strict"])
    assert (run.accuracy_all, "are corrected" in caplog.text) == (run.accuracy, True)
    run.save("again")
    assert coherence.load_run("again").signature == coherence.rescore(run).signature == run.signature


@pytest.mark.parametrize(
    ("file", "old", "new"),
    [
        (
            "predictions.jsonl",
            '"plain", "first": 0, "last": 2, "label": "',
            '"plain", "first": 0, "last": 2, "label": "not_',
        ),
        (
            "predictions.jsonl",
            '"more", "first": 0, "last": 2, "label": "',
            '"more", "first": 0, "last": 2, "label": "not_',
        ),
        ("full-set.jsonl", "More.", "Less."),
        ("run.json", '"majority": 1.0', '"majority": 0.5'),
    ],
)
def test_an_edit_that_changes_any_figure_is_refused(file, old, new):
    plain, more = (dialogue(name, hypothesis=f"{name.title()}.", evidence=None) for name in ("plain", "more"))
    data, larger = (
        write_lines(Path("d.jsonl"), [dialogue(), plain]),
        write_lines(Path("all.jsonl"), [dialogue(), more]),
    )
    coherence.score(data, by_span({}, "entailment"), full_set=larger).save("run")
    text = Path("run", file).read_text()
    assert old in text
    Path("run", file).write_text(text.replace(old, new))
    with pytest.raises(CoherenceError, match="no longer give"):
        coherence.load_run("run")


def test_a_template_counts_in_the_signature_only_where_it_changes_a_span():
    bare = write_lines(Path("bare.jsonl"), [dialogue(units=["Hi.", "A beagle."])])
    turns = shutil.copy(write_lines(Path("d.jsonl"), [*read_lines(bare), dialogue("turns")]), "turns.jsonl")
    for data, template, is_default in [
        (bare, "{text}", True),
        (bare, "- {text}", False),
        (turns, "{text}", False),
    ]:
        run = coherence.score(data, by_span({}, "entailment"), template=template)
        assert ("template:default" in run.signature) == is_default


def test_the_limit_is_on_the_spans_that_are_scored(cli):
    data = write_lines(Path("d.jsonl"), [dialogue(units=[f"Unit {i}." for i in range(520)])])
    assert "--max-spans" in cli("validate", data).out
    assert cli("validate", data, "--max-spans", 30).status == 0
    run = coherence.score(data, by_span({}, "entailment"), max_spans=30, window=250)
    assert (run.to_dict()["spans"], run.accuracy) == (30 + 4, 1)  # four are always scored
    run.save("run")
    assert cli("show", "run", "dog").status == cli("report", "run", "-o", "r.html").status == 0


def test_annotated_examples_with_other_labels_than_the_rest_are_a_warning():
    labels = ["entailment"] * 3 + ["not_entailment"] * 2
    rows = [
        dialogue(str(n), label=label, evidence=[[0]] if n < 2 else None) for n, label in enumerate(labels)
    ]
    warnings = coherence.score(rows, by_span({}, "entailment")).to_dict()["warnings"]
    assert "not_entailment has 0% of the annotated examples and 40% of all" in " ".join(warnings)


@pytest.mark.parametrize("rows", [["--limit", "1"], ["--sample", "1"], ["--where", "topic=a"]])
def test_a_run_on_some_rows_opens_again(rows, tmp_path, cli):
    records = [
        {
            "task": "classification",
            "id": name,
            "units": [name],
            "label": name,
            "evidence": [[0]],
            "topic": name,
        }
        for name in "abc"
    ]
    data = write_lines(tmp_path / "data.jsonl", records)
    lines = [{"id": name, "first": 0, "last": 0, "label": other} for name, other in ("ab", "bc", "ca")]
    result = cli(
        "score", data, "--predictions", write_lines(tmp_path / "p", lines), *rows, "-o", tmp_path / "run"
    )
    assert result.status == 0, result.err
    assert coherence.load_run(tmp_path / "run").to_dict()["examples"] == 1
