"""`table` writes only where it is meant to."""

from pathlib import Path

import pytest

from tests.reporting.support import BERT, ROBERTA, save_run

pytestmark = pytest.mark.usefixtures("among_the_inputs")


@pytest.fixture(scope="module")
def runs(tmp_path_factory):
    folder = tmp_path_factory.mktemp("runs")
    patterns = {"bert": BERT, "roberta": ROBERTA, "ce": "c" * 5 + "w" * 3, "art": "c" * 13 + "w" * 27}
    return {name: save_run(folder / name, pattern) for name, pattern in patterns.items()}


@pytest.fixture
def table(cli, runs):
    """bert has 80.0, 40.0 and 78.3; ce 62.5, 62.5 and 75.0; art 32.5, 32.5 and 55.0."""

    def run(file, name, *more, run="bert", text=None):
        if text is not None:
            Path(file).write_text(text, encoding="utf-8")
        return cli("table", *([file] if file else []), "--row", f"{name}={runs[run]}", *more)

    return run


USERS_FILES = {
    "results.csv": "Model,Acc,Strict Coherence,Lenient Coherence\nMine,70.0,50.0 (-20.0),60.0 (-10.0)\n",
    "README.md": "# Strict Coherence\n\nOur results.\n",
    "config.yaml": "learning_rate: 0.1\n",
    "card.yml": "license: mit\nmodel-index:\n- name: x\n",
    "notes.txt": "Strict Coherence\n",
}


@pytest.mark.parametrize("name", USERS_FILES)
@pytest.mark.parametrize("prefix", ["", "nosuch/../"])
def test_a_users_file_is_replaced_only_with_overwrite(table, name, prefix):
    Path(name).write_text(USERS_FILES[name])
    assert "--overwrite" in table(None, "B", "-o", prefix + name).err
    assert Path(name).read_text() == USERS_FILES[name]
    assert table(None, "B", "-o", prefix + name, "--overwrite").status == 0
    assert Path(name).read_text() != USERS_FILES[name]


def test_kappa_columns_are_left_alone(table):
    assert table("kappa-columns.csv", "A", run="ce").out.endswith(
        "A,62.5,62.5 (0.0),75.0 (+12.5),0.41,0.58\n"
    )


@pytest.mark.parametrize(
    "heading", ["Topic coherence (strict)", "Strict Coherence (human)", "Strict cohesion"]
)
def test_another_metric_with_a_like_heading_is_left_alone(table, heading):
    written = table("t.csv", "A", text=f"Model,Acc,{heading}\nA,80.0,0.41\n").out
    assert written.endswith("A,80.0,40.0 (-40.0),78.3 (-1.7),0.41\n")


def test_a_heading_that_adds_the_datasets_name_is_updated(table):
    text = "Model,CE Acc,CE Strict Coherence,CE Lenient Coh.\nA,80.0,1,2\n"
    assert table("t.csv", "A", text=text).out.endswith("Coh.\nA,80.0,40.0 (-40.0),78.3 (-1.7)\n")


@pytest.mark.parametrize("name", ["Longformer", "Gemma-2-7B", "BERT (2000 examples)", "BERT [128]"])
def test_a_near_name_is_refused_with_the_candidates(table, name):
    result = table("near-names.csv", name)
    assert (result.out, "'Longformer (2048 tokens)', 'Gemma-27B', 'BERT'" in result.err) == ("", True)


@pytest.mark.parametrize(
    ("row", "name", "found"),
    [
        ("k<5", "k>5", False),
        ("BERT (-ctx)", "BERT ctx", False),
        ("BERT 10%", "BERT 10", False),
        ("p=.5", "p=5", False),
        ("BERT [128]", "BERT", False),
        ("BERT (Liu et al. 2020)", "BERT (Devlin et al. 2019)", False),
        ("BERT (Devlin et al. 2019)", "bert", True),
        ("BERT", "BERT (Devlin et al. 2019)", True),
        ("GPT-2†", "gpt2", True),
    ],
)
def test_names_match_loosely_only_where_they_say_the_same(table, row, name, found):
    assert (table("t.csv", name, text=f"Model,Acc\n{row},80.0\n").status == 0) == found


@pytest.mark.parametrize(
    ("file", "steps"),
    [
        ("two-datasets.md", [("ce", "CE Acc"), ("art", "ART")]),
        ("two-datasets.md", [("art", "ART"), ("ce", "CE Acc")]),
        ("two-datasets.tex", [("ce", "CE"), ("art", "ART")]),
        ("two-datasets.tex", [("art", "ART"), ("ce", "CE")]),
    ],
)
def test_two_datasets_get_a_pair_of_columns_each(table, file, steps):
    for run, after in steps * 2:
        result = table(file, "BERT", "--after", after, "--in-place", run=run)
        assert (result.status, "warning" in result.err) == (0, False), result.err
    row = " ".join(Path(file).read_text().replace("|", " ").replace("&", " ").split())
    assert "BERT 62.5 62.5 (0.0) 75.0 (+12.5) 32.5 32.5 (0.0) 55.0 (+22.5)" in row


@pytest.mark.parametrize("file", ["two-datasets.md", "two-datasets.tex"])
def test_a_second_dataset_never_takes_the_firsts_columns(table, file):
    assert table(file, "BERT", "--in-place", run="ce").status == 0
    before = Path(file).read_text()
    assert "ART" in table(file, "BERT", "--in-place", run="art").err
    assert Path(file).read_text() == before


@pytest.mark.parametrize(
    ("file", "text", "more", "row"),
    [
        ("percent-heading.csv", None, [], "A,0.625,62.5 (0.0),75.0 (+12.5)\n"),
        ("loss-column.csv", None, [], "A,62,0.41,62.5 (0.0),75.0 (+12.5)\n"),
        ("t.csv", "Model,Loss\nA,0.41\n", ["--after", "Loss"], "A,0.41,62.5 (0.0),75.0 (+12.5)\n"),
        ("t.csv", "Model,Acc,Loss\nA,,0.41\n", [], "A,,62.5 (0.0),75.0 (+12.5),0.41\n"),
        ("t.csv", "Model,Test\nA,0.625\n", [], "A,0.625,0.625 (0.000),0.750 (+0.125)\n"),
        (
            "t.csv",
            "M,Acc,Strict Coh. (%),Lenient Coh. (%)\nA,0.625,,\n",
            [],
            "0.625,62.5 (0.0),75.0 (+12.5)\n",
        ),
        ("t.csv", "M,Acc,Strict Coh.,Lenient Coh.\nA,62.5,,\nB,50.0,0.41,0.57\n", [], "A,62.5,0.62,0.75\n"),
    ],
)
def test_the_scale_is_that_of_the_coherence_or_the_accuracy(table, file, text, more, row):
    assert row in table(file, "A", *more, run="ce", text=text).out


@pytest.mark.parametrize("blank", ["~", "{}", r"\quad", r"\phantom{News}", r"\,"])
def test_a_blank_cell_under_a_multirow_belongs_to_it(table, blank):
    text = Path("tilde-multirow.tex").read_text().replace("~", blank)
    lines = table("t.tex", "News / Baseline", text=text).out.splitlines()
    assert [number for number, line in enumerate(lines, start=1) if "40.0" in line] == [6]


@pytest.mark.parametrize(
    "definition", [r"\def\b#1{\textbf{#1}}", r"\newcommand{\b}[2][x]{\emph{#2}}", r"\let\b\textbf"]
)
def test_a_documents_own_command_comes_before_an_accent(table, definition):
    text = Path("short-macros.tex").read_text().replace(r"\def\b#1{\textbf{#1}}", definition)
    assert "LSTM & 80.0 & 47.5 & 40.0" in table("t.tex", "LSTM", "--after", "Test", text=text).out


@pytest.mark.parametrize("corner", ["", "split"])
@pytest.mark.parametrize(
    ("after", "groups"), [("2", "dev,dev,dev,dev,test,test"), ("5", "dev,dev,test,test,test,test")]
)
def test_a_repeated_group_heading_covers_the_new_columns(table, corner, after, groups):
    text = corner + Path("two-header-rows.csv").read_text()
    assert table("t.csv", "BERT", "--after", after, text=text).out.startswith(f"{corner},{groups}\n")
