"""Data and predictions are read as they were meant, or refused."""

import csv
import json
import shutil
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

import coherence
from coherence import CoherenceError
from coherence.data.splitting import split
from tests.support import ROOT, by_span, dialogue, oracle, read_lines, write_lines

pytestmark = pytest.mark.usefixtures("among_the_inputs")


@pytest.fixture
def convert(cli):
    def run(file, *options):
        result = cli("convert", file, *options)
        assert result.status == 0, result.err
        return [json.loads(line) for line in result.out.splitlines()]

    return run


def save(*rows, header=("premise", "hypothesis", "label", "evidence")):
    with Path("data.csv").open("w", newline="", encoding="utf-8") as file:
        csv.writer(file).writerows([header[: len(rows[0])], *rows])
    return "data.csv"


@pytest.mark.parametrize(
    ("file", "options", "sizes"),
    [
        ("list-cells.csv", [], [2, 2]),
        ("dialogue-cell.csv", [], [3]),
        ("stray-quotes.csv", [], [4, 4, 3, 2]),
        ("excel-quotes.tsv", [], [3, 2]),
        ("chinese.csv", ["--language", "zh"], [3, 3, 3]),
        ("list-cells.csv", ["--columns", "text=premise,label=label"], [2, 2]),
    ],
)
def test_the_number_of_units(convert, file, options, sizes):
    assert [len(example["units"]) for example in convert(file, *options)] == sizes


@pytest.mark.parametrize(
    ("cell", "units"),
    [
        ('["One. Two.", "Three"]', ["One. Two.", "Three"]),
        ("['One.'\n \"It's two.\" 'Three.']", ["One.", "It's two.", "Three."]),
        ("('One.', 'Two.')", ["One.", "Two."]),
        (
            "[{'speaker': 'A', 'text': 'Hi.'}\n {'text': 'Yo.'}]",
            [{"speaker": "A", "text": "Hi."}, {"text": "Yo."}],
        ),
        (
            "[Laughter] We left. We came back. [Applause]",
            ["[Laughter] We left.", "We came back.", "[Applause]"],
        ),
        ("[It rained. We stayed in.]", ["[It rained.", "We stayed in.]"]),
        ('"It rained. We stayed in."', ['"It rained.', 'We stayed in."']),
        ('He said, "Stop. Go home." She left.', ['He said, "Stop. Go home."', "She left."]),
        ("It broke :( We cried. It is fixed :) Good.", ["It broke :( We cried.", "It is fixed :) Good."]),
        ("He left. 'Tis late. The boys' room. Done.", ["He left.", "'Tis late.", "The boys' room.", "Done."]),
        ("A: Tea? B: No. Never. A: Fine.", ["A: Tea?", "B: No. Never.", "A: Fine."]),
        (
            "At home.\nDr. Lee: Sit. Now.\nplease\nAnn: No.",
            ["At home.", "Dr. Lee: Sit. Now.\nplease", "Ann: No."],
        ),
        ("Note: it rained. We stayed in.", ["Note: it rained.", "We stayed in."]),
        ("It was wrapped\nat a margin. So is this.", ["It was wrapped\nat a margin.", "So is this."]),
    ],
)
def test_a_cell_is_read_as_it_was_meant(convert, cell, units):
    assert convert(save([cell, "So.", "entailment"]))[0]["units"] == units


@pytest.mark.parametrize("cell", ["['One.' 'Two.' ... 'Nine.']", "['One.', 'Two.]", "[np.str_('One.')]"])
def test_a_broken_list_is_refused(cli, cell):
    assert "could be a list of units or one text" in cli("convert", save([cell, "So.", "entailment"])).err


def test_a_list_is_no_hypothesis(cli):
    assert (
        "hypothesis: must be one text" in cli("convert", save(["It is.", "['A.', 'B.']", "entailment"])).err
    )


@given(st.text("ab A.!?:'\"()[]\n。3门", min_size=1).map(str.strip).filter(bool))
def test_splitting_loses_nothing_and_leaves_no_blank_unit(text):
    pieces = split(text, "en")
    assert ("".join(pieces), all(map(str.strip, pieces))) == (text, True)


@pytest.mark.parametrize(
    "premise", ["门关了。我们就走了。3点才到家。", "门关了。 It is shut. 走了。iPhone没电了。"]
)
def test_the_full_span_of_chinese_is_the_premise(cli, premise):
    cli("convert", save([premise, "门关了。", "entailment"]), "--language", "zh", "-o", "ours.jsonl")
    for file in ("data.csv", "ours.jsonl"):
        assert json.loads(cli("spans", file, "--language", "zh").out)["premise"] == premise


def test_units_joined_otherwise_have_another_signature():
    files = [
        write_lines(Path(f"{i}.jsonl"), [dialogue(**more)])
        for i, more in enumerate([{}, {"unit_separator": ""}])
    ]
    assert len({coherence.score(file, by_span({}, "entailment")).signature for file in files}) == 2


def test_indices_keep_their_splitting_with_a_warning_and_count_a_lists_items(cli):
    quoted = "The mill shut in the '80s. The town shrank. The workers' club closed. A shop opened."
    rows = [[text, "So.", "entailment", "[[1]]"] for text in (quoted, "It is. So it is.", "['A.', 'B.']")]
    result = cli("convert", save(*rows))
    assert [len(json.loads(line)["units"]) for line in result.out.splitlines()] == [2, 2, 2]
    assert "1 text would be split or joined otherwise: '1'" in result.err


def test_quotes_that_could_be_the_tables_or_the_texts_are_a_warning(cli):
    Path("t.tsv").write_text('premise\thypothesis\tlabel\n"Stop."\tHe spoke, loudly.\tentailment\n')
    result = cli("convert", "t.tsv")
    assert (json.loads(result.out)["units"], "could be the text's" in result.err) == (['"Stop."'], True)


@pytest.mark.parametrize(
    "options", [{}, {"columns": "premise=premise,hypothesis=hypothesis,label=label,evidence=evidence"}]
)
def test_blank_evidence_beside_a_default_label_counts(options):
    run = coherence.score("blank-evidence.csv", by_span({}, "entailment"), **options)
    assert (run.to_dict()["examples"], run.accuracy, run.to_dict()["warnings"]) == (4, 0.5, [])


def test_in_a_partly_annotated_table_blanks_do_not_count_and_the_skew_is_a_warning():
    with Path("blank-evidence.csv").open("a") as file:
        file.write("Eve has a pig. It is big.,Eve has a pet.,entailment,\n")
    result = coherence.score("blank-evidence.csv", by_span({}, "entailment")).to_dict()
    assert result["examples"] == 2
    assert "not_entailment has 0% of the annotated examples and 40% of all" in result["warnings"][0]


def test_texts_of_one_unit_are_a_warning(cli):
    assert (
        "only accuracy again"
        in cli("validate", save(["it rained we left", "So.", "entailment", "[[0]]"])).err
    )


def review(id, label, default):
    units = ["I saw it.", "A joy."]
    return {
        "task": "classification",
        "id": id,
        "units": units,
        "label": label,
        "default_label": default,
        "evidence": [[1]],
    }


def test_null_is_no_class_even_where_one_is_called_none():
    data = write_lines(Path("d.jsonl"), [review("a", "good", "none")])
    with pytest.raises(CoherenceError, match="label null means undecided"):
        coherence.score(data, by_span({(0, 0): None}, "good"))


@pytest.mark.parametrize(("label", "default"), [(True, False), (2.5, 0.5), (1, 0)])
def test_a_label_reads_in_predictions_as_in_data(label, default):
    data = write_lines(Path("d.jsonl"), [review("a", label, default)])
    lines = [
        {"id": "a", "first": a, "last": b, "label": label if b else default}
        for a, b in [(0, 0), (0, 1), (1, 1)]
    ]
    assert coherence.score(data, predictions=write_lines(Path("p.jsonl"), lines)).strict == 1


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
    data, larger = write_lines(Path("d.jsonl"), [dialogue(), plain]), write_lines(Path("all.jsonl"), [more])
    coherence.score(data, by_span({}, "entailment"), full_set=larger).save("run")
    text = Path("run", file).read_text()
    assert old in text
    Path("run", file).write_text(text.replace(old, new))
    with pytest.raises(CoherenceError, match="no longer give"):
        coherence.load_run("run")


def test_no_hint_gives_an_order_of_labels_to_copy(cli):
    printed = cli("convert", save(["It is.", "So.", "1"])).err + cli("score", "--help").out
    assert "--data-labels NAME0,NAME1" in printed
    assert ",neutral" not in printed


@pytest.mark.parametrize(
    ("file", "mapping"),
    [
        ("letter-labels.jsonl", "e=entailment,n=neutral,c=contradiction"),
        ("fever-labels.csv", "supports=Entailment, NOT ENOUGH INFO = neutral,REFUTES=contradiction"),
    ],
)
def test_any_labels_can_be_mapped(cli, convert, file, mapping):
    assert "--data-labels YOURS=OURS" in cli("convert", file).err
    labels = [example["label"] for example in convert(file, "--data-labels", mapping)]
    assert labels == ["entailment", "neutral", "contradiction"]


def test_a_column_of_labels_under_another_name_is_hinted_at(cli, convert):
    hint = cli("validate", "gold-column.jsonl").err.split()[-2:]
    assert [example["label"] for example in convert("gold-column.jsonl", *hint)] == ["entailment", "neutral"]


def test_eraser_may_list_its_documents_in_one_file(convert):
    passage = {"docid": "d", "start_token": 3, "end_token": 6, "text": "A joy ."}
    record = {"annotation_id": "a", "classification": "POS", "evidences": [[passage]], "query": "Good?"}
    write_lines(Path("docs.jsonl"), [{"docid": "d", "document": "I came .\nA joy .\n"}])
    (example,) = convert(write_lines(Path("val.jsonl"), [record]))
    assert (example["units"], example["evidence"]) == (["I came .", "A joy ."], [[1]])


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
    data = write_lines(Path("d.jsonl"), [dialogue(units=[f"Unit {i}." for i in range(1465)])])
    assert "--max-spans" in cli("validate", data).out
    assert cli("validate", data, "--max-spans", 30).status == 0
    run = coherence.score(data, by_span({}, "entailment"), max_spans=30, window=250)
    assert (run.to_dict()["spans"], run.accuracy) == (30, 1)
    run.save("run")
    assert cli("show", "run", "dog").status == cli("report", "run", "-o", "r.html").status == 0
