"""`coherence report`: the figures behind it, and the file."""

from collections import Counter
from xml.etree import ElementTree

import pytest
from hypothesis import given
from hypothesis import strategies as st
from matplotlib.figure import Figure

import coherence
from coherence.metrics.lengths import by_text_length
from coherence.reporting import charts
from coherence.reporting.entries import Entry
from coherence.reporting.names import shortened
from coherence.reporting.outcomes import outcomes_of
from tests.reporting.support import ATTACK, dialogues, save_run
from tests.support import ROOT, by_span, dialogue, write_lines


def test_each_example_is_of_one_kind(bert):
    kinds = outcomes_of(coherence.load_run(bert).evaluation).kinds
    assert Counter(kinds) == {"coherent": 4, "unfounded": 2, "missed": 1, "both": 1, "wrong": 2}


def test_spans_that_emnlp2021_never_visits_are_not_counted(tmp_path):
    data = write_lines(tmp_path / "dog.jsonl", [dialogue()])
    run = coherence.score(data, by_span({(0, 1): "entailment"}, "not_entailment"), protocol="emnlp2021")
    assert outcomes_of(run.evaluation).spans == ".+~~~~"


def test_many_lengths_are_binned(tmp_path):
    """Never entailed, with the evidence in the first unit: n of the n(n+1)/2 spans are wrong."""
    examples = [dialogue(str(n), units=["Yes."] * n, evidence=[[0]]) for n in range(1, 17)]
    run = coherence.score(write_lines(tmp_path / "long.jsonl", examples), by_span({}, "not_entailment"))
    bins = list(by_text_length(run.evaluation))
    assert [(at.units, at.examples) for at in bins] == [(f"{n}-{n + 1}", 2) for n in range(1, 17, 2)]
    values = {name: figure.value for name, figure in bins[1].figures.items()}
    assert values == pytest.approx({"accuracy": 0, "strict": 0, "lenient": (3 / 6 + 6 / 10) / 2})


def test_the_chart_draws_the_figures_the_intervals_and_the_baseline(tmp_path):
    entry = Entry("X", [coherence.load_run(save_run(tmp_path / "run", "cw"))])
    charts.overview([entry], {entry.signature: ""})(figure := Figure())
    drawn = [(line.get_marker(), [round(x, 1) for x in line.get_xdata()]) for line in figure.axes[0].lines]
    assert drawn == [
        *(("None", [9.5, 90.5]), ("x", [100]), ("o", [50])),
        *(("None", [9.5, 90.5]), ("x", [0]), ("s", [50])),
        *(("None", [19.3, 94.4]), ("x", [66.7]), ("D", [66.7])),
    ]


def test_the_chart_is_saved_for_a_paper(cli, bert, tmp_path):
    assert cli("report", f"_{ATTACK[:19]} $a$={bert}", "--chart", tmp_path / "c.svg").status == 0
    texts = [text.strip() for text in ElementTree.parse(tmp_path / "c.svg").getroot().itertext()]
    assert {f"_{ATTACK[:19]} $a$", "80.0", "40.0", "78.3", "Text-blind"} <= set(texts)
    assert "lacks letters" in cli("report", f"模型={bert}", "--chart", tmp_path / "c.pdf").err
    pdf = (tmp_path / "c.pdf").read_bytes()
    assert pdf.startswith(b"%PDF")
    assert b"/Type3" not in pdf


def test_mistakes_write_nothing(cli, bert, old_protocol, tmp_path):
    assert "say where to write" in cli("report", bert).err
    assert "must end in .html" in cli("report", bert, "-o", tmp_path / "r.pdf").err
    assert "must end in .pdf or .svg" in cli("report", bert, "--chart", tmp_path / "c.png").err
    assert "differ in protocol" in cli("report", bert, old_protocol, "-o", tmp_path / "r.html").err
    assert not list(tmp_path.iterdir())


@pytest.fixture
def written(cli, tmp_path):
    def write(*arguments):
        result = cli("report", *arguments, "-o", tmp_path / "report.html")
        assert result.status == 0, result.err
        return tmp_path / "report.html"

    return write


def test_a_run_with_nothing_annotated_gets_its_table_and_warning(written, tmp_path):
    bare = save_run(tmp_path / "bare", "cw", [example | {"evidence": None} for example in dialogues(2)])
    html = written(bare).read_text()
    assert ">- (50.0)</td>" in html
    assert "coherence cannot be computed" in html
    assert "<script" not in html
    assert str(tmp_path) not in html


def test_an_example_that_emnlp2021_calls_coherent_is_counted_so(tmp_path):
    """The visit stops at [0, 1], which is right, before it reaches the full text, which is wrong."""
    data = write_lines(tmp_path / "dog.jsonl", [dialogue()])
    run = coherence.score(data, by_span({(0, 1): "entailment"}, "not_entailment"), protocol="emnlp2021")
    assert (run.accuracy, run.strict, outcomes_of(run.evaluation).kinds) == (0, 1, ["coherent"])
    assert "stops before it" in str(coherence.show(run, "dog"))


@pytest.mark.parametrize("protocol", ["stated", "emnlp2021"])
def test_the_kinds_agree_with_the_terminal_on_ce(protocol, shared, ce):
    run = coherence.score(ce, predictions=shared / "expected/ce-minilm.jsonl", protocol=protocol)
    kinds, failures = Counter(outcomes_of(run.evaluation).kinds), run.to_dict()["failures"]
    assert kinds["coherent"] == 172 - failures["total"] == {"stated": 95, "emnlp2021": 96}[protocol]
    assert (kinds["wrong"], kinds["both"]) == (failures["full_text_wrong"], failures["both"])


@given(
    st.lists(st.text("ab-", min_size=1, max_size=8), min_size=1, max_size=4, unique=True), st.integers(0, 60)
)
def test_long_names_keep_what_tells_them_apart(differences, at):
    stem = "checkpoints/roberta-large-finetuned-on-conversational-entailment"
    names = [stem[:at] + difference + stem[at:] for difference in differences]
    short = list(shortened(names, 32).values())
    assert len(set(short)) == len(names)
    assert max(map(len, short)) <= 45


def test_a_run_stored_by_the_first_release_gets_a_whole_report():
    html = coherence.report(ROOT / "tests/released/0.1/runs/long").html
    for text in (
        "On the sampled spans, strict coherence",
        "Spans right, with the evidence",
        'id="threshold"',
    ):
        assert text in html
