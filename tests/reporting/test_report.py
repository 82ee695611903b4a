"""`coherence report`: the figures behind it, the file, and the page in a browser."""

from collections import Counter
from xml.etree import ElementTree

import pytest
from matplotlib.figure import Figure

import coherence
from coherence.reporting import charts
from coherence.reporting.breakdowns import by_length, by_threshold
from coherence.reporting.entries import Entry
from coherence.reporting.outcomes import outcomes_of
from tests.reporting.support import as_sampled, dialogues, save_run
from tests.support import by_span, dialogue, write_lines

needs_browser = pytest.mark.slow("drives a browser")
ATTACK = '</script><img src=x onerror="window.ran=1"><!-- $\\x$ {{7*7}}'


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
    bins = by_length(run.evaluation)
    assert [(one.units, one.examples) for one in bins] == [(f"{n}-{n + 1}", 2) for n in range(1, 17, 2)]
    assert bins[1].figures == pytest.approx({"accuracy": 0, "strict": 0, "lenient": (3 / 6 + 6 / 10) / 2})


def test_the_curve_over_the_threshold(story_runs, bert):
    curve = by_threshold(coherence.load_run(story_runs / "stated").evaluation)
    assert [rho for rho, figures in curve.items() if figures["strict"] == 1] == [n / 20 for n in range(7, 17)]
    assert curve[0.3] == curve[0.85] == {"strict": 0, "lenient": 0.5}
    assert by_threshold(coherence.load_run(bert).evaluation) == {}


def test_the_chart_draws_the_figures_the_intervals_and_the_baseline(tmp_path):
    entry = Entry("X", [coherence.load_run(save_run(tmp_path / "run", "cw"))])
    charts.overview([entry], {entry.signature: ""})(figure := Figure())
    drawn = [(line.get_marker(), [round(x, 1) for x in line.get_xdata()]) for line in figure.axes[0].lines]
    assert drawn == [
        *(("None", [0, 100]), ("x", [100]), ("o", [50])),
        *(("None", [0, 100]), ("x", [0]), ("s", [50])),
        *(("None", [33.3, 100]), ("x", [66.7]), ("D", [66.7])),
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
    bare = save_run(tmp_path / "bare", "cw", [one | {"evidence": None} for one in dialogues(2)])
    html = written(bare).read_text()
    assert "<td>- (50.0)</td>" in html
    assert "coherence cannot be computed" in html
    assert "<script" not in html
    assert str(tmp_path) not in html


@pytest.fixture
def opened(browser, written):
    """Opens a report offline. A script's error, or a request for another file, fails the test."""
    context, faults = browser.new_context(offline=True), []

    def open_report(*arguments):
        address, page = written(*arguments).as_uri(), context.new_page()
        page.on("pageerror", lambda error: faults.append(error))
        page.on("console", lambda message: faults.append(message.text))
        page.on("request", lambda r: r.url == address or r.url.startswith("data:") or faults.append(r.url))
        page.goto(address)
        return page

    yield open_report
    context.close()
    assert not faults


def ids(page):
    return page.locator(".card h3").all_inner_texts()


def point_at(card, first, last):
    """The maps of short texts have a margin of 22 pixels and cells of 30."""
    card.locator(".map").first.hover(position={"x": 37 + 30 * last, "y": 37 + 30 * first})


def readouts(card):
    return [" ".join(text.split()) for text in card.locator(".readout").all_inner_texts()]


@needs_browser
def test_a_reader_filters_points_and_searches(opened, bert, roberta):
    page = opened(bert, roberta)
    assert "40.0 (-40.0)" in page.locator(".headline").inner_text()
    assert page.evaluate("[...document.images].map(image => image.naturalWidth > 0)") == [True, True]
    assert len(ids(page)) == 10

    page.get_by_label("Show").select_option(label="Right answer, wrong reason (4)")
    assert ids(page) == ["e4", "e5", "e6", "e7"]
    card = page.locator(".card").nth(2)
    assert card.locator("mark").all_inner_texts() == ["Just the one beagle."]
    point_at(card, 1, 1)
    assert card.locator(".inside .words").all_inner_texts() == ["B: Just the one beagle."]
    assert readouts(card) == [
        "Span [1, 1] wrong: missed the evidence Answer: not_entailment Gold: entailment "
        "entailment 0.200 not_entailment 0.800",
        "Span [1, 1] right, with the evidence Answer: entailment Gold: entailment "
        "entailment 0.900 not_entailment 0.100",
    ]

    page.get_by_label("Search").fill("BEAGLE 5")
    assert ids(page) == ["e5"]
    page.get_by_label("Search").fill("poodle")
    assert page.get_by_role("status").inner_text() == "No example matches."
    page.get_by_label("Search").fill("")
    page.get_by_label("Show").select_option(label="The two runs differ (5)")
    assert ids(page) == ["e4", "e5", "e6", "e7", "e8"]
    page.get_by_label("Beside").select_option(label="No other run")
    assert (len(ids(page)), page.locator(".map").count()) == (10, 10)

    with page.expect_download() as download:
        page.get_by_role("link", name="PDF").first.click()
    assert download.value.path().read_bytes().startswith(b"%PDF")


@needs_browser
def test_the_keyboard_reaches_every_cell_and_page(opened, tmp_path):
    page = opened(save_run(tmp_path / "run", "u" * 25))
    page.get_by_label("Search").focus()
    page.keyboard.press("Tab")
    card, seen = page.locator(".card").first, []
    for key in ("Up", "Left", "Left", "Left", "Down", "Right", "Down", "Right"):
        page.keyboard.press(f"Arrow{key}")
        seen.append(page.locator("#spoken").text_content()[5:11])
    assert seen == ["[0, 2]", "[0, 1]", "[0, 0]", "[0, 0]", "[1, 1]", "[1, 2]", "[2, 2]", "[2, 2]"]
    assert card.locator(".inside .words").all_inner_texts() == ["A: Nice."]
    page.get_by_role("button", name="Next").press("Enter")
    assert ids(page) == [f"e{i}" for i in range(20, 25)]
    assert page.evaluate("document.activeElement.textContent") == "Examples 21 to 25 of 25"


@needs_browser
def test_runs_in_another_order_are_set_beside_the_same_example(opened, tmp_path):
    page = opened(save_run(tmp_path / "a", "cw"), save_run(tmp_path / "b", "wc", dialogues(2)[::-1]))
    verdicts = [text.partition(";")[0] for text in page.locator(".coherence").all_inner_texts()]
    assert verdicts == ["Right answer, coherent"] * 2 + ["Wrong answer"] * 2


@needs_browser
def test_sampled_figures_are_marked(opened, bert, tmp_path):
    page = opened(as_sampled(bert, tmp_path / "sampled"))
    assert page.locator(".headline td").all_inner_texts()[-2:] == ["≤40.0 (-40.0)", "≈78.3 (-1.7)"]
    assert page.locator(".coherence").first.inner_text().endswith("lenient ≈100.0")


@needs_browser
def test_data_stays_text(opened, tmp_path):
    units = [{"speaker": ATTACK, "text": ATTACK}] * 3
    run = save_run(tmp_path / "run", "c", [dialogue(ATTACK, units=units, hypothesis=ATTACK)])
    page = opened(f"{ATTACK}={run}")
    assert ids(page) == page.locator("mark").all_inner_texts()[1:] == [ATTACK]
    assert page.locator(".headline tbody th").last.inner_text() == ATTACK
    assert page.evaluate("[window.ran, document.images.length]") == [None, 2]


@needs_browser
def test_stories_have_the_curve_and_cells_that_are_not_scored(opened, story_runs):
    page = opened(story_runs / "stated")
    assert page.locator("#threshold img").is_visible()
    point_at(card := page.locator(".card").first, 0, 0)
    assert readouts(card) == ["Span [0, 0] not scored"]
    point_at(card, 0, 1)
    assert readouts(card)[0].endswith("Answer: undecided Gold: undecided story 0 0.350 story 1 0.650")
    assert card.locator(".inside").count() == 4

    page = opened(story_runs / "emnlp2021")
    assert page.locator("#filter option:enabled").all_inner_texts() == [
        "All examples (2)",
        "Wrong answer (0)",
    ]
    assert "no span has an outcome" in page.locator("#run-notes").inner_text()


@needs_browser
def test_classification_is_filtered_by_its_own_labels(opened, reviews):
    page = opened(reviews)
    page.get_by_label("Gold label").select_option("<good>")
    assert ids(page) == ["<good>"]
    assert "Query: Any good?" in page.locator(".card").inner_text()
    point_at(page.locator(".card"), 1, 1)
    assert readouts(page) == ["Span [1, 1] wrong: missed the evidence Answer: bad Gold: <good>"]
