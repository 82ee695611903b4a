"""`coherence report`: the figures behind it, and the file."""

import re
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
from coherence.reporting.outcomes import outcomes_of
from coherence.reporting.page import sections
from coherence.reporting.page.counts import counted_in
from coherence.reporting.wording import shortened
from tests.reporting.support import ATTACK, EVIDENCE, dialogues, save_run
from tests.support import ROOT, by_span, dialogue, write_lines
from tests.tables.support import save_unparsed


def test_each_example_has_one_verdict(bert):
    verdicts = outcomes_of(coherence.load_run(bert).evaluation).verdicts
    assert Counter(verdicts) == {"coherent": 4, "unfounded": 2, "missed": 1, "both": 1, "wrong": 2}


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
    refused = cli("report", f"模型={bert}", "--chart", tmp_path / "c.pdf")
    assert ("lacks letters of '模型'" in refused.err, (tmp_path / "c.pdf").exists()) == (True, False)
    assert cli("report", f"Модель={bert}", "--chart", tmp_path / "c.pdf").status == 0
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


@pytest.fixture
def without_charts(monkeypatch):
    """Drawing them is nearly all of a page's time."""
    monkeypatch.setattr(charts, "render", lambda *_: {"svg": b""})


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
    assert (run.accuracy, run.strict, outcomes_of(run.evaluation).verdicts) == (0, 1, ["coherent"])
    assert "stops before it" in str(coherence.show(run, "dog"))


@pytest.mark.parametrize("protocol", ["stated", "emnlp2021"])
def test_the_verdicts_agree_with_the_terminal_on_ce(protocol, shared, ce):
    run = coherence.score(ce, predictions=shared / "expected/ce-minilm.jsonl", protocol=protocol)
    verdicts, failures = Counter(outcomes_of(run.evaluation).verdicts), run.to_dict()["failures"]
    assert verdicts["coherent"] == 172 - failures["total"] == {"stated": 95, "emnlp2021": 96}[protocol]
    assert (verdicts["wrong"], verdicts["both"] + verdicts["part-and-missed"]) == (
        failures["full_text_wrong"],
        failures["both"],
    )


@given(
    st.lists(st.text("ab-", min_size=1, max_size=8), min_size=1, max_size=4, unique=True), st.integers(0, 60)
)
def test_long_names_keep_what_tells_them_apart(differences, at):
    stem = "checkpoints/roberta-large-finetuned-on-conversational-entailment"
    names = [stem[:at] + difference + stem[at:] for difference in differences]
    short = list(shortened(names, 32).values())
    assert len(set(short)) == len(names)
    assert max(map(len, short)) <= 45


def test_a_run_stored_by_the_first_release_gets_a_whole_report(without_charts):
    html = coherence.report(ROOT / "tests/released/0.1/runs/long").html
    for text in (
        "On the sampled spans, strict coherence",
        "Spans right, with the evidence",
        'id="threshold"',
    ):
        assert text in html


def test_a_verdict_names_a_miss_beside_a_right_answer_without_the_evidence():
    question = {"task": "qa", "id": "q", "units": ["Ida.", "Ghent.", "So."], "evidence": [[0]]}
    model = by_span({(0, 2): "Ida", (2, 2): "Ida"}, None)
    run = coherence.score([question | {"question": "Who?", "answers": ["Ida"]}], model)
    assert "also given without the evidence, and missed the evidence; 3 wrong" in str(
        coherence.show(run, "q")
    )


def counts_of(run):
    """The numbers of examples that the summary gives, and those of the sets that it links to."""
    explanation = coherence.explain(run)
    text = re.sub(r"\d+ of \d+ spans|(?<=\d of )\d+|\d+\.\d+", "", " ".join(explanation.sentences))
    linked = {key: int(one.examples.sum()) for key, one in counted_in(explanation).items()}
    for name in ("separable", "same_answer", "inconsistent", "strict_upper_bound"):
        assert linked.get(name, 0) == getattr(explanation.figures.get(name), "count", 0)
    return set(map(int, re.findall(r"\d+", text))) - {0}, linked


def test_each_count_of_the_summary_has_its_examples(bert):
    said, linked = counts_of(bert)
    assert {key: linked[key] for key in ("gap", "without-evidence", "misses")} == {
        "gap": 4,
        "without-evidence": 3,
        "misses": 2,
    }
    assert said == {4, 3, 2}


@pytest.mark.parametrize(("others", "key"), [("entailment", "same-unrelated"), ("invalid", "invalid")])
def test_so_has_the_count_of_a_cause(others, key):
    examples = [
        dialogue(f"e{n}", units=[f"Unit {i} of {n}." for i in range(5 if n < 6 else 2)], evidence=[[0]])
        for n in range(9)
    ]
    said, linked = counts_of(
        coherence.score(examples, by_span({(0, 4): "entailment", (0, 1): "entailment"}, others))
    )
    assert (linked[key], said <= set(linked.values())) == (6 if key != "invalid" else 9, True)


def test_the_three_misses_on_hotpotqa_are_in_the_chart_and_have_their_link(shared):
    data, predictions = (
        shared / "data/hotpotqa/supporting-50.jsonl",
        shared / "expected/hotpot-tinyroberta.jsonl",
    )
    run = coherence.score(data, predictions=predictions)
    said, linked = counts_of(run)
    assert (said, linked["right-without-evidence"], linked["misses"]) == ({15, 14, 3}, 14, 3)
    assert Counter(outcomes_of(run.evaluation).verdicts) == {
        "wrong": 35,
        "part": 11,
        "part-and-missed": 3,
        "unfounded": 1,
    }


def test_each_figure_by_length_has_its_own_count():
    """A span of one unit holds the evidence only in the example whose evidence is one unit."""
    examples = [
        dialogue(str(n), units=[f"{n}.", "B.", "C."], evidence=[[0, 1] if n else [0]]) for n in range(3)
    ]
    run = coherence.score(examples, by_span({}, "entailment"))
    found = sections.breakdowns({"X": Entry("X", [run])}, {"X": coherence.explain(run)})
    (rows,) = (section.rows for section in found if section.key == "span-length")
    assert [[cell.rpartition(", ")[2] for cell in row[2:]] for row in rows] == [
        ["1 example", "3 examples"],
        ["3 examples", "3 examples"],
        ["3 examples", "-"],
    ]


def test_a_pdf_whose_font_lacks_letters_is_not_offered(bert):
    entry = Entry("模型", [coherence.load_run(bert)])
    assert list(sections.overview([entry], {entry.signature: ""}).files()) == ["svg"]


def test_the_page_says_what_was_read_served_and_unparsed(without_charts, tmp_path):
    record = save_unparsed(tmp_path / "chat") / "run.json"
    record.write_text(record.read_text().replace('"served": null', '"served": "gpt-<4>"'))
    html = coherence.report(record.parent).html
    assert "<li>Read 2 entailment examples (2 annotated) from" in html
    assert "which answered as gpt-&lt;4&gt;" in html
    assert "6 of the 12 replies of chat could not be parsed" in html
    assert "Lines are 95% intervals over 2 clusters, by id." in html


def test_one_cluster_gives_no_interval_and_its_warning_is_legible(without_charts):
    html = coherence.report(coherence.score(dialogues(2), by_span({}, "entailment"))).html
    assert "No interval can be given, as the examples form only 1 cluster, by text." in html
    assert ("Lines are" in html, "pass <code>cluster=&#34;id&#34;</code>" in html) == (False, True)


def test_the_page_lists_the_commonest_answers_without_the_evidence(without_charts, questions):
    answers = re.findall(r"<q><bdi>(.*)</bdi></q> (.*)</li>", coherence.report(questions).html)
    assert answers == [("Ida", "on 2 spans"), ("the Ghent.", "on 1 span")]


def visible_text(html):
    return " ".join(re.sub(r"<(style|script).*?</\1>|<[^>]*>", " ", html, flags=re.DOTALL).split())


@pytest.mark.parametrize("name", ["retrieval", "bert"])
def test_every_count_of_how_the_evidence_is_used_links_to_its_examples(name, request, without_charts):
    run = request.getfixturevalue(name)
    explanation, html = coherence.explain(run), coherence.report(run).html
    counted, section = counted_in(explanation), html.partition('id="use"')[2].partition("</section>")[0]
    linked = {
        key: explanation.analysis.ids(counted[key].examples) for key in re.findall(r'show=([^"]+)', section)
    }
    uses = {key: use for key, use in explanation.to_dict()["evidence_use"].items() if use}
    expected = {key: use["ids"] for key, use in uses.items()}
    expected |= {f"not-{key}": use["other_ids"] for key, use in uses.items()}
    assert linked == {key: ids for key, ids in expected.items() if ids}
    assert {"right_with_none", "not-abstains_when_removed"} <= set(linked)


def test_under_subsets_the_page_speaks_of_probes_and_shows_the_control(retrieval, without_charts):
    text = visible_text(coherence.report(retrieval).html)
    assert not re.findall(r".{0,30}(?:\b[Ss]pans?\b(?!:all)|stated)", text.replace("not every span", ""))
    assert re.search(
        r"Control on 3 examples Right alone Right without \S+ the evidence 100.0 \[.*?\] 33.3 ", text
    )
    assert "Sufficiency" not in text
    # Three questions with their evidence are right, and two of the four misses.
    assert re.search(r"Exact match \(%\) F1 \(%\) \S+ 7 71.4 71.4 ", text)
    assert "the evidence was not all retrieved 2 Wrong answer 1" in text


def test_sufficiency_and_comprehensiveness_are_shown(without_charts):
    def model(lines):
        given = (0.9 if len(line["units"]) == 3 else 0.7 if 1 in line["units"] else 0.2 for line in lines)
        return [{"entailment": p, "not_entailment": 1 - p} for p in given]

    html = coherence.report({"X": coherence.score(dialogues(2), model, protocol="subsets")}).html
    assert "Run Sufficiency Comprehensiveness X 20.0 70.0 In points" in visible_text(html)


def test_examples_that_were_annotated_for_being_open_are_shown_and_not_counted(without_charts):
    """Of four labelled examples, the one that is annotated is coherent, and the others are still open."""
    examples = [example | {"evidence": None} for example in dialogues(4)]
    model = by_span(dict.fromkeys(EVIDENCE, "entailment"), "not_entailment")
    bare = visible_text(coherence.report(coherence.score(examples, model, all_spans=True)).html)
    assert "4 labelled examples;" in bare
    assert "between 0.0 and 100.0" in bare
    run = coherence.score([dialogues(1)[0] | {"open_among": 4}, *examples[1:]], model)
    html = coherence.report({"A": run, "B": run}).html
    assert re.findall(r'<section id="([\w-]+)"', html) == ["summary", "figures", "differences", "examples"]
    assert "no sample of the data" in str(coherence.show(run, "e0"))
    charts.overview([entry := Entry("X", [run])], {entry.signature: ""})(figure := Figure())
    assert [text.get_text() for text in figure.axes[0].texts] == ["100.0", "25.0 to 100.0"]
