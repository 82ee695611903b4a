"""The report in a browser."""

from base64 import b64decode
from unittest.mock import patch
from xml.etree import ElementTree

import pytest

import coherence
from coherence.reporting import charts
from tests.reporting.support import ATTACK, as_sampled, dialogues, save_run
from tests.support import by_span, dialogue, write_lines

pytestmark = pytest.mark.slow("drives a browser")
LONG_NAME = "checkpoints/roberta-large-finetuned-on-conversational-entailment-lr2e-5-batch32-seed"
UNFOUNDED = "Right answer, but a label without the evidence"
PHONE = {"width": 390, "height": 800}


def write(folder, *runs, with_charts=False, **options):
    """Drawing the charts is nearly all of a page's time."""
    blank = {"svg": b'<svg xmlns="http://www.w3.org/2000/svg" width="9" height="9"/>'}
    with patch.object(charts, "render", charts.render if with_charts else lambda *_: blank):
        coherence.report(*runs, output=folder / "report.html", overwrite=True, **options)
    return (folder / "report.html").as_uri()


@pytest.fixture(scope="module")
def two_runs(tmp_path_factory, bert, roberta):
    return write(
        tmp_path_factory.mktemp("page"), {f"{LONG_NAME}1": bert, f"{LONG_NAME}2": roberta}, with_charts=True
    )


@pytest.fixture(scope="module")
def many(tmp_path_factory):
    """25 examples, of which the last has the id 7. Every hypothesis has a 7 too."""
    words = ["काम", "कम", "мой", "мои", "Cafe\u0301", *["dog"] * 20]
    ids = [*(f"x{i}" for i in range(23)), "a&b=#7 ж", "7"]
    examples = [dialogue(id, hypothesis=f"It has 7 {word}") for id, word in zip(ids, words, strict=True)]
    folder = tmp_path_factory.mktemp("page")
    return write(folder, save_run(folder / "run", "u" * 25, examples))


@pytest.fixture(scope="module")
def contracts(tmp_path_factory):
    """Texts of 255 units with 30 spans scored, of which only the evidence's own, [200, 201], is wrong."""
    units = [f"Clause {i} binds the parties." for i in range(255)]
    examples = [
        dialogue(f"nda-{i}", units=units, hypothesis=f"No. {i}", evidence=[[200, 201]]) for i in range(7)
    ]
    folder = tmp_path_factory.mktemp("page")

    def model(spans):
        right = (s["first"] <= 200 and s["last"] >= 201 and s["last"] - s["first"] > 1 for s in spans)
        return ["entailment" if yes else "not_entailment" for yes in right]

    return write(folder, coherence.score(write_lines(folder / "nda.jsonl", examples), model, max_spans=30))


@pytest.fixture
def opened(browser):
    """Opens a report offline. A script's error, or a request for another file, fails the test."""
    context, faults = browser.new_context(offline=True), []

    def open_report(address, viewport=None):
        page, allowed = context.new_page(), (address.partition("#")[0], "data:")
        page.on("pageerror", lambda error: faults.append(error))
        page.on("console", lambda message: faults.append(message.text))
        page.on("request", lambda request: request.url.startswith(allowed) or faults.append(request.url))
        if viewport:
            page.set_viewport_size(viewport)
        page.goto(address)
        return page

    yield open_report
    context.close()
    assert not faults


def ids(page):
    return page.locator(".card h3").all_text_contents()


def cell(first, last):
    """The maps of short texts have a margin of 22 pixels and cells of 30."""
    return {"x": 37 + 30 * last, "y": 37 + 30 * first}


def point_at(card, first, last):
    card.locator(".map").first.hover(position=cell(first, last))


def readouts(card):
    return [" ".join(text.split()) for text in card.locator(".readout").all_inner_texts()]


def is_within(inner, outer):
    a, b = inner.bounding_box(), outer.bounding_box()
    sides = (("x", "width"), ("y", "height"))
    return all(b[at] - 1 <= a[at] and a[at] + a[size] <= b[at] + b[size] + 1 for at, size in sides)


def test_the_page_starts_with_which_run_is_better_and_what_each_gap_is(opened, two_runs, bert):
    page = opened(two_runs)
    better = page.locator("#better").inner_text()
    assert better.startswith(f"{LONG_NAME}2 has a higher")
    assert better.endswith("30.0 points is not significant (p = 0.2500).")
    assert page.locator("main > section").first.locator("em").all_inner_texts()[:2] == ["unit", "span"]
    assert (
        page.locator(".explanations ul").first.locator("li").all_inner_texts()
        == coherence.explain(bert).sentences
    )
    assert "40.0 (-40.0)" in page.locator(".headline").inner_text()
    assert page.evaluate("[...document.images].map(image => image.naturalWidth > 0)") == [True] * 4
    with page.expect_download() as download:
        page.get_by_role("link", name="PDF").first.click()
    assert download.value.path().read_bytes().startswith(b"%PDF")


def test_a_reader_filters_points_and_searches(opened, two_runs):
    page = opened(two_runs)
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
    assert (ids(page), page.locator(".match").all_inner_texts()) == (["e5"], ["5", "5", "beagle"])
    page.get_by_label("Search").fill("poodle")
    assert page.get_by_role("status").inner_text() == "No example matches."
    page.get_by_label("Search").fill("")
    page.get_by_label("Show").select_option(label="The two runs differ (5)")
    assert ids(page) == ["e4", "e5", "e6", "e7", "e8"]
    page.get_by_label("Beside").select_option(label="No other run")
    assert (len(ids(page)), page.locator(".map").count()) == (10, 10)


def test_the_filter_counts_what_the_chart_does(opened, two_runs):
    page = opened(two_runs)
    rows = page.locator("#failures tbody tr").evaluate_all(
        "rows => rows.map(r => [...r.cells].map(c => c.textContent))"
    )
    options = [text.lstrip("\u2013 ") for text in page.locator("#show option").all_text_contents()]
    assert len(rows) == 5
    assert all(f"{name} ({count})" in options for name, count, _ in rows)


def test_a_run_is_never_beside_itself(opened, two_runs):
    page = opened(two_runs)
    page.locator("#run").select_option("2")
    for shown in (page, opened(f"{two_runs}#run=2&beside=2")):
        names = shown.locator(".card").first.locator(".result h4").all_inner_texts()
        assert [name[-5:] for name in names] == ["seed2", "seed1"]
        assert max(map(len, names)) < 32


def test_a_link_a_reload_and_back_keep_the_view(opened, many):
    page = opened(many)
    page.get_by_label("Show").select_option("unfounded")
    page.get_by_label("Search").press_sequentially("dog")
    page.get_by_role("link", name="a&b=#7 ж").click()
    page.locator(".map").click(position=cell(0, 0))
    for shown in (opened(page.url), page):
        shown.reload()
        assert (ids(shown), shown.get_by_label("Search").input_value()) == (["a&b=#7 ж"], "dog")
        assert readouts(shown)[0].startswith("Span [0, 0] (pinned) wrong")
        assert shown.locator(".card").bounding_box()["y"] < 720
    steps = []
    for _ in range(3):
        page.go_back()
        steps.append((page.get_by_role("status").inner_text(), page.get_by_label("Show").input_value()))
    assert steps == [
        (f"Examples 1 to 20 of 20: {UNFOUNDED}", "unfounded"),
        (f"Examples 1 to 20 of 25: {UNFOUNDED}", "unfounded"),
        ("Examples 1 to 20 of 25", "all"),
    ]


def test_an_address_that_names_nothing_does_no_harm(opened, many):
    page = opened(f"{many}#run=9&beside=x&show=constructor&label=%&page=99&span=z")
    assert page.get_by_role("status").inner_text() == "Examples 21 to 25 of 25"
    assert opened(f"{many}#example=nope").get_by_role("status").inner_text() == "No example has the id nope."
    assert "pinned" not in readouts(opened(f"{many}#example=7&span=2-9"))[0]


def test_search_puts_an_exact_id_first_and_keeps_letters_apart(opened, many):
    page = opened(many)
    for query, first in {
        "7": "7",
        "काम": "x0",
        "कम": "x1",
        "МОЙ": "x2",
        "мои": "x3",
        "cafe": "x4",
        "café": "x4",
    }.items():
        page.get_by_label("Search").fill(query)
        assert (ids(page)[0], len(ids(page))) == (first, 20 if query == "7" else 1)
    assert page.locator(".match").inner_text() == "Café"


def test_search_folds_typography_accents_and_case_either_way(opened, tmp_path):
    typed = {
        "Italy's": "Italy\u2019s",
        "o\u2019clock": "o'clock",
        '"so"': "“so”",
        "1914-18": "1914\u201318",
        "wait...": "wait…",
        "STRASSE": "Straße",
        "résumé": "resume",
        "lodz": "Łódź",
        "office": "o\ufb03ce",
        "hyphen": "hy\u00adphen",
        "istanbul": "İstanbul",
        "οδος": "ΟΔΌΣ",
        "елка": "Ёлка",
        "bert": "\uff22\uff25\uff32\uff34",
        "한국": "한국",
    }
    examples = [dialogue(str(n), hypothesis=f"… ß {text} x") for n, text in enumerate(typed.values())]
    page = opened(write(tmp_path, save_run(tmp_path / "run", "c" * len(typed), examples)))
    for query, text in typed.items():
        page.get_by_label("Search").fill(query)
        assert page.locator(".match").all_text_contents() == [text]


def focused(page):
    return page.evaluate("document.activeElement.id || document.activeElement.textContent")


@pytest.mark.parametrize("viewport", [None, PHONE])
def test_a_count_of_the_summary_leads_to_its_examples_and_back(opened, two_runs, viewport):
    page = opened(f"{two_runs}#search=poodle", viewport)
    page.get_by_role("link", name="a miss on a span with the evidence (2)").press("Enter")
    assert (ids(page), focused(page)) == (["e6", "e7"], "count")
    assert page.locator(".card").first.bounding_box()["y"] < 200
    page.go_back()
    assert focused(page).endswith("with the evidence (2)")
    page.get_by_role("link", name="a label on a span without the evidence (2)").click()
    assert (ids(page), page.locator("#run").input_value()) == (["e7", "e8"], "2")
    page.locator("#failures summary").click()
    page.locator("#failures").get_by_role("link", name="7").click()
    assert len(ids(page)) == 7


def test_the_focus_follows_a_link(opened, many):
    page = opened(many)
    for key in ("Tab", "Enter", "Tab", "Tab", "Tab"):
        page.keyboard.press(key)
    assert focused(page) == "search"
    assert focused(opened(f"{many}#examples")) == "examples-heading"
    page = opened(f"{many}#example=7")
    for _ in range(2):
        page.keyboard.press("Tab")
    assert focused(page) == "7"


@pytest.fixture(scope="module")
def dense(tmp_path_factory):
    """Every span of 60 units. Those that end at the first of the evidence's two units are wrong."""
    example = dialogue(units=[f"Clause {i}." for i in range(60)], evidence=[[30, 31]])

    def model(spans):
        return ["entailment" if s["first"] <= 30 <= s["last"] else "not_entailment" for s in spans]

    return write(tmp_path_factory.mktemp("page"), coherence.score([example], model))


def test_a_long_texts_map_is_read_without_colour(opened, dense):
    page = opened(dense)
    shapes = "nodes => nodes.map(node => `${node.parentNode.classList[1]} ${node.classList[0]}`)"
    assert page.locator(".map .look path").evaluate_all(shapes) == [
        "withheld dot",
        "found dot",
        "partial cell",
    ]
    page.get_by_role("button", name="[30, 30] entailment").click()
    assert {"withheld symbol", "found symbol", "partial symbol"} <= set(
        page.locator(".close-up .look path").evaluate_all(shapes)
    )
    page.locator(".close-up").scroll_into_view_if_needed()
    cursor = page.locator(".close-up .cursor").bounding_box()
    page.mouse.click(cursor["x"] + 30, cursor["y"] + 10)
    assert readouts(page)[0].startswith("Span [30, 31] (pinned) right")


@pytest.mark.parametrize("viewport", [None, PHONE])
def test_the_text_stays_until_a_cell_is_chosen_and_one_step_leads_back(opened, dense, viewport):
    page = opened(f"{dense}#example=dog", viewport)
    page.wait_for_function("() => document.querySelector('.units').scrollTop > 0")
    units, corner = page.locator(".units"), {"position": {"x": 60, "y": 24}}
    evidence = units.locator("mark").first
    page.locator(".map").hover(**corner)
    page.locator(".map").press("ArrowDown")
    assert (readouts(page)[0].startswith("Span [1, 8]"), is_within(evidence, units)) == (True, True)
    for leave in (
        page.get_by_role("button", name="Back to the evidence").click,
        lambda: page.keyboard.press("Escape"),
    ):
        page.locator(".map").click(**corner)
        assert (is_within(units.locator("li").first, units), is_within(evidence, units)) == (True, False)
        leave()
        assert is_within(evidence, units)
        corner["position"]["x"] += 20


def test_the_keyboard_reaches_every_cell_and_page(opened, many):
    page = opened(many)
    page.locator(".map").first.focus()
    spoken = []
    for key in ("Left", "Left", "Left", "Down", "Down", "Right", "Right", "Right", "Up"):
        page.keyboard.press(f"Arrow{key}")
        spoken.append(page.locator("#spoken").text_content()[6:10].replace(", ", ""))
    assert spoken == ["01", "00", "00", "01", "11", "12", "22", "22", "12"]
    page.keyboard.press("Enter")
    point_at(card := page.locator(".card").first, 0, 0)
    assert readouts(card)[0].startswith("Span [1, 2] (pinned)")
    page.get_by_role("button", name="Next").press("Enter")
    assert page.evaluate("document.activeElement.textContent") == "Examples 21 to 25 of 25"


@pytest.mark.parametrize("viewport", [{"width": 1200, "height": 900}, {"width": 800, "height": 900}, PHONE])
def test_a_long_document(viewport, opened, contracts):
    page = opened(f"{contracts}#example=nda-3", viewport)
    card, units = page.locator(".card"), page.locator(".units")
    assert card.locator(".verdict").inner_text().endswith("1 wrong span; lenient ≈99.9")
    marker = card.locator(".map .missed .cell")
    assert marker.bounding_box()["width"] > 10
    assert all(is_within(part, card) for part in card.locator(".map .cell").all())

    card.get_by_role("button", name="[200, 201] not_entailment").click()
    assert readouts(card)[0].startswith("Span [200, 201] (pinned) wrong: missed")
    assert is_within(units.locator(".inside").first, units)
    assert 0 <= units.bounding_box()["y"] < viewport["height"] / 2

    card.locator(".map").focus()
    page.keyboard.press("Escape")
    page.keyboard.press("Home")
    for key in ["ArrowLeft"] * 5 + ["ArrowDown"] * 30:
        page.keyboard.press(key)
        assert "not scored" not in page.locator("#spoken").text_content()


def test_search_shows_where_a_long_document_matched(opened, contracts):
    page = opened(f"{contracts}#search=133+binds")
    assert len(ids(page)) == 5
    page.get_by_label("Search").fill("133")
    card = page.locator(".card").first
    card.scroll_into_view_if_needed()
    page.wait_for_function("() => document.querySelector('.units').scrollTop > 0")
    assert is_within(card.locator(".match"), card.locator(".units"))
    assert card.locator(".matched button").all_inner_texts() == ["133"]


def test_everything_fits_a_phone(opened, two_runs):
    page = opened(two_runs, PHONE)
    page.evaluate("document.querySelectorAll('details').forEach(details => details.open = true)")
    right_edges = "nodes => nodes.map(node => node.getBoundingClientRect().right)"
    assert max(page.locator("td, tbody th, select, img, .map, .card").evaluate_all(right_edges)) <= 390
    assert page.evaluate("document.documentElement.scrollWidth") == 390
    for source, width in page.evaluate("[...document.images].map(image => [image.currentSrc, image.width])"):
        chart = ElementTree.fromstring(b64decode(source.partition(",")[2]))
        assert 9 * width / float(chart.get("viewBox").split()[2]) > 11  # the chart's text is 9 units high
        assert {"1", "2"} <= {text.strip()[-1] for text in chart.itertext() if "seed" in text}


def test_the_page_follows_a_dark_theme(opened, two_runs):
    page, colours = (
        opened(two_runs),
        "[getComputedStyle(document.body).color, getComputedStyle(document.body).backgroundColor]",
    )
    assert page.evaluate(colours) == ["rgb(28, 32, 36)", "rgb(255, 255, 255)"]
    page.emulate_media(color_scheme="dark")
    assert page.evaluate(colours) == ["rgb(230, 233, 236)", "rgb(22, 25, 28)"]


def test_the_page_works_in_a_notebooks_frame(opened, questions, tmp_path):
    (tmp_path / "notebook.html").write_text(
        f'<meta charset="utf-8">{coherence.report(questions)._repr_html_()}'
    )
    frame = opened((tmp_path / "notebook.html").as_uri()).frame_locator("iframe")
    frame.get_by_label("Show").select_option(
        label="\u2013 Right answer, also given with only a part of the evidence (1)"
    )
    frame.get_by_role("link", name="unsupported").click()
    assert frame.get_by_role("status").inner_text() == "One example"
    assert frame.locator(".wrong li").all_inner_texts() == ["[0, 0] Ida", "[1, 1] the Ghent."]
    point_at(frame, 1, 1)
    assert readouts(frame) == [
        "Span [1, 1] wrong: the right answer with only a part of the evidence Answer: the Ghent. "
        "Gold: (no answer)"
    ]


def test_runs_in_another_order_are_set_beside_the_same_example(opened, tmp_path):
    runs = save_run(tmp_path / "a", "cw"), save_run(tmp_path / "b", "wc", dialogues(2)[::-1])
    verdicts = opened(write(tmp_path, *runs)).locator(".verdict").all_inner_texts()
    assert [text.partition(";")[0] for text in verdicts] == ["Coherent"] * 2 + ["Wrong answer"] * 2


def test_sampled_figures_are_marked(opened, bert, tmp_path):
    page = opened(write(tmp_path, as_sampled(bert, tmp_path / "sampled")))
    assert page.locator(".headline td").all_inner_texts()[-2:] == ["≤40.0 (-40.0)", "≈78.3 (-1.7)"]


def test_data_stays_text(opened, tmp_path):
    example = dialogue(ATTACK, units=[{"speaker": ATTACK, "text": ATTACK}] * 3, hypothesis=ATTACK)
    run = coherence.score(write_lines(tmp_path / "d.jsonl", [example]), by_span({}, "entailment"))
    page = opened(write(tmp_path, {ATTACK: run}))
    page.get_by_label("Search").fill(ATTACK)
    assert ids(page) == page.locator(".card mark").all_inner_texts() == [ATTACK]
    assert page.locator(".headline tbody th").last.inner_text() == ATTACK
    assert page.evaluate("[window.ran, document.querySelectorAll(':not(picture) > img').length]") == [None, 0]


def test_stories_say_what_the_task_is_and_where_the_conflict_lies(opened, story_runs, tmp_path):
    page = opened(write(tmp_path, story_runs / "stated", with_charts=True))
    assert "chooses the plausible one" in page.locator("#summary").inner_text()
    assert page.locator("#threshold img").is_visible()
    card = page.locator(".card").first
    assert [story.locator("mark").count() for story in card.locator(".units").all()] == [2, 0]
    assert card.locator(".verdict").inner_text() == "Coherent; lenient 100.0; ρ = 0.5"
    point_at(card, 0, 1)
    assert readouts(card)[0].endswith("Answer: undecided Gold: undecided story 0 0.350 story 1 0.650")
    assert card.locator(".inside").count() == 4

    page = opened(write(tmp_path, story_runs / "emnlp2021"))
    assert page.locator("#show > option:enabled").all_inner_texts() == [
        "All examples (2)",
        "Right answer (2)",
    ]
    assert "no span has an outcome" in page.locator("#run-notes").inner_text()


def test_classification_is_filtered_by_its_own_labels(opened, reviews, tmp_path):
    page = opened(write(tmp_path, reviews))
    page.get_by_label("Gold label").select_option("<good>")
    assert ids(page) == ["<good>"]
    assert "Query: Any good?" in page.locator(".card").inner_text()
    point_at(page.locator(".card"), 1, 1)
    assert readouts(page) == ["Span [1, 1] wrong: missed the evidence Answer: bad Gold: <good>"]


def kept(page):
    return [int(text.lstrip("*")) for text in page.locator(".inside .index").all_text_contents()]


@pytest.mark.parametrize("viewport", [None, PHONE])
def test_a_row_of_a_retrieval_log_marks_its_passages(opened, retrieval, tmp_path, viewport):
    page = opened(write(tmp_path, retrieval), viewport)
    page.locator("#use tr", has_text="only a part").get_by_role("link", name="3 of 4").click()
    assert ids(page) == ["part", "memory", "half"]
    miss = page.locator(".card").last
    assert miss.locator(".missing").inner_text() == "Not retrieved: <b>lost"
    assert miss.locator(".verdict").inner_text().startswith("Right answer, but incoherent")
    page.get_by_role("link", name="memory", exact=True).click()
    rows = page.get_by_role("listbox").get_by_role("option")
    looks = rows.locator(".look").evaluate_all("marks => marks.map(mark => mark.classList[1])")
    assert looks == ["found", "found", "unsupported", "partial", "partial", "uncounted", "uncounted"]
    assert rows.nth(4).locator(".unit").count() == 10
    rows.nth(1).hover()
    assert kept(page) == [0, 7]
    rows.nth(4).click()
    assert kept(page) == [0, 1, 2, 3, 4, 5, 6, 8, 9]
    page.reload()
    assert readouts(page.locator(".card"))[0].startswith("One unit removed: unit 7 (pinned) wrong: the right")
    page.get_by_role("listbox").focus()
    for key, units in [("Home", range(10)), ("ArrowDown", [0, 7])]:
        page.keyboard.press(key)
        assert kept(page) == list(units)
    page.keyboard.press("End")
    assert len(kept(page)) == 8
    assert rows.last.get_attribute("aria-selected") == "true"
    assert rows.last.evaluate(
        "row => { const { x, y } = row.getBoundingClientRect();"
        " return row.contains(document.elementFromPoint(x + 9, y + 9)) }"
    )
    assert page.evaluate("document.documentElement.scrollWidth <= innerWidth")
    page.get_by_label("Search").fill("lost")
    page.get_by_label("Show").select_option("all")
    assert ids(page) == ["half"]


def test_800_words_run_on_and_two_of_them_show_in_their_row(opened, review_in_words, tmp_path):
    page = opened(f"{write(tmp_path, review_in_words)}#example=film", PHONE)
    row = page.get_by_role("option", name="Evidence alone", exact=False).last
    row.click()
    assert (kept(page), row.locator(".unit").count()) == ([700, 701], 3)
    assert row.locator(".kept-evidence").bounding_box()["width"] >= 3
    first, second = page.locator(".inside").all()
    assert is_within(first, page.locator(".units"))
    assert page.locator(".units").evaluate("list => list.scrollHeight") < 3000
    assert second.inner_text() == "w701"


def test_spans_and_probes_stand_side_by_side(opened, tmp_path):
    runs = {
        protocol: coherence.score([dialogue()], lambda lines: ["entailment"] * len(lines), protocol=protocol)
        for protocol in ("stated", "subsets")
    }
    page = opened(write(tmp_path, runs, allow_mixed=True))
    page.locator(".probe", has_text="Evidence removed").hover()
    assert (kept(page), readouts(page.locator(".card"))[0]) == ([0, 2], "Evidence removed not scored")
    point_at(page.locator(".card"), 1, 1)
    assert readouts(page.locator(".card"))[1].startswith("Evidence alone right, with the evidence")


def test_a_wrong_probe_among_many_is_one_click_away(opened, tmp_path):
    example = dialogue(units=[f"Unit {n}." for n in range(40)], evidence=[list(range(20))])

    def model(lines):
        return [{*range(19)} <= set(line["units"]) for line in lines]

    page = opened(write(tmp_path, coherence.score([example], model, protocol="subsets")))
    page.get_by_role("button", name="One unit removed: unit 19").click()
    assert is_within(page.locator('.probe[aria-selected="true"]'), page.locator(".probes"))
    assert len(kept(page)) == 39
