"""A whole benchmark, and its official figures."""

import csv
from random import Random

import numpy as np
import pytest
from sklearn import metrics

import coherence
from coherence import audit_suite
from coherence.auditing.suite.benchmarks import BENCHMARKS
from coherence.auditing.suite.given_scores import read_scores
from coherence.errors import CoherenceError
from coherence.metrics.official import official_figures, official_scores
from tests.auditing.support import pairs, sentence
from tests.support import write_lines


def boolq(number, seed):
    """Three in five are true, and every false question has the cue."""
    rng = Random(seed)
    return [
        {
            "idx": i,
            "passage": sentence(rng, 9),
            "question": sentence(rng, 5, *["zilch"] * (i % 5 > 2)),
            "label": i % 5 <= 2,
        }
        for i in range(number)
    ]


def multirc(labels):
    questions = [
        {
            "idx": q,
            "question": f"Why {q}?",
            "answers": [{"idx": a, "text": f"So {a}.", "label": x} for a, x in enumerate(row)],
        }
        for q, row in enumerate(labels)
    ]
    return [{"idx": 0, "passage": {"text": "A text.", "questions": questions}}]


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    root = tmp_path_factory.mktemp("SuperGLUE")
    diagnostics = [
        {"sentence1": r["units"][0], "sentence2": r["hypothesis"], "label": "entailment"} for r in pairs(12)
    ]
    files = {
        "BoolQ/train.jsonl": boolq(100, 0),
        "BoolQ/val.jsonl": boolq(100, 1),
        "multirc/train.jsonl": multirc([[0, 0, 1]] * 2),
        "multirc/val.jsonl": multirc([[0, 0], [1, 0], [0, 1, 0], [1, 0]]),
        "AX-b/AX-b.jsonl": diagnostics,
    }
    for name, records in files.items():
        (root / name).parent.mkdir(exist_ok=True)
        write_lines(root / name, records)
    return root


def test_the_table_and_its_average(cli, folder, tmp_path):
    (scores := tmp_path / "scores.csv").write_text("Model;BoolQ;MultiRC\n=low;60,0;70/30\nhigh;0.9;\n")
    result = cli("audit", "suite", folder, "--scores", scores, "--format", "csv")
    rows = {row["Task"]: row for row in csv.DictReader(result.out.splitlines())}
    assert list(rows) == ["AX-b", "MultiRC", "BoolQ", "Average"]
    shown = ("Majority", "Random", "By frequency", "Bag of words", "Mined rules", "high")
    assert [rows["BoolQ"][name] for name in shown] == ["60.0", "50.0", "52.0", "100.0", "100.0", "90.0"]
    assert rows["MultiRC"]["Majority"] == "0.0 / 25.0 (66.7)"
    # SuperGLUE's average leaves out its diagnostic set.
    assert [rows["Average"][name] for name in ("Majority", "'=low", "high")] == ["36.2", "55.0", "-"]
    assert "=low is no better than the majority on BoolQ (60.0 against 60.0)." in result.err
    assert "high is no better than the bag of words on BoolQ" in result.err
    assert "The average lacks CB" in result.err


def test_a_given_majority_replaces_ours(folder):
    result = audit_suite(
        folder / "BoolQ", scores={"Majority": {"BoolQ": 66.9}, "A": {"boolq": 66.9}, "B": {"BoolQ": 70}}
    )
    assert [text for text in result.findings if "against" in text] == [
        "A is no better than the majority on BoolQ (66.9 against 66.9)."
    ]
    assert result.to_pandas().query("system == 'B'").value.tolist() == [0.7]


@pytest.mark.parametrize(
    ("scores", "message"),
    [
        ({"BoolQ": 0.8, "RTE": 70}, "all percentages or all fractions"),
        ({"MultiRC": 70}, "for F1a / EM by question"),
        ({"BoolQ": 170}, "no Accuracy can be"),
        ({"SQuAD": 70}, "none for a task"),
    ],
)
def test_scores_that_could_be_misread_are_refused(folder, scores, message):
    with pytest.raises(CoherenceError, match=message):
        audit_suite(folder, scores={"A": scores})


@pytest.mark.parametrize(
    "table",
    [
        "Rank,Name,Score,Bool Q,RTE\n1,Mine,70,6.5E+01,n/a\n",
        "Results\n\nBoolQ;Model\nAcc.;\n65,0 %;Mine\n",
        "| Model | BoolQ |\n|---|---|\n| Mine | **0.65** |\n",
    ],
)
def test_scores_as_people_keep_them(tmp_path, table):
    (path := tmp_path / "scores.txt").write_text(table)
    assert read_scores(path, BENCHMARKS[0]) == {"Mine": {"BoolQ": {"accuracy": 0.65}}}


def test_a_file_is_replaced_only_when_asked(cli, folder, tmp_path):
    (paper := tmp_path / "paper.tex").write_text("Years of work")
    assert "--overwrite" in cli("audit", "suite", folder / "BoolQ", "-o", paper).err
    assert paper.read_text() == "Years of work"
    assert cli("audit", "suite", folder / "BoolQ", "-o", paper, "--overwrite").status == 0
    assert paper.read_text().startswith(r"\begin{tabular}")


@pytest.mark.parametrize(
    ("names", "message"),
    [
        (["Other"], "no folder named"),
        (["BoolQ", "RCB"], "one benchmark at a time"),
        (["WiC"], "not laid out as"),
    ],
)
def test_a_folder_that_is_no_benchmark_is_refused(tmp_path, names, message):
    for name in names:
        (tmp_path / name).mkdir()
        write_lines(tmp_path / name / "val.jsonl", boolq(5, 0))
    with pytest.raises(CoherenceError, match=message):
        audit_suite(tmp_path)


@pytest.mark.parametrize("seed", range(3))
def test_the_figures_by_question_are_scikit_learns(tmp_path, seed):
    rng = np.random.default_rng(seed)
    gold, given = rng.integers(2, size=(2, 30, 3))
    data = coherence.read(write_lines(tmp_path / "d.jsonl", multirc(gold.tolist())))
    answers = np.array(["false", "true"], dtype=object)[given.ravel()]
    scores = official_scores(
        official_figures(data.examples), data.task, data.examples, answers, np.arange(90)
    )
    assert scores["f1a"].value == pytest.approx(metrics.f1_score(gold.ravel(), given.ravel()))
    assert scores["question_em"].value == pytest.approx(metrics.accuracy_score(gold, given))
    assert all(score.interval[0] < score.value < score.interval[1] for score in scores.values())


def test_a_sample_of_the_answers_has_no_em_by_question(tmp_path):
    data = write_lines(tmp_path / "d.jsonl", multirc([[1, 1, 1], [1, 0, 1]]))
    whole, sampled = (
        coherence.audit(data, lambda spans: ["true"] * len(spans), parts="groups", sample=size).model.scores
        for size in (None, 4)
    )
    assert (whole.official["question_em"].value, sampled.official["question_em"].value) == (0.5, None)


def test_score_gives_the_official_figures(tmp_path, cli):
    data = write_lines(tmp_path / "d.jsonl", multirc([[1, 1, 1], [1, 0, 1]]))
    whole, sampled = (
        coherence.score(data, lambda spans: ["true"] * len(spans), sample=size) for size in (None, 4)
    )
    official = {name: figure["value"] for name, figure in whole.to_dict()["official"].items()}
    assert official == {"f1a": pytest.approx(10 / 11), "question_em": 0.5}
    sampled.save(tmp_path / "sampled")
    assert list(coherence.rescore(tmp_path / "sampled", seed=1).to_dict()["official"]) == ["f1a"]
    whole.save(tmp_path / "whole")
    assert "F1a: 90.9 [" in cli("rescore", tmp_path / "whole", "--cluster", "id").out


@pytest.mark.slow("lemmatises five datasets")
@pytest.mark.parametrize(
    ("name", "file", "figure", "published", "within"),
    [
        ("danetqa", "russian-superglue/DaNetQA/val", "accuracy", 538 / 821, 1e-9),
        ("lidirus", "russian-superglue/LiDiRus/LiDiRus", "mcc", 0.147, 0.0005),
        ("muserc", "russian-superglue/MuSeRC/val", "f1a", 0.664, 0.02),
        ("rcb", "russian-superglue/RCB/val", "macro_f1", 0.50, 0.005),
        ("terra", "terra/val", "accuracy", 0.60, 0.005),
    ],
)
def test_the_rules_of_iazykova_et_al_give_their_figures(shared, name, file, figure, published, within):
    audit = coherence.audit(shared / f"data/{file}.jsonl", parts="rules", rules=f"iazykova-{name}")
    scores = audit.cascade.results.cascade.scores
    assert ({"accuracy": scores.accuracy} | scores.official)[figure].value == pytest.approx(
        published, abs=within
    )


@pytest.mark.slow("lemmatises 8,505 pairs of sentences")
def test_the_gold_senses_of_russe_are_a_leak(shared):
    audit = coherence.audit(shared / "data/russian-superglue/RUSSE/val.jsonl", parts="rules", language="ru")
    assert [(leak.columns, leak.accuracy.count) for leak in audit.leaks] == [
        (("gold_sense1", "gold_sense2"), 8505)
    ]
    assert "gold_sense" not in audit.cascade.file.as_toml()
