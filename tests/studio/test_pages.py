"""The labelling pages in a real browser."""

from tests.studio.support import answers, needs_browser, unlabelled
from tests.support import dialogue, read_lines, stories, write_lines

pytestmark = needs_browser

TYPED = [
    "<script>document.title = 'ran'</script>",
    "It costs $5, or $coherence_id &amp; more",
    "<b>bold?</b> <img src=x> 🐕‍🦺 👍🏽",
    "مرحبا بالعالم! שלום",
    "two  spaces\nand a line",
]


def pull(cli, project, tmp_path):
    done = cli("studio", "pull", "--project", project, "-o", tmp_path / "pulled.jsonl", "--json").json
    return done, read_lines(tmp_path / "pulled.jsonl")


def refused(tab, keys, message):
    tab.press(f"{keys} Control+Enter")
    warning = tab.page.get_by_text(message)
    warning.wait_for()
    tab.page.wait_for_function("document.activeElement.matches('.ant-modal button')")
    tab.press("Escape")
    warning.wait_for(state="hidden")


def test_the_dialogue_page(push, cli, owner, tmp_path):
    units = [{"speaker": "<i>$1</i>", "text": text} for text in TYPED]
    examples = [
        dialogue("typed", units=units, hypothesis=" ".join(TYPED)),
        dialogue("long", units=[f"Line {i}." for i in range(40)], hypothesis="A long one."),
        dialogue("stray", hypothesis="A change of mind."),
        dialogue("skip", hypothesis="A broken one."),
    ]
    project = push(write_lines(tmp_path / "d.jsonl", map(unlabelled, examples)), "--three-way").json[
        "project"
    ]
    owner.label(project)
    owner.see("It costs $5")
    assert owner.page.locator(".unit > span").all_inner_texts() == TYPED
    assert owner.page.locator(".unit > b").all_inner_texts() == ["Speaker<i>$1</i>"] * 5
    assert owner.text(".question p") == " ".join(TYPED)
    assert owner.page.locator(".coherence :is(script, img)").count() == 0
    assert owner.page.locator(".unit > span:dir(rtl)").all_inner_texts() == [TYPED[3]]

    refused(owner, "", "Choose a label first.")
    refused(owner, "e", "Tick the lines that are the evidence.")
    refused(owner, "c", "Tick the lines that are the evidence.")
    owner.press("2 Shift+3 Shift+4 Alt+Shift+5")
    for _ in range(40):
        if owner.page.evaluate("document.activeElement.name") == "note":
            break
        owner.press("Tab")
    owner.page.keyboard.type("e 1 <b>$5</b>")
    owner.submit("Enter")

    owner.see("A long one.")
    keys = [hint.strip("[]") for hint in owner.page.locator(".first sup").all_inner_texts()]
    assert len(keys) >= 30
    owner.submit(" ".join(["e", *keys]))
    owner.see("A change of mind.")
    owner.submit("e 2 n")
    owner.see("A broken one.")
    owner.submit("e 2", last="Control+Space")

    done, records = pull(cli, project, tmp_path)
    assert [answers(one).get(owner.email) for one in records] == [
        ("contradiction", [[1], [2, 3], [4]]),
        ("entailment", [list(range(len(keys)))]),
        ("neutral", []),
        None,
    ]
    assert records[0]["annotations"][0]["note"] == "e 1 <b>$5</b>"
    assert (done["annotations"], done["skips"], done["invalid"]) == (3, 1, [])


def test_the_story_page_with_the_label_shown(push, cli, owner, tmp_path):
    three = [["Start.", text, "End."] for text in TYPED[:3]]
    data = write_lines(tmp_path / "s.jsonl", [stories(stories=three, label=2, evidence=None)])
    project = push(data, "--show-label").json["project"]
    owner.label(project)
    owner.see("Given label: Story C")
    assert owner.ticked() == ["C"]
    cells = owner.page.locator(".differs")
    assert cells.all_inner_texts() == TYPED[:3]
    boxes = [cell.bounding_box() for cell in cells.all()]
    assert boxes[0]["x"] < boxes[1]["x"] < boxes[2]["x"]
    assert max(box["y"] for box in boxes) - min(box["y"] for box in boxes) < 10

    refused(owner, "", "Tick the sentences that conflict.")
    owner.submit("2")
    [annotation] = pull(cli, project, tmp_path)[1][0]["annotations"]
    assert (annotation["label"], annotation["evidence"], annotation["saw"]) == (2, [[1]], ["label"])


def test_a_suggestion_fills_the_page_in_and_is_recorded(push, cli, owner, tmp_path):
    data = write_lines(tmp_path / "d.jsonl", [unlabelled(dialogue())])
    lines = [
        {"id": "dog", "first": a, "last": b, "label": "entailment" if a == 0 < b else "not_entailment"}
        for a in range(3)
        for b in range(a, 3)
    ]
    predictions = write_lines(tmp_path / "p.jsonl", lines)
    assert cli("score", data, "--all-spans", "--predictions", predictions, "-o", tmp_path / "run").status == 0
    project = push(data, "--suggest", tmp_path / "run").json["project"]
    owner.label(project)
    owner.see("a model's suggestion")
    assert owner.ticked() == ["entailment", "0", "1"]
    owner.submit("1")
    [annotation] = pull(cli, project, tmp_path)[1][0]["annotations"]
    assert (annotation["evidence"], annotation["saw"]) == ([[1]], ["suggestion"])
